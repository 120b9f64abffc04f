import sys

from tray_desktop.launcher import main

sys.exit(main())
