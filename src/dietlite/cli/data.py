"""`dietlite data check|convert|split`."""

import argparse
import logging
import sys
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

from dietlite.cli import check
from dietlite.cli.options import add_reading, share
from dietlite.console import ArgumentParser
from dietlite.data.corpus import Record, Resources
from dietlite.data.readers import read_corpus
from dietlite.data.splits import split_stratified
from dietlite.data.writers import WRITERS, format_for, write
from dietlite.errors import ConfigError, DataError, listed
from dietlite.storage import require_writable, write_text

log = logging.getLogger(__name__)


def main(arguments: Sequence[str]) -> None:
    parser = ArgumentParser(prog="dietlite data", description="Checks, converts and splits examples.")
    actions = parser.add_subparsers(required=True, metavar="ACTION")
    parsers = {}
    for action, summary in {
        check.check: "count the labels, and list every problem",
        convert: "write the examples in another format",
        split: "write a train and a test file, with each intent in both",
    }.items():
        parsers[action] = actions.add_parser(action.__name__, help=summary, description=f"{summary.capitalize()}.")
        parsers[action].add_argument("path", metavar="PATH", type=Path, help="a file, a folder or a Rasa project")
        parsers[action].set_defaults(action=action)
        add_reading(parsers[action])
    check.add_arguments(parsers[check.check])
    parsers[convert].add_argument("--to", choices=WRITERS, help="the default follows the ending of --out, or is jsonl")
    parsers[convert].add_argument("--out", metavar="FILE", type=Path, help="the default is standard output")
    parsers[split].add_argument("--to", choices=WRITERS, help="the default is the format of PATH, where possible")
    parsers[split].add_argument("--out", metavar="DIR", type=Path, default=Path("train_test_split"), help="%(default)s")
    parsers[split].add_argument("--test-share", metavar="X", type=share, default=0.2, help="%(default)s")
    parsers[split].add_argument("--seed", type=int, default=0, help="%(default)s")
    for action in (convert, split):
        parsers[action].add_argument("--force", action="store_true", help="replace files that exist")
    options = parser.parse_args(arguments)
    options.action(options)


def convert(options: argparse.Namespace) -> None:
    out = options.out and options.out.expanduser()
    if out:
        require_writable(out.parent)
    corpus = read_corpus(options.path, options.skip_bad_rows, options.encoding, options.columns)
    text = _written(corpus.records, corpus.resources, options.to or format_for(out.suffix if out else "") or "jsonl")
    if out:
        _save({out: text}, options.force)
        log.info("Saved in %s", out)
    else:
        sys.stdout.buffer.write(text.encode())
        sys.stdout.flush()


def split(options: argparse.Namespace) -> None:
    if not 0 < options.test_share < 1:
        raise ConfigError(f"--test-share must lie between 0 and 1, but is {options.test_share:g}.")
    require_writable(options.out.expanduser())
    corpus = read_corpus(options.path, options.skip_bad_rows, options.encoding, options.columns)
    held = {id(example) for example in split_stratified(corpus.examples, options.test_share, options.seed)[1]}
    if not held:
        raise DataError(f"No example of {corpus.name} can be spared: each is the only one of a label. Add more.")
    is_rasa = replace(corpus.resources, threshold=None, ambiguity_threshold=None, extraction=None) != Resources()
    to = options.to or format_for(options.path.suffix) or ("yaml" if is_rasa else "jsonl")
    parts = {
        options.out.expanduser() / f"{name}{WRITERS[to].suffixes[0]}": [
            Record(example, place) for example, place, _ in corpus.records if (id(example) in held) == (name == "test")
        ]
        for name in ("train", "test")
    }
    _save({path: _written(records, corpus.resources, to) for path, records in parts.items()}, options.force)
    for path, records in parts.items():
        print(f"{path}: {len(records):,} examples")


def _written(records: Sequence[Record], resources: Resources, to: str) -> str:
    text, losses = write(records, resources, to)
    if text == write([], resources, to)[0]:
        raise DataError(listed(f"{to} can hold none of these examples. Try --to jsonl", losses))
    if losses:
        log.warning("%s", listed(f"{to} cannot hold these, so they are left out", losses))
    return text


def _save(texts: dict[Path, str], force: bool) -> None:
    for path, text in texts.items():
        if path.exists() and not path.is_file():
            raise DataError(f"{path} is not a plain file. Name a file with --out.")
        if path.exists() and not force and path.stat().st_size and path.read_bytes() != text.encode():
            raise DataError(f"{path} exists already, and is kept. Choose another --out, or add --force.")
    for path, text in texts.items():
        write_text(path, text)
