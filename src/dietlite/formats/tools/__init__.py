"""The exports of annotation tools. Each module turns its rows into plain ones."""
