"""`dietlite predict`: one JSON reply for each text, in order."""

import argparse
import logging
import sys
from collections.abc import Iterable, Iterator, Sequence
from contextlib import ExitStack, suppress
from pathlib import Path
from typing import BinaryIO, NamedTuple

from dietlite.cli.options import (
    add_allow,
    add_expect,
    add_file_layout,
    add_llm,
    add_loading,
    add_parsing,
    load_arguments,
)
from dietlite.console import ArgumentParser, show_json
from dietlite.corpus import Context, Place
from dietlite.errors import ConfigError, DataError
from dietlite.files import to_json
from dietlite.model import Model, load
from dietlite.text.lines import decode_lines
from dietlite.values.options import read_now

log = logging.getLogger(__name__)

_LINES_AT_ONCE = 1024
_CHARACTERS_AT_ONCE = 100_000


class _Message(NamedTuple):
    text: str
    place: Place
    expect: Sequence[str] = ()
    context: Context = Context()


def main(arguments: Sequence[str]) -> None:
    """Runs the command."""
    options = _parser().parse_intermixed_args(arguments)
    options.now = None if options.now is None else read_now(options.now, "--now")
    source = options.input
    if source is None and not options.texts and not sys.stdin.isatty():
        source = "-"

    with ExitStack() as opened:
        messages, at_once = _open_input(source, options, opened)  # first, so that its faults show at once
        model = _load(options)
        if source is None and not options.texts:
            _converse(model, options)
            return
        _answer(model, [_Message(text, Place("the arguments")) for text in options.texts], options)
        for chunk in _chunks(messages, at_once):
            _answer_up_to_fault(model, chunk, options)


def _parser() -> argparse.ArgumentParser:
    description = "Prints one JSON reply for each text. With no text, on a terminal, it asks for them."
    parser = ArgumentParser(prog="dietlite predict", description=description)
    parser.add_argument("model", metavar="MODEL", help="a run's folder, or the model folder inside it")
    parser.add_argument("texts", metavar="TEXT", nargs="*", default=[], help="a text to parse")
    explanation = "a file such as .jsonl or .csv, or any other with one text on each line; - is standard input"
    parser.add_argument("--input", metavar="FILE", help=explanation)
    explanation = "the entity types that the bot has just asked for. A row's own expect goes first"
    add_expect(parser, explanation)
    add_allow(parser, "the intents that make sense now. A row's own allow goes first")
    explanation = "what 'tomorrow' counts from, such as 2022-03-15T09:00. A row's own reference_time goes first"
    parser.add_argument("--now", metavar="TIME", help=explanation)
    add_file_layout(parser)
    add_loading(parser)
    add_parsing(parser)
    add_llm(parser)
    return parser


def _load(options: argparse.Namespace) -> Model:
    model = load(options.model, **load_arguments(options))
    if options.now and "builtin_entities" not in model.components:
        raise ConfigError("--now is for built-in values. Ask for some, as in --builtin time.")
    model.parse("", allow=options.allow)  # so that a wrong name is not taken for the fault of a row
    return model


def _open_input(source: str | None, options: argparse.Namespace, opened: ExitStack) -> tuple[Iterable[_Message], int]:
    """Returns the messages of `--input`, and how many of them to answer at once."""
    path = None if source in (None, "-") else Path(options.input).expanduser()
    if path and (rows := _read_rows(path, options)) is not None:
        return rows, _LINES_AT_ONCE
    if options.columns or options.encoding:
        raise ConfigError("--columns and --encoding are for an --input such as .csv or .jsonl. Lines must be UTF-8.")
    if source is None:
        return [], 1

    stream = opened.enter_context(path.open("rb")) if path else sys.stdin.buffer
    # A program that feeds a pipe may wait for each reply before it sends the next line.
    at_once = _LINES_AT_ONCE if stream.seekable() else 1
    return _read_lines(stream, source if path else "standard input"), at_once


def _read_rows(path: Path, options: argparse.Namespace) -> list[_Message] | None:
    """Returns None for a file that has a text on each line."""
    if path.suffix.lower() in ("", ".txt"):
        return None
    from dietlite import formats  # takes a while, and plain text has no need of it

    if not formats.has_known_ending(path):
        return None
    corpus = formats.read_message_corpus(path, options.encoding, options.columns)
    return [
        _Message(record.example.text, record.place, record.example.expect, record.context) for record in corpus.records
    ]


def _read_lines(stream: BinaryIO, name: str) -> Iterator[_Message]:
    for number, line in enumerate(decode_lines(stream, name), 1):
        yield _Message(line, Place(name, number))


def _chunks(messages: Iterable[_Message], at_once: int) -> Iterator[list[_Message]]:
    """If a line cannot be read, the lines before it are yielded first."""
    chunk = []
    size = 0
    try:
        for message in messages:
            chunk.append(message)
            size += len(message.text)
            if len(chunk) == at_once or size > _CHARACTERS_AT_ONCE:
                yield chunk
                chunk = []
                size = 0
    except DataError:
        yield chunk
        raise
    yield chunk


def _answer_up_to_fault(model: Model, messages: Sequence[_Message], options: argparse.Namespace) -> None:
    """A message that cannot be parsed ends the command, after the replies to all messages before it."""
    try:
        _answer(model, messages, options)
    except DataError:
        for message in messages:
            try:
                _answer(model, [message], options)
            except DataError as error:
                raise DataError(f"{message.place}: {error}") from error


def _answer(model: Model, messages: Sequence[_Message], options: argparse.Namespace) -> None:
    contexts = [message.context for message in messages]
    has_values = "builtin_entities" in model.components  # a file may have a column `locale` for other reasons
    predictions = model.parse_batch(
        [message.text for message in messages],
        allow=[options.allow if context.allow is None else context.allow for context in contexts],
        expect=[message.expect or options.expect for message in messages],
        now=[context.now or options.now for context in contexts],
        locale=[context.locale for context in contexts] if has_values else None,
        timezone=[context.timezone for context in contexts] if has_values else None,
    )
    show_json("".join(to_json(prediction.to_dict()) + "\n" for prediction in predictions))


def _converse(model: Model, options: argparse.Namespace) -> None:
    with suppress(ImportError):
        import readline  # noqa: F401  (gives input() editing and a history)
    log.info("Type a sentence. Ctrl-D ends.")
    with suppress(EOFError, KeyboardInterrupt):
        while True:
            try:
                text = input("> " if sys.stdout.isatty() else "")
                if text.strip():
                    prediction = model.parse(text, allow=options.allow, expect=options.expect, now=options.now)
                    show_json(to_json(prediction.to_dict(), indent=2) + "\n")
            except (DataError, UnicodeError) as error:
                log.error("%s", error)
    print(file=sys.stderr)
