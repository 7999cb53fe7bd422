"""Tokens with offsets, and spans as tags."""
