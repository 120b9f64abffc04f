"""History and spend, in SQLite."""
