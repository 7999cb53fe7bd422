"""The saved model's folder: JSON and safetensors, and nothing that runs. docs/formats.md describes it."""

import json
from collections.abc import Callable
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray
from safetensors import SafetensorError
from safetensors.numpy import load_file, save

from dietlite.errors import DataError, ModelError
from dietlite.features.featurizer import Featurizer
from dietlite.features.hints import Hints
from dietlite.features.patterns import Patterns
from dietlite.features.sparse import SparseVocabulary
from dietlite.features.vectors import WordVectors
from dietlite.inference.encoders import GivenEncoder, Storable, describe, reopen
from dietlite.inference.policy import Policy
from dietlite.labels import Labels
from dietlite.release import installed_version
from dietlite.storage import sha256_of, staged, to_json
from dietlite.text.tags import TagSet

FORMAT_VERSION = 3
_MANIFEST = "manifest.json"
_VOCABULARY = "vocabulary.json"
_POLICY = "policy.json"
_WEIGHTS = "weights.safetensors"
_GRAPH = "network.onnx"
_VECTORS = "vectors.safetensors"
_ENCODER = "encoder"


@dataclass(frozen=True)
class SavedModel:
    kind: str  # which network the weights belong to
    architecture: dict[str, Any]
    weights: dict[str, NDArray[Any]]
    featurizer: Featurizer
    labels: Labels
    policy: Policy
    bundled: bool = False  # whether the folder that it was read from holds its encoder
    graph: bytes | None = None  # if it was exported; `weights` then has only what is outside the graph


def require_weights(model: SavedModel, purpose: str) -> None:
    if model.graph:
        raise ModelError(f"An exported model cannot be {purpose}. Name the model that it was exported from.")


def write_model(
    model: SavedModel, folder: Path, bundle: bool = False, save_encoder: Callable[[Path], None] | None = None
) -> None:
    """With `bundle`, the folder holds the encoder itself, and not just its name and revision."""
    sparse, vectors, encoder = model.featurizer.sparse, model.featurizer.vectors, model.featurizer.encoder
    hints = model.featurizer.hints
    vocabulary = {
        "sparse": sparse.names if sparse else [],
        "vectors": vectors.words if vectors else [],
        "regexes": hints.patterns.regexes if hints else {},
        "lookups": hints.patterns.lookups if hints else {},
        "cuts": model.featurizer.cuts,
    }
    files = {
        _VOCABULARY: to_json(vocabulary).encode(),
        _POLICY: to_json(asdict(model.policy), indent=2).encode(),
        _WEIGHTS: save(model.weights),
    }
    if vectors:
        files[_VECTORS] = save({"table": vectors.table})
    if model.graph:
        files[_GRAPH] = model.graph
    with staged(folder) as draft:
        draft.mkdir()
        for name, content in files.items():
            (draft / name).write_bytes(content)
        if bundle and isinstance(encoder, Storable):
            (save_encoder or encoder.save)(draft / _ENCODER)
        manifest = {
            "format_version": FORMAT_VERSION,
            "written_by": f"dietlite {installed_version()}",
            "kind": model.kind,
            "architecture": model.architecture,
            "sparse": {"max_ngram": sparse.max_ngram} if sparse else None,
            "vectors": {"name": vectors.name} if vectors else None,
            "encoder": describe(encoder, (draft / _ENCODER).exists()) if encoder else None,
            "hints": {"shapes": hints.shapes, "patterns": hints.featured} if hints else None,
            "intents": model.labels.intents,
            "entities": model.labels.tags.entities,
            "details": model.labels.details,
            "tagging": model.labels.tags.scheme,
            "sha256": {
                path.relative_to(draft).as_posix(): sha256_of(path)
                for path in sorted(draft.rglob("*"))
                if path.is_file()
            },
        }
        (draft / _MANIFEST).write_bytes(to_json(manifest, indent=2).encode())


def model_folder(path: Path) -> Path:
    """`path` is that folder, or the run's folder around it."""
    folder = next((folder for folder in (path, path / "model") if (folder / _MANIFEST).is_file()), None)
    if folder is None:
        found = f"has no {_MANIFEST} or model/{_MANIFEST}" if path.exists() else "does not exist"
        raise ModelError(f"{path} {found}. Name the folder of a finished run, or the model folder inside it.")
    return folder


def read_model(path: Path, encoder: GivenEncoder = None, to_train: bool = False) -> SavedModel:
    """`to_train` opens the model's encoder in torch."""
    folder = model_folder(path)
    try:
        return _read(folder, encoder, to_train)
    except (
        OSError,
        ValueError,
        LookupError,
        TypeError,
        AttributeError,
        RecursionError,
        SafetensorError,
        DataError,
    ) as error:
        cause = f"it lacks {error}" if isinstance(error, KeyError) else error
        raise ModelError(f"The model in {folder} is damaged: {cause}. Copy it again, or train a new one.") from error


def _read(folder: Path, given: GivenEncoder, to_train: bool) -> SavedModel:
    manifest = json.loads((folder / _MANIFEST).read_bytes())
    if manifest["format_version"] > FORMAT_VERSION:
        raise ModelError(
            f"The model in {folder} has format version {manifest['format_version']}, and this release reads up to "
            f"{FORMAT_VERSION}. Upgrade dietlite."
        )

    def checked(name: str) -> Path:
        if ".." in Path(name).parts or not (folder / name).is_file():
            raise ValueError(f"it has no file {name}")
        if sha256_of(folder / name) != manifest["sha256"][name]:
            raise ValueError(f"{name} does not match its checksum")
        return folder / name

    vocabulary = json.loads(checked(_VOCABULARY).read_bytes())
    sparse = vectors = encoder = hints = None
    if manifest["format_version"] == 1:
        manifest, vocabulary, policy = manifest | {"hints": None, "details": {}}, vocabulary | {"cuts": {}}, Policy()
    else:
        policy = Policy(**json.loads(checked(_POLICY).read_bytes()))
    if manifest["hints"]:
        patterns = Patterns(vocabulary["regexes"], vocabulary["lookups"])
        hints = Hints(manifest["hints"]["shapes"], patterns, manifest["hints"]["patterns"])
    graph = checked(_GRAPH).read_bytes() if _GRAPH in manifest["sha256"] else None
    bundled = [checked(name) for name in manifest["sha256"] if name.startswith(f"{_ENCODER}/")]
    if manifest["sparse"]:
        sparse = SparseVocabulary(vocabulary["sparse"], manifest["sparse"]["max_ngram"])
    if manifest["vectors"]:
        vectors = WordVectors(manifest["vectors"]["name"], vocabulary["vectors"], _map_table(checked(_VECTORS)))
    if manifest["encoder"]:
        encoder = reopen(manifest["encoder"], folder / _ENCODER if bundled else None, given, to_train and not graph)
    elif given is not None:
        raise ModelError(f"The model in {folder} uses no encoder, so it cannot be given one.")
    details = {kind: [(entity, name) for entity, name in pairs] for kind, pairs in dict(manifest["details"]).items()}
    labels = Labels(tuple(manifest["intents"]), TagSet(tuple(manifest["entities"]), manifest["tagging"]), details)
    featurizer, weights = Featurizer(sparse, vectors, encoder, hints, vocabulary["cuts"]), load_file(checked(_WEIGHTS))
    return SavedModel(
        manifest["kind"], manifest["architecture"], weights, featurizer, labels, policy, bool(bundled), graph
    )


def _map_table(path: Path) -> NDArray[np.float16]:
    """The file's one tensor follows a JSON header, whose length is in the first eight bytes."""
    with path.open("rb") as file:
        header = json.loads(file.read(int.from_bytes(file.read(8), "little")))
        return np.memmap(file, np.float16, "r", file.tell(), tuple(header["table"]["shape"]))
