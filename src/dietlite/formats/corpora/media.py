"""MEDIA's XML. The corpus's columns are CoNLL."""

from collections.abc import Collection, Iterator
from itertools import groupby
from pathlib import Path
from typing import NamedTuple
from xml.etree.ElementTree import Element

from defusedxml import DefusedXmlException
from defusedxml.ElementTree import ParseError, fromstring

from dietlite.errors import DataError
from dietlite.formats.collector import Collector, LineError
from dietlite.formats.decoding import read_bytes
from dietlite.formats.examples import make_example
from dietlite.schema import Span


class _Run(NamedTuple):
    """Words that follow each other, and the `sem` element that they are in."""

    segment: Element | None
    words: str


def looks_like_media(text: str) -> bool:
    """Tells whether XML has MEDIA's annotations."""
    return "<semAnnotation" in text


def read_media(path: Path, collector: Collector, specifiers: bool = True) -> None:
    """Reads the caller's turns, as annotated without context. With `specifiers` the labels are "full", else "relax"."""
    try:
        root = fromstring(read_bytes(path))  # as bytes, since the file names its encoding
    except ParseError as error:
        raise LineError(error.position[0], f"this is not XML: {error}") from error
    except (DefusedXmlException, LookupError, ValueError) as error:
        raise DataError(f"this XML declares entities or an encoding that cannot be read: {error}") from error
    for number, turn in enumerate(root.iterfind(".//turn[@speaker='spk']"), 1):
        with collector.file(f"{path}, turn {turn.get('id', number)}"), collector.row(None):
            try:
                text, spans = _read_turn(turn, specifiers, collector)
            except RecursionError:
                raise DataError("the XML is nested too deeply") from None
            if text:
                collector.add(make_example(text, None, spans))
            else:
                collector.warn("it has no words that are annotated without context, and is left out")


def _read_turn(turn: Element, specifiers: bool, collector: Collector) -> tuple[str, list[Span]]:
    runs: list[_Run] = []
    for annotation in turn.iterfind(".//semAnnotation[@withContext='false']"):
        runs += _runs_of_words(annotation, None)
        _warn_of_wordless(annotation, {segment for segment, _ in runs}, collector)

    text = ""
    spans = []
    for segment, run in groupby(runs, key=lambda run: run.segment):
        words = " ".join(words for _, words in run)
        text = f"{text} {words}".strip()
        if segment is not None and (label := _label(segment, specifiers)):
            spans.append(Span(len(text) - len(words), len(text), label, segment.get("value") or None))
    return text, spans


def _runs_of_words(element: Element, segment: Element | None, is_speech: bool = False) -> Iterator[_Run]:
    """Yields the words in their order. They belong to the innermost `sem` around them, however elements nest."""
    if element.tag == "sem":
        segment = element
    is_speech = is_speech or element.tag == "transcription"
    for content in _contents(element):
        if not isinstance(content, str):
            yield from _runs_of_words(content, segment, is_speech)
        elif is_speech and content.split():
            yield _Run(segment, " ".join(content.split()))


def _contents(element: Element) -> Iterator[Element | str]:
    yield element.text or ""
    for child in element:
        yield child
        yield child.tail or ""


def _warn_of_wordless(annotation: Element, with_words: Collection[Element | None], collector: Collector) -> None:
    for segment in annotation.iter("sem"):
        if segment not in with_words and (label := _label(segment, specifiers=False)):
            collector.tell("a concept has no words of its own, and is left out", label)


def _label(segment: Element, specifiers: bool) -> str | None:
    """Returns a segment's label. MEDIA writes `null` where there is no concept, or no specifier."""
    concept = segment.get("concept")
    if not concept:
        raise DataError('expected a concept in each <sem>, such as concept="null"')
    if concept == "null":
        return None
    specifier = segment.get("specif", "").strip("- ")
    if specifiers and specifier not in ("", "null"):
        return f"{concept}-{specifier}"
    return concept
