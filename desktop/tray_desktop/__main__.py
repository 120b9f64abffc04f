"""`python -m tray_desktop`: the same as the `perplexity-tray` command."""

import sys

from tray_desktop.launcher import main

sys.exit(main())
