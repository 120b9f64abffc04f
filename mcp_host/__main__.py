"""`python -m mcp_host`: every command, for an install that has no Qt."""

import sys

from mcp_host.cli.main import main

sys.exit(main())
