"""Whether a question would be answered now, and if not, what to do."""
