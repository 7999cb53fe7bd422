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

from dietlite.errors import DamagedModelError, DataError, ModelError
from dietlite.features.featurizer import Featurizer
from dietlite.features.hints import Hints
from dietlite.features.patterns import Patterns
from dietlite.features.sparse import SparseVocabulary
from dietlite.features.speller import Speller
from dietlite.features.vectors import WordVectors
from dietlite.files import sha256_of, staged, to_json
from dietlite.inference.encoders import GivenEncoder, Storable, describe, reopen
from dietlite.inference.policy import Policy
from dietlite.inference.ridge import Ridge
from dietlite.labels import Labels
from dietlite.release import installed_version
from dietlite.text.cuts import Affixes
from dietlite.text.tags import TagSet

FORMAT_VERSION = 5
MANIFEST = "manifest.json"
_VOCABULARY = "vocabulary.json"
_POLICY = "policy.json"
_WEIGHTS = "weights.safetensors"
_RIDGE = "ridge.safetensors"
_GRAPH = "network.onnx"
_VECTORS = "vectors.safetensors"
_ENCODER = "encoder"

# What reading raises if a file is missing, or holds something else than it should.
_DAMAGE = (OSError, ValueError, LookupError, TypeError, AttributeError, RecursionError, SafetensorError, DataError)


@dataclass(frozen=True)
class SavedModel:
    """All that a saved model holds, in memory."""

    kind: str  # which network the weights belong to
    architecture: dict[str, Any]
    weights: dict[str, NDArray[Any]]
    featurizer: Featurizer
    labels: Labels
    policy: Policy
    bundled: bool = False  # whether the folder that it was read from holds its encoder
    graph: bytes | None = None  # if it was exported; `weights` then has only what is outside the graph
    ridge: Ridge | None = None

    @property
    def custom_code(self) -> str | None:
        """The name of the user's own transformer, if the network has one."""
        transformer = self.architecture.get("transformer")
        return str(transformer["_target_"]) if transformer else None


def require_weights(model: SavedModel, purpose: str) -> None:
    """Refuses an exported model, whose weights are inside its graph."""
    if model.graph:
        raise ModelError(f"An exported model cannot be {purpose}. Name the model that it was exported from.")


def model_folder(path: Path) -> Path:
    """The folder with the manifest: `path` itself, or the `model` folder of the run at `path`."""
    for folder in (path, path / "model"):
        if (folder / MANIFEST).is_file():
            return folder
    finding = f"has no {MANIFEST} or model/{MANIFEST}" if path.exists() else "does not exist"
    raise ModelError(f"{path} {finding}. Name the folder of a finished run, or the model folder inside it.")


def holds_only_a_model(folder: Path) -> bool:
    """Whether `folder` is empty or a saved model, with nothing else in it that replacing it would lose."""
    try:
        present = {path.relative_to(folder).as_posix() for path in folder.rglob("*") if path.is_file()}
        return folder.is_dir() and (not present or present <= {MANIFEST, *_read_manifest(folder)["sha256"]})
    except _DAMAGE:
        return False


def _read_manifest(folder: Path) -> Any:
    return json.loads((folder / MANIFEST).read_bytes())


def write_model(
    model: SavedModel, folder: Path, bundle: bool = False, save_encoder: Callable[[Path], None] | None = None
) -> None:
    """Replaces `folder` with the model. With `bundle`, it holds the encoder itself, and not just its name."""
    encoder = model.featurizer.encoder
    files = _files(model)
    with staged(folder) as draft:
        draft.mkdir()
        for name, content in files.items():
            (draft / name).write_bytes(content)
        if bundle and isinstance(encoder, Storable):
            (save_encoder or encoder.save)(draft / _ENCODER)
        (draft / MANIFEST).write_bytes(to_json(_manifest(model, draft), indent=2).encode())


def _files(model: SavedModel) -> dict[str, bytes]:
    featurizer = model.featurizer
    vocabulary = {
        "sparse": featurizer.sparse.names if featurizer.sparse else [],
        "vectors": featurizer.vectors.words if featurizer.vectors else [],
        "regexes": featurizer.hints.patterns.regexes if featurizer.hints else {},
        "lookups": featurizer.hints.patterns.lookups if featurizer.hints else {},
        "cuts": featurizer.cuts,
        "spelling": featurizer.speller.words if featurizer.speller else None,
        "affixes": asdict(featurizer.affixes) if featurizer.affixes else None,
    }
    files = {
        _VOCABULARY: to_json(vocabulary).encode(),
        _POLICY: to_json(asdict(model.policy), indent=2).encode(),
        _WEIGHTS: save(model.weights),
    }
    if featurizer.vectors:
        files[_VECTORS] = save({"table": featurizer.vectors.table})
    if model.ridge:
        files[_RIDGE] = save(model.ridge.to_arrays())
    if model.graph:
        files[_GRAPH] = model.graph
    return files


def _manifest(model: SavedModel, folder: Path) -> dict[str, Any]:
    """`folder` has all the other files already."""
    featurizer = model.featurizer
    hints = featurizer.hints
    files = sorted(path for path in folder.rglob("*") if path.is_file())
    return {
        "format_version": FORMAT_VERSION,
        "written_by": f"dietlite {installed_version()}",
        "kind": model.kind,
        "architecture": model.architecture,
        "sparse": {"max_ngram": featurizer.sparse.max_ngram} if featurizer.sparse else None,
        "vectors": {"name": featurizer.vectors.name} if featurizer.vectors else None,
        "encoder": describe(featurizer.encoder, (folder / _ENCODER).exists()) if featurizer.encoder else None,
        "hints": {"shapes": hints.shapes, "patterns": hints.featured} if hints else None,
        "intents": model.labels.intents,
        "entities": model.labels.tags.entities,
        "details": model.labels.details,
        "tagging": model.labels.tags.scheme,
        "sha256": {path.relative_to(folder).as_posix(): sha256_of(path) for path in files},
    }


def read_model(path: Path, encoder: GivenEncoder = None, to_train: bool = False) -> SavedModel:
    """Reads a model of any format version, and checks its files. `to_train` opens its encoder in torch."""
    folder = model_folder(path)
    try:
        return _Reader(folder).model(encoder, to_train)
    except _DAMAGE as error:
        cause = f"it lacks {error}" if isinstance(error, KeyError) else error
        raise DamagedModelError(folder, cause) from error


class _Reader:
    """Reads one folder. A key that an earlier format lacks gets the value that the format implied."""

    def __init__(self, folder: Path) -> None:
        self._folder = folder
        self._manifest = _read_manifest(folder)
        self._version = self._manifest["format_version"]
        if self._version > FORMAT_VERSION:
            raise ModelError(
                f"The model in {folder} has format version {self._version}, and this release reads up to "
                f"{FORMAT_VERSION}. Upgrade dietlite."
            )
        self._vocabulary = json.loads(self._checked(_VOCABULARY).read_bytes())
        if self._version == 1:
            self._manifest |= {"hints": None, "details": {}}
            self._vocabulary |= {"cuts": {}}
        if self._version < 5 and self._manifest["kind"] == "diet":
            self._manifest["architecture"] |= {"sparse_relu": False}

    def model(self, given: GivenEncoder, to_train: bool) -> SavedModel:
        manifest = self._manifest
        graph = self._checked(_GRAPH).read_bytes() if _GRAPH in manifest["sha256"] else None
        encoder_files = [self._checked(name) for name in manifest["sha256"] if name.startswith(f"{_ENCODER}/")]
        bundle = self._folder / _ENCODER if encoder_files else None
        return SavedModel(
            kind=manifest["kind"],
            architecture=dict(manifest["architecture"]),
            weights=load_file(self._checked(_WEIGHTS)),
            featurizer=self._featurizer(bundle, given, in_torch=to_train and not graph),
            labels=self._labels(),
            policy=self._policy(),
            bundled=bool(bundle),
            graph=graph,
            ridge=self._ridge(),
        )

    def _featurizer(self, bundle: Path | None, given: GivenEncoder, in_torch: bool) -> Featurizer:
        manifest = self._manifest
        vocabulary = self._vocabulary
        sparse = vectors = encoder = hints = speller = affixes = None
        if vocabulary.get("spelling") is not None:
            speller = Speller(vocabulary["spelling"])
        if vocabulary.get("affixes"):
            affixes = Affixes(**vocabulary["affixes"])
        if manifest["sparse"]:
            sparse = SparseVocabulary(vocabulary["sparse"], manifest["sparse"]["max_ngram"])
        if manifest["vectors"]:
            table = _map_table(self._checked(_VECTORS))
            vectors = WordVectors(manifest["vectors"]["name"], vocabulary["vectors"], table)
        if manifest["hints"]:
            patterns = Patterns(vocabulary["regexes"], vocabulary["lookups"], loose=speller is not None)
            hints = Hints(manifest["hints"]["shapes"], patterns, manifest["hints"]["patterns"])
        if manifest["encoder"]:
            encoder = reopen(manifest["encoder"], bundle, given, in_torch)
        elif given is not None:
            raise ModelError(f"The model in {self._folder} uses no encoder, so it cannot be given one.")
        return Featurizer(sparse, vectors, encoder, hints, vocabulary["cuts"], speller, affixes)

    def _labels(self) -> Labels:
        manifest = self._manifest
        details = {}
        for kind, pairs in dict(manifest["details"]).items():
            details[kind] = [(entity, name) for entity, name in pairs]
        tags = TagSet(tuple(manifest["entities"]), manifest["tagging"])
        return Labels(tuple(manifest["intents"]), tags, details, manifest["architecture"].get("multi_intent", False))

    def _policy(self) -> Policy:
        if self._version == 1:
            return Policy()
        return Policy(**json.loads(self._checked(_POLICY).read_bytes()))

    def _ridge(self) -> Ridge | None:
        if _RIDGE not in self._manifest["sha256"]:
            return None
        return Ridge.from_arrays(load_file(self._checked(_RIDGE)), len(self._manifest["intents"]))

    def _checked(self, name: str) -> Path:
        """The path of a file of the model, which matches its checksum."""
        path = self._folder / name
        if ".." in Path(name).parts or not path.is_file():
            raise ValueError(f"it has no file {name}")
        if sha256_of(path) != self._manifest["sha256"][name]:
            raise ValueError(f"{name} does not match its checksum")
        return path


def _map_table(path: Path) -> NDArray[np.float16]:
    """The file's one tensor follows a JSON header, whose length is in the first eight bytes."""
    with path.open("rb") as file:
        header = json.loads(file.read(int.from_bytes(file.read(8), "little")))
        return np.memmap(file, np.float16, "r", file.tell(), tuple(header["table"]["shape"]))
