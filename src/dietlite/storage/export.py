"""A saved model as ONNX: a folder with its graphs and all that they need, which `load` opens like any other."""

from dataclasses import replace
from functools import partial
from pathlib import Path

from dietlite.errors import ModelError
from dietlite.features.encoders.convert import Precomputed
from dietlite.pipeline.network import Network
from dietlite.pipeline.pipeline import Pipeline
from dietlite.runtime.onnx.bert import FAMILY_NAMES
from dietlite.runtime.onnx.encoder import OnnxEncoder
from dietlite.runtime.onnx.inputs import SPARSE_TABLES
from dietlite.runtime.onnx.quantization import EmbeddingTable
from dietlite.runtime.onnx.runtime import TRANSITIONS, to_graph
from dietlite.storage.saved_model import require_weights, write_model


def export(pipeline: Pipeline, folder: Path, int8: bool) -> None:
    """Writes an initialized pipeline into `folder`. With `int8`, it stores the weights in eight bits."""
    require_weights(pipeline, "exported again")
    encoder = pipeline.featurizer.encoder
    if encoder and not isinstance(encoder, OnnxEncoder | Precomputed):
        raise ModelError(
            f"The encoder {encoder.name} runs in torch only. Those of the kinds {FAMILY_NAMES} can be exported, "
            "if they have model.safetensors and tokenizer.json."
        )
    network = pipeline.find(Network)
    if int8 and not (network or isinstance(encoder, OnnxEncoder)):
        raise ModelError("--int8 shrinks a network or an encoder, and this model has neither. Leave it out.")
    if network:
        pipeline = pipeline.with_components(_as_graph(network, pipeline, int8))
    save_encoder = partial(encoder.export, int8=int8) if isinstance(encoder, OnnxEncoder) else None
    write_model(pipeline, folder, bundle=True, save_encoder=save_encoder)


def _as_graph(network: Network, pipeline: Pipeline, int8: bool) -> Network:
    if network.custom_code:
        raise ModelError(
            f"The model's own transformer, {network.custom_code}, has no ONNX graph, so it runs in torch only."
        )
    weights = {TRANSITIONS: network.weights[TRANSITIONS]}
    for name in SPARSE_TABLES:
        if name in network.weights:
            weights |= EmbeddingTable(network.weights[name]).to_store(name, int8)
    return replace(network, weights=weights, graph=to_graph(network, pipeline.featurizer.sizes, int8))
