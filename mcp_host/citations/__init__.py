"""Compares the claims of an answer with the sources that they cite."""
