"""What the person has chosen: settings, and secrets."""
