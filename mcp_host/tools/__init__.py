"""The MCP tools: arguments in, text out. Knows nothing of HTTP."""
