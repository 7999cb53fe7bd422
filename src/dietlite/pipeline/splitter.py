"""Divides a message into its requests, with a model that has only learnt single ones.

A message is cut at "and", a comma or the like, where the model is sure of a different intent on each side.
"""

import math
import re
from collections.abc import Sequence
from dataclasses import dataclass, replace
from itertools import zip_longest
from typing import TYPE_CHECKING, NamedTuple

from dietlite.errors import ConfigError
from dietlite.pipeline.component import Component
from dietlite.pipeline.doc import Doc
from dietlite.schema import FALLBACK, Part

if TYPE_CHECKING:
    from dietlite.pipeline.pipeline import Pipeline

# In English, French, German and Spanish. A sequel shows more surely than a conjunction that a new request begins.
_CONJUNCTIONS = "and|but|plus|&|et|mais|und|aber|y|pero"
_SEQUELS = (
    "then|also|after that|afterwards|as well as|additionally|in addition|by the way|btw|"
    "puis|ensuite|aussi|après ça|dann|danach|außerdem|luego|también|además"
)
_WORD = rf"(?<![\w'’-])(?:{_CONJUNCTIONS}|{_SEQUELS})(?![\w'’-])"
# Not the signs within 1,000.50 and example.org.
_MARK = r"(?:[,.;!?…](?!\d)(?:(?<=[,;!?])|(?!\w))|[\n。，；！？]|(?<=\s)[-–—/+](?=\s))"
_JOINER = re.compile(rf"(?:{_WORD}|{_MARK})(?:\s*(?:{_WORD}|{_MARK}))*", re.IGNORECASE)
_SEQUEL = re.compile(rf"\b(?:{_SEQUELS})\b", re.IGNORECASE)
_ARTICLE = re.compile("a|an|the|some|le|la|les|l|un|une|du|des|der|die|das|ein|eine|einen|el|los|una", re.IGNORECASE)
_OPEN_PAIR = re.compile(r"\b(?:between|both|entre|zwischen)\b(?:\s+\S+){1,4}\s*$", re.IGNORECASE)
_REACH = 100  # characters on each side of a joiner that are looked at

_MOST_PIECES = 5  # between joiners, in one part. This keeps the time linear in the text's length
_FEWEST_WORDS = 2  # of a part, besides articles, one of which must be outside its entities

# What a cut gains, against the log-confidences of its parts. Chosen on SNIPS's and CLINC150's validation sentences.
_GAIN = 0.4
_GAIN_AT_COMMA = 0.3
_GAIN_AT_SEQUEL = 1.0
_SURE_ENTITY = 0.9  # no "and" or comma inside an entity with this confidence is a cut


class _Cut(NamedTuple):
    start: int  # where the part before it ends
    end: int  # where the part after it starts
    gain: float


class _Request(NamedTuple):
    """The stretch of a message that begins at `start`."""

    start: int
    doc: Doc


class _Division(NamedTuple):
    score: float
    parts: tuple[_Request, ...]


@dataclass(eq=False)
class Splitter(Component):
    """Sets `doc.parts`, by running the rest of the pipeline on the stretches between possible cuts."""

    name = "splitter"

    def initialize(self, pipeline: "Pipeline") -> None:
        if not pipeline.labels.intents:
            raise ConfigError("Splitting tells requests apart by their intents, and this model has learnt none.")
        self._learnt = pipeline.learnt()
        self._builtin = pipeline.components.get("builtin_entities")

    def __call__(self, docs: Sequence[Doc]) -> None:
        for doc in docs:
            requests = self._find_requests(doc) if doc.allow is None else self._find_allowed_requests(doc)
            if self._builtin:
                self._builtin([request.doc for request in requests])
            doc.parts = tuple(map(_to_part, requests))

    def _find_allowed_requests(self, whole: Doc) -> tuple[_Request, ...]:
        """Cuts the message as without `allow`, so that a request that is not allowed becomes a part that falls back."""
        unrestricted = Doc(whole.text, whole.expect)
        self._learnt([unrestricted])
        requests = tuple(
            _Request(start, Doc(part.text, (), whole.now, whole.locale, whole.timezone, whole.allow))
            for start, part in self._find_requests(unrestricted)
        )
        self._learnt([request.doc for request in requests])
        return requests

    def _find_requests(self, whole: Doc) -> tuple[_Request, ...]:
        """Two or more parts of the message, or none."""
        text = whole.text
        opening = _Cut(0, len(text) - len(text.lstrip()), 0)
        closing = _Cut(len(text.rstrip()), len(text), 0)
        cuts = [opening, *_find_cuts(whole), closing]
        last = len(cuts) - 1
        stretches = {
            (first, final): text[cuts[first].end : cuts[final].start]
            for final in range(1, last + 1)
            for first in range(max(final - _MOST_PIECES, 0), final)
            if (first, final) != (0, last)
        }
        docs = [Doc(piece, now=whole.now, locale=whole.locale, timezone=whole.timezone) for piece in stretches.values()]
        self._learnt(docs)
        return _best_division(whole, cuts, dict(zip(stretches, docs, strict=True)))


def _best_division(whole: Doc, cuts: Sequence[_Cut], docs: dict[tuple[int, int], Doc]) -> tuple[_Request, ...]:
    """`docs` has the stretch from one cut to another, by the indices of the two."""
    # The best division of the text up to each cut, for each intent that its last part may have.
    best: list[dict[str | None, _Division]] = [{None: _Division(0, ())}, *({} for _ in cuts[1:])]
    for (first, final), doc in docs.items():
        if not _is_request(doc):
            continue
        part = _Request(cuts[first].end, doc)
        intent = doc.guess.name
        for earlier_intent, earlier in best[first].items():
            if earlier_intent == intent and not _repeats(earlier.parts[-1].doc, doc):
                continue
            score = earlier.score + cuts[first].gain + _log_confidence(doc)
            if intent not in best[final] or score > best[final][intent].score:
                best[final][intent] = _Division(score, (*earlier.parts, part))

    undivided = _Division(_log_confidence(whole), ())
    return max([undivided, *best[-1].values()], key=lambda division: division.score).parts


def _find_cuts(whole: Doc) -> list[_Cut]:
    text = whole.text
    cuts = []
    joiners = list(_JOINER.finditer(text))
    for joiner, following in zip_longest(joiners, joiners[1:]):
        before = text[max(joiner.start() - _REACH, 0) : joiner.start()]
        after = text[joiner.end() : joiner.end() + _REACH]
        start = joiner.start() - (len(before) - len(before.rstrip()))
        end = joiner.end() + len(after) - len(after.lstrip())
        if not (before.strip() and after.strip()):
            continue
        if _SEQUEL.search(joiner[0]):
            cuts.append(_Cut(start, end, _GAIN_AT_SEQUEL))
            continue
        is_in_list = following is not None and len(text[end : following.start()].split()) == 1  # "ham and cheese, ..."
        if not (is_in_list or _is_within_entity(start, end, whole) or _closes_pair(before, joiner[0])):
            cuts.append(_Cut(start, end, _GAIN_AT_COMMA if joiner[0] == "," else _GAIN))
    return cuts


def _is_within_entity(start: int, end: int, whole: Doc) -> bool:
    return any(one.start < start and end < one.end and one.confidence >= _SURE_ENTITY for one in whole.entities)


def _closes_pair(before: str, joiner: str) -> bool:
    """Whether this is the "and" of "between Oslo and Bergen"."""
    opening = _OPEN_PAIR.search(before)
    return bool(opening and joiner.isalpha() and not _JOINER.search(opening[0]))


def _is_request(doc: Doc) -> bool:
    if doc.intent.name in (None, FALLBACK):
        return False
    words = [word for word in re.finditer(r"\w+", doc.text) if not _ARTICLE.fullmatch(word[0])]
    outside = [word for word in words if not any(one.start <= word.start() < one.end for one in doc.entities)]
    return len(words) >= _FEWEST_WORDS and bool(outside)


def _repeats(first: Doc, second: Doc) -> bool:
    """Whether two requests of one intent begin alike and differ in entities: "send 20 to Sam and send 5 to Ann"."""
    first_words = first.text.lower().split()
    second_words = second.text.lower().split()
    return second_words[0] in first_words[:3] and bool(first.entities and second.entities)


def _to_part(request: _Request) -> Part:
    """The request as a `Part`, with offsets into the whole message."""
    start, doc = request
    entities = tuple(replace(one, start=one.start + start, end=one.end + start) for one in doc.entities)
    return Part(start, start + len(doc.text), doc.intent, entities)


def _log_confidence(doc: Doc) -> float:
    return math.log(max(doc.guess.confidence, 1e-3))
