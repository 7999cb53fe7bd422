"""The files of a Rasa project."""
