"""The main window and its sidebar."""
