"""The plain values that all other packages share: questions, runs, spend and health."""
