"""Arithmetic on logits, probabilities and vectors, in NumPy."""

import numpy as np

from dietlite.labels import Floats, Floats32

DIGITS = 6  # of a confidence; the later ones depend on the order of additions
_TINY = 1e-300


def rounded(confidence: float) -> float:
    """A confidence as replies have it."""
    return round(float(confidence), DIGITS)


def softmax(logits: Floats) -> Floats:
    """Probabilities that add up to 1 along the last axis."""
    weights = np.exp(logits - logits.max(axis=-1, keepdims=True))
    return weights / weights.sum(axis=-1, keepdims=True)


def sigmoid(logits: Floats) -> Floats:
    """A probability for each logit by itself."""
    return (1 + np.tanh(logits / 2)) / 2  # unlike the usual form, it cannot overflow


def to_probabilities(logits: Floats, multi_intent: bool) -> Floats:
    """The probability of each intent. With `multi_intent`, they do not exclude each other."""
    return sigmoid(logits) if multi_intent else softmax(logits)


def to_logits(probabilities: Floats, multi_intent: bool) -> Floats:
    """The reverse of `to_probabilities`."""
    probabilities = probabilities.astype(float)
    logits = np.log(probabilities + _TINY)
    return logits - np.log(1 - probabilities + _TINY) if multi_intent else logits


def unit_length(vectors: Floats32) -> Floats32:
    """Each vector divided by its length. A vector of zeros stays as it is."""
    return vectors / np.maximum(np.linalg.norm(vectors, axis=-1, keepdims=True), 1e-12)
