"""A folder of files in any formats, or a Rasa project."""

import re
from collections.abc import Iterator
from pathlib import Path

from dietlite.data.readers.collector import Collector
from dietlite.data.readers.corpora.seq import SEQ_FILES
from dietlite.data.readers.decoding import preview
from dietlite.data.readers.formats import format_of
from dietlite.data.readers.rasa_config import read_config

_CONFIGS = ("config.yml", "config.yaml")
_DOMAINS = ("domain.yml", "domain.yaml", "domain")
_NOT_DATA = {"__pycache__", "__MACOSX", "node_modules", "venv", "train_test_split"}
_OWN_OUTPUT = ("job.json", "evaluation.json")  # beside these are predictions, which would pass for examples
_PART = re.compile(r"(?:(?P<train>train|training)|(?P<valid>dev|val|valid|validation)|(?P<test>test))(?=[_.-]|$)")


def read_folder(folder: Path, collector: Collector) -> None:
    with collector.file(folder):
        _read_entries(folder, collector)


def _read_entries(folder: Path, collector: Collector) -> None:
    if (folder / SEQ_FILES[0]).is_file():
        _read_entry(folder / SEQ_FILES[0], collector)
        return
    first = len(collector.corpus.records)
    configs = [folder / name for name in _CONFIGS if (folder / name).is_file()]
    domains = [folder / name for name in _DOMAINS if (folder / name).exists()]
    entries, seen = _entries(folder), {folder.resolve()}
    # Elsewhere a project has tests, results and copies of its data.
    is_project = (configs or domains) and (folder / "data").is_dir()
    parts: list[str | None] = []
    for entry in entries:
        if entry in configs:
            with collector.file(entry):
                read_config(entry, collector)
        elif is_project and entry not in (folder / "data", *domains):
            collector.pass_over(entry.name)
        else:
            for path in _files(entry, seen):
                _read_entry(path, collector)
            parts += [_part_of(entry)] * (len(collector.corpus.records) - first - len(parts))
    if "train" in parts and None not in parts:
        records = collector.corpus.records
        records[first:] = [record._replace(part=part) for record, part in zip(records[first:], parts, strict=True)]


def _entries(folder: Path) -> list[Path]:
    """Without hidden files, and Excel's lock files."""
    shown = (path for path in folder.iterdir() if not path.name.startswith((".", "~$")))
    return sorted(path for path in shown if path.name not in _NOT_DATA)


def _files(path: Path, seen: set[Path]) -> Iterator[Path]:
    """Follows links, but to each place once."""
    if path.exists():
        if path.resolve() in seen:
            return
        seen.add(path.resolve())
    if not path.is_dir():
        yield path
    elif not any((path / name).exists() for name in _OWN_OUTPUT):
        for entry in _entries(path):
            yield from _files(entry, seen)


def _read_entry(path: Path, collector: Collector) -> None:
    if path.name in SEQ_FILES[1:] and path.with_name(SEQ_FILES[0]).exists():
        return
    with collector.file(path):
        known = format_of(path)
        if known and (not known.recognises or known.recognises(preview(path))):
            known.read(path, collector)
            return
    collector.pass_over(path.relative_to(collector.place.file).as_posix())


def _part_of(entry: Path) -> str | None:
    """For names such as `train`, `test.csv` and `dev_FR.tsv`."""
    return match.lastgroup if (match := _PART.match(entry.name.lower())) else None
