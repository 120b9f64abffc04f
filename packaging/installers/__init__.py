"""The steps of packaging/build.py. `linux`, `windows` and `macos` each have `freeze` and `pack`."""
