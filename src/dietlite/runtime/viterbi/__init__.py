"""Decodes the CRF in NumPy, without torch: for saved models, and for validation."""
