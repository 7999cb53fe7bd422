"""`models/token_classifier.py` as a graph."""

from collections.abc import Mapping
from types import SimpleNamespace
from typing import Any

from dietlite.runtime.onnx.builder import GraphBuilder, Value, Weights
from dietlite.runtime.onnx.heads import add_outputs, details_vote, is_multi_intent, max_tokens
from dietlite.runtime.onnx.inputs import Encoded, Inputs


def build_token_classifier(weights: Weights, architecture: Mapping[str, Any], dense_width: int, int8: bool) -> bytes:
    """The serialized graph. Its outputs are the sentence's vector and each task's scores."""
    graph = GraphBuilder(weights, int8)
    inputs = Inputs(graph, dense_width, normalize=False)
    encoded = Encoded(graph, SimpleNamespace(**architecture), inputs, inputs.word_vectors, inputs.sentence_vector)

    sizes = {"intent": "intent_head.6.bias", "entity": "tag_head.6.bias"}
    scores = details_vote(encoded).scores
    if sizes["intent"] in weights and is_multi_intent(encoded):
        scores["intent"] = max_tokens(_classify(graph, encoded.tokens, "intent_head"))
    elif sizes["intent"] in weights:
        scores["intent"] = _classify(graph, encoded.sentence, "intent_head")
    if sizes["entity"] in weights:
        scores["entity"] = _classify(graph, encoded.tokens, "tag_head")
    add_outputs(graph, scores, sizes, encoded.sentence, dense_width)
    return graph.serialize()


def _classify(graph: GraphBuilder, vectors: Value, name: str) -> Value:
    hidden = graph.linear(vectors, f"{name}.0")("Relu")
    hidden = graph.linear(hidden, f"{name}.3")("Relu")
    return graph.linear(hidden, f"{name}.6")
