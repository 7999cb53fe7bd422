"""Files whose names say which split they are. A test file never joins training unannounced."""

import re
from collections.abc import Collection, Mapping
from pathlib import Path

from dietlite.errors import some_of
from dietlite.formats.collector import Collector
from dietlite.formats.examples import PART_NAMES

_WORD = re.compile(r"[a-z]+")
_FILLER = {"data", "set", "dataset", "examples", "nlu", "of"}  # `test_data` and `test-0-of-1` say only `test`
_HINTS_OF_TESTS = {"eval", "evaluation", "holdout", "heldout", "held", "unseen"}  # too unsure to act on
_FIRST_WORD = re.compile(r"[a-z]+(?=[_.-]|$)")


def assign_splits(found: Mapping[Path, list[int]], is_rasa_project: bool, collector: Collector) -> None:
    """Gives the records of a folder's files their splits. `found` has each file's indices among the records.

    Rasa trains on all of a project's data, so there the names only lead to a warning.
    """
    parts = {path: _leading_part(path) for path in found}
    if "train" not in parts.values() or None in parts.values():
        trained = {_without_part(path) for path in found if "train" in _parts_mentioned(path)}
        has_train = any(_bare_part(path) == "train" for path in found)
        parts = {path: None if is_rasa_project else _sure_part(path, trained, has_train) for path in found}

    records = collector.corpus.records
    held_out = [path for path, part in parts.items() if part in ("valid", "test")]
    if len(held_out) == len(found):  # there is nothing to keep them apart from
        return
    for path, indices in found.items():
        if parts[path] is None:
            _warn_of_unnamed(path, held_out, records[indices[0]].place.file, collector)
        if held_out:
            for index in indices:
                records[index] = records[index]._replace(part=records[index].part or parts[path] or "train")


def _warn_of_unnamed(path: Path, held_out: list[Path], shown: str, collector: Collector) -> None:
    with collector.file(shown):
        if _parts_mentioned(path) - {"train"} or _HINTS_OF_TESTS.intersection(_words(str(path))):
            collector.tell("its name suggests test data, but it counts as training data. If it is not, move it away")
        elif held_out:
            collector.tell(f"this counts as training data. By their names, these do not: {some_of(held_out)}")


def _leading_part(path: Path) -> str | None:
    """Returns the split of a folder's entry such as `train`, `test.csv` or `dev_FR.tsv`."""
    word = _FIRST_WORD.match(path.parts[0].lower()) if path.parts else None
    return PART_NAMES.get(word[0]) if word else None


def _bare_part(path: Path) -> str | None:
    """Returns the split if the file's name, or a folder's above it, says nothing else."""
    for name in (*path.parent.parts, path.stem):
        words = [word for word in _words(name) if word not in _FILLER]
        if len(words) == 1 and words[0] in PART_NAMES:
            return PART_NAMES[words[0]]
    return None


def _sure_part(path: Path, trained: Collection[str], has_train: bool) -> str | None:
    """Returns a file's split if that is certain.

    `test_drive.yml` may be about cars, so it is test data only beside `train.yml` or `train_drive.yml`.
    """
    if part := _bare_part(path):
        return part
    mentioned = _parts_mentioned(path)
    if len(mentioned) == 1 and (has_train or _without_part(path) in trained):
        return mentioned.pop()
    return None


def _words(name: str) -> list[str]:
    return _WORD.findall(re.sub(r"(?i)(test|train|dev)(?=set|data)", r"\1 ", name).lower())


def _parts_mentioned(path: Path) -> set[str]:
    words = [word.replace("tests", "test") for word in _words(str(path))]
    return {PART_NAMES[word] for word in words if word in PART_NAMES}


def _without_part(path: Path) -> str:
    return " ".join(word for word in _words(str(path.parent / path.stem)) if word not in PART_NAMES)
