"""The HTTP routes."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass

from mcp.server.transport_security import TransportSecuritySettings
from starlette.applications import Starlette
from starlette.requests import Request
from starlette.responses import JSONResponse, Response
from starlette.routing import Route
from starlette.types import ASGIApp, Receive, Scope, Send

from mcp_host.clients.last_use import record_use
from mcp_host.limits import MAX_MESSAGE_BYTES
from mcp_host.server.cancel import LabelClients
from mcp_host.server.guard import Access, Guard
from mcp_host.server.parse_errors import ExplainParseErrors
from mcp_host.server.protocol import McpServer
from mcp_host.server.request_forms import AcceptOtherForms
from mcp_host.system.endpoint import CHALLENGE_HEADER, CLIENT_HEADER, PROOF_HEADER, proof


@dataclass(frozen=True)
class Host:
    """What the routes need from the program that serves them."""

    access: Callable[[], Access]
    routes: Sequence[Route] = ()
    proof_key: str = ""


def build_app(server: McpServer, host: Host) -> Starlette:
    """Build the ASGI app, which can be served only once."""

    async def health(request: Request) -> Response:
        response = JSONResponse({"status": "ok", "service": "perplexity-mcp-server"})
        if host.proof_key and (challenge := request.headers.get(CHALLENGE_HEADER)):
            port = request.scope["server"][1]
            response.headers[PROOF_HEADER] = proof(host.proof_key, challenge, port)
        return response

    app = server.streamable_http_app(
        stateless_http=True,  # so that clients carry on after we restart
        max_request_body_size=MAX_MESSAGE_BYTES,
        # The SDK's check covers /mcp alone; the guard covers every route.
        transport_security=TransportSecuritySettings(enable_dns_rebinding_protection=False),
    )
    app.routes.extend([Route("/health", health), *host.routes])
    app.add_middleware(ExplainParseErrors)
    app.add_middleware(LabelClients)
    if host.proof_key:  # an embedded server has none, and writes no files
        app.add_middleware(_record_last_use)
    app.add_middleware(AcceptOtherForms)
    app.add_middleware(Guard, access=host.access)
    return app


def _record_last_use(app: ASGIApp) -> ASGIApp:
    """Record each client's last call. It runs after the guard, so a refusal does not count."""

    async def record_then_serve(scope: Scope, receive: Receive, send: Send) -> None:
        is_mcp = scope["type"] == "http" and scope["path"] == "/mcp"
        if is_mcp and (caller := dict(scope["headers"]).get(CLIENT_HEADER.encode())):
            record_use(caller)
        await app(scope, receive, send)

    return record_then_serve
