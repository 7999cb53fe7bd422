"""Times the network of a sparse `model=diet` run in NumPy and in onnxruntime, which is why dietlite uses the second.

Usage: python benchmarks/numpy_or_onnx.py RUN

RUN must be trained on a benchmark corpus: a model of `dataset=files` has further inputs.
"""

import sys
import timeit
from functools import partial
from pathlib import Path

import numpy as np

from dietlite.inference.decoding import softmax
from dietlite.inference.saved import read_model
from dietlite.runtime.onnx.runtime import to_graph
from dietlite.runtime.onnx.session import Session

LENGTH = 7  # the corpus's mean


class NumpyDiet:
    """The network of `model=diet` in NumPy, for sentences of `LENGTH` tokens."""

    def __init__(self, model):
        self.architecture = model.architecture
        self.weights = dict(model.weights)
        for name, weight in model.weights.items():
            if weight.ndim == 2:  # as [inputs, outputs]
                self.weights[name] = np.ascontiguousarray(weight.T)

    def __call__(self, inputs):
        tokens, shallow_tokens = np.split(inputs["sparse"], [self.architecture["sparse_width"]], axis=2)
        states = self._transformer(tokens)
        sentence = states[:, -1] + states[:, :-1].mean(axis=1)
        intents = self._intent_scores(sentence, "intent_head")
        tags = self._linear(states[:, :-1], "tag_head")
        shallow_intents, shallow_tags = self._shallow(shallow_tokens)
        return {"intent": (2 * intents + shallow_intents) / 3, "tags": (2 * tags + shallow_tags) / 3}

    def _transformer(self, tokens):
        cls = tokens.sum(axis=1, keepdims=True) / LENGTH**0.5
        states = self._linear(np.hstack([tokens, cls]), "encoder.project")
        states[:, :-1] += self._linear(neighbours(states[:, :-1], (-1, 1)), "encoder.mix_neighbours")
        for layer in range(self.architecture["layers"]):
            block = f"encoder.blocks.{layer}"
            states += self._attend(self._norm(states, f"{block}.attention_norm"), f"{block}.attention")
            normalized = self._norm(states, f"{block}.feed_forward.0")
            hidden = gelu(self._linear(normalized, f"{block}.feed_forward.1"))
            states += self._linear(hidden, f"{block}.feed_forward.4")
        return self._norm(states, "encoder.finish.0")

    def _attend(self, states, name):
        reach = self.architecture["max_offset"]
        positions = np.arange(LENGTH + 1)
        offsets = (positions - positions[:, None]).clip(-reach, reach) + reach
        projected = self._linear(states, f"{name}.project")
        by_head = projected.reshape(len(states), LENGTH + 1, 3, self.architecture["heads"], -1)
        query, key, value = by_head.transpose(2, 0, 3, 1, 4)
        query = query * query.shape[-1] ** -0.5

        scores_by_offset = query @ self.weights[f"{name}.offset_keys"].mT
        attention = softmax(query @ key.mT + scores_by_offset[:, :, positions[:, None], offsets])
        one_hot_offsets = np.eye(2 * reach + 1, dtype=np.float32)[offsets]
        attention_by_offset = (attention[..., None, :] @ one_hot_offsets)[..., 0, :]
        mixed = attention @ value + attention_by_offset @ self.weights[f"{name}.offset_values"]
        return self._linear(mixed.swapaxes(1, 2).reshape(states.shape), f"{name}.output")

    def _shallow(self, tokens):
        intents = self._intent_scores(tokens.sum(axis=1) / LENGTH**0.5, "shallow.intent_head")
        topic = np.broadcast_to(tokens.mean(axis=1, keepdims=True), tokens.shape)
        context = np.concatenate([neighbours(tokens, range(-2, 3)), topic], axis=2)
        hidden = np.maximum(self._linear(context, "shallow.tag_head.0"), 0)
        return intents, self._linear(hidden, "shallow.tag_head.3")

    def _intent_scores(self, sentences, name):
        return self._linear(sentences, f"{name}.embed") @ self.weights[f"{name}.labels"]

    def _linear(self, values, name):
        product = values.reshape(-1, values.shape[-1]) @ self.weights[f"{name}.weight"]
        return product.reshape(*values.shape[:-1], -1) + self.weights.get(f"{name}.bias", 0)

    def _norm(self, values, name):
        centred = values - values.mean(axis=-1, keepdims=True)
        deviation = np.sqrt((centred * centred).mean(axis=-1, keepdims=True) + 1e-6)
        return centred / deviation * self.weights[f"{name}.weight"] + self.weights[f"{name}.bias"]


def gelu(values):
    """The tanh approximation, since NumPy has no erf. A closer one would cost NumPy more time."""
    return 0.5 * values * (1 + np.tanh(0.79788456 * (values + 0.044715 * values * values * values)))


def neighbours(tokens, offsets):
    """Joins the vectors at these offsets from each token, up to two away."""
    padded = np.zeros((len(tokens), LENGTH + 4, tokens.shape[2]), np.float32)
    padded[:, 2:-2] = tokens
    return np.concatenate([padded[:, 2 + offset : 2 + offset + LENGTH] for offset in offsets], axis=2)


def main():
    if len(sys.argv) != 2:
        sys.exit(__doc__)
    model = read_model(Path(sys.argv[1]))
    in_numpy = NumpyDiet(model)
    in_onnx = Session(to_graph(model), threads=1)
    width = model.architecture["sparse_width"] + model.architecture["shallow_width"]
    for batch in (1, 64):
        inputs = {"sparse": np.random.default_rng(0).normal(size=(batch, LENGTH, width)).astype(np.float32)}
        for name, scores in in_numpy(inputs).items():
            np.testing.assert_allclose(scores, in_onnx(inputs)[name], atol=0.05)
        for name, network in (("NumPy", in_numpy), ("onnxruntime", in_onnx)):
            times = timeit.repeat(partial(network, inputs), number=1, repeat=300)
            print(f"{name}, batches of {batch}: {1000 * np.median(times) / batch:.3f} ms a sentence")


if __name__ == "__main__":
    main()
