"""The command line. A command imports its heavy modules only when it runs."""
