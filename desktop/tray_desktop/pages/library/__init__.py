"""The Library: every thread, to search, mark and open."""
