"""A folder of files in any formats, a Rasa project, or a service's export."""

import re
from collections import defaultdict
from collections.abc import Callable, Iterator
from pathlib import Path
from tempfile import TemporaryDirectory

from dietlite.formats.archive import unpack
from dietlite.formats.collector import Collector
from dietlite.formats.decoding import preview
from dietlite.formats.formats import OTHER_FORMATS, TABBED, format_of, joint_reader
from dietlite.formats.named_splits import assign_splits
from dietlite.formats.rasa_config import CONFIGS, DOMAINS, is_project, read_config
from dietlite.formats.services import dialogflow, dialogflow_cx, lex, wit
from dietlite.outputs import is_output

_NOT_DATA = {"__pycache__", "__MACOSX", "node_modules", "venv", "train_test_split"}
# dietlite's results that would pass for examples. What `data convert` and `data split` write are examples indeed.
_RESULTS = {"mistakes.csv", "review.csv", "report.csv", "concepts.csv", "predictions.jsonl", "training_examples.jsonl"}
_SERVICES = [
    (dialogflow.is_agent, dialogflow.read_agent),
    (dialogflow_cx.is_agent, dialogflow_cx.read_agent),
    (lex.is_v2_locale, lex.read_v2_locale),
    (wit.is_app, wit.read_app),
]
_MAY_HOLD_EXAMPLES = {  # in a file that no reader recognises
    ".json": re.compile(
        r'"(utterances|trainingPhrases|examples|samples)"\s*:\s*\[\s*["{]'
        r'|"(intent|label|category|topic)"\s*:\s*"'
        r'|\A\s*\{\s*"[^"]*"\s*:\s*\[\s*"'  # texts by intent
    ),
    **dict.fromkeys((".yml", ".yaml"), re.compile(r"(?m)^[ -]*+(utterances|patterns|examples|samples):")),
    ".txt": TABBED,
}


def read_folder(folder: Path, collector: Collector) -> None:
    """Reads all that holds examples in a folder and below it."""
    with collector.file(folder):
        paths = _paths_in(folder, collector)
        exports = {path for path in paths if path.is_dir()}
        # An export's subfolders have much JSON that only its own reader understands.
        in_exports = {path for path in paths if path.suffix == ".json" and not exports.isdisjoint(path.parents[1:])}
        readers = {path: joint_reader(path, collector) for path in paths if path.is_file() and path not in in_exports}
        by_name = {collector.name_of(path): path for path in paths}

        records = collector.corpus.records
        found: dict[Path, list[int]] = defaultdict(list)  # which of the records each file gave
        for path in paths:
            first = len(records)
            if read_together := readers.get(path):
                group = [other for other, reader in readers.items() if reader is read_together]
                readers |= dict.fromkeys(group)
                collector.opened.update(group)
                read_together(group, collector)
            elif path in exports:
                _read_export(path, collector)
            elif path not in collector.opened:
                _read_entry(path, folder, path not in in_exports, collector)
            for index in range(first, len(records)):
                source = by_name.get(records[index].place.file, path) if read_together else path
                found[source.relative_to(folder)].append(index)
        assign_splits(found, is_project(folder), collector)


def read_zip(path: Path, collector: Collector) -> None:
    """Unpacks the file into a temporary folder, and reads that."""
    with collector.file(path), TemporaryDirectory(prefix="dietlite-") as temporary:
        collector.unpacked[temporary] = str(path)
        collector.root = Path(temporary)
        read_folder(unpack(path, Path(temporary)), collector)


def _paths_in(folder: Path, collector: Collector) -> list[Path]:
    """Returns the files and exports to read, and reads a Rasa config."""
    is_rasa = is_project(folder)
    paths = [folder] if _service_of(folder) else []
    seen = {folder.resolve()}
    for entry in _entries(folder):
        if entry.name in CONFIGS and entry.is_file():
            with collector.file(entry):
                read_config(entry, collector)
        elif is_rasa and entry.name not in ("data", *DOMAINS):  # tests, results and copies of the data
            collector.pass_over(entry.name)
        else:
            paths += _walk(entry, seen)
    exports = {path for path in paths if path.is_dir()}
    return [path for path in paths if not (path.name == "intents" and path.parent in exports)]  # it is part of that


def _entries(folder: Path) -> list[Path]:
    """Returns what a folder holds, without hidden files and Excel's lock files."""
    shown = (path for path in folder.iterdir() if not path.name.startswith((".", "~$")))
    return sorted(path for path in shown if path.name not in _NOT_DATA)


def _walk(path: Path, seen: set[Path]) -> Iterator[Path]:
    """Yields the files, and the folders that are a service's export. Follows links, but to each place once."""
    if path.exists():
        if path.resolve() in seen:
            return
        seen.add(path.resolve())
    if not path.is_dir() or _service_of(path):
        yield path
    for entry in _entries(path) if path.is_dir() else ():
        yield from _walk(entry, seen)


def _service_of(folder: Path) -> Callable[[Path, Collector], None] | None:
    return next((read for recognises, read in _SERVICES if recognises(folder)), None)


def _read_export(folder: Path, collector: Collector) -> None:
    if read := _service_of(folder):
        with collector.file(folder):
            read(folder, collector)


def _read_entry(path: Path, folder: Path, may_hold_examples: bool, collector: Collector) -> None:
    if not may_hold_examples or _is_result(path):
        note = " (dietlite's own)" if may_hold_examples else ""
        collector.pass_over(path.relative_to(folder).as_posix() + note)
        return
    with collector.labelled_file(path):
        known = format_of(path)
        if known and (not known.recognises or known.recognises(path, collector)):
            known.read(path, collector)
            return
        suffix = path.suffix.lower()
        if advice := OTHER_FORMATS.get(suffix):
            collector.tell(f"this file is left out. If it holds examples: {advice}")
        elif suffix in _MAY_HOLD_EXAMPLES and _MAY_HOLD_EXAMPLES[suffix].search(preview(path)):
            collector.tell("this file is left out. If it holds examples, name it by itself")
    collector.pass_over(path.relative_to(folder).as_posix())


def _is_result(path: Path) -> bool:
    """Tells whether a file is a result that dietlite wrote, and that nobody has edited."""
    if path.name in _RESULTS:
        return is_output(path)
    if path.name == "metrics.csv":  # of `logger=csv`
        return any(is_output(folder / "job.json") for folder in path.parents[:3])
    # A model's files, and those of its encoder one level down.
    is_in_model = any((folder / "manifest.json").is_file() and _has_weights(folder) for folder in path.parents[:2])
    return path.suffix in (".json", ".txt") and (is_in_model or is_output(path))


def _has_weights(folder: Path) -> bool:
    return any(folder.glob("*.safetensors")) or any(folder.glob("*.onnx"))
