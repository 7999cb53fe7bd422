"""The conditional random field over entity tags."""
