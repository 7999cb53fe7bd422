"""The ONNX graph of BERT, and of the encoders that differ from it in little but the names of their weights.

The graph has no attention mask, so all windows of a batch must be equally long.
"""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from dietlite.runtime.onnx.builder import GraphBuilder, Value, Weights, merge_heads, split_heads
from dietlite.runtime.onnx.integer_builder import IntegerGraphBuilder

Config = Mapping[str, Any]  # the contents of config.json

WORD_EMBEDDINGS = "embeddings.word_embeddings.weight"


@dataclass(frozen=True)
class Family:
    """What a family of encoders calls the parts of a layer. The defaults are BERT's."""

    layer: str = "encoder.layer.{}"
    query: str = "attention.self.query"
    key: str = "attention.self.key"
    value: str = "attention.self.value"
    attention_output: str = "attention.output.dense"
    attention_norm: str = "attention.output.LayerNorm"
    feed_forward_input: str = "intermediate.dense"
    feed_forward_output: str = "output.dense"
    feed_forward_norm: str = "output.LayerNorm"
    positions_follow_padding: bool = False  # whether positions are counted from one after the id of padding


_ROBERTA = Family(positions_follow_padding=True)
_FAMILIES = {
    "bert": Family(),
    "roberta": _ROBERTA,
    "xlm-roberta": _ROBERTA,
    "camembert": _ROBERTA,
    "mpnet": replace(
        _ROBERTA,
        query="attention.attn.q",
        key="attention.attn.k",
        value="attention.attn.v",
        attention_output="attention.attn.o",
        attention_norm="attention.LayerNorm",
    ),
    "distilbert": Family(
        layer="transformer.layer.{}",
        query="attention.q_lin",
        key="attention.k_lin",
        value="attention.v_lin",
        attention_output="attention.out_lin",
        attention_norm="sa_layer_norm",
        feed_forward_input="ffn.lin1",
        feed_forward_output="ffn.lin2",
        feed_forward_norm="output_layer_norm",
    ),
    "albert": Family(
        layer="encoder.albert_layer_groups.0.albert_layers.0",  # all layers share their weights
        query="attention.query",
        key="attention.key",
        value="attention.value",
        attention_output="attention.dense",
        attention_norm="attention.LayerNorm",
        feed_forward_input="ffn",
        feed_forward_output="ffn_output",
        feed_forward_norm="full_layer_layer_norm",
    ),
}
FAMILY_NAMES = ", ".join(_FAMILIES)

_DISTILBERT_KEYS = {"n_layers": "num_hidden_layers", "n_heads": "num_attention_heads", "activation": "hidden_act"}
_GELU_APPROXIMATIONS = {"gelu": "none", "gelu_new": "tanh"}
# The graph is right only for these values, which are also the defaults.
_REQUIRED_CONFIG = {
    "position_embedding_type": "absolute",
    "is_decoder": False,
    "num_hidden_groups": 1,
    "inner_group_num": 1,
}

# MPNet's relative positions, which the transformers library fixes in its code.
_MPNET_BUCKETS = 16  # on each side of a token
_MPNET_MAX_DISTANCE = 128


def is_supported(config: Config) -> bool:
    """Whether `build_bert` can write the graph of this encoder."""
    config = _with_berts_keys(config)
    if config.get("model_type") not in _FAMILIES or config.get("hidden_act") not in _GELU_APPROXIMATIONS:
        return False
    return all(config.get(key, value) == value for key, value in _REQUIRED_CONFIG.items())


def plain_name(name: str) -> str:
    """Returns a weight's name without the prefix of a model with a head, and in today's spelling."""
    name = name.replace(".gamma", ".weight").replace(".beta", ".bias")
    prefix, _, rest = name.partition(".")
    return rest if prefix in _FAMILIES else name


def build_bert(weights: Weights, config: Config, layers: str, int8: bool = False) -> bytes:
    """Returns the encoder's serialized graph.

    Its input is `words`, each subword's row of `WORD_EMBEDDINGS`. Its output is `states`, the last layer's. With
    `layers="all"`, it also gives `mean_of_layers`.
    """
    graph = IntegerGraphBuilder(weights) if int8 else GraphBuilder(weights)
    bert = _Bert(graph, config)
    words = graph.input("words", ["batch", "length", weights[WORD_EMBEDDINGS].shape[1]])
    positions = graph.arange(words.length(1))
    states = bert.embed(words, positions)
    position_bias = _mpnet_position_bias(graph, positions) if config["model_type"] == "mpnet" else None

    outputs = []
    for layer in bert.layer_names:
        states = bert.attend(states, layer, position_bias)
        states = bert.feed_forward(states, layer)
        outputs.append(states)

    shape: list[str | int] = ["batch", "length", bert.width]
    graph.output("states", states, shape)
    if layers == "all":
        total = sum(outputs[1:], start=outputs[0])
        graph.output("mean_of_layers", total * (1 / len(outputs)), shape)
    return graph.serialize()


class _Bert:
    """Adds the parts of one encoder to a graph."""

    def __init__(self, graph: GraphBuilder, config: Config) -> None:
        self._graph = graph
        self._config = _with_berts_keys(config)
        self._family = _FAMILIES[config["model_type"]]
        self._epsilon = config.get("layer_norm_eps", 1e-12)
        self.layer_names = [self._family.layer.format(index) for index in range(self._config["num_hidden_layers"])]
        self.width = len(graph.weights[f"{self.layer_names[0]}.{self._family.feed_forward_norm}.bias"])

    def embed(self, words: Value, positions: Value) -> Value:
        """Adds the embeddings of segment and position to those of the subwords."""
        graph = self._graph
        position_table = graph.weights["embeddings.position_embeddings.weight"]
        if self._family.positions_follow_padding:
            first_position = self._config.get("pad_token_id", 1) + 1
            position_table = position_table[first_position:]
        segment_table = graph.weights.get("embeddings.token_type_embeddings.weight")
        if segment_table is not None:
            words += segment_table[0]

        states = words + graph.constant(position_table)("Gather", positions)
        states = graph.norm(states, "embeddings.LayerNorm", self._epsilon)
        if "encoder.embedding_hidden_mapping_in.weight" in graph.weights:  # ALBERT's embeddings are narrower
            states = graph.linear(states, "encoder.embedding_hidden_mapping_in")
        return states

    def attend(self, states: Value, layer: str, position_bias: Value | None) -> Value:
        """Self-attention, with its residual connection and norm."""
        graph = self._graph
        family = self._family
        heads = self._config["num_attention_heads"]
        query = split_heads(graph.linear(states, f"{layer}.{family.query}"), heads)
        key = split_heads(graph.linear(states, f"{layer}.{family.key}"), heads)
        value = split_heads(graph.linear(states, f"{layer}.{family.value}"), heads)

        scale = (self.width // heads) ** -0.5
        scores = query @ key("Transpose", perm=[0, 1, 3, 2]) * scale
        if position_bias is not None:
            scores += position_bias
        attended = merge_heads(scores("Softmax") @ value)
        output = graph.linear(attended, f"{layer}.{family.attention_output}")
        return graph.norm(states + output, f"{layer}.{family.attention_norm}", self._epsilon)

    def feed_forward(self, states: Value, layer: str) -> Value:
        """The feed-forward block, with its residual connection and norm."""
        graph = self._graph
        family = self._family
        hidden = graph.linear(states, f"{layer}.{family.feed_forward_input}")
        hidden = hidden("Gelu", approximate=_GELU_APPROXIMATIONS[self._config["hidden_act"]])
        output = graph.linear(hidden, f"{layer}.{family.feed_forward_output}")
        return graph.norm(states + output, f"{layer}.{family.feed_forward_norm}", self._epsilon)


def _with_berts_keys(config: Config) -> dict[str, Any]:
    renamed = {berts_key: config[key] for key, berts_key in _DISTILBERT_KEYS.items() if key in config}
    return {**config, **renamed}


def _mpnet_position_bias(graph: GraphBuilder, positions: Value) -> Value:
    """Returns what MPNet adds to the attention scores: `[heads, length, length]`.

    It has a bias for each bucket of offsets. Half of a side's buckets hold one offset each, and the rest grow
    logarithmically.
    """
    offsets = np.arange(-_MPNET_MAX_DISTANCE, _MPNET_MAX_DISTANCE + 1)
    distances = np.abs(offsets)
    exact = _MPNET_BUCKETS // 2
    log_share = np.log(np.maximum(distances, exact) / exact) / np.log(_MPNET_MAX_DISTANCE / exact)
    far_buckets = exact + (log_share * exact + 1e-9).astype(int)  # the addend keeps a whole number from rounding down
    buckets = np.where(distances < exact, distances, np.minimum(far_buckets, _MPNET_BUCKETS - 1))
    buckets += _MPNET_BUCKETS * (offsets > 0)
    bias_by_offset = graph.weights["encoder.relative_attention_bias.weight"][buckets].T

    pair_offsets = positions - positions("Unsqueeze", [1])
    indices = pair_offsets("Clip", -_MPNET_MAX_DISTANCE, _MPNET_MAX_DISTANCE) + _MPNET_MAX_DISTANCE
    return graph.constant(bias_by_offset)("Gather", indices, axis=1)
