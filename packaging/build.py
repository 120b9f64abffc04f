"""Builds one system's installer, and leaves it with its checksum in dist/."""

import argparse
import importlib
import os
import subprocess
import sys
from pathlib import Path

from installers import product, tools

SYSTEMS = {"linux": ("linux",), "windows": ("win32", "linux"), "macos": ("darwin",)}


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("system", choices=SYSTEMS)
    parser.add_argument("--freeze-only", action="store_true", help="stop at the program's folder")
    arguments = parser.parse_args()
    if sys.platform not in SYSTEMS[arguments.system]:
        raise tools.BuildError(
            f"The {arguments.system} installer cannot be built on this system. "
            "Build it on its own, or let the GitHub workflow do it."
        )
    if tag := os.environ.get("RELEASE_TAG"):
        product.require_matching(tag)
    if Path(sys.prefix).resolve() != tools.ENVIRONMENT.resolve():
        return subprocess.call([tools.install_environment(), __file__, *sys.argv[1:]])

    target = importlib.import_module(f"installers.{arguments.system}")
    frozen = target.freeze()
    if arguments.freeze_only:
        print(frozen)
        return 0
    product.DIST.mkdir(exist_ok=True)
    for installer in target.pack(frozen):
        product.release(installer)
    return 0


if __name__ == "__main__":
    try:
        sys.exit(main())
    except tools.BuildError as error:
        sys.exit(str(error))
