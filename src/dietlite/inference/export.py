"""A saved model as ONNX: a folder with its graphs and all that they need, which `load` opens like any other."""

from dataclasses import replace
from functools import partial
from pathlib import Path

from dietlite.errors import ModelError
from dietlite.features.encoders.convert import Precomputed
from dietlite.inference.runtime import load_runtime
from dietlite.inference.saved import SavedModel, require_weights, write_model
from dietlite.runtime.onnx.bert import FAMILY_NAMES
from dietlite.runtime.onnx.encoder import OnnxEncoder
from dietlite.runtime.onnx.inputs import SPARSE_TABLES
from dietlite.runtime.onnx.quantization import EmbeddingTable
from dietlite.runtime.onnx.runtime import TRANSITIONS, to_graph


def export(model: SavedModel, folder: Path, int8: bool) -> None:
    """Writes the export into `folder`. With `int8`, it stores the weights in eight bits."""
    require_weights(model, "exported again")
    if model.custom_code:
        raise ModelError(
            f"The model's own transformer, {model.custom_code}, has no ONNX graph, so it runs in torch only."
        )
    load_runtime(model)  # refuses a damaged one
    encoder = model.featurizer.encoder
    if encoder and not isinstance(encoder, OnnxEncoder | Precomputed):
        raise ModelError(
            f"The encoder {encoder.name} runs in torch only. Those of the kinds {FAMILY_NAMES} can be exported, "
            "if they have model.safetensors and tokenizer.json."
        )
    weights = {TRANSITIONS: model.weights[TRANSITIONS]}
    for name in SPARSE_TABLES:
        if name in model.weights:
            weights |= EmbeddingTable(model.weights[name]).to_store(name, int8)
    exported = replace(model, weights=weights, graph=to_graph(model, int8))
    save_encoder = partial(encoder.export, int8=int8) if isinstance(encoder, OnnxEncoder) else None
    write_model(exported, folder, bundle=True, save_encoder=save_encoder)
