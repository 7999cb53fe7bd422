"""Values that share words: "the 3rd or 4th of May", "20 or 30 euros", "on Friday for four people at 8".

No rule knows about sharing. The text is parsed again as if each value stood alone: "the 3rd of May", "the 4th of May".
"""

from collections.abc import Iterator, Mapping, Sequence
from itertools import pairwise
from typing import NamedTuple

from dietlite.values.chart import Phrase
from dietlite.values.clauses import Clause
from dietlite.values.language import fold
from dietlite.values.parsing import Candidate, Parse, by_character, non_overlapping
from dietlite.values.times import Time, once, unit_at

# What alternatives may be, from the smallest to the largest. The smaller they are, the more words they share.
_ITEM_KINDS = ("day_figure", "figure", "any_clock", "number", "weekday", "any_part", "month", "yearless_date")
_MOST_ITEMS = 5
_MOST_REPEATED = 2  # words after "or" that only repeat those before the first item: "at 3 or at 4"
_DAY_KINDS = ("day", "shifted_day", "part_moment")


class _Pair(NamedTuple):
    """Two alternatives, and the `link` between them."""

    first: Phrase
    link: Phrase
    second: Phrase


class _List(NamedTuple):
    """A list of alternatives, such as "3, 4 or 5". Offsets count characters."""

    items: list[tuple[int, int]]
    starts: list[int]  # of each item, with the words that it repeats
    start: int  # of the whole list, with the values that its ends were found to be part of
    end: int
    only_times: bool


def share_among_alternatives(parse: Parse) -> list[Candidate]:
    """The best candidates, where each alternative in a list has the words that stand before and after the list."""
    has_list = any(link.value != "comma" for link in parse.chart.of_kind("link"))
    lists = _lists(parse) if has_list else []
    if not lists:
        return parse.best
    variants = [_variant(parse, lists, index) for index in range(max(len(one.items) for one in lists))]
    shared = [candidate for one in lists for candidate in _alternatives(one, variants)]
    return non_overlapping([*shared, *parse.best])


def _lists(parse: Parse) -> list[_List]:
    chosen_at = by_character(parse.best)
    chains: list[list[_Pair]] = []
    for pair in _pairs(parse, chosen_at):
        if chains and chains[-1][-1].second[1:3] == pair.first[1:3]:
            chains[-1].append(pair)
        else:
            chains.append([pair])

    after_between = {word.end for word in parse.chart.of_kind("between")}
    lists: list[_List] = []
    for chain in chains:
        while chain and chain[-1].link.value == "comma":  # a list ends with "or" or "and"
            chain.pop()
        if not 0 < len(chain) < _MOST_ITEMS:
            continue
        items = [parse.span(chain[0].first), *(parse.span(pair.second) for pair in chain)]
        starts = [items[0][0], *(parse.tokens[pair.link.end].start for pair in chain)]
        first, last = chosen_at.get(items[0][0]), chosen_at.get(items[-1][1] - 1)
        is_bare = last is not None and last.dimension in ("number", "ordinal") and last.end == items[-1][1]
        if is_bare and not parse.is_before_pause(items[-1][1]):
            continue  # "May 3 and 4 friends"
        start = first.start if first else items[0][0]
        end = last.end if last else items[-1][1]
        if lists and start < lists[-1].end:
            lists.pop()  # of two lists within one value, the later is read
        only_times = chain[-1].link.value == "and" and chain[0].first.start not in after_between
        lists.append(_List(items, starts, start, end, only_times))
    return lists


def _pairs(parse: Parse, chosen_at: Mapping[int, Candidate]) -> Iterator[_Pair]:
    """Yields the two alternatives around each link, such as "or", that is no part of a value, from left to right."""
    ending_at: dict[tuple[int, str], Phrase] = {}
    for kind in _ITEM_KINDS:
        for phrase in parse.chart.of_kind(kind):  # from right to left, so the longest stays
            ending_at[phrase.end, kind] = phrase
    for date in parse.chart.of_kind("written_date"):  # "11/22 or 11/25" shares nothing
        for kind in _ITEM_KINDS:
            ending_at.pop((date.end, kind), None)
    position = 0
    for link in sorted(parse.chart.of_kind("link"), key=lambda link: (link.start, -link.end)):
        if link.start >= position and parse.tokens[link.start].start not in chosen_at:
            firsts = [ending_at[link.start, kind] for kind in _ITEM_KINDS if (link.start, kind) in ending_at]
            pairs = (_Pair(first, link, second) for first in firsts for second in _seconds(parse, first, link))
            if pair := next(filter(_are_alternatives, pairs), None):
                position = link.end
                yield pair


def _seconds(parse: Parse, first: Phrase, link: Phrase) -> Iterator[Phrase]:
    """Yields the possible second alternatives: phrases of the first one's kind after the link.

    Repeated words may come between, as in "at 3 or at 4".
    """
    words = parse.tokens
    for count in range(min(_MOST_REPEATED, first.start, len(words) - link.end) + 1):
        repeated = zip(words[first.start - count : first.start], words[link.end : link.end + count], strict=True)
        found = parse.chart.at(link.end + count, first.kind)
        if found and all(fold(one.text) == fold(other.text) for one, other in repeated):
            yield max(found, key=lambda phrase: phrase.end)


def _are_alternatives(pair: _Pair) -> bool:
    first, second = pair.first.value, pair.second.value
    if pair.link.value == "to":  # "3-5 days", but not "order 12345 - 20 euros"
        return pair.first.kind in ("figure", "number") and first < second <= 3 * first
    # "500 or 2 thousand" and "11 or 12 pm" share less.
    return pair.first.kind != "figure" or first < second != 12


def _variant(parse: Parse, lists: Sequence[_List], index: int) -> dict[int, Candidate]:
    """Parses the text with each list cut down to its item `index`. Returns the candidates by original offset."""
    left_out: set[int] = set()
    for one in lists:
        start, end = one.items[min(index, len(one.items) - 1)]
        left_out.update(range(one.items[0][0], start), range(end, one.items[-1][1]))
    kept = [offset for offset in range(len(parse.text)) if offset not in left_out]
    best = parse.of("".join(parse.text[offset] for offset in kept)).best
    return by_character(one._replace(start=kept[one.start], end=kept[one.end - 1] + 1) for one in best)


def _alternatives(listed: _List, variants: Sequence[Mapping[int, Candidate]]) -> list[Candidate]:
    """A candidate for each item, or none unless each makes one value with all the words around the list."""
    first_start, last_end = listed.items[0][0], listed.items[-1][1]
    found = []
    for (start, end), own_start, variant in zip(listed.items, listed.starts, variants, strict=False):
        whole = variant.get(start)
        needed_start = listed.start if listed.start < first_start else start
        needed_end = listed.end if listed.end > last_end else end
        if whole is None or not whole.covers(needed_start, needed_end):
            return []
        if listed.only_times and whole.dimension != "time":
            return []  # "a table for 2 and 3 nights"
        found.append(
            whole._replace(
                start=whole.start if start == first_start else own_start, end=whole.end if end == last_end else end
            )
        )
    return found if len({one.dimension for one in found}) == 1 else []


def share_days(parse: Parse, chosen: Sequence[Candidate], clauses: Mapping[int, Clause]) -> list[Candidate]:
    """The candidates, where a time of day is on the day that its clause has named before.

    A time of day or a weekday beside a longer period, as in "next week at 3", has no value: its day is not known.
    """
    changed: dict[int, Time | None] = {}
    for earlier, later in pairwise(one for one in chosen if one.dimension == "time" and one.value):
        clause = clauses[earlier.start]
        if clause != clauses[later.start]:
            continue
        if earlier.kind == "moment" and later.value.cycle == "day":
            for moment in earlier.value.readings(parse.now, clause.outlook)[:1]:
                changed[later.start] = once(unit_at(moment.start, "day")).narrowed_to(later.value)
        elif earlier.kind in _DAY_KINDS and later.value.cycle == "day":
            joined = f"{parse.text[earlier.start : earlier.end]} {parse.text[later.start : later.end]}"
            for whole in parse.of(joined).best:
                if whole.covers(0, len(joined)) and whole.kind == "moment":
                    changed[later.start] = whole.value
        elif not parse.text[earlier.end : later.start].strip():
            for period, other in ((earlier, later), (later, earlier)):
                if period.kind == "period" != other.kind and other.value.cycle in ("day", "week"):
                    changed[other.start] = None
    return [one._replace(value=changed[one.start]) if one.start in changed else one for one in chosen]
