"""The first run, in three steps."""
