"""BERT and the encoders that differ from it in little but names. A batch's windows are equally long."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from dietlite.inference.onnx.builder import Graph, Value, Weights, from_heads, into_heads

WORDS = "embeddings.word_embeddings.weight"


@dataclass(frozen=True)
class Family:
    """The names of a layer's parts."""

    layer: str = "encoder.layer.{}"
    attention: tuple[str, ...] = tuple(
        f"attention.{one}" for one in ("self.query", "self.key", "self.value", "output.dense")
    )
    attention_norm: str = "attention.output.LayerNorm"
    feed_forward: tuple[str, ...] = ("intermediate.dense", "output.dense")
    norm: str = "output.LayerNorm"
    skips_padding: bool = False  # positions begin after the id of padding


_ROBERTA = Family(skips_padding=True)
_FAMILIES = {
    "bert": Family(),
    **dict.fromkeys(["roberta", "xlm-roberta", "camembert"], _ROBERTA),
    "mpnet": replace(
        _ROBERTA, attention=tuple(f"attention.attn.{one}" for one in "qkvo"), attention_norm="attention.LayerNorm"
    ),
    "distilbert": Family(
        "transformer.layer.{}",
        tuple(f"attention.{one}_lin" for one in ("q", "k", "v", "out")),
        "sa_layer_norm",
        ("ffn.lin1", "ffn.lin2"),
        "output_layer_norm",
    ),
    "albert": Family(
        "encoder.albert_layer_groups.0.albert_layers.0",
        tuple(f"attention.{one}" for one in ("query", "key", "value", "dense")),
        "attention.LayerNorm",
        ("ffn", "ffn_output"),
        "full_layer_layer_norm",
    ),
}
_DISTILBERT_KEYS = {"n_layers": "num_hidden_layers", "n_heads": "num_attention_heads", "activation": "hidden_act"}
_GELUS = {"gelu": "none", "gelu_new": "tanh"}
_USUAL = {"position_embedding_type": "absolute", "is_decoder": False, "num_hidden_groups": 1, "inner_group_num": 1}
FAMILY_NAMES = ", ".join(_FAMILIES)


def is_supported(config: Mapping[str, Any]) -> bool:
    config = _with_usual_keys(config)
    is_usual = all(config.get(key, value) == value for key, value in _USUAL.items())
    return config.get("model_type") in _FAMILIES and config.get("hidden_act") in _GELUS and is_usual


def plain_name(name: str) -> str:
    """Without the prefix of a model with a head, and the spelling of the oldest checkpoints."""
    name = name.replace(".gamma", ".weight").replace(".beta", ".bias")
    return name.partition(".")[2] if name.partition(".")[0] in _FAMILIES else name


def build_bert(weights: Weights, config: Mapping[str, Any], layers: str, int8: bool = False) -> bytes:
    """From `words`, each subword's row of the table `WORDS`, to `states`, and `mean_of_layers` for `all`."""
    graph, config, family = Graph(weights, int8), _with_usual_keys(config), _FAMILIES[config["model_type"]]
    epsilon, heads = config.get("layer_norm_eps", 1e-12), config["num_attention_heads"]
    words = graph.input("words", ["batch", "length", weights[WORDS].shape[1]])
    positions = graph.count_up(words.length(1))

    first = config.get("pad_token_id", 1) + 1 if family.skips_padding else 0
    places = weights["embeddings.position_embeddings.weight"][first:]
    if (segments := weights.get("embeddings.token_type_embeddings.weight")) is not None:
        words += segments[0]
    states = graph.norm(words + graph.constant(places)("Gather", positions), "embeddings.LayerNorm", epsilon)
    if "encoder.embedding_hidden_mapping_in.weight" in weights:
        states = graph.linear(states, "encoder.embedding_hidden_mapping_in")
    bias = _offset_bias(graph, positions) if config["model_type"] == "mpnet" else None

    width = len(weights[f"{family.layer.format(0)}.{family.norm}.bias"])
    outputs = []
    for layer in map(family.layer.format, range(config["num_hidden_layers"])):
        *projections, output = (f"{layer}.{name}" for name in family.attention)
        query, key, value = (into_heads(graph.linear(states, name), heads) for name in projections)
        scores = query @ key("Transpose", perm=[0, 1, 3, 2]) * (width // heads) ** -0.5
        attended = graph.linear(from_heads((scores + bias if bias else scores)("Softmax") @ value), output)
        states = graph.norm(states + attended, f"{layer}.{family.attention_norm}", epsilon)
        widen, narrow = (f"{layer}.{name}" for name in family.feed_forward)
        hidden = graph.linear(states, widen)("Gelu", approximate=_GELUS[config["hidden_act"]])
        states = graph.norm(states + graph.linear(hidden, narrow), f"{layer}.{family.norm}", epsilon)
        outputs.append(states)
    graph.output("states", states, ["batch", "length", width])
    if layers == "all":
        graph.output("mean_of_layers", sum(outputs[1:], outputs[0]) * (1 / len(outputs)), ["batch", "length", width])
    return graph.serialize()


def _with_usual_keys(config: Mapping[str, Any]) -> dict[str, Any]:
    return {**config, **{usual: config[key] for key, usual in _DISTILBERT_KEYS.items() if key in config}}


def _offset_bias(graph: Graph, positions: Value) -> Value:
    """MPNet's, `[heads, length, length]`: on each side a bucket for each offset under 8, then wider ones."""
    offset = np.arange(-128, 129)
    distance = np.abs(offset)
    far = 8 + (np.log(np.maximum(distance, 8) / 8) / np.log(16) * 8 + 1e-9).astype(int)
    buckets = np.where(distance < 8, distance, np.minimum(far, 15)) + 16 * (offset > 0)
    rows = (positions - positions("Unsqueeze", [1]))("Clip", -128, 128) + 128
    return graph.constant(graph.weights["encoder.relative_attention_bias.weight"][buckets].T)("Gather", rows, axis=1)
