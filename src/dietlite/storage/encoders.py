"""Describes a model's encoder in its manifest, and opens the encoder again from that record."""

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

_TORCH_ENCODER = "dietlite.models.pretrained:Pretrained"  # by name, so that this package imports no torch
_BUNDLED = "bundle"

GivenEncoder = Encoder | str | os.PathLike[str] | None


@runtime_checkable
class Storable(Protocol):
    """An encoder that a saved model can refer to or hold. One that is a user's own code is not storable."""

    def record(self) -> dict[str, Any]:
        """Returns what the manifest needs to find the encoder again."""

    def save(self, folder: Path) -> None:
        """Writes the encoder's files into a new folder."""


def describe(encoder: Encoder, bundled: bool) -> dict[str, Any]:
    """Returns the encoder's record for the manifest."""
    record: dict[str, Any] = {"name": encoder.name, "revision": encoder.revision, "width": encoder.width}
    if isinstance(encoder, Storable):
        record |= encoder.record()
    else:
        record["kind"] = "custom"
    if bundled:  # a model that is handed on should not reveal its maker's folders
        record["source"] = _BUNDLED
    return record


def reopen(record: Mapping[str, Any], bundle: Path | None, given: GivenEncoder, in_torch: bool) -> Encoder:
    """Opens the encoder that `record` describes, and checks that it is the one that the model was trained with.

    `bundle` is the model's own copy, if it has one. `given` is the user's: the encoder itself, or the place to which
    its files have moved. With `in_torch`, the encoder runs in torch even if onnxruntime could run it.
    """
    if given is None or isinstance(given, str | os.PathLike):
        moved_to = None if given is None else os.fspath(given)
        try:
            encoder = _open(record, bundle, moved_to, in_torch)
        except DataError as error:
            message = f"The model needs the encoder {record['name']}. {error}"
            if not given and not bundle:
                message += "\n  If it is somewhere else, name that with --encoder."
            raise ModelError(message) from error
    else:
        encoder = given
        if encoder.name != record["name"] or encoder.revision != record["revision"]:
            raise ModelError(
                f"The model was trained with {record['name']} at revision {record['revision']}, "
                f"not with {encoder.name} at {encoder.revision}."
            )
    if encoder.width != record["width"]:
        raise ModelError(f"The model needs vectors of width {record['width']}, but its encoder gives {encoder.width}.")
    return encoder


def _open(record: Mapping[str, Any], bundle: Path | None, moved_to: str | None, in_torch: bool) -> Encoder:
    if record["kind"] == "precomputed":
        return _open_precomputed(record, bundle, moved_to)
    if record["kind"] == "transformers":
        return _open_pretrained(record, bundle, moved_to, in_torch)
    raise ModelError(
        f"The model was trained with {record['name']}, an encoder in Python. A model cannot hold code, "
        "so pass that object again: dietlite.load(path, encoder=...)."
    )


def _open_precomputed(record: Mapping[str, Any], bundle: Path | None, moved_to: str | None) -> Encoder:
    """The revision is not checked, because the file grows with the texts to parse."""
    if moved_to:
        return Precomputed(Path(moved_to))
    if bundle:
        return Precomputed(bundle / FILE_IN_BUNDLE)
    return Precomputed(Path(record["source"]))


def _open_pretrained(record: Mapping[str, Any], bundle: Path | None, moved_to: str | None, in_torch: bool) -> Encoder:
    origin = _find_files(record, bundle, moved_to)
    pooling = Pooling.from_record(record)

    # Imported here, so that a sparse model starts without the tokenizers library.
    from dietlite.runtime.onnx.encoder import OnnxEncoder, runs_without_torch

    if not in_torch and runs_without_torch(origin.folder):
        return OnnxEncoder(origin, pooling)
    try:
        return resolve_name(_TORCH_ENCODER)(origin, pooling, allow_pickle=not bundle)
    except ModuleNotFoundError as error:
        raise ModelError(f"The encoder {record['name']} needs {error.name}. Install dietlite in full.") from error


def _find_files(record: Mapping[str, Any], bundle: Path | None, moved_to: str | None) -> Origin:
    name = record["name"]
    source = record["source"]
    revision = record["revision"]
    if bundle:
        if moved_to:
            raise ModelError(f"The model holds its own encoder, so it cannot use {moved_to}.")
        return Origin(name, source, revision, bundle)
    if Path(source).is_absolute():  # a folder, which keeps its first name wherever it moves
        return replace(locate(moved_to or source, revision), name=name)
    if moved_to and Path(moved_to).expanduser().is_dir():  # a copy of a hub model does not say which commit it is
        return Origin(name, source, revision, locate(moved_to, None).folder)
    return locate(moved_to or source, revision)
