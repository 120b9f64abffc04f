"""Relays a client's stdio to the running app. Standard library only: it starts per client."""
