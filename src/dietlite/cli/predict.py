"""`dietlite predict`: one JSON reply for each text, in order."""

import argparse
import logging
import sys
from collections.abc import Iterable, Iterator, Sequence
from contextlib import nullcontext, suppress
from pathlib import Path

from dietlite.cli.options import add_loading
from dietlite.errors import DataError
from dietlite.inference.model import Model, load
from dietlite.storage import to_json
from dietlite.text.lines import decode_lines

log = logging.getLogger(__name__)

_LINES_AT_ONCE = 1024
_CHARACTERS_AT_ONCE = 100_000


def main(arguments: Sequence[str]) -> None:
    description = "Prints one JSON reply for each text. With no text, on a terminal, it asks for them."
    parser = argparse.ArgumentParser(prog="dietlite predict", description=description)
    parser.add_argument("model", metavar="MODEL", help="a run's folder, or the model folder inside it")
    parser.add_argument("texts", metavar="TEXT", nargs="*", default=[], help="a text to parse")
    parser.add_argument("--input", metavar="FILE", help="a file with one text on each line; - is standard input")
    add_loading(parser)
    options = parser.parse_intermixed_args(arguments)
    source = options.input
    if not options.texts and source is None:
        if sys.stdin.isatty():
            _converse(load(options.model, encoder=options.encoder, threshold=options.threshold))
            return
        source = "-"

    with nullcontext(sys.stdin.buffer) if source in (None, "-") else Path(source).expanduser().open("rb") as stream:
        model = load(options.model, encoder=options.encoder, threshold=options.threshold)
        _answer(model, options.texts)
        if source is not None:
            name = "standard input" if source == "-" else source
            # A program that feeds a pipe may wait for each reply before it sends the next line.
            _answer_lines(model, decode_lines(stream, name), name, _LINES_AT_ONCE if stream.seekable() else 1)


def _answer_lines(model: Model, lines: Iterable[str], name: str, at_once: int) -> None:
    """A line that cannot be parsed ends the command, after the replies to all lines before it."""
    done = 0
    for chunk in _chunks(lines, at_once):
        try:
            _answer(model, chunk)
        except DataError:
            for number, line in enumerate(chunk, done + 1):
                try:
                    _answer(model, [line])
                except DataError as error:
                    raise DataError(f"{name}, line {number}: {error}") from error
        done += len(chunk)


def _chunks(lines: Iterable[str], at_once: int) -> Iterator[list[str]]:
    chunk, size = [], 0
    try:
        for line in lines:
            chunk.append(line)
            if len(chunk) == at_once or (size := size + len(line)) > _CHARACTERS_AT_ONCE:
                yield chunk
                chunk, size = [], 0
    except DataError:
        yield chunk
        raise
    yield chunk


def _answer(model: Model, texts: Sequence[str]) -> None:
    replies = "".join(to_json(prediction.to_dict()) + "\n" for prediction in model.parse_batch(texts))
    sys.stdout.buffer.write(replies.encode())
    sys.stdout.flush()


def _converse(model: Model) -> None:
    with suppress(ImportError):
        import readline  # noqa: F401  (gives input() editing and a history)
    log.info("Type a sentence. Ctrl-D ends.")
    with suppress(EOFError, KeyboardInterrupt):
        while True:
            try:
                text = input("> " if sys.stdout.isatty() else "")
                if text.strip():
                    print(to_json(model.parse(text).to_dict(), indent=2), flush=True)
            except (DataError, UnicodeError) as error:
                log.error("%s", error)
    print(file=sys.stderr)
