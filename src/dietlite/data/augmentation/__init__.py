"""Augmentation: training examples that are derived from the real ones. `training/augmentation.py` draws them."""
