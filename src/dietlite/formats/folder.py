"""A folder of files in any formats, a Rasa project, or a service's export."""

import re
from collections.abc import Callable, Iterator
from pathlib import Path
from tempfile import TemporaryDirectory

from dietlite.formats.archive import unpack
from dietlite.formats.collector import Collector
from dietlite.formats.corpora.lines import SEQ_FILES
from dietlite.formats.decoding import preview
from dietlite.formats.formats import OTHER_FORMATS, TABBED, format_of, is_snips_yaml
from dietlite.formats.named_splits import assign_splits
from dietlite.formats.rasa_config import CONFIGS, DOMAINS, is_project, read_config
from dietlite.formats.services import dialogflow, lex, snips, wit
from dietlite.outputs import is_output

_NOT_DATA = {"__pycache__", "__MACOSX", "node_modules", "venv", "train_test_split"}
# dietlite's results that would pass for examples. What `data convert` and `data split` write are examples indeed.
_RESULTS = {"mistakes.csv", "review.csv", "report.csv", "concepts.csv", "predictions.jsonl", "training_examples.jsonl"}
_SERVICES = [
    (dialogflow.is_agent, dialogflow.read_agent),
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
        if (folder / SEQ_FILES[0]).is_file():
            _read_entry(folder / SEQ_FILES[0], folder, collector)
        elif read_export := _service_of(folder):
            read_export(folder, collector)
        else:
            _read_entries(folder, collector)


def read_zip(path: Path, collector: Collector) -> None:
    """Unpacks the file into a temporary folder, and reads that."""
    with collector.file(path), TemporaryDirectory(prefix="dietlite-") as temporary:
        collector.unpacked[temporary] = str(path)
        collector.root = Path(temporary)
        read_folder(unpack(path, Path(temporary)), collector)


def _read_entries(folder: Path, collector: Collector) -> None:
    is_rasa = is_project(folder)
    paths: list[Path] = []
    seen = {folder.resolve()}
    for entry in _entries(folder):
        if entry.name in CONFIGS and entry.is_file():
            with collector.file(entry):
                read_config(entry, collector)
        elif is_rasa and entry.name not in ("data", *DOMAINS):  # tests, results and copies of the data
            collector.pass_over(entry.name)
        else:
            paths += _walk(entry, seen)

    records = collector.corpus.records
    found: dict[Path, range] = {}  # which of the records each file gave
    snips_files = dict.fromkeys(path for path in paths if path.is_file() and is_snips_yaml(path))
    for path in paths:
        first = len(records)
        if path not in snips_files:
            _read_entry(path, folder, collector)
        if len(records) > first:
            found[path.relative_to(folder)] = range(first, len(records))
    assign_splits(found, is_rasa, collector)
    if snips_files:
        snips.read_yaml_dataset(list(snips_files), collector)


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
    else:
        for entry in _entries(path):
            yield from _walk(entry, seen)


def _service_of(folder: Path) -> Callable[[Path, Collector], None] | None:
    return next((read for recognises, read in _SERVICES if recognises(folder)), None)


def _read_entry(path: Path, folder: Path, collector: Collector) -> None:
    if path.is_dir():
        read_folder(path, collector)
        return
    if path.name in SEQ_FILES[1:] and path.with_name(SEQ_FILES[0]).exists():
        return
    if _is_result(path):
        collector.pass_over(f"{path.relative_to(folder).as_posix()} (dietlite's own)")
        return
    with collector.labelled_file(path):
        known = format_of(path)
        if known and (not known.recognises or known.recognises(path)):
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
