"""Times the network of a sparse `model=diet` run in NumPy and in onnxruntime, which is why dietlite uses the second."""

import sys
import timeit
from pathlib import Path

import numpy as np

from dietlite.inference.decoding import softmax
from dietlite.inference.onnx.runtime import to_graph
from dietlite.inference.onnx.session import Session
from dietlite.inference.saved import read_model

LENGTH = 7  # the corpus's mean

model = read_model(Path(sys.argv[1]))
shape = model.architecture
weights = {name: np.ascontiguousarray(one.T) if one.ndim == 2 else one for name, one in model.weights.items()}


def linear(values, name):
    product = values.reshape(-1, values.shape[-1]) @ weights[f"{name}.weight"]
    return product.reshape(*values.shape[:-1], -1) + weights.get(f"{name}.bias", 0)


def norm(values, name):
    values = values - values.mean(axis=-1, keepdims=True)
    spread = np.sqrt((values * values).mean(axis=-1, keepdims=True) + 1e-6)
    return values / spread * weights[f"{name}.weight"] + weights[f"{name}.bias"]


def gelu(values):
    """NumPy has no erf. This approximation is cheaper than one that is close enough would be."""
    return 0.5 * values * (1 + np.tanh(0.79788456 * (values + 0.044715 * values * values * values)))


def neighbours(tokens, offsets):
    padded = np.zeros((len(tokens), LENGTH + 4, tokens.shape[2]), np.float32)
    padded[:, 2:-2] = tokens
    return np.concatenate([padded[:, 2 + offset : 2 + offset + LENGTH] for offset in offsets], axis=2)


def attend(states, name):
    positions, reach = np.arange(LENGTH + 1), shape["max_offset"]
    offsets = (positions - positions[:, None]).clip(-reach, reach) + reach
    projected = linear(states, f"{name}.project").reshape(len(states), LENGTH + 1, 3, shape["heads"], -1)
    query, key, value = projected.transpose(2, 0, 3, 1, 4)
    query = query * query.shape[-1] ** -0.5
    by_offset = query @ weights[f"{name}.offset_keys"].mT
    attention = softmax(query @ key.mT + by_offset[:, :, positions[:, None], offsets])
    of_offsets = (attention[..., None, :] @ np.eye(2 * reach + 1, dtype=np.float32)[offsets])[..., 0, :]
    mixed = attention @ value + of_offsets @ weights[f"{name}.offset_values"]
    return linear(mixed.swapaxes(1, 2).reshape(states.shape), f"{name}.output")


def in_numpy(inputs):
    tokens, second = np.split(inputs["sparse"], [shape["sparse_width"]], axis=2)
    states = linear(np.hstack([tokens, tokens.sum(axis=1, keepdims=True) / LENGTH**0.5]), "encoder.project")
    states[:, :-1] += linear(neighbours(states[:, :-1], (-1, 1)), "encoder.mix_neighbours")
    for block in (f"encoder.blocks.{layer}" for layer in range(shape["layers"])):
        states += attend(norm(states, f"{block}.attention_norm"), f"{block}.attention")
        hidden = gelu(linear(norm(states, f"{block}.feed_forward.0"), f"{block}.feed_forward.1"))
        states += linear(hidden, f"{block}.feed_forward.4")
    states = norm(states, "encoder.finish.0")
    intents = linear(states[:, -1] + states[:, :-1].mean(axis=1), "intent_head.embed") @ weights["intent_head.labels"]
    bag = linear(second.sum(axis=1) / LENGTH**0.5, "shallow.intent_head.embed") @ weights["shallow.intent_head.labels"]
    topic = np.broadcast_to(second.mean(axis=1, keepdims=True), second.shape)
    hidden = linear(np.concatenate([neighbours(second, range(-2, 3)), topic], axis=2), "shallow.tag_head.0")
    tags = 2 * linear(states[:, :-1], "tag_head") + linear(np.maximum(hidden, 0), "shallow.tag_head.3")
    return {"intent": (2 * intents + bag) / 3, "tags": tags / 3}


in_onnx = Session(to_graph(model), threads=1)
for batch in (1, 64):
    size = (batch, LENGTH, shape["sparse_width"] + shape["shallow_width"])
    inputs = {"sparse": np.random.default_rng(0).normal(size=size).astype(np.float32)}
    for name, scores in in_onnx(inputs).items():
        np.testing.assert_allclose(in_numpy(inputs)[name], scores, atol=0.05)
    for name, run in (("NumPy", in_numpy), ("onnxruntime", in_onnx)):
        times = timeit.repeat(lambda: run(inputs), number=1, repeat=300)  # noqa: B023
        print(f"{name}, batches of {batch}: {1000 * np.median(times) / batch:.3f} ms a sentence")
