"""Counts the messages of a log, taking those that are written almost alike for one."""

import re
from collections import Counter, defaultdict
from collections.abc import Iterable
from dataclasses import dataclass, field
from typing import NamedTuple

from dietlite.evaluation.review.messages import Message
from dietlite.text.spelling import APOSTROPHES, fold
from dietlite.text.tokenizer import is_unspaced, tokenize

LONGEST_TEXT = 2000  # characters. No one would label more, and a model can read any text of this length

_UNWRITABLE = re.compile("[\0\ud800-\udfff]")
_SHORTCUT = re.compile(r"/[\w/.+-]+(@[\d.]+)?(\{.*)?", re.DOTALL)  # a button's payload
_NUMBER = re.compile(r"\d+")
_REPEATED = re.compile(r"(.)\1+")
_NO_APOSTROPHES = str.maketrans("", "", APOSTROPHES)


class Distinct(NamedTuple):
    """All messages of one `plain_form`, under their commonest spelling."""

    form: str
    message: Message
    occurrences: int


@dataclass
class Tally:
    """What a log has, and what was left out of it."""

    distinct: list[Distinct] = field(default_factory=list)  # the commonest first
    left_out: Counter[str] = field(default_factory=Counter)  # by the reason


def plain_form(text: str) -> str:
    """The same for texts that differ only in case, accents, punctuation, repeated letters and the values of numbers."""
    tokens = [fold(token.text) for token in tokenize(text.translate(_NO_APOSTROPHES))]
    words = [token for token in tokens if token[:1].isalnum()] or dict.fromkeys(tokens)
    joined = "".join(word if is_unspaced(word) else f" {word}" for word in words).lstrip()
    return _REPEATED.sub(r"\1", _NUMBER.sub("0", joined))


def count_messages(messages: Iterable[Message], labelled: Iterable[str] = ()) -> Tally:
    """Merges the copies. It leaves out what cannot be labelled, and what is among the `labelled` texts already."""
    tally = Tally()
    labelled_forms = {plain_form(text) for text in labelled}
    spellings: dict[str, list[tuple[Message, int]]] = defaultdict(list)
    for message, count in Counter(map(_tidy, messages)).most_common():
        if len(message.text) > LONGEST_TEXT:
            tally.left_out["too long"] += count
        elif _SHORTCUT.fullmatch(message.text):
            tally.left_out["shortcuts"] += count
        elif not (form := plain_form(message.text)):
            tally.left_out["blank"] += count
        elif form in labelled_forms:
            tally.left_out["trained on"] += count
        else:
            spellings[form].append((message, count))
    for form, counted in spellings.items():
        commonest, _ = counted[0]
        tally.distinct.append(Distinct(form, commonest, sum(count for _, count in counted)))
    tally.distinct.sort(key=lambda one: -one.occurrences)
    return tally


def _tidy(message: Message) -> Message:
    """The message as a cell of a table can hold it."""
    text = message.text.replace("\r\n", "\n").replace("\r", "\n").replace("\ufeff", "").strip()
    return Message(_UNWRITABLE.sub("\ufffd", text), message.expect)
