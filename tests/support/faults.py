"""Ways for Perplexity, or something in front of it, to misbehave."""

import asyncio
import json

from support.upstream import until_disconnect

RUN_ID = "resp_0a1b2c3d-0000-4000-8000-000000000001"
EVENT_STREAM = "text/event-stream"


class Cut(Exception):
    """Raised inside a reply, this makes uvicorn drop the connection."""


def reply(status, *chunks, content_type="application/json", headers=None, then="end"):
    """Send the chunks one by one, then "end", "cut" or "stall"."""

    async def fault(_, scope, receive, send):
        fields = {"content-type": content_type, **(headers or {})}
        raw = [(name.encode(), value.encode()) for name, value in fields.items()]
        await send({"type": "http.response.start", "status": status, "headers": raw})
        for chunk in chunks:
            body = chunk if isinstance(chunk, bytes) else json.dumps(chunk).encode()
            await send({"type": "http.response.body", "body": body, "more_body": True})
            await asyncio.sleep(0.001)
        if then == "cut":
            raise Cut
        if then == "stall":
            await until_disconnect(receive)
        await send({"type": "http.response.body"})

    return fault


def api_error(status, kind, message="No.", headers=None, **more):
    error = {"message": message, "type": kind, "code": status, **more}
    return reply(status, {"error": error}, headers=headers)


def web_page(status):
    page = b"<!DOCTYPE html><html><body>" + b"<div>Sign in to go on</div>" * 2000
    return reply(status, page, content_type="text/html")


def events(*items, then="end"):
    lines = [f"data: {json.dumps(item)}\n\n".encode() for item in items]
    return reply(200, *lines, content_type=EVENT_STREAM, then=then)


async def silence(_, scope, receive, send):
    await until_disconnect(receive)


def cut_after(kind, then="cut"):
    """Let the simulator answer, but cut or stall the reply after an event of this kind."""

    async def fault(app, scope, receive, send):
        async def send_then_cut(message):
            await send(message)
            if f'"response.{kind}"'.encode() in message.get("body", b""):
                await asyncio.sleep(3600 if then == "stall" else 0.05)
                raise Cut

        await app(scope, receive, send_then_cut)

    return fault


def close_late(seconds):
    """Let the simulator answer, but end the reply only a while after its last event."""

    async def fault(app, scope, receive, send):
        async def send_end_late(message):
            if message["type"] == "http.response.body" and not message.get("more_body"):
                await asyncio.sleep(seconds)
            await send(message)

        await app(scope, receive, send_end_late)

    return fault


def finished(text, results=(), status="completed", **fields):
    """A run's final event."""
    output = [
        {"type": "search_results", "results": list(results)},
        {"type": "message", "content": [{"type": "output_text", "text": text}]},
    ]
    response = {"id": RUN_ID, "status": status, "output": output, **fields}
    return {"type": f"response.{status}", "sequence_number": 99, "response": response}


def created():
    response = {"id": RUN_ID, "status": "in_progress", "output": []}
    return {"type": "response.created", "sequence_number": 0, "response": response}


def delta(text, sequence=1):
    return {"type": "response.output_text.delta", "sequence_number": sequence, "delta": text}
