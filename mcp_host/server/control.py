"""The routes by which our own commands and hook speak to the running app."""

from collections.abc import Awaitable, Callable

from starlette.background import BackgroundTask
from starlette.requests import Request
from starlette.responses import JSONResponse, Response
from starlette.routing import Route

from mcp_host import __version__
from mcp_host.alerts.watchdog_rules import Finding
from mcp_host.app.core import Core
from mcp_host.models.health import Subject


def control_routes(core: Core, reload: Callable[[], Awaitable[None]]) -> list[Route]:
    async def status(_: Request) -> Response:
        await core.monitor.run_probe(Subject.HISTORY, core.housekeeping.update)
        await core.monitor.run_probe(Subject.CLIENTS, core.monitor.check_clients)
        health = await core.monitor.settled()
        return JSONResponse(health.as_json() | {"version": __version__, "demo": core.sources.demo})

    async def on_reload(_: Request) -> Response:
        await reload()
        return Response(status_code=204)

    async def on_watchdog(request: Request) -> Response:
        finding = Finding.read(*(request.query_params.get(part, "") for part in Finding._fields))
        if finding is None:
            return Response(status_code=400)
        result = BackgroundTask(core.notifier.report_finding, finding)
        return Response(status_code=202, background=result)

    return [
        Route("/status", status),
        Route("/reload", on_reload, methods=["POST"]),
        Route("/watchdog", on_watchdog, methods=["POST"]),
    ]
