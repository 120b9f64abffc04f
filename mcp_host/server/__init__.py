"""Serves the tools over HTTP and stdio."""
