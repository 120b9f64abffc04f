"""Claude Code's PostToolUse watchdog. It runs after each of our tools, so it loads little."""
