"""Reads the file given to --env-file. No other is ever read: a cloned one could steal the key."""

import io
import re
from pathlib import Path

from dotenv.parser import parse_stream

from mcp_host.config.settings_file import read_text
from mcp_host.errors import SettingsError

MAX_BYTES = 1 << 20  # the file may hold certificates for other programs
MAX_SPACES = 1000  # python-dotenv's time grows with the square of their number


def read_env_file(path: Path) -> dict[str, str]:
    """Read its variables as written: a `$` in a password is not expanded."""
    variables, content = {}, read_text(path, MAX_BYTES)
    if re.search(rf"(?<![^\S\r\n])[^\S\r\n]{{{MAX_SPACES + 1}}}", content):
        raise SettingsError(f"{path} has over {MAX_SPACES:,} spaces in a row.", "Remove them.")
    for binding in parse_stream(io.StringIO(content, newline=None)):
        if binding.error or (binding.key and binding.value is None):
            text = binding.original.string
            line = binding.original.line + text[: len(text) - len(text.lstrip())].count("\n")
            raise SettingsError(
                f"{path}, line {line}, is not NAME=value.", "Correct it, and close any quotes."
            )
        if binding.key and binding.value:
            variables[binding.key] = binding.value
    return variables
