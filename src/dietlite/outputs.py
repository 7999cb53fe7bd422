"""The rule on users' files: a command replaces or deletes only what dietlite wrote, and never its own input.

A folder that dietlite writes into gets a hidden ledger, with the checksum and name of each file that it wrote. A file
that is not in the ledger, or no longer matches it, is the user's. The first release kept no ledger, so in a folder
without one, its results are told by their content.

A command calls `require_replaceable` before any work, and then writes with `write_output`, `staged_output` or
`staged_output_folder`. Files that were written in another way are claimed with `record_outputs`.
"""

import csv
import json
import os
import re
from collections.abc import Iterable, Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

from dietlite.errors import DataError, some_of
from dietlite.files import sha256_of, staged, to_json

LEDGER = ".dietlite-outputs"

_Identity = tuple[int, int]  # a file's device and inode, which all its names and links share


def is_output(path: Path) -> bool:
    """Whether dietlite wrote this file, and nobody has changed it since. A link is never dietlite's."""
    if path.is_symlink() or not path.is_file():
        return False
    path = path.resolve()
    try:
        if any(_is_recorded(path, folder) for folder in path.parents):
            return True
        return not (path.parent / LEDGER).exists() and _is_from_first_release(path)
    except OSError:
        return False


def require_replaceable(
    paths: Iterable[Path],
    inputs: Iterable[Path] = (),
    force: bool = False,
    advice: str = "Choose another --out, or add --force.",
) -> None:
    """Raises `DataError` unless each of `paths` is free, or is a file that dietlite wrote.

    `inputs` are the files and folders that the command reads, which are never replaced. dietlite's own results in such
    a folder are no input, since reading passes them over. `force` lets the user's other files be replaced. `advice`
    ends the message on those.
    """
    present = [path for path in paths if os.path.lexists(path)]
    foreign = [path for path in present if not is_output(path)]
    inputs = list(inputs)
    read = _among(present, inputs) or _among(foreign, (file for folder in inputs for file in _files_read_in(folder)))
    if read:
        raise DataError(f"{read[0]} is an input of this command, and is never replaced. Write to another place.")
    for path in foreign:
        if path.exists() and not path.is_file():
            raise DataError(f"{path} is not a plain file, and is kept. Move it, or write to another place.")
    if foreign and not force:
        finding = "exists already, and is kept: dietlite did not write it, or it was changed since"
        if len(foreign) > 1:
            finding = "exist already, and are kept: dietlite did not write them, or they were changed since"
        raise DataError(f"{some_of(foreign)} {finding}. {advice}")


def write_output(path: Path, text: str) -> None:
    """Replaces the file as a whole, in UTF-8, and records it as dietlite's."""
    with staged_output(path) as draft:
        draft.write_text(text, "utf-8", newline="\n")


@contextmanager
def staged_output(path: Path) -> Iterator[Path]:
    """Yields a path at which to make a file. If the block succeeds, that is recorded and renamed to `path`."""
    with staged(path) as draft:
        yield draft
        _record(path.parent, {path.name: draft})  # first, so that a kill cannot leave a file of ours unrecorded


@contextmanager
def staged_output_folder(folder: Path) -> Iterator[Path]:
    """Yields a path at which to make a folder, whose files then take the place of dietlite's own in `folder`.

    The user's files there stay, but for those that have the name of a new file.
    """
    if all(map(is_output, files_below(folder))):
        with staged(folder.resolve()) as draft:
            yield draft
            record_outputs(draft, files_below(draft))
        return
    with TemporaryDirectory(prefix=".", dir=folder) as stage:
        outdated = [path for path in files_below(folder) if is_output(path)]
        draft = Path(stage, "new")
        yield draft
        contents = {path.relative_to(draft).as_posix(): path for path in files_below(draft)}
        _record(folder, contents)
        for path in outdated:
            path.unlink()
        for name, path in contents.items():
            (folder / name).parent.mkdir(parents=True, exist_ok=True)
            path.replace(folder / name)


def record_outputs(folder: Path, paths: Iterable[Path]) -> None:
    """Records as dietlite's these files, as they are now. They lie anywhere below `folder`."""
    _record(folder, {path.relative_to(folder).as_posix(): path for path in paths})


def files_below(folder: Path) -> list[Path]:
    """All that deleting a folder would lose: its files and links at any depth, without the ledgers."""
    entries = (path for path in folder.rglob("*") if path.name != LEDGER)
    return sorted(path for path in entries if path.is_symlink() or not path.is_dir())


# The ledger. Lines are only ever added, so commands that write side by side do not undo each other.


def _record(folder: Path, contents: Mapping[str, Path]) -> None:
    """`contents` has, for each name below `folder`, the file that holds what it will hold."""
    ledger = folder / LEDGER
    if ledger.is_symlink():
        raise DataError(f"{ledger} is a link, and dietlite does not write through it. Remove it.")
    if not ledger.exists():  # once it is there, nothing in this folder is told by its content any more
        contents = {path.name: path for path in folder.iterdir() if is_output(path)} | dict(contents)
    known = _read_ledger(folder)
    lines = [_ledger_line(sha256_of(path), name) for name, path in contents.items()]
    with ledger.open("ab") as file:
        file.writelines(line for line in lines if line not in known)


def _is_recorded(path: Path, folder: Path) -> bool:
    ledger = _read_ledger(folder)
    name = path.relative_to(folder).as_posix()
    is_named = _ledger_line("", name) in ledger  # spares the checksums of the user's files
    return is_named and _ledger_line(sha256_of(path), name) in ledger


def _read_ledger(folder: Path) -> bytes:
    ledger = folder / LEDGER
    return ledger.read_bytes() if ledger.is_file() else b""


def _ledger_line(checksum: str, name: str) -> bytes:
    return f"{checksum} {to_json(name)}\n".encode()


# Inputs


def _among(paths: list[Path], others: Iterable[Path]) -> list[Path]:
    """Those of `paths` that are the same file as one of `others`, under whatever name."""
    if not paths:
        return []
    identities = {_identity(other) for other in others} - {None}
    return [path for path in paths if _identity(path) in identities]


def _identity(path: Path) -> _Identity | None:
    try:
        status = path.stat()
    except OSError:
        return None
    return status.st_dev, status.st_ino


def _files_read_in(folder: Path) -> Iterator[Path]:
    """Follows links, as the readers do, but to each folder once."""
    seen = set()
    for parent, subfolders, names in os.walk(folder, followlinks=True):
        identity = _identity(Path(parent))
        if identity in seen:
            subfolders.clear()
        else:
            seen.add(identity)
            yield from (Path(parent, name) for name in names)


# What the first release wrote. These formats are fixed, whatever later releases write.

_PAGE = rb'(?s)\s*<!doctype html>.*script-src \'nonce-[0-9a-f]{32}\'">\n<title>dietlite: .*</html>\Z'
_PATTERNS = {
    "evaluation.json": rb'\{\n  "data": .*\n  "model": .*\n  "folds": ',
    "comparison.json": rb'\{\n  "old": .*\n  "new": .*\n  "data": .*\n  "examples": ',
    "triage.json": rb'\{\n  "model": .*\n  "log": .*\n  "total": ',
    "job.json": rb'\{\n  "settings": \{\n(    .*\n)*    "seed": ',
    "report.html": _PAGE,
    "comparison.html": _PAGE,
    "review.html": _PAGE,
    "report.csv": rb".*,split,intent_\w+,intent_\w+_sd,.*,seconds,published,.*[^\r]\n",
    "report.tex": rb"% These tables need \\usepackage\{booktabs\}\.\n\n",
}
_PLOT = ("report.csv", rb"(?s)\x89PNG.{,60}Software\0Matplotlib")
_BESIDE = {  # files whose content says less, and the file that must be dietlite's too
    "report.png": _PLOT,
    "learning_curve.png": _PLOT,
    "energy.png": _PLOT,
    "concepts.csv": ("report.csv", rb"concept,support,.*[^\r]\n"),
    "metrics.json": ("job.json", rb'\{\n  "dataset": .*\n  "features": '),
    "predictions.jsonl": ("job.json", rb'\Z|\{"text": .*, "intent": \{"name": '),
    "training_examples.jsonl": ("job.json", rb'\{"text": .*, "intent": .*, "entities": \['),
}
_TABLES = {  # people fill these in, so each cell is held against the JSON file that has the same rows
    "mistakes.csv": ("evaluation.json", "mistakes"),
    "review.csv": ("triage.json", "messages"),
}


def _is_from_first_release(path: Path) -> bool:
    if path.name in _PATTERNS:
        return bool(re.match(_PATTERNS[path.name], path.read_bytes()))
    if path.name in _BESIDE:
        companion, pattern = _BESIDE[path.name]
        return is_output(path.with_name(companion)) and bool(re.match(pattern, path.read_bytes()))
    try:
        if path.name in _TABLES:
            companion, key = _TABLES[path.name]
            return _has_rows(path, json.loads(path.with_name(companion).read_bytes())[key])
        return _is_part_of_export(path)
    except (ValueError, LookupError, TypeError, RecursionError, csv.Error):
        return False


def _has_rows(table: Path, rows: list[dict[str, Any]]) -> bool:
    with table.open(encoding="utf-8-sig", newline="") as file:
        reader = csv.DictReader(file)
        has_guesses = bool({"guess", "predicted_intent"} & set(reader.fieldnames or ()))
        pairs = zip(reader, rows, strict=True)
        return has_guesses and all(_is_cell(cells[column], column, row) for cells, row in pairs for column in cells)


def _is_cell(cell: str, column: str, row: Mapping[str, Any]) -> bool:
    """Whether a cell says what the JSON row does, but for spaces, punctuation and the like."""
    value = row.get(column)
    if column.endswith("entities") and "wrong" in row:  # mistakes.csv has each span as `city.to: Oslo`
        value = [
            [span["entity"], span.get("role") or "", span.get("group") or "", row["text"][span["start"] : span["end"]]]
            for span in row[column]
        ]
    elif column == "wrong":
        value = " and ".join(row[column])
    elif isinstance(value, list):
        value = to_json(value)
    return _letters(cell) == _letters(value)


def _letters(value: object) -> str:
    if isinstance(value, list):
        return "".join(map(_letters, value))
    return "" if value is None else re.sub(r"\W", "", str(value))


def _is_part_of_export(path: Path) -> bool:
    """An export's manifest has the checksums of its files. A trained model is not replaced as if it were one."""
    for folder in path.parents[:2]:  # the encoder's files lie one level down
        manifest = folder / "manifest.json"
        if (folder / "network.onnx").is_file() and manifest.is_file():
            checksums = json.loads(manifest.read_bytes())["sha256"]
            return path == manifest or checksums[path.relative_to(folder).as_posix()] == sha256_of(path)
    return False
