"""`dietlite data check|convert|split|add`."""

import argparse
import json
import logging
import sys
from collections.abc import Callable, Iterable, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

from dietlite.cli import check
from dietlite.cli.options import add_file_layout, add_reading, share
from dietlite.console import ArgumentParser, escape_controls, show, show_json
from dietlite.corpus import Record, Resources
from dietlite.data.splits import split_stratified
from dietlite.errors import ConfigError, DataError, listed
from dietlite.evaluation.review.project import Project, add_labels
from dietlite.files import require_writable, write_text
from dietlite.formats import inspect, read_corpus
from dietlite.formats.writers import WRITERS, format_for, write
from dietlite.formats.writers.conll import write_predictions
from dietlite.formats.writers.losses import Losses
from dietlite.outputs import require_replaceable
from dietlite.storage.run_folder import read_predictions

log = logging.getLogger(__name__)

_LONGEST_REPLY = 10**6  # bytes


def main(arguments: Sequence[str]) -> None:
    """Runs the command."""
    parser = ArgumentParser(prog="dietlite data", description="Checks, converts, splits and adds examples.")
    actions = parser.add_subparsers(required=True, metavar="ACTION")
    check.add_arguments(_add_action(actions, check.check, "count the labels, and list every problem"))

    converter = _add_action(actions, convert, "write the examples in another format")
    converter.add_argument("--to", choices=WRITERS, help="the default follows the ending of --out, or is jsonl")
    converter.add_argument("--out", metavar="FILE", type=Path, help="the default is standard output")
    converter.add_argument("--force", action="store_true", help="replace a file that exists; never PATH")

    splitter = _add_action(actions, split, "write a train and a test file, with each intent in both")
    splitter.add_argument("--to", choices=WRITERS, help="the default is the format of PATH, where possible")
    explanation = "the folder for both files; the default is %(default)s"
    splitter.add_argument("--out", metavar="DIR", type=Path, default=Path("train_test_split"), help=explanation)
    explanation = "the share of each intent's examples to test on; the default is %(default)s"
    splitter.add_argument("--test-share", metavar="X", type=share, default=0.2, help=explanation)
    splitter.add_argument("--seed", type=int, default=0, help="chooses those examples; the default is %(default)s")
    splitter.add_argument("--force", action="store_true", help="replace files that exist; never PATH")

    summary = "add the labels of a review to your project, which keeps those of earlier weeks"
    adder = actions.add_parser("add", help=summary, description=f"{summary.capitalize()}.")
    adder.add_argument("files", metavar="FILE", type=Path, nargs="+", help="a download of review.html, or a review.csv")
    adder.add_argument("--project", metavar="DIR", type=Path, required=True, help="the folder that you train on")
    adder.set_defaults(action=add)
    add_file_layout(adder)

    options = parser.parse_args(arguments)
    options.action(options)


def _add_action(actions: Any, action: Callable[[argparse.Namespace], None], summary: str) -> argparse.ArgumentParser:
    parser = actions.add_parser(action.__name__, help=summary, description=f"{summary.capitalize()}.")
    parser.add_argument("path", metavar="PATH", type=Path, help="a file, a folder, a zip file or a Rasa project")
    parser.set_defaults(action=action)
    add_reading(parser)
    return parser


def convert(options: argparse.Namespace) -> None:
    """Writes the examples in another format, and warns of what that cannot hold."""
    source = options.path.expanduser()
    out = options.out and options.out.expanduser()
    if out:
        require_writable(out.parent)
        if source.is_file():
            require_replaceable([out], [source], force=True)  # `_save` decides on other files
    to = options.to or (out and format_for(out.suffix)) or "jsonl"
    if to == "conll" and source.is_file() and _holds_predictions(source):
        text = _for_conlleval(source)
    else:
        corpus = read_corpus(options.path, options.skip_bad_rows, options.encoding, options.columns)
        text = _written(corpus.records, corpus.resources, to)
    if out:
        _save({out: text}, [source], options.force)
        log.info("Saved in %s", out)
    elif to == "jsonl":
        show_json(text)
    else:  # these formats have no escapes, so what goes on to a file or a program must stay as it is
        sys.stdout.buffer.write((escape_controls(text) if sys.stdout.isatty() else text).encode())
        sys.stdout.flush()


def split(options: argparse.Namespace) -> None:
    """Writes a train and a test file. Both get all the lists and responses."""
    if not 0 < options.test_share < 1:
        raise ConfigError(f"--test-share must lie between 0 and 1, but is {options.test_share:g}.")
    require_writable(options.out.expanduser())
    corpus = read_corpus(options.path, options.skip_bad_rows, options.encoding, options.columns)
    _, test_examples = split_stratified(corpus.examples, options.test_share, options.seed)
    held = {id(example) for example in test_examples}  # by identity, since equal examples may have different places
    if not held:
        raise DataError(f"No example of {corpus.name} can be spared: each is the only one of a label. Add more.")
    is_rasa = replace(corpus.resources, threshold=None, ambiguity_threshold=None, extraction=None) != Resources()
    to = options.to or format_for(options.path.suffix) or ("yaml" if is_rasa else "jsonl")
    train_path, test_path = (options.out.expanduser() / (name + WRITERS[to].suffixes[0]) for name in ("train", "test"))
    parts: dict[Path, list[Record]] = {train_path: [], test_path: []}
    for example, place, *_ in corpus.records:
        parts[test_path if id(example) in held else train_path].append(Record(example, place))
    texts = {path: _written(records, corpus.resources, to) for path, records in parts.items()}
    files_read = {record.place.file for record in corpus.records}  # a folder's train_test_split/ is not among them
    _save(texts, map(Path, files_read), options.force)
    for path, records in parts.items():
        show(f"{path}: {len(records):,} examples")


def add(options: argparse.Namespace) -> None:
    """Adds labelled messages to the project, and says how many were new."""
    project = Project(options.project.expanduser())
    require_writable(project.labels.parent, "--project")
    sources = [inspect(path, encoding=options.encoding, columns=options.columns) for path in options.files]
    counts = add_labels(sources, project)
    show(f"{project.labels}: " + (", ".join(f"{count:,} {outcome}" for outcome, count in counts.items()) or "0 added"))
    if not counts.keys() & {"added", "changed", "left out"}:
        log.warning("Nothing was new. A browser may have given the latest download a name such as labelled (1).jsonl.")


def _holds_predictions(path: Path) -> bool:
    """Whether this is a run's predictions.jsonl, under whichever name."""
    try:
        with path.open("rb") as file:
            first = json.loads(file.readline(_LONGEST_REPLY))
    except (OSError, ValueError, RecursionError):
        return False
    return isinstance(first, dict) and isinstance(first.get("gold"), dict) and "intent_ranking" in first


def _for_conlleval(path: Path) -> str:
    losses = Losses()
    text = write_predictions(*read_predictions(path), losses)
    if lost := losses.describe():
        log.warning("%s", listed("conll cannot hold these, so they are left out", lost))
    return text


def _written(records: Sequence[Record], resources: Resources, to: str) -> str:
    text, losses = write(records, resources, to)
    if text == write([], resources if records else Resources(), to)[0]:
        raise DataError(listed(f"{to} can hold none of these examples. Try --to jsonl", losses))
    if losses:
        log.warning("%s", listed(f"{to} cannot hold these, so they are left out", losses))
    return text


def _save(texts: dict[Path, str], inputs: Iterable[Path], force: bool) -> None:
    """Examples are the user's from the moment that they are written, so they are not recorded as dietlite's."""
    changed = [path for path, text in texts.items() if not path.is_file() or path.read_bytes() != text.encode()]
    filled = [path for path in changed if not path.is_file() or path.stat().st_size]
    require_replaceable(filled, inputs, force)
    for path in changed:
        write_text(path, texts[path])
