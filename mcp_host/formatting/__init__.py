"""Turns answers, costs and health into text for models, people and files."""
