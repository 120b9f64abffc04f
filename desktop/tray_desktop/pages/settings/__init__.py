"""The settings pages, and the fields that only they use."""
