"""Reads a log of messages, and counts them with their near-duplicates merged."""

import hashlib
import json
import logging
import re
from collections import Counter, defaultdict
from collections.abc import Collection, Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import NamedTuple

from dietlite.errors import ConfigError, DataError, some_of
from dietlite.formats.columns import Columns
from dietlite.schema import FALLBACK
from dietlite.text.lines import decode_lines
from dietlite.text.spelling import APOSTROPHES, fold
from dietlite.text.tokenizer import is_unspaced, tokenize

log = logging.getLogger(__name__)

LONGEST_TEXT = 2000  # characters. No one would label more, and a model can read any text of this length

_UNWRITABLE = re.compile("[\0\ud800-\udfff]")
_SHORTCUT = re.compile(r"/[\w.+-]+(@[\d.]+)?|/[\w/.+-]+(@[\d.]+)?\{.*", re.DOTALL)  # a button's payload, but no path
_NUMBER = re.compile(r"\d+")
_REPEATED = re.compile(r"(.)\1+")
_NO_APOSTROPHES = str.maketrans("", "", APOSTROPHES)
_WORD = re.compile(r"[^\W\d]+")
_SERVER_LINE = re.compile(rb'\{"time": "[^"]*", "model_id": ')


class Message(NamedTuple):
    """What someone wrote, and the entity types that the bot had just asked for."""

    text: str
    expect: tuple[str, ...] = ()
    was_parsed: bool = False  # by the server's model, which gets no shortcut
    llm_label: str | None = None  # what the server's LLM answered


class Spelling(NamedTuple):
    """A sort key for how likely a text is to have no typo. Of two copies of a message, the greater is shown."""

    minus_unknown_words: int  # those that no labelled example has
    occurrences: int  # of the text as it is
    rarest_word: int  # the number of the log's different texts that have it


class Distinct(NamedTuple):
    """All messages of one `plain_form`, under their best spelling."""

    form: str
    message: Message
    occurrences: int
    spelling: Spelling


@dataclass
class Tally:
    """What a log has, and what was left out of it."""

    distinct: list[Distinct] = field(default_factory=list)  # the commonest first
    left_out: Counter[str] = field(default_factory=Counter)  # by the reason
    llm_labels: dict[str, str] = field(default_factory=dict)  # by plain form: the latest answer of an LLM


def older_part(path: Path) -> Path:
    """Where the server keeps the earlier half of its log."""
    return path.with_name(f"{path.name}.1")


def read_log(path: Path, encoding: str | None = None, columns: Columns | None = None) -> Iterator[Message]:
    """The messages of the server's log and its older part, of a text on each line, or of any file of examples."""
    from dietlite import formats  # takes a while, and the server has no need of it

    is_servers = is_server_log(path) or is_server_log(older_part(path))
    is_lines = path.is_file() and (path.suffix.lower() == ".txt" or not formats.has_known_ending(path))
    if not is_servers and not is_lines:
        for record in formats.read_messages(path, encoding, columns):
            yield Message(record.example.text, record.example.expect)
    elif encoding or columns:
        raise ConfigError("--columns and --encoding are for a LOG such as .csv. Lines and the server's log are UTF-8.")
    elif is_servers:
        for part in filter(Path.is_file, (older_part(path), path)):
            yield from _read_server_log(part)
    else:
        with path.open("rb") as file:
            yield from map(Message, decode_lines(file, str(path)))


def is_server_log(path: Path) -> bool:
    """Whether a file is the server's log. Its second line counts too, as a cut log may begin inside a line."""
    if not path.is_file():
        return False
    with path.open("rb") as file:
        return any(_SERVER_LINE.match(file.readline()) for _ in range(2))


def _read_server_log(path: Path) -> Iterator[Message]:
    """Reads the server's log. A line may be cut short, if the server is writing it or was killed."""
    damaged = []
    with path.open("rb") as file:
        for number, line in enumerate(file, 1):
            try:
                if line.strip():
                    yield _to_message(line)
            except (DataError, ValueError, KeyError, TypeError):
                damaged.append(number)
    if damaged:
        log.warning("%s has damaged lines, which are left out: %s.", path, some_of(damaged))


def _to_message(line: bytes) -> Message:
    row = json.loads(line)
    if not isinstance(row["text"], str):
        raise DataError("expected a text")
    label = None
    if row.get("decided_by") == "llm":
        label = {**row["intent"]}.get("full_retrieval_intent_name") or row["intent"]["name"]
    if label == FALLBACK and "allow" in row:  # it only says that the message has none of the allowed intents
        label = None
    return Message(row["text"], tuple(row.get("expect", ())), was_parsed=True, llm_label=label)


def plain_form(text: str) -> str:
    """A key for near-duplicates: it ignores case, accents, punctuation, repeated letters and numbers' values."""
    tokens = [fold(token.text) for token in tokenize(text.translate(_NO_APOSTROPHES))]
    words = [token for token in tokens if token[:1].isalnum()] or dict.fromkeys(tokens)
    joined = "".join(word if is_unspaced(word) else f" {word}" for word in words).lstrip()
    return _REPEATED.sub(r"\1", _NUMBER.sub("0", joined))


def fingerprint(text: str) -> str:
    """A short hash, by which a message can be known again without keeping it."""
    return hashlib.sha256(text.encode("utf-8", "replace")).hexdigest()[:16]


def count_messages(messages: Iterable[Message], labelled: Sequence[str] = (), reviewed: Collection[str] = ()) -> Tally:
    """Merges the copies, and leaves out what cannot be labelled.

    It also leaves out the `labelled` texts, and those whose plain forms' fingerprints are among the `reviewed`.
    """
    tally = Tally()
    labelled_forms = {plain_form(text) for text in labelled}
    counts: Counter[Message] = Counter()
    for message in map(_tidy, messages):
        counts[message._replace(llm_label=None)] += 1
        if message.llm_label:
            tally.llm_labels[plain_form(message.text[:LONGEST_TEXT])] = message.llm_label
    copies: dict[str, list[Message]] = defaultdict(list)
    for message, count in counts.items():
        if len(message.text) > LONGEST_TEXT:
            tally.left_out["too long"] += count
        elif not message.was_parsed and _SHORTCUT.fullmatch(message.text):
            tally.left_out["shortcuts"] += count
        elif not (form := plain_form(message.text)):
            tally.left_out["blank"] += count
        elif form in labelled_forms:
            tally.left_out["trained on"] += count
        elif fingerprint(form) in reviewed:
            tally.left_out["reviewed"] += count
        else:
            copies[form].append(message)

    vocabulary = {word for text in labelled for word in _words(text)}
    in_log = Counter(word for same in copies.values() for message in same for word in _words(message.text))

    def spelling(message: Message) -> Spelling:
        words = _words(message.text) or {""}
        return Spelling(-len(words - vocabulary), counts[message], min(in_log[word] for word in words))

    for form, same in copies.items():
        best = max(same, key=spelling)
        tally.distinct.append(Distinct(form, best, sum(counts[message] for message in same), spelling(best)))
    tally.distinct.sort(key=lambda one: -one.occurrences)
    return tally


def _words(text: str) -> set[str]:
    return set(_WORD.findall(text.lower()))


def _tidy(message: Message) -> Message:
    """The message as a cell of a table can hold it."""
    text = message.text.replace("\r\n", "\n").replace("\r", "\n").replace("\ufeff", "").strip()
    return message._replace(text=_UNWRITABLE.sub("\ufffd", text))
