"""`doctor` in this process, where stubs and the in-memory keyring reach it."""

import io
import json
import logging
from contextlib import redirect_stderr, redirect_stdout
from types import SimpleNamespace
from unittest.mock import patch

from mcp_host.cli.main import main


def command(*arguments):
    with (
        redirect_stdout(io.StringIO()) as out,
        redirect_stderr(io.StringIO()) as err,
        patch.object(logging.root, "handlers", []),  # some commands set up their own
    ):
        try:
            code = main(arguments)
        except SystemExit as leaving:
            code = leaving.code
    return SimpleNamespace(code=code, out=out.getvalue(), err=err.getvalue())


def doctor(*flags):
    done = command("doctor", "--json", *flags)
    assert done.out, done.err
    report = json.loads(done.out)
    cause = next(check for check in report["checks"] if check["status"] == report["status"])
    checks = {check["name"]: check for check in report["checks"]}
    return SimpleNamespace(**vars(done), report=report, cause=cause, checks=checks)
