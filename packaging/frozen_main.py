"""Where every frozen executable begins."""

import sys

from mcp_host.system.frozen import restore_environment

restore_environment()

from tray_desktop.launcher import main  # noqa: E402 - nothing may read the environment earlier

sys.exit(main())
