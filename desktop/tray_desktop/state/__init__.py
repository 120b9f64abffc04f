"""What the tray and the window know, and their link to the service."""
