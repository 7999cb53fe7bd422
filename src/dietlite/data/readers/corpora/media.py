"""MEDIA's XML. The corpus's columns are CoNLL."""

from pathlib import Path
from xml.etree.ElementTree import Element, ParseError

from defusedxml import DefusedXmlException
from defusedxml.ElementTree import fromstring

from dietlite.data.readers.collector import Collector, LineError
from dietlite.data.readers.decoding import read_bytes
from dietlite.data.readers.examples import make_example
from dietlite.errors import DataError
from dietlite.schema import Span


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
            text, spans = _read_turn(turn, specifiers)
            if text:
                collector.add(make_example(text, None, spans))
            else:
                collector.warn("it has no words that are annotated without context, and is left out")


def _read_turn(turn: Element, specifiers: bool) -> tuple[str, list[Span]]:
    text = ""
    spans = []
    for segment in turn.iterfind("semAnnotation[@withContext='false']/sem"):
        words = _words(segment)
        concept = segment.get("concept")
        specifier = segment.get("specif", "").strip("- ") if specifiers else ""
        if not concept or (concept != "null" and not words):
            raise DataError(f"expected a concept and its words, found {concept!r} and {words!r}")
        text = f"{text} {words}".strip()
        if concept != "null":
            label = f"{concept}-{specifier}" if specifier else concept
            spans.append(Span(len(text) - len(words), len(text), label, segment.get("value") or None))
    return text, spans


def _words(segment: Element) -> str:
    words = []
    for transcription in segment.iterfind("transcription"):
        words += " ".join(transcription.itertext()).split()
    return " ".join(words)
