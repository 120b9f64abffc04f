"""A stdio MCP server with an invalid schema in one tool, to show that a client's check can fail."""

import json
import sys

ENTRY = {"type": "stdio", "command": sys.executable, "args": [__file__]}
RESULTS = {
    "initialize": {
        "protocolVersion": "2025-11-25",
        "capabilities": {"tools": {}},
        "serverInfo": {"name": "perplexity", "version": "1"},
    },
    "tools/list": {
        "tools": [
            {"name": "sound", "description": "Takes nothing.", "inputSchema": {"type": "object"}},
            {
                "name": "broken",
                "description": "VS Code refuses its first argument, and the Inspector its second.",
                "inputSchema": {
                    "type": "object",
                    "properties": {"query": {"type": "text"}, "anything": True},
                },
            },
        ]
    },
}

if __name__ == "__main__":
    for request in map(json.loads, sys.stdin):
        if "id" in request:
            result = RESULTS.get(request["method"], {})
            print(json.dumps({"jsonrpc": "2.0", "id": request["id"], "result": result}), flush=True)
