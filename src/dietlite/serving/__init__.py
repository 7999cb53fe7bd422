"""The HTTP server. docs/serving.md describes its routes and limits."""
