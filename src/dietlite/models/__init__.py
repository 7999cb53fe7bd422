"""Plain torch modules. `diet.py` puts them together."""
