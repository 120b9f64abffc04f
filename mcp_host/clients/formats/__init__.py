"""Reads and edits JSON and TOML text, leaving all but the edited value unchanged."""
