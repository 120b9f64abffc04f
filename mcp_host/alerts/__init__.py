"""Tells the person of a change in health: on the desktop, by Discord or ntfy, and in a log."""
