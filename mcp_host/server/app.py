"""The HTTP routes."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass

from mcp.server.transport_security import TransportSecuritySettings
from starlette.applications import Starlette
from starlette.requests import Request
from starlette.responses import JSONResponse, Response
from starlette.routing import Route

from mcp_host.clients.last_use import NoteCallers
from mcp_host.endpoint import CHALLENGE_HEADER, MAX_MESSAGE_BYTES, PROOF_HEADER, proof
from mcp_host.server.cancel import LabelClients
from mcp_host.server.guard import Access, Guard
from mcp_host.server.protocol import McpServer


@dataclass(frozen=True)
class Host:
    """What the routes need from the program that serves them."""

    access: Callable[[], Access]
    routes: Sequence[Route] = ()
    proof_key: str = ""


def build_app(server: McpServer, host: Host) -> Starlette:
    """An app can be served once only."""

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
    app.add_middleware(LabelClients)
    if host.proof_key:  # the app itself; an embedded server writes no files
        app.add_middleware(NoteCallers)
    app.add_middleware(Guard, access=host.access)
    return app
