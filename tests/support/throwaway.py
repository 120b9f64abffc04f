"""For scripts, what the `home` fixture is for tests."""

import os
import tempfile
from contextlib import contextmanager
from pathlib import Path


@contextmanager
def throwaway_home(*kept_variables):
    kept = {name: os.environ[name] for name in ("PATH", *kept_variables) if name in os.environ}
    with tempfile.TemporaryDirectory(ignore_cleanup_errors=True) as home:
        os.environ.clear()
        os.environ.update(kept, HOME=home, PYTHON_KEYRING_BACKEND="keyring.backends.fail.Keyring")
        yield Path(home)
