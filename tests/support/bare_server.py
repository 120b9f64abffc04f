"""The least that any server on the MCP SDK and httpx can do for a question: the benchmark's floor.

It reads the stream and returns the text. It checks, paces, retries and saves nothing.
"""

import json
import os

import httpx
import uvicorn
from httpx_sse import aconnect_sse
from mcp.server.lowlevel import Server
from mcp.types import CallToolResult, TextContent

from mcp_host.system.listener import bind

http = httpx.AsyncClient(
    base_url=os.environ["PERPLEXITY_BASE_URL"],
    headers={"Authorization": f"Bearer {os.environ['PERPLEXITY_API_KEY']}"},
    trust_env=False,
)


async def ask(_, params):
    body = {"effort": "fast", "stream": True, "input": params.arguments["messages"]}
    async with aconnect_sse(http, "POST", "/v1/agent", json=body) as source:
        *_, final = [json.loads(event.data) async for event in source.aiter_sse()]
    search, message = final["response"]["output"]
    links = "".join(f"[{page['id']}] {page['url']}\n" for page in search["results"])
    text = f"{message['content'][0]['text']}\n\nCitations:\n{links}"
    return CallToolResult(content=[TextContent(text=text)], structured_content={"response": text})


if __name__ == "__main__":
    server = Server("bare", on_call_tool=ask, get_tool_input_schema=lambda _: None)
    server.middleware.clear()
    app = server.streamable_http_app(stateless_http=True)
    config = uvicorn.Config(app, log_config=None, access_log=False, timeout_keep_alive=75)
    uvicorn.Server(config).run([bind("127.0.0.1", int(os.environ["PORT"]))])
