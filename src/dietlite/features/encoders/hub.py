"""Finds the files of a pretrained encoder: in a folder, in the hub's local cache, or failing that on the hub."""

import hashlib
import json
import logging
from collections.abc import Collection
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

from dietlite.data.download import cache_folder
from dietlite.errors import DataError, DownloadError
from dietlite.files import sha256_of

log = logging.getLogger(__name__)

_SMALL_FILES = ["*.json", "*.txt", "*.model"]
_WEIGHTS = ["model.safetensors", "pytorch_model.bin"]  # in the order of preference. Each may have shards instead
_HASHED_FILES = [*_SMALL_FILES, "model*.safetensors", "pytorch_model*.bin"]  # saved models hold the hash of these
_MODULES = "modules.json"  # which marks a model of the sentence-transformers library
_MODULE_FILES = [  # in the order of download, so that a module with a config is a whole one
    ["*Dense/model.safetensors", "sentence_bert_config.json", "config_sentence_transformers.json"],
    ["*Dense/config.json", "*Pooling/config.json", _MODULES],
]
_VOCABULARIES = ["tokenizer.json", "vocab*", "*.model"]


@dataclass(frozen=True)
class Origin:
    """Which encoder this is, and where its files are on this machine."""

    name: str  # what results call it
    source: str  # a name on the hub, or an absolute path
    revision: str  # the hub's commit, or a hash of the folder's files
    folder: Path

    def record(self) -> dict[str, str]:
        """Returns what the manifest says of where the encoder comes from."""
        return {"kind": "transformers", "source": self.source}


def locate(source: str, revision: str | None) -> Origin:
    """Finds the encoder that a folder or a hub name stands for, and downloads it if it is not on this machine."""
    path = Path(source).expanduser()
    if path.is_dir():
        return _in_folder(path.resolve(), revision)
    is_meant_as_path = path.is_absolute() or path.exists() or source.startswith(".") or len(path.parts) > 2
    if is_meant_as_path:
        raise DataError(f"The encoder {source} is not a folder. Name a hub model, or a folder of `save_pretrained`.")
    snapshot = _in_hub_cache(source, revision) or _download(source, revision)
    return Origin(name=source, source=source, revision=snapshot.name, folder=snapshot)


def fetch_modules(origin: Origin) -> None:
    """Completes a copy in the hub's cache with its sentence-transformers files, which plain transformers leaves out.

    The hub is asked once for each commit. If it does not answer, this warns.
    """
    is_in_hub_cache = origin.folder.name == origin.revision
    if not is_in_hub_cache or _has_its_modules(origin.folder) or _mark_of_no_modules(origin.revision).exists():
        return
    from huggingface_hub import list_repo_files

    log.info("Asking huggingface.co for the sentence-transformers files of %s", origin.source)
    try:
        _download_modules(origin.source, origin.revision, list_repo_files(origin.source, revision=origin.revision))
    except Exception as error:  # the client's errors have no common base
        log.warning(
            "If %s is a sentence-transformers model, this copy lacks the files that say how to run it, and they "
            "cannot be had: %s. For a plain encoder, features.modules=false skips this check.",
            origin.source,
            _reason(error),
        )


def _has_its_modules(folder: Path) -> bool:
    try:
        modules = json.loads((folder / _MODULES).read_bytes())
        paths = [module["path"] for module in modules if module["type"].endswith(("Pooling", "Dense"))]
        return all((folder / path / "config.json").is_file() for path in paths)
    except (OSError, ValueError, LookupError, TypeError, AttributeError):
        return False


def _download_modules(name: str, commit: str, published_files: Collection[str]) -> None:
    if _MODULES in published_files:
        for patterns in _MODULE_FILES:
            _snapshot(name, commit, patterns, in_subfolders=True)
        return
    with suppress(OSError):  # the hub is then asked again next time
        _mark_of_no_modules(commit).parent.mkdir(parents=True, exist_ok=True)
        _mark_of_no_modules(commit).touch()


def _mark_of_no_modules(commit: str) -> Path:
    return cache_folder() / "plain-encoders" / commit


def _in_folder(folder: Path, revision: str | None) -> Origin:
    missing = _missing_part(folder)
    if missing:
        raise DataError(
            f"The encoder in {folder} has no {missing}. Save both model and tokenizer with `save_pretrained`."
        )
    paths = {*_find_files(folder, _HASHED_FILES), *(folder / name for name in _weight_files(folder))}
    listing = "".join(f"{sha256_of(path)} {path.name}\n" for path in sorted(paths))
    found = hashlib.sha256(listing.encode("utf-8", "surrogateescape")).hexdigest()
    if revision not in (None, found):
        raise DataError(f"The encoder in {folder} has changed: its hash is {found}, not {revision}. Restore its files.")
    return Origin(name=folder.name, source=str(folder), revision=found, folder=folder)


def _in_hub_cache(name: str, revision: str | None) -> Path | None:
    """Returns the folder of a whole copy on this machine, if there is one. It does not use the network."""
    with suppress(OSError, ValueError, DataError):
        folder = _snapshot(name, revision, ["config.json"], offline=True)
        if not _missing_part(folder):
            return folder
    return None


def _download(name: str, revision: str | None) -> Path:
    log.info("Downloading %s from huggingface.co", name)
    try:
        folder = _snapshot(name, revision, _SMALL_FILES)  # first, so that a folder with weights is a whole one
        for weights in _WEIGHTS:
            wanted_files = _shards(folder, weights) or [weights]
            folder = _snapshot(name, revision, wanted_files)
            if _weight_files(folder)[:1] == wanted_files[:1]:
                break
        missing = _missing_part(folder)
        if missing:
            raise ValueError(f"found no {missing}")
        _download_modules(name, folder.name, [path.name for path in folder.iterdir()])
    except Exception as error:  # the client's errors have no common base
        wanted = f"{name} at {revision}" if revision else name
        raise DownloadError(
            f"Cannot get the encoder {wanted}: {_reason(error)}.\n"
            "  It is no folder here either. Check the name and the network, or name a folder that holds a copy."
        ) from error
    return folder


def _reason(error: Exception) -> str:
    first_line = str(error).strip().partition("\n")[0]
    return first_line.removeprefix("Got: ").rstrip(".")


def _snapshot(
    name: str, revision: str | None, patterns: list[str], offline: bool = False, in_subfolders: bool = False
) -> Path:
    from huggingface_hub import snapshot_download  # here, so that a model without a hub encoder starts sooner

    ignored = None if in_subfolders else "*/*"  # repositories keep copies in other formats there
    folder = snapshot_download(
        name, revision=revision, allow_patterns=patterns, ignore_patterns=ignored, local_files_only=offline
    )
    return Path(folder)


def _missing_part(folder: Path) -> str | None:
    weights = _weight_files(folder)
    for name in ("config.json", *weights):
        if not (folder / name).is_file():
            return name
    if not weights:
        return "weights"
    if not _find_files(folder, _VOCABULARIES):
        return "tokenizer"
    return None


def _weight_files(folder: Path) -> list[str]:
    """Returns the names of the files from which the transformers library would load the weights."""
    for weights in _WEIGHTS:
        if (folder / weights).is_file():
            return [weights]
        if shards := _shards(folder, weights):
            return shards
    return []


def _shards(folder: Path, weights: str) -> list[str]:
    """Returns the files that stand in for `weights`, if the folder has an index of them."""
    index = folder / f"{weights}.index.json"
    if not index.is_file():
        return []
    try:
        return sorted({Path(name).name for name in json.loads(index.read_bytes())["weight_map"].values()})
    except (ValueError, KeyError, TypeError, AttributeError) as error:
        raise DataError(f"{index} is damaged: expected a weight_map with the file of each weight.") from error


def _find_files(folder: Path, patterns: list[str]) -> list[Path]:
    files: list[Path] = []
    for pattern in patterns:
        files.extend(path for path in folder.glob(pattern) if path.is_file())
    return sorted(files)
