"""Scores, their uncertainty, and the assessment of a model's mistakes."""
