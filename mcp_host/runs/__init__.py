"""Questions as runs that outlive their call: bought once, followed to the end, and kept."""
