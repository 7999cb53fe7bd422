"""The saved model's folder: JSON and safetensors, and nothing that runs. docs/saved-model.md describes it."""

import hashlib
import json
import os
from collections.abc import Callable, Collection, Iterator, Mapping
from contextlib import contextmanager
from functools import partial
from pathlib import Path
from pkgutil import resolve_name
from typing import Any

from safetensors import SafetensorError

from dietlite.errors import ConfigError, DamagedModelError, DataError, ModelError
from dietlite.files import sha256_of, staged, to_json
from dietlite.labels import Labels
from dietlite.models.kinds import MODEL_KINDS
from dietlite.pipeline.component import Component
from dietlite.pipeline.network import Network
from dietlite.pipeline.pipeline import COMPONENTS, Pipeline
from dietlite.release import installed_version
from dietlite.storage import migrations
from dietlite.storage.encoders import GivenEncoder, Storable, describe, reopen
from dietlite.text.tags import TagSet

FORMAT_VERSION = 6
MANIFEST = "manifest.json"
_ENCODER = "encoder"
_CLASSES: dict[str, type[Component]] = {kind.name: kind for kind in COMPONENTS} | dict.fromkeys(MODEL_KINDS, Network)

# What reading raises if a file is missing, or holds something else than it should.
_DAMAGE = (OSError, ValueError, LookupError, TypeError, AttributeError, RecursionError, SafetensorError, DataError)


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
    except (*_DAMAGE, ModelError):
        return False


def require_weights(pipeline: Pipeline, purpose: str) -> None:
    """Refuses an exported model, whose weights are inside its graph."""
    network = pipeline.find(Network)
    if network and network.graph:
        raise ModelError(f"An exported model cannot be {purpose}. Name the model that it was exported from.")


def require_storable(name: str, component: Component) -> None:
    """Refuses a user's component that would not be the same when it is read again."""
    setting = f"inference.components.{name}"
    try:
        state = component.state()
        component.to_files(name)
    except (AttributeError, TypeError, ValueError) as error:
        raise ConfigError(
            f"{setting} cannot be saved: {error}. Keep each parameter of __init__ in an attribute of the same name, "
            "as a NumPy array or as what JSON holds."
        ) from error
    keeps_files_of_its_own = type(component).to_files is not Component.to_files
    lost = [key for key in vars(component) if key not in state and not key.startswith("_")]
    if lost and not keeps_files_of_its_own:
        raise ConfigError(
            f"{setting} would lose its attribute {lost[0]} when it is saved. Make that a parameter of __init__, "
            "or begin its name with _ and set it in initialize."
        )


# Writing


def write_model(
    pipeline: Pipeline, folder: Path, bundle: bool = False, save_encoder: Callable[[Path], None] | None = None
) -> None:
    """Replaces `folder` with the model. With `bundle`, it holds the encoder itself, and not just its name."""
    encoder = pipeline.featurizer.encoder
    with staged(folder) as draft:
        for name, component in pipeline.components.items():
            for file, content in component.to_files(name).items():
                (draft / file).parent.mkdir(parents=True, exist_ok=True)
                (draft / file).write_bytes(content)
        if bundle and isinstance(encoder, Storable):
            (save_encoder or encoder.save)(draft / _ENCODER)
        manifest = _manifest(pipeline, draft)
        (draft / MANIFEST).write_bytes(to_json(manifest | {"checksum": _checksum(manifest)}, indent=2).encode())


def _manifest(pipeline: Pipeline, folder: Path) -> dict[str, Any]:
    """The manifest of a model whose other files are in `folder` already."""
    labels = pipeline.labels
    encoder = pipeline.featurizer.encoder
    files = sorted(path for path in folder.rglob("*") if path.is_file())
    own_classes = {name: type(one) for name, one in pipeline.components.items() if type(one) not in COMPONENTS}
    return {
        "format_version": FORMAT_VERSION,
        "written_by": f"dietlite {installed_version()}",
        "components": list(pipeline.components),
        "own_components": {name: _target_of(kind) for name, kind in own_classes.items()},
        "encoder": describe(encoder, (folder / _ENCODER).exists()) if encoder else None,
        "intents": labels.intents,
        "multi_intent": labels.multi_intent,
        "domain_intents": pipeline.domain_intents,
        "descriptions": pipeline.descriptions,
        "entities": labels.tags.entities,
        "details": labels.details,
        "tagging": labels.tags.scheme,
        "sha256": {path.relative_to(folder).as_posix(): sha256_of(path) for path in files},
    }


def _checksum(manifest: Mapping[str, Any]) -> str:
    """The checksum of the manifest's contents, whatever the order of its keys and its spacing."""
    content = {key: value for key, value in manifest.items() if key != "checksum"}
    return hashlib.sha256(json.dumps(content, sort_keys=True).encode()).hexdigest()


# Reading


def read_model(
    path: Path,
    encoder: GivenEncoder = None,
    *,
    to_train: bool = False,
    trust_code: bool = False,
    disable: Collection[str] = (),
    own_classes: Mapping[str, Any] | None = None,
) -> Pipeline:
    """Reads a model of any format version, and checks its files. `initialize` then makes it ready to run.

    `to_train` opens its encoder in torch. The components in `disable` are left out. With `own_classes`, no
    code is imported: the user's components are read only if their classes are there, by name.
    """
    folder = model_folder(path)
    with _reporting_damage(folder):
        manifest = _read_manifest(folder)
        files = partial(_checked_file, folder, manifest["sha256"])
        if manifest["format_version"] < FORMAT_VERSION:
            manifest, components = migrations.migrate_model(manifest, files)
        else:
            classes = _find_classes(manifest, trust_code, disable, own_classes)
            components = {name: kind.from_files(name, files) for name, kind in classes.items()}
        encoder_files = [files(name) for name in manifest["sha256"] if name.startswith(f"{_ENCODER}/")]
        pipeline = Pipeline(_labels(manifest), components, manifest["domain_intents"], bundled=bool(encoder_files))
        pipeline.descriptions = dict(manifest["descriptions"])
        pipeline = pipeline.without([name for name in disable if name not in manifest["own_components"]])

        network = pipeline.find(Network)
        if network and not network.weights and not to_train:  # only the copy in a checkpoint has none
            raise ValueError("it has no weights")
        if network and network.custom_code and not trust_code and own_classes is None:
            raise _untrusted(f"a transformer of its own, {network.custom_code}")
        if manifest["encoder"]:
            bundle = folder / _ENCODER if encoder_files else None
            in_torch = to_train and not (network and network.graph)
            pipeline.featurizer.encoder = reopen(manifest["encoder"], bundle, encoder, in_torch)
        elif encoder is not None:
            raise ModelError(f"The model in {folder} uses no encoder, so it cannot be given one.")
    return pipeline


def initialize(pipeline: Pipeline, path: str | os.PathLike[str]) -> Pipeline:
    """Makes the pipeline that was read from `path` ready to run, and returns it."""
    with _reporting_damage(path):
        pipeline.initialize()
    return pipeline


@contextmanager
def _reporting_damage(folder: object) -> Iterator[None]:
    try:
        yield
    except _DAMAGE as error:
        raise DamagedModelError(folder, f"it lacks {error}" if isinstance(error, KeyError) else error) from error


def _read_manifest(folder: Path) -> Any:
    manifest = json.loads((folder / MANIFEST).read_bytes())
    version = manifest["format_version"]
    has_checksum = "checksum" in manifest or version == FORMAT_VERSION
    if version <= FORMAT_VERSION and has_checksum and manifest["checksum"] != _checksum(manifest):
        raise ValueError(f"{MANIFEST} does not match its checksum")
    if version > FORMAT_VERSION:
        raise ModelError(
            f"The model in {folder} has format version {version}, and this release reads up to {FORMAT_VERSION}. "
            "Upgrade dietlite."
        )
    return manifest


def _checked_file(folder: Path, checksums: Mapping[str, str], name: str) -> Path | None:
    """The path of a file of the model, which matches its checksum. It is None if the manifest lists no such file."""
    if name not in checksums:
        return None
    path = folder / name
    if ".." in Path(name).parts or not path.is_file():
        raise ValueError(f"it has no file {name}")
    if sha256_of(path) != checksums[name]:
        raise ValueError(f"{name} does not match its checksum")
    return path


def _find_classes(
    manifest: Mapping[str, Any], trust_code: bool, disable: Collection[str], own_classes: Mapping[str, Any] | None
) -> dict[str, type[Component]]:
    """The class of each component that is to be read. A user's that is disabled is not even imported."""
    classes = {}
    for name in manifest["components"]:
        target = manifest["own_components"].get(name)
        if target is None:
            if name not in _CLASSES:
                raise ModelError(f"This release has no component {name!r}. Upgrade dietlite.")
            classes[name] = _CLASSES[name]
        elif own_classes is not None:
            if name in own_classes and _target_of(own_classes[name]) == target:
                classes[name] = own_classes[name]
        elif name not in disable:
            classes[name] = _own_class(name, target, trust_code)
    return classes


def _target_of(kind: type) -> str:
    return f"{kind.__module__}:{kind.__qualname__}"


def _own_class(name: str, target: str, trust_code: bool) -> type[Component]:
    if not trust_code:
        raise _untrusted(f"a component of its own, {name} ({target})")
    try:
        found = resolve_name(target)
    except (ImportError, AttributeError) as error:
        advice = "Install its package, or add its folder to PYTHONPATH."
        raise ModelError(
            f"The model's component {name} is {target}, which cannot be imported: {error}. {advice}"
        ) from error
    if not (isinstance(found, type) and issubclass(found, Component)):
        raise ModelError(f"The model's component {name} is {target}, which is no dietlite.Component.")
    return found


def _untrusted(part: str) -> ModelError:
    return ModelError(
        f"The model has {part}, and loading it runs that code. "
        "If you trust the model, pass trust_code=True, or --trust-code on the command line."
    )


def _labels(manifest: Mapping[str, Any]) -> Labels:
    details = {kind: [(entity, name) for entity, name in pairs] for kind, pairs in dict(manifest["details"]).items()}
    tags = TagSet(tuple(manifest["entities"]), manifest["tagging"])
    return Labels(tuple(manifest["intents"]), tags, details, manifest["multi_intent"])
