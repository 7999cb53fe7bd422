"""Rows of named values: a line of JSONL, a row of a table, or a dict in memory."""
