"""Fixtures and helpers. Only Perplexity is simulated; the rest is the real thing."""
