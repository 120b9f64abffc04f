"""Talks to Perplexity, and knows nothing of MCP."""
