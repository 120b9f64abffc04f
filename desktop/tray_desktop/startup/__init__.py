"""The checks and dialogs that come before the tray icon."""
