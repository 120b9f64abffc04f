"""A stand-in for the Perplexity API, behind `--demo` and the tests."""
