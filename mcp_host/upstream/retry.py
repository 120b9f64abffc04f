"""Whether and when to send a request again. Only what cannot have been billed is repeated."""

from mcp_host.errors import RateLimited, ServerFault, TrayError, Unreachable

_CONNECT_DELAYS = (0.25, 0.5, 1.0, 2.0)
_SERVER_FAULT_DELAYS = (0.5, 1.5)
_RATE_LIMIT_RETRIES = 5
LONGEST_RATE_LIMIT_WAIT_SECONDS = 60


def retry_delay(error: TrayError, retries: int, *, faults_are_free: bool) -> float | None:
    """Seconds to wait, or None to give up. `retries` counts earlier failures of the same kind."""
    if isinstance(error, RateLimited):
        worth_it = error.retry_after_seconds <= LONGEST_RATE_LIMIT_WAIT_SECONDS
        return error.retry_after_seconds if worth_it and retries < _RATE_LIMIT_RETRIES else None
    delays: tuple[float, ...] = ()
    if isinstance(error, Unreachable) and error.retry_can_help:
        delays = _CONNECT_DELAYS
    elif isinstance(error, ServerFault) and faults_are_free:
        delays = _SERVER_FAULT_DELAYS
    return delays[retries] if retries < len(delays) else None
