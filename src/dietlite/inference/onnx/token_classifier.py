"""`models/token_classifier.py` for prediction."""

from collections.abc import Mapping
from typing import Any

from dietlite.inference.onnx.builder import Graph, Value, Weights
from dietlite.inference.onnx.diet import add_details


def build_token_classifier(weights: Weights, architecture: Mapping[str, Any], dense_width: int, int8: bool) -> bytes:
    graph = Graph(weights, int8)
    words = graph.input("word_vectors", ["batch", "length", dense_width])
    sentences = graph.input("sentence_vectors", ["batch", dense_width])
    if (bias := weights.get("intent_head.6.bias")) is not None:
        scores = _head(graph, sentences("Unsqueeze", [1]), "intent_head")
        graph.output("intent", scores("Squeeze", [1]), ["batch", len(bias)])
    if (bias := weights.get("tag_head.6.bias")) is not None:
        graph.output("tags", _head(graph, words, "tag_head"), ["batch", "length", len(bias)])
    add_details(graph, words)
    return graph.serialize()


def _head(graph: Graph, values: Value, name: str) -> Value:
    hidden = graph.linear(graph.linear(values, f"{name}.0")("Relu"), f"{name}.3")("Relu")
    return graph.linear(hidden, f"{name}.6")
