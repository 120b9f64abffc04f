"""Every failure a person can meet. The tool result, the window and the terminal show one object.

TrayError
├── InvalidInput, ToolDisabled, SettingsError, ClientConfigError (EntryConflict)
├── KeyringUnavailable, NoKey, MalformedKey, NotInstalled
├── AlreadyRunning, ListenerError, ServerStopped, AlertFailed, RepairFailed, TimerError
├── HistoryUnavailable, BudgetSpent, Busy, UnknownRun, RunCancelled, RunInterrupted
├── Unreachable                 nothing was sent, so nothing was billed
│   └── ProxyRefused, UntrustedCertificate
├── Refused                     the API said no, and did not bill
│   └── KeyRejected, NoCredit, Forbidden, NotFound, RateLimited,
│       BadRequest (BackgroundRefused), LevelUnavailable (Overloaded)
└── Unanswered                  the request may have arrived, and may be billed
    └── ServerFault, UnexpectedReply, ConnectionLost, TimedOut, EmptyAnswer, RunFailed
"""

from typing import Self

from mcp_host.redaction import redact


class TrayError(Exception):
    """What happened and what to do next. `code` is stable, so programs may match on it."""

    code = "internal_error"
    retry_can_help = False

    def __init__(self, what: str, remedy: str) -> None:
        self.what = redact(what)
        self.remedy = redact(remedy)
        super().__init__(f"{self.what} {self.remedy}")

    def reworded(self, what: str, remedy: str) -> Self:
        """Return a copy of this error, of the same class, with other words."""
        error = type(self)(what, remedy)
        vars(error).update(vars(self), what=error.what, remedy=error.remedy)
        return error


class InvalidInput(TrayError):
    code = "invalid_arguments"


class ToolDisabled(TrayError):
    code = "tool_disabled"


class SettingsError(TrayError):
    code = "invalid_settings"


class ClientConfigError(TrayError):
    code = "client_config"


class EntryConflict(ClientConfigError):
    code = "client_entry_conflict"


class KeyringUnavailable(TrayError):
    code = "keyring_unavailable"


class NoKey(TrayError):
    code = "no_api_key"


class MalformedKey(TrayError):
    code = "malformed_api_key"


class NotInstalled(TrayError):
    code = "not_installed"


class AlreadyRunning(TrayError):
    code = "already_running"


class ListenerError(TrayError):
    code = "cannot_listen"


class ServerStopped(TrayError):
    code = "server_stopped"
    retry_can_help = True


class AlertFailed(TrayError):
    code = "alert_failed"

    def __init__(self, what: str, remedy: str, pause_seconds: float = 0) -> None:
        super().__init__(what, remedy)
        self.pause_seconds = pause_seconds  # how long that channel should be left alone


class RepairFailed(TrayError):
    code = "repair_failed"


class TimerError(TrayError):
    code = "timer_failed"


class HistoryUnavailable(TrayError):
    code = "history_unavailable"


class BudgetSpent(TrayError):
    code = "budget_spent"


class Busy(TrayError):
    code = "busy"
    retry_can_help = True


class UnknownRun(TrayError):
    code = "unknown_id"


class RunCancelled(TrayError):
    code = "cancelled"


class RunInterrupted(TrayError):
    code = "interrupted"
    retry_can_help = True


class Unreachable(TrayError):
    code = "unreachable"
    retry_can_help = True


class ProxyRefused(Unreachable):
    code = "proxy_refused"
    retry_can_help = False


class UntrustedCertificate(Unreachable):
    code = "untrusted_certificate"
    retry_can_help = False


class Refused(TrayError):
    pass


class KeyRejected(Refused):
    code = "invalid_api_key"


class NoCredit(Refused):
    code = "no_credit"


class Forbidden(Refused):
    code = "forbidden"


class BadRequest(Refused):
    code = "bad_request"


class BackgroundRefused(BadRequest):
    pass


class NotFound(Refused):
    code = "not_found"


class RateLimited(Refused):
    code = "rate_limited"
    retry_can_help = True

    def __init__(self, what: str, remedy: str, retry_after_seconds: float = 0) -> None:
        super().__init__(what, remedy)
        self.retry_after_seconds = retry_after_seconds


class LevelUnavailable(Refused):
    code = "level_unavailable"


class Overloaded(RateLimited, LevelUnavailable):
    code = "overloaded"


class Unanswered(TrayError):
    retry_can_help = True


class ServerFault(Unanswered):
    code = "upstream_error"


class UnexpectedReply(Unanswered):
    code = "unexpected_reply"
    retry_can_help = False


class ConnectionLost(Unanswered):
    code = "connection_lost"


class TimedOut(Unanswered):
    code = "timeout"


class EmptyAnswer(Unanswered):
    code = "empty_answer"


class RunFailed(Unanswered):
    code = "run_failed"
    retry_can_help = False


_CLASS_OF_CODE = {
    kind.code: kind
    for kind in list(globals().values())
    if isinstance(kind, type) and issubclass(kind, TrayError) and "code" in vars(kind)
}


def restore_error(code: str, what: str, remedy: str, retry_can_help: bool) -> TrayError:
    """Rebuild an error from the parts that history keeps. An unknown code is kept as it is."""
    error = _CLASS_OF_CODE.get(code, TrayError)(what, remedy)
    error.code, error.retry_can_help = code, retry_can_help
    return error


def as_tray_error(error: BaseException) -> TrayError:
    """Give a fault that nobody foresaw the same shape as the rest."""
    if isinstance(error, TrayError):
        return error
    if isinstance(error, OSError) and error.filename:
        return TrayError(
            f"Could not use {error.filename}: {error.strerror}.",
            "Check its permissions and the free disk space, then try again.",
        )
    return TrayError(
        f"Perplexity Tray met an unexpected fault ({type(error).__name__}).",
        "Try again. If it repeats, restart the app and report it with the log.",
    )


def error_text(error: TrayError) -> str:
    """The error as a model reads it, in under 1,000 characters."""
    retry = "Retrying may help." if error.retry_can_help else "Retrying unchanged will not help."
    return f"[{error.code}] {shorten(error.what, 540)}\n{shorten(error.remedy, 380)}\n{retry}"


def shorten(text: str, limit: int) -> str:
    return text if len(text) <= limit else text[: limit - 1] + "…"
