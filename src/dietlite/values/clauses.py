"""Reads the clause around a time: "I paid on Friday" is in the past, and "wake me at 6" in the morning.

The words that show it are the regular expressions under `[clauses]` in each language's file.
"""

import re
from collections.abc import Iterator, Sequence
from typing import Literal, NamedTuple

from dietlite.text.tokenizer import normalize
from dietlite.values.language import Language
from dietlite.values.parsing import Candidate
from dietlite.values.times import HalfDay, Outlook

TIME = "@"  # stands for a time in a clause, as 0 does for any other value
_SENTENCE_END = re.compile(r"[.!?\n]")
_CLAUSE_END = re.compile(r"[,;:()]| [-–—] ")
_WORD = re.compile(r"[^\W\d]+")
_REACH = 150  # how many characters before a time may bear on it. This keeps the time linear in the text's length


class Clause(NamedTuple):
    """The number of the clause that a time stands in, and that clause's cues."""

    clause: int
    outlook: Outlook


def find_clauses(text: str, chosen: Sequence[Candidate], language: Language) -> dict[int, Clause]:
    """The clause of each time among `chosen`, by the time's start. `chosen` is sorted, and has no overlaps."""
    times = iter([one for one in chosen if one.dimension == "time"])
    found = {}
    for number, clause in enumerate(_clauses(_masked(text, chosen), language)):
        for place in re.finditer(TIME, clause):
            time = next(times)
            before = clause[max(place.start() - _REACH, 0) : place.start()]
            after = clause[place.end() : place.end() + _REACH]
            tense = _tense(before, after, normalize(text[time.start : time.end]), language)
            found[time.start] = Clause(number, Outlook(tense, _unlikely_halves(f"{before} {after}", language)))
    return found


def _masked(text: str, chosen: Sequence[Candidate]) -> str:
    """Normalizes the text, with one placeholder for each value, so that the dots of "3 p.m." end no clause."""
    pieces = []
    position = 0
    for one in chosen:
        pieces += [normalize(text[position : one.start]).replace(TIME, " "), TIME if one.dimension == "time" else "0"]
        position = one.end
    pieces.append(normalize(text[position:]).replace(TIME, " "))
    return re.sub(r"[^\S\n]+", " ", "".join(pieces))


def _clauses(masked: str, language: Language) -> Iterator[str]:
    """The clauses. One that is nothing but a time, as in "On Friday, I paid", joins its neighbour."""
    for sentence in _SENTENCE_END.split(masked):
        parted = language.clauses["begins"].sub(r",\g<0>", language.clauses["joins"].sub(",", sentence))
        groups: list[list[str]] = []
        is_waiting = False  # for the clause of a time that opens the sentence
        for piece in filter(None, map(str.strip, _CLAUSE_END.split(parted))):
            is_only_a_time = piece == TIME
            if groups and (is_only_a_time or is_waiting):
                groups[-1].append(piece)
                is_waiting = is_waiting and is_only_a_time
            else:
                groups.append([piece])
                is_waiting = is_only_a_time
        yield from map(" ".join, groups)


def _tense(before: str, after: str, phrase: str, language: Language) -> Literal["coming", "recent", "past"]:
    """The tense of a time's clause. The verbs before it decide, or those after it if the time opens the clause."""
    clause = f"{before}{TIME}{after}"
    reach = len(before) if _WORD.search(before) else len(clause)
    past = [verb for verb in language.clauses["past"].finditer(clause) if verb.start() <= reach]
    if not past:
        return "coming"
    # "Est" is in the present, but not as a part of "est arrivé".
    for verb in language.clauses["coming"].finditer(clause):
        if verb.start() <= reach and not any(one.start() <= verb.start() and verb.end() <= one.end() for one in past):
            return "coming"
    words_at_start = _WORD.findall(before)[-1:] + _WORD.findall(phrase)[:1]
    is_aim = any(language.clauses["aims"].fullmatch(word) for word in words_at_start)
    return "recent" if is_aim or language.clauses["plans"].search(clause) else "past"


def _unlikely_halves(clause: str, language: Language) -> tuple[HalfDay, ...]:
    if language.clauses["morning"].search(clause):
        return ("pm",)
    if language.clauses["evening"].search(clause):
        return ("small hours", "am")
    return ("small hours",)
