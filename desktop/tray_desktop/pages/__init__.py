"""The pages of the window, and the parts that only one of them uses."""
