"""`models/heads/` as graphs. Each function that `FURTHER_HEADS` names gives a `Vote`."""

from collections.abc import Mapping
from typing import NamedTuple

from dietlite.labels import DETAILS
from dietlite.models.constants import SHALLOW_SHARE, SHALLOW_WINDOW
from dietlite.runtime.onnx.builder import GraphBuilder, Value, concatenate
from dietlite.runtime.onnx.inputs import TOKEN_AXES, Encoded, neighbours


class Vote(NamedTuple):
    """A head's logits by task, and their weight in the mean with those of the heads before it."""

    scores: dict[str, Value]
    share: float = 1.0


def shallow_vote(encoded: Encoded) -> Vote:
    """The graph of `ShallowHead.scores`."""
    graph = encoded.graph
    tokens, bag = encoded.inputs.embed("shallow.embedder")
    scores = {}
    if "shallow.intent_head.labels" in graph.weights:
        scores["intent"] = intent_similarity(encoded, tokens, bag, "shallow.intent_head")
    if "shallow.tag_head.0.weight" in graph.weights:
        if "shallow.narrow.weight" in graph.weights:
            tokens = graph.linear(tokens, "shallow.narrow")
        sentence_mean = encoded.inputs.mean_tokens(tokens)("Expand", tokens("Shape"))
        windows = concatenate([neighbours(tokens, SHALLOW_WINDOW), sentence_mean], 2)
        hidden = graph.linear(windows, "shallow.tag_head.0")("Relu")
        scores["entity"] = graph.linear(hidden, "shallow.tag_head.3")
    return Vote(scores, SHALLOW_SHARE)


def probe_vote(encoded: Encoded) -> Vote:
    """The graph of `ProbeHead.scores`."""
    labels = encoded.graph.matrix(encoded.graph.weights["probe.labels"])
    if is_multi_intent(encoded):
        scores = max_tokens(encoded.inputs.normalized_word_vectors @ labels) + encoded.graph.weights["probe.bias"]
    else:
        scores = encoded.inputs.normalized_sentence_vector @ labels
    return Vote({"intent": scores}, encoded.architecture.probe_share)


def details_vote(encoded: Encoded) -> Vote:
    """The graph of `DetailHeads.scores`."""
    graph = encoded.graph
    kinds = [kind for kind in DETAILS if f"detail_heads.{kind}.weight" in graph.weights]
    return Vote({kind: graph.linear(encoded.tokens, f"detail_heads.{kind}") for kind in kinds})


def intent_similarity(encoded: Encoded, tokens: Value, sentence: Value, name: str) -> Value:
    """The graph of `IntentSimilarity.forward`, with a learnt embedding."""
    graph = encoded.graph
    labels = graph.matrix(graph.weights[f"{name}.labels"])
    if is_multi_intent(encoded):
        return max_tokens(graph.linear(tokens, f"{name}.embed") @ labels) + graph.weights[f"{name}.bias"]
    return graph.linear(sentence, f"{name}.embed") @ labels


def is_multi_intent(encoded: Encoded) -> bool:
    """Whether the network predicts several intents a text. Formats 1 to 3 lack the setting."""
    return getattr(encoded.architecture, "multi_intent", False)


def max_tokens(values: Value) -> Value:
    """The graph of `Batch.max_tokens`."""
    return values("ReduceMax", [1])


def add_outputs(
    graph: GraphBuilder, scores: Mapping[str, Value], sizes: Mapping[str, str], sentence: Value, width: int
) -> None:
    """Declares the outputs. For `intent` and `entity`, `sizes` names a weight that has a row for each label."""
    if "intent" in scores:
        graph.output("intent", scores["intent"]("Squeeze", [1]), ["batch", len(graph.weights[sizes["intent"]])])
    if "entity" in scores:
        graph.output("tags", scores["entity"], [*TOKEN_AXES, len(graph.weights[sizes["entity"]])])
    for kind in DETAILS:
        if kind in scores:
            graph.output(kind, scores[kind], [*TOKEN_AXES, len(graph.weights[f"detail_heads.{kind}.bias"])])
    graph.output("embedding", sentence("Squeeze", [1]), ["batch", width])
