"""Tells what a server entry runs or calls, apart from the options that it passes."""

import re
from collections.abc import Mapping

_URL_KEYS = ("url", "serverUrl", "httpUrl")
_RUNNER = re.compile(
    r"(npx|npm|pnpm|pnpx|yarn|bunx?|deno|node|tsx|uvx?|pipx|python[\d.]*|py|docker|podman"
    r"|cmd|env|wsl|run|exec|dlx|tool|mcp-remote(@.*)?)(\.exe|\.cmd)?",
    re.IGNORECASE,
)
_OPTIONS_WITH_A_VALUE = (
    *("-e", "--env", "--env-file", "-v", "--volume", "--mount", "--name", "--network", "-w"),
    *("--directory", "--project", "--with", "--python", "--header"),
)
_NAMELESS = re.compile(r"(index|main|server|cli)(\.\w+)?|dist|build|src|bin|", re.IGNORECASE)


def package_of(entry: Mapping[str, object]) -> str:
    """A package, image, program or URL. Empty if the entry names none."""
    arguments = entry.get("args")
    listed = [*map(entry.get, _URL_KEYS), entry.get("command")]
    listed += arguments if isinstance(arguments, list) else []
    words = (word for word in listed if isinstance(word, str))
    for word in words:
        if word in _OPTIONS_WITH_A_VALUE:
            next(words, None)
        elif url := re.match(r"https?://[^?#]*", word):
            return url[0]
        elif not (word.startswith("-") or word.lower() == "/c" or "=" in word):
            parts = re.split(r"[/\\]", word)
            if not _RUNNER.fullmatch(parts[-1]):
                return word if word.startswith("@") else _last_name(parts)
    return ""


def _last_name(parts: list[str]) -> str:
    """`…/some-server/dist/index.js` is some-server."""
    return next((part for part in reversed(parts) if not _NAMELESS.fullmatch(part)), "")
