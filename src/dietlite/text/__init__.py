"""Lines, tokens with offsets, and spans as tags."""
