"""One JSON object a line, with secrets masked, on stderr and in a rotating file."""

import json
import logging
import logging.handlers
import sys
from contextlib import suppress
from datetime import UTC, datetime
from pathlib import Path

from mcp_host.files import OWNER_ONLY, make_private_folder
from mcp_host.redaction import redact


class _JsonFormatter(logging.Formatter):
    def format(self, record: logging.LogRecord) -> str:
        entry = {
            "time": datetime.fromtimestamp(record.created, UTC).isoformat(timespec="milliseconds"),
            "level": record.levelname.lower(),
            "logger": record.name,
            "message": redact(record.getMessage()),
            **getattr(record, "fields", {}),
        }
        if record.exc_info:
            entry["traceback"] = redact(self.formatException(record.exc_info))
        return json.dumps(entry)


def start_logging(file: Path | None, *, to_stderr: bool) -> None:
    handlers: list[logging.Handler] = [logging.NullHandler()]
    if to_stderr and sys.stderr:  # a windowed Windows program has none
        handlers.append(logging.StreamHandler(sys.stderr))
    if file:
        with suppress(OSError):  # a log that cannot be written must not stop the answers
            make_private_folder(file.parent)
            file.touch(OWNER_ONLY)
            handlers.append(
                logging.handlers.RotatingFileHandler(
                    file, maxBytes=1_000_000, backupCount=2, encoding="utf-8"
                )
            )
    for handler in handlers:
        handler.setFormatter(_JsonFormatter())
    logging.basicConfig(level=logging.WARNING, handlers=handlers, force=True)


def set_log_level(name: str) -> None:
    level = logging.getLevelNamesMapping()[name.upper()]
    logging.getLogger("mcp_host").setLevel(level)
    # Below "warning", libraries log whole messages and headers.
    logging.getLogger().setLevel(max(level, logging.WARNING))
