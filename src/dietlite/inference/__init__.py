"""The saved model: its format, loading it, and turning the network's numbers into answers."""
