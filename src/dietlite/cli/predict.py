"""`dietlite predict`: one JSON reply for each text, in order."""

import argparse
import sys
from collections.abc import Iterable, Sequence
from contextlib import nullcontext
from itertools import islice
from pathlib import Path

from dietlite.cli.options import add_loading
from dietlite.inference.model import Model, load
from dietlite.storage import to_json
from dietlite.text.lines import decode_lines

_LINES_AT_ONCE = 256


def main(arguments: Sequence[str]) -> None:
    parser = argparse.ArgumentParser(prog="dietlite predict", description="Prints one JSON reply for each text.")
    parser.add_argument("model", metavar="MODEL", help="a run's folder, or the model folder inside it")
    parser.add_argument("texts", metavar="TEXT", nargs="*", default=[], help="a text to parse")
    parser.add_argument("--input", metavar="FILE", help="a file with one text on each line; - is standard input")
    add_loading(parser)
    options = parser.parse_intermixed_args(arguments)
    source = options.input
    if not options.texts and source is None:
        if sys.stdin.isatty():
            parser.error("give a TEXT, or --input FILE")
        source = "-"

    with nullcontext(sys.stdin.buffer) if source in (None, "-") else Path(source).expanduser().open("rb") as stream:
        model = load(options.model, encoder=options.encoder, threshold=options.threshold)
        _answer(model, options.texts, _LINES_AT_ONCE)
        if source is not None:
            # A program that feeds a pipe may wait for each reply before it sends the next line.
            lines = decode_lines(stream, "standard input" if source == "-" else source)
            _answer(model, lines, _LINES_AT_ONCE if stream.seekable() else 1)


def _answer(model: Model, texts: Iterable[str], at_once: int) -> None:
    remaining = iter(texts)
    while chunk := list(islice(remaining, at_once)):
        replies = "".join(to_json(prediction.to_dict()) + "\n" for prediction in model.parse_batch(chunk))
        sys.stdout.buffer.write(replies.encode())
        sys.stdout.flush()
