"""The formats in which research corpora are published."""
