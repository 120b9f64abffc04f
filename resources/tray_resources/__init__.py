"""Icons and the style sheet. Read them with `importlib.resources`."""
