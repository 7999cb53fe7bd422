"""Finds the files of a pretrained encoder: in a folder, in the hub's local cache, or failing that on the hub."""

import hashlib
import logging
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

from dietlite.errors import DataError, DownloadError
from dietlite.storage import sha256_of

log = logging.getLogger(__name__)

_SMALL_FILES = ["*.json", "*.txt", "*.model"]
_WEIGHTS = ["model*.safetensors", "pytorch_model*.bin"]  # the first that exists
_VOCABULARIES = ["tokenizer.json", "vocab*", "*.model"]


@dataclass(frozen=True)
class Origin:
    """`source` is a hub name, with a commit as `revision`, or an absolute path, with a hash of the files."""

    name: str
    source: str
    revision: str
    folder: Path


def locate(source: str, revision: str | None) -> Origin:
    folder = Path(source).expanduser()
    if folder.is_dir():
        return _in_folder(folder.resolve(), revision)
    if folder.is_absolute() or folder.exists() or source.startswith(".") or len(folder.parts) > 2:
        raise DataError(f"The encoder {source} is not a folder. Name a hub model, or a folder of `save_pretrained`.")
    snapshot = _from_hub(source, revision)
    return Origin(source, source, snapshot.name, snapshot)


def _in_folder(folder: Path, revision: str | None) -> Origin:
    if lack := _lack(folder):
        raise DataError(f"The encoder in {folder} has no {lack}. Save both model and tokenizer with `save_pretrained`.")
    sums = "".join(f"{sha256_of(path)} {path.name}\n" for path in _matches(folder, _SMALL_FILES + _WEIGHTS))
    found = hashlib.sha256(sums.encode("utf-8", "surrogateescape")).hexdigest()
    if revision not in (None, found):
        raise DataError(f"The encoder in {folder} has changed: its hash is {found}, not {revision}. Restore its files.")
    return Origin(folder.name, str(folder), found, folder)


def _from_hub(name: str, revision: str | None) -> Path:
    """Asks the network only for what is not on this machine."""
    from huggingface_hub import snapshot_download

    def download(patterns: list[str], local: bool = False) -> Path:
        return Path(
            snapshot_download(
                name, revision=revision, allow_patterns=patterns, ignore_patterns="*/*", local_files_only=local
            )
        )

    with suppress(OSError, ValueError):
        if not _lack(folder := download(["config.json"], local=True)):
            return folder
    log.info("Downloading %s from huggingface.co", name)
    try:
        folder = download(_SMALL_FILES)  # first, so that a folder with weights is a whole one
        for weights in _WEIGHTS:
            if not _matches(folder, _WEIGHTS):
                folder = download([weights])
        if lack := _lack(folder):
            raise ValueError(f"found no {lack}")
    except Exception as error:  # the client's errors have no common base
        reason = str(error).strip().partition("\n")[0].removeprefix("Got: ").rstrip(".")
        raise DownloadError(
            f"Cannot get the encoder {name}{f' at {revision}' if revision else ''}: {reason}.\n"
            "  It is no folder here either. Check the name and the network, or name a folder that holds a copy."
        ) from error
    return folder


def _lack(folder: Path) -> str | None:
    needs = {"config.json": ["config.json"], "weights": _WEIGHTS, "tokenizer": _VOCABULARIES}
    return next((name for name, patterns in needs.items() if not _matches(folder, patterns)), None)


def _matches(folder: Path, patterns: list[str]) -> list[Path]:
    return sorted(path for pattern in patterns for path in folder.glob(pattern) if path.is_file())
