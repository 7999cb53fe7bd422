"""`models/diet.py` as a graph. A batch's sentences are equally long, so there is no padding and no mask."""

from collections.abc import Mapping
from types import SimpleNamespace
from typing import Any

import numpy as np

from dietlite.models.constants import LAYER_NORM_EPSILON, NEIGHBOURS, SINUSOID_BASE
from dietlite.models.kinds import FURTHER_HEADS
from dietlite.runtime.onnx.builder import GraphBuilder, Value, Weights, concatenate, merge_heads, split_heads
from dietlite.runtime.onnx.heads import add_outputs, intent_similarity
from dietlite.runtime.onnx.inputs import Encoded, Inputs, neighbours


def build_diet(weights: Weights, architecture: Mapping[str, Any], dense_width: int, int8: bool) -> bytes:
    """The serialized graph. Its outputs are the sentence's vector and each task's scores."""
    graph = GraphBuilder(weights, int8)
    settings = SimpleNamespace(**architecture)
    inputs = Inputs(graph, dense_width, settings.normalize_inputs, settings.sparse_relu)
    tokens, sentence = _transform(graph, inputs, settings)
    if settings.pool_tokens:
        sentence += inputs.mean_tokens(tokens)
    encoded = Encoded(graph, settings, inputs, tokens, sentence)

    scores = {}
    if "intent_head.labels" in weights:
        scores["intent"] = intent_similarity(encoded, tokens, sentence, "intent_head")
    if "tag_head.weight" in weights:
        scores["entity"] = graph.linear(tokens, "tag_head")
    for name, implementation in FURTHER_HEADS.items():
        if any(weight.startswith(f"{name}.") for weight in weights):
            votes, share = implementation.graph_function()(encoded)
            for task, vote in votes.items():
                scores[task] = scores[task] + (vote - scores[task]) * share if task in scores else vote

    sizes = {"intent": "intent_head.labels", "entity": "tag_head.bias"}
    add_outputs(graph, scores, sizes, sentence, settings.width)
    return graph.serialize()


def _transform(graph: GraphBuilder, inputs: Inputs, settings: SimpleNamespace) -> tuple[Value, Value]:
    """The tokens' vectors, and that of CLS, which follows them in the transformer."""
    states = graph.linear(concatenate(inputs.embed("embedder"), 1), "encoder.project")
    positions = graph.arange(inputs.length + 1)
    if settings.absolute_positions:
        states = states * settings.width**0.5 + _sinusoids(positions, settings.width)
    if settings.mix_neighbours:
        mixed = graph.linear(neighbours(states.cut(1, 0, -1), NEIGHBOURS), "encoder.mix_neighbours")
        states += mixed("Pad", [0, 0, 0, 0, 1, 0])  # nothing is added to CLS

    distances = positions - positions("Unsqueeze", [1])
    offsets = distances("Clip", -settings.max_offset, settings.max_offset) + settings.max_offset
    for layer in range(settings.layers):
        block = f"encoder.blocks.{layer}"
        normalized = graph.norm(states, f"{block}.attention_norm", LAYER_NORM_EPSILON)
        states += _attend(graph, normalized, f"{block}.attention", offsets, settings)
        normalized = graph.norm(states, f"{block}.feed_forward.0", LAYER_NORM_EPSILON)
        hidden = graph.linear(normalized, f"{block}.feed_forward.1")("Gelu")
        states += graph.linear(hidden, f"{block}.feed_forward.4")

    states = graph.norm(states, "encoder.finish.0", LAYER_NORM_EPSILON)
    if settings.final_gelu:
        states = states("Gelu")
    return states.cut(1, 0, -1), states.cut(1, -1)


def _sinusoids(positions: Value, width: int) -> Value:
    channel = np.arange(width)
    is_odd = channel % 2.0
    angles = positions.as_float()("Unsqueeze", [1]) * SINUSOID_BASE ** -(channel // 2 * 2 / width)
    return angles("Sin") * (1 - is_odd) + angles("Cos") * is_odd


def _attend(graph: GraphBuilder, states: Value, name: str, offsets: Value, settings: SimpleNamespace) -> Value:
    """Self-attention with relative positions, as in `models/transformer.py`."""
    projected = split_heads(graph.linear(states, f"{name}.project"), 3 * settings.heads)
    query, key, value = projected.split(1, 3)
    query *= (settings.width // settings.heads) ** -0.5

    by_offset = query @ graph.weights[f"{name}.offset_keys"].swapaxes(1, 2)
    scores = query @ key("Transpose", perm=[0, 1, 3, 2])
    offsets = offsets("Expand", scores("Shape"))
    attention = (scores + by_offset("GatherElements", offsets, axis=3))("Softmax")

    weight_of_offset = (by_offset * 0.0)("ScatterElements", offsets, attention, axis=3, reduction="add")
    mixed = attention @ value + weight_of_offset @ graph.weights[f"{name}.offset_values"]
    return graph.linear(merge_heads(mixed), f"{name}.output")
