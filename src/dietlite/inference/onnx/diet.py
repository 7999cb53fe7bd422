"""`models/diet.py` for prediction. A batch's sentences are equally long, so there is no padding and no mask."""

from collections.abc import Mapping, Sequence
from types import SimpleNamespace
from typing import Any

import numpy as np

from dietlite.inference.onnx.builder import Graph, Value, Weights, from_heads, into_heads, join

SPARSE_TABLES = ("embedder.sparse.weight", "shallow.embedder.sparse.weight")
_TOKENS = ("batch", "length")
_EPSILON = 1e-6


def build_diet(weights: Weights, architecture: Mapping[str, Any], dense_width: int, int8: bool) -> bytes:
    graph = Graph(weights, int8)
    _Diet(graph, SimpleNamespace(**architecture), dense_width).build()
    return graph.serialize()


class _Diet:
    """A sentence's own vectors are `[batch, 1, width]`."""

    def __init__(self, graph: Graph, shape: SimpleNamespace, dense_width: int) -> None:
        self.graph, self.weights, self.shape = graph, graph.weights, shape
        self.sparse_widths = [self.weights[name].shape[1] for name in SPARSE_TABLES if name in self.weights]
        self.sparse = graph.input("sparse", [*_TOKENS, sum(self.sparse_widths)]) if self.sparse_widths else None
        hints = self.weights.get("embedder.hints.weight")
        self.hints = None if hints is None else graph.input("hints", [*_TOKENS, len(hints)])
        self.dense = []
        if dense_width:
            words = graph.input("word_vectors", [*_TOKENS, dense_width])
            self.dense = [words, graph.input("sentence_vectors", ["batch", dense_width])("Unsqueeze", [1])]
        self.length = (self.sparse or self.dense[0]).length(1)
        self.normalized = [one("LayerNormalization", np.full(dense_width, 0.3), epsilon=1e-5) for one in self.dense]
        self.dense = self.normalized if shape.normalize_inputs else self.dense

    def build(self) -> None:
        graph, weights = self.graph, self.weights
        tokens, sentence = self._encode(*self._embed("embedder", 0))
        if self.shape.pool_tokens:
            sentence += self._pool(tokens, 1)
        windows, bag = self._embed("shallow.embedder", 1) if self.shape.shallow_width else (None, None)

        if "intent_head.labels" in weights:
            scores = _blend(self._intents(sentence, "intent_head"), bag and self._intents(bag, "shallow.intent_head"))
            if "probe.labels" in weights:
                probed = self.normalized[1] @ graph.matrix(weights["probe.labels"])
                scores = _blend(scores, probed, self.shape.probe_share)
            graph.output("intent", scores("Squeeze", [1]), ["batch", len(weights["intent_head.labels"])])
        if "tag_head.weight" in weights:
            scores = _blend(graph.linear(tokens, "tag_head"), windows and self._shallow_tags(windows))
            graph.output("tags", scores, [*_TOKENS, len(weights["tag_head.weight"])])
        add_details(graph, tokens)

    def _embed(self, name: str, table: int) -> tuple[Value, Value]:
        tokens, cls = self.dense[:1], self.dense[1:]
        if self.sparse:
            start = sum(self.sparse_widths[:table])
            sparse = self.sparse.cut(2, start, start + self.sparse_widths[table])
            tokens, cls = [sparse, *tokens], [self._pool(sparse, 0.5 if self.shape.normalize_inputs else 0), *cls]
        if not self.hints:
            return join(tokens, 2), join(cls, 2)
        hints = self.hints @ self.weights[f"{name}.hints.weight"]
        return join(tokens, 2) + hints, join(cls, 2) + self._pool(hints, 0.5)

    def _encode(self, tokens: Value, cls: Value) -> tuple[Value, Value]:
        graph, shape = self.graph, self.shape
        states, positions = graph.linear(join([tokens, cls], 1), "encoder.project"), graph.count_up(self.length + 1)
        if shape.absolute_positions:
            channel = np.arange(shape.width)
            angles = positions.as_float()("Unsqueeze", [1]) * 10_000 ** -(channel // 2 * 2 / shape.width)
            states = states * shape.width**0.5 + angles("Sin") * (1.0 - channel % 2) + angles("Cos") * (channel % 2.0)
        if shape.mix_neighbours:
            mixed = graph.linear(_neighbours(states.cut(1, 0, -1), (-1, 1)), "encoder.mix_neighbours")
            states += mixed("Pad", [0, 0, 0, 0, 1, 0])
        offsets = (positions - positions("Unsqueeze", [1]))(
            "Clip", -shape.max_offset, shape.max_offset
        ) + shape.max_offset
        for block in (f"encoder.blocks.{layer}" for layer in range(shape.layers)):
            states += self._attend(
                graph.norm(states, f"{block}.attention_norm", _EPSILON), f"{block}.attention", offsets
            )
            hidden = graph.linear(graph.norm(states, f"{block}.feed_forward.0", _EPSILON), f"{block}.feed_forward.1")
            states += graph.linear(hidden("Gelu"), f"{block}.feed_forward.4")
        states = graph.norm(states, "encoder.finish.0", _EPSILON)
        states = states("Gelu") if shape.final_gelu else states
        return states.cut(1, 0, -1), states.cut(1, -1)

    def _attend(self, states: Value, name: str, offsets: Value) -> Value:
        heads = self.shape.heads
        query, key, value = into_heads(self.graph.linear(states, f"{name}.project"), 3 * heads).split(1, 3)
        query *= (self.shape.width // heads) ** -0.5
        by_offset = query @ self.weights[f"{name}.offset_keys"].swapaxes(1, 2)
        scores = query @ key("Transpose", perm=[0, 1, 3, 2])
        offsets = offsets("Expand", scores("Shape"))
        attention = (scores + by_offset("GatherElements", offsets, axis=3))("Softmax")
        of_offsets = (by_offset * 0.0)("ScatterElements", offsets, attention, axis=3, reduction="add")
        mixed = attention @ value + of_offsets @ self.weights[f"{name}.offset_values"]
        return self.graph.linear(from_heads(mixed), f"{name}.output")

    def _intents(self, sentence: Value, name: str) -> Value:
        return self.graph.linear(sentence, f"{name}.embed") @ self.graph.matrix(self.weights[f"{name}.labels"])

    def _shallow_tags(self, tokens: Value) -> Value:
        if "shallow.narrow.weight" in self.weights:
            tokens = self.graph.linear(tokens, "shallow.narrow")
        seen = join([_neighbours(tokens, range(-2, 3)), self._pool(tokens, 1)("Expand", tokens("Shape"))], 2)
        return self.graph.linear(self.graph.linear(seen, "shallow.tag_head.0")("Relu"), "shallow.tag_head.3")

    def _pool(self, tokens: Value, power: float) -> Value:
        """The sum over the length to this power. As a product, since ReduceSum's order of adding follows the batch."""
        share = self.length.as_float()("Pow", float(-power))
        return share("Expand", self.length("Unsqueeze", [0]))("Unsqueeze", [0]) @ tokens


def add_details(graph: Graph, tokens: Value) -> None:
    for kind in ("role", "group"):
        if (bias := graph.weights.get(f"detail_heads.{kind}.bias")) is not None:
            graph.output(kind, graph.linear(tokens, f"detail_heads.{kind}"), [*_TOKENS, len(bias)])


def _neighbours(tokens: Value, offsets: Sequence[int]) -> Value:
    reach = max(offsets)
    padded = tokens("Pad", [0, reach, 0, 0, reach, 0])
    return join([padded.cut(1, reach + offset, offset - reach or None) for offset in offsets], 2)


def _blend(scores: Value, other: Value | None, share: float = 1 / 3) -> Value:
    return scores + (other - scores) * share if other else scores
