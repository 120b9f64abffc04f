"""Says why a message could not be read. The SDK says only "Parse error"."""

import json

import pydantic_core
from mcp.types import PARSE_ERROR
from starlette.responses import JSONResponse
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from mcp_host.limits import TOO_DEEP


class ExplainParseErrors:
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
            if held_back or message.get("status") == 400:
                held_back.append(message)
            else:
                received.clear()
                await send(message)

        await self._app(scope, receive_and_keep, send_unless_refusal)
        refusal = b"".join(message.get("body", b"") for message in held_back)
        if f'"code":{PARSE_ERROR}'.encode() in refusal:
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
        return f"The message is not valid JSON ({error}). Correct it and send it again."
    return "The message is not valid JSON."
