"""Training with Lightning. `run.py` is the place to begin reading."""
