"""A saved model's encoder: what the manifest says of it, and opening it again."""

import os
from collections.abc import Mapping
from dataclasses import replace
from pathlib import Path
from pkgutil import resolve_name
from typing import Any, Protocol, runtime_checkable

from dietlite.errors import DataError, ModelError
from dietlite.features.encoders.convert import FILE_IN_BUNDLE, Precomputed
from dietlite.features.encoders.hub import Origin, locate
from dietlite.features.encoders.protocol import Encoder, Pooling

_PRETRAINED = "dietlite.models.pretrained:Pretrained"  # by name, so that this package imports no torch
_BUNDLED = "bundle"

GivenEncoder = Encoder | str | os.PathLike[str] | None


@runtime_checkable
class Storable(Protocol):
    """An encoder that a saved model can find again or hold. A user's own code is neither."""

    def record(self) -> dict[str, Any]: ...

    def save(self, folder: Path) -> None: ...


def describe(encoder: Encoder, bundled: bool) -> dict[str, Any]:
    where = encoder.record() if isinstance(encoder, Storable) else {"kind": "custom"}
    if bundled:  # a model that is handed on need not tell of its maker's folders
        where["source"] = _BUNDLED
    return {"name": encoder.name, "revision": encoder.revision, "width": encoder.width, **where}


def reopen(record: Mapping[str, Any], bundle: Path | None, given: GivenEncoder, in_torch: bool) -> Encoder:
    """`given` is the encoder itself, or the place to which its files have moved."""
    if given is None or isinstance(given, str | os.PathLike):
        try:
            encoder = _open(record, bundle, None if given is None else os.fspath(given), in_torch)
        except DataError as error:
            hint = "" if given or bundle else "\n  If it is somewhere else, name that with --encoder."
            raise ModelError(f"The model needs the encoder {record['name']}. {error}{hint}") from error
    else:
        encoder = given
        if (encoder.name, encoder.revision) != (record["name"], record["revision"]):
            raise ModelError(
                f"The model was trained with {record['name']} at revision {record['revision']}, "
                f"not with {encoder.name} at {encoder.revision}."
            )
    if encoder.width != record["width"]:
        raise ModelError(f"The model needs vectors of width {record['width']}, but its encoder gives {encoder.width}.")
    return encoder


def _open(record: Mapping[str, Any], bundle: Path | None, place: str | None, in_torch: bool) -> Encoder:
    if record["kind"] == "precomputed":  # not held to its revision: the file grows with the texts to parse
        return Precomputed(Path(place or (bundle / FILE_IN_BUNDLE if bundle else record["source"])))
    if record["kind"] != "transformers":
        raise ModelError(
            f"The model was trained with {record['name']}, an encoder in Python. A model cannot hold code, "
            "so pass that object again: dietlite.load(path, encoder=...)."
        )
    if bundle:
        if place:
            raise ModelError(f"The model holds its own encoder, so it cannot use {place}.")
        origin = Origin(record["name"], record["source"], record["revision"], bundle)
    else:
        origin = _locate(record, place)

    from dietlite.inference.onnx.encoder import (  # a sparse model need not import tokenizers
        OnnxEncoder,
        runs_without_torch,
    )

    pooling = Pooling(record["pooling"], record.get("layers", "last"))  # which came with format 3
    if not in_torch and runs_without_torch(origin.folder):
        return OnnxEncoder(origin, pooling)
    try:
        return resolve_name(_PRETRAINED)(origin, pooling, allow_pickle=not bundle)
    except ModuleNotFoundError as error:
        raise ModelError(f"The encoder {record['name']} needs {error.name}. Install dietlite in full.") from error


def _locate(record: Mapping[str, Any], place: str | None) -> Origin:
    if Path(record["source"]).is_absolute():
        return replace(locate(place or record["source"], record["revision"]), name=record["name"])
    if place and Path(place).expanduser().is_dir():  # a copy of a hub model does not say which commit it is
        return Origin(record["name"], record["source"], record["revision"], locate(place, None).folder)
    return locate(place or record["source"], record["revision"])
