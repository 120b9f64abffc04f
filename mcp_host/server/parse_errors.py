"""Says why a message could not be read. The SDK names neither the cause nor the limit."""

import json

import pydantic_core
from mcp.types import INVALID_REQUEST, PARSE_ERROR
from starlette.responses import JSONResponse
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from mcp_host.limits import TOO_DEEP, TOO_LARGE


class ExplainParseErrors:
    """ASGI middleware that rewrites the SDK's replies to oversized or invalid JSON."""

    def __init__(self, app: ASGIApp) -> None:
        self._app = app

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        received: list[bytes] = []
        held_back: list[Message] = []

        async def receive_and_keep() -> Message:
            message = await receive()
            received.append(message.get("body", b""))
            return message

        async def send_unless_refusal(message: Message) -> None:
            if held_back or message.get("status") in (400, 413):
                held_back.append(message)
            else:
                received.clear()
                await send(message)

        await self._app(scope, receive_and_keep, send_unless_refusal)
        refusal = b"".join(message.get("body", b"") for message in held_back)
        if held_back and held_back[0]["status"] == 413:
            error = {"code": INVALID_REQUEST, "message": TOO_LARGE}
            too_large = {"jsonrpc": "2.0", "id": None, "error": error}
            await JSONResponse(too_large, 413)(scope, receive, send)
        elif f'"code":{PARSE_ERROR}'.encode() in refusal:
            reply = json.loads(refusal)
            reply["error"]["message"] = _explanation(b"".join(received))
            await JSONResponse(reply, 400)(scope, receive, send)
        else:
            for message in held_back:
                await send(message)


def _explanation(body: bytes) -> str:
    try:
        pydantic_core.from_json(body)
    except ValueError as error:
        if "recursion limit" in str(error):
            return TOO_DEEP
        if "surrogate" in str(error) or "end of hex escape" in str(error):
            return "The message holds half of a character, such as a cut emoji. Remove that."
        return f"The message is not valid JSON in UTF-8 ({error}). Correct it and send it again."
    return "The message is not valid JSON."
