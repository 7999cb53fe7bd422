"""Encoders, which give each token a vector that depends on its sentence: their files, subwords and cache."""
