"""Checks offsets against their text. Every reader's offsets pass through here, so that no span is shifted unnoticed."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import replace

from dietlite.errors import DataError
from dietlite.formats.collector import Collector
from dietlite.formats.decoding import plain_line_ends
from dietlite.formats.examples import check_length, shown, trimmed
from dietlite.formats.rows.mentions import NESTED, Mention
from dietlite.schema import Span

_RULE = "Offsets count characters from 0, and the end is the one after the last"


def place_mentions(text: str, mentions: Sequence[Mention], collector: Collector) -> list[Span]:
    """Returns the spans. Raises `DataError` where the file shows that its offsets are off, and warns on doubt."""
    check_length(text)
    spans = []
    for mention in mentions:
        if not mention.has_offsets:
            spans += _search(text, mention, collector)
            continue
        span = _in_characters(text, mention)
        if is_whole(text, trimmed(span, text)):  # otherwise the space is a clue to how the offsets are off
            span = trimmed(span, text)
        _check(text, span, mention, collector)
        spans.append(trimmed(span, text))
    return _innermost(text, spans, collector)


def _innermost(text: str, spans: list[Span], collector: Collector) -> list[Span]:
    """Leaves out each span that has a shorter one inside it, since a word can be in one entity only."""
    outer = set()
    first_end = len(text) + 1  # of the spans that begin at or after this one
    for start, end in sorted({(span.start, span.end) for span in spans}, key=lambda pair: (-pair[0], pair[1])):
        if first_end <= end:
            outer.add((start, end))
        first_end = min(first_end, end)
    for span in spans:
        if (span.start, span.end) in outer:
            collector.tell(NESTED, f"{span.entity} {shown(_covered(text, span))}")
    return [span for span in spans if (span.start, span.end) not in outer]


def as_counted(cell: str, mentions: Sequence[Mention]) -> str:
    """Returns a cell's text as its offsets count it: with or without the `\\r` of line ends, and leading spaces."""
    plain = plain_line_ends(cell)
    if len(plain) < len(cell):
        shifted = [mention for mention in mentions if _covered(cell, mention.span) != _covered(plain, mention.span)]
        if shifted and all(_fits(cell, mention) for mention in shifted):
            return cell
    bare = plain.lstrip(" ")
    if bare == plain or all(_fits(plain, mention) for mention in mentions):
        return plain
    return bare if all(_is_spelt(bare, mention) for mention in mentions) else plain


def _covered(text: str, span: Span) -> str:
    return text[span.start : span.end]


def _fits(text: str, mention: Mention) -> bool:
    return _is_spelt(text, mention) or (mention.surface is None and is_whole(text, mention.span))


def _is_spelt(text: str, mention: Mention) -> bool:
    """Tells whether the span has the words that the file gives for it. If it gives none, any whole words do."""
    claimed = mention.span.value if mention.surface is None else mention.surface
    if claimed is None:
        return is_whole(text, mention.span)
    return _covered(text, mention.span) == claimed


def _search(text: str, mention: Mention, collector: Collector) -> list[Span]:
    """Finds an entity that is given by its words alone."""
    matches = re.finditer(re.escape(mention.surface or ""), text, re.IGNORECASE)
    spans = [replace(mention.span, start=match.start(), end=match.end()) for match in matches]
    whole = [span for span in spans if is_whole(text, span)]
    if len(whole) == 1:
        return whole
    problem = "an entity without offsets is left out, since its words are not in the text exactly once"
    collector.tell(problem, f"{mention.span.entity} {shown(mention.surface)}")
    return []


def _in_characters(text: str, mention: Mention) -> Span:
    """Recounts a tool's UTF-16 units, unless the words show that these offsets count characters after all."""
    readings = [mention.span]
    if mention.in_utf16 and not text.isascii():
        recounted = _recounted(f"{text} ", mention.span, "utf-16-le", 2)
        readings = [recounted, mention.span] if recounted else readings
    # Tools trim a text, and keep the offset of a space that was selected with its last word.
    if mention.surface is not None:
        readings += [replace(span, end=len(text)) for span in readings if span.end == len(text) + 1]
        fitting = (span for span in readings if span.end <= len(text) and _alike(_covered(text, span), mention.surface))
    else:
        fitting = (span for span in readings if is_whole(text, trimmed(span, text)))
    return readings[0] if len(readings) == 1 else next(fitting, readings[0])


def _recounted(text: str, span: Span, encoding: str, unit_bytes: int) -> Span | None:
    """Takes the offsets as counting an encoding's units. Returns None if they cannot."""
    encoded = text.encode(encoding, "surrogatepass")
    if not 0 <= span.start < span.end <= len(encoded) // unit_bytes:
        return None
    try:
        start = len(encoded[: span.start * unit_bytes].decode(encoding))
        end = len(encoded[: span.end * unit_bytes].decode(encoding))
    except UnicodeError:
        return None
    return replace(span, start=start, end=end)


def _check(text: str, span: Span, mention: Mention, collector: Collector) -> None:
    surface = mention.surface
    covered = _covered(text, span)
    claimed = span.value if surface is None else surface
    is_inside = 0 <= span.start < span.end <= len(text)
    if is_inside and claimed is not None and _alike(covered, claimed):
        return
    if is_inside and claimed is None and is_whole(text, span):
        if not mention.in_utf16:
            _warn_if_ambiguous(text, span, collector)
        return

    found = f"{span.entity} at {span.start}-{span.end} covers {shown(covered)}"
    readings = dict(_other_readings(text, span))
    whole = [cause for cause, other in readings.items() if is_whole(text, other)]
    matching = [cause for cause, other in readings.items() if _covered(text, other) == claimed]
    if surface is not None:
        raise DataError(f"{found}, but its text is {shown(surface)}. {_explain(matching)}")
    if not is_inside:
        raise DataError(f"{span.entity} at {span.start}-{span.end} is outside {shown(text)}. {_explain(whole)}")
    # A value may differ from the words, as a synonym does. But then no other way of counting leads to it.
    if claimed and set(matching) & set(whole) and not _could_be_value(claimed, text, span):
        raise DataError(f"{found}, but its value is {shown(claimed)}. {_explain(matching)}")

    if claimed and claimed not in covered and _stands_in(claimed, text):
        collector.tell("an entity's value stands elsewhere in the text. Check its offsets", f"{found}, not {claimed!r}")
    elif _cuts_word(text, span.start) or _cuts_word(text, span.end):
        collector.tell(f"an entity begins or ends inside a word. {_explain(whole)}", found)


def _warn_if_ambiguous(text: str, span: Span, collector: Collector) -> None:
    """Warns if offsets after an emoji fit both as characters and as UTF-16 units."""
    other = None if text.isascii() else _recounted(text, span, "utf-16-le", 2)
    if other and other != span and is_whole(text, other):
        found = f"{span.entity} is read as {shown(_covered(text, span))}, and not {shown(_covered(text, other))}"
        collector.tell("offsets after an emoji are taken to count characters, though UTF-16 units would fit too", found)


def _could_be_value(value: str, text: str, span: Span) -> bool:
    """Tells whether `value` may be the span's value, as `Bern` is of `Bern's`, or `20%` of a `20` before `%`."""
    covered = _covered(text, span)
    has_same_letters = re.findall(r"\w", value) == re.findall(r"\w", covered)
    return is_whole(text, span) and (value in covered or has_same_letters)


def _stands_in(words: str, text: str) -> bool:
    start = text.find(words)
    return start >= 0 and is_whole(text, Span(start, start + len(words), ""))


def _other_readings(text: str, span: Span) -> Iterator[tuple[str, Span]]:
    """Yields what the offsets would mean under each of the usual other ways to count."""
    readings = {
        "count UTF-16 units, in which an emoji is two": _recounted(text, span, "utf-16-le", 2),
        "have an inclusive end": replace(span, end=span.end + 1),
        "count UTF-8 bytes": _recounted(text, span, "utf-8", 1),
        "count from 1": replace(span, start=span.start - 1, end=span.end - 1),
        "count from 1, with an inclusive end": replace(span, start=span.start - 1),
    }
    for cause, other in readings.items():
        if other and other != span and 0 <= other.start < other.end <= len(text):
            yield cause, other


def _explain(causes: Sequence[str]) -> str:
    return f"The offsets seem to {causes[0]}. {_RULE}" if causes else _RULE


def _alike(covered: str, claimed: str) -> bool:
    """Compares a span's words with those that a tool claims. Tools trim them, change case, and escape line breaks."""
    return covered == claimed or covered.lower().split() == claimed.replace("\\n", " ").lower().split()


def is_whole(text: str, span: Span) -> bool:
    """Tells whether a span covers whole words, and no space around them."""
    covered = _covered(text, span)
    if span.end > len(text) or not covered or covered != covered.strip():
        return False
    return not (_cuts_word(text, span.start) or _cuts_word(text, span.end))


def _cuts_word(text: str, offset: int) -> bool:
    """Tells whether an offset is inside a word. Scripts without case do not count, as many have no spaces either."""
    if not 0 < offset < len(text):
        return False
    around = text[offset - 1 : offset + 1]
    return around.isdigit() or all(map(_is_cased, around))


def _is_cased(character: str) -> bool:
    is_accent = "\u0300" <= character <= "\u036f"  # as a character of its own, after its letter
    return character.islower() or character.isupper() or is_accent
