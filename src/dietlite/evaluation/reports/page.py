"""What the HTML pages share. Each is one file that needs no other, made from a template in templates/."""

import os
import shlex
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from itertools import groupby
from operator import itemgetter
from pathlib import Path, PurePath
from secrets import token_hex
from typing import Any

from jinja2 import Environment, FileSystemLoader, StrictUndefined

from dietlite.evaluation.reports.tables import printable

Record = Mapping[str, Any]  # a part of a result, as its JSON file has it
FilterKey = tuple[str, ...]  # what a filter shows, such as ("intent", "greet")

BYTE_ORDER_MARK = "\ufeff"  # tells Excel that a CSV file is UTF-8
_MOST_SHOWN = 5000  # examples in one list of a page; the JSON file has all


class Filters:
    """Numbers the filters of a page's section. A link names one number, and a row has those of all that show it."""

    def __init__(self, section: str) -> None:
        self._section = section
        self._numbers: dict[FilterKey, int] = {}

    def link(self, *key: str) -> str:
        """The address within the page at which this filter is on."""
        return f"#{self._section}-{self._number(key)}"

    def numbers(self, keys: Iterable[FilterKey]) -> str:
        """The numbers of these filters, with spaces between them."""
        return " ".join(str(self._number(key)) for key in dict.fromkeys(keys))

    def _number(self, key: FilterKey) -> int:
        return self._numbers.setdefault(key, len(self._numbers) + 1)


def render(template: str, **values: Any) -> str:
    """Returns one of the pages in templates/, with all values escaped."""
    page = _environment().get_template(template)
    return page.render(**values, pieces=_pieces, most_shown=_MOST_SHOWN, nonce=token_hex(16))


def shortener(data: str, files: Sequence[str]) -> Callable[[str], str]:
    """A function from each of `files` to its path within `data`. If `data` is that very file, it gives its name."""
    root = PurePath(data)
    if any(PurePath(file) == root for file in files):
        root = root.parent

    def shorten(file: str) -> str:
        if PurePath(file).is_relative_to(root):
            return os.fspath(PurePath(file).relative_to(root))
        return file

    return shorten


def span_label(span: Record) -> str:
    """A span's label, such as `city`, or `city.to` with a role."""
    return ".".join(span[key] for key in ("entity", "role", "group") if span.get(key))


def _pieces(text: str, spans: Sequence[Record], others: Sequence[Record]) -> Iterator[tuple[str, str | None, bool]]:
    """Cuts the text at its spans. Yields each piece, its label if it is an entity, and whether `others` have it too."""
    in_others = {(span["start"], span["end"], span_label(span)) for span in others}
    position = 0
    for (start, end), at_same_place in groupby(spans, key=itemgetter("start", "end")):
        labels = [span_label(span) for span in at_same_place]
        is_agreed = all((start, end, label) in in_others for label in labels)
        yield text[position:start], None, True
        yield text[start:end], " + ".join(labels), is_agreed
        position = end
    yield text[position:], None, True


def _environment() -> Environment:
    environment = Environment(
        loader=FileSystemLoader(Path(__file__).parent / "templates"),
        autoescape=True,
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
        finalize=_printable_value,
    )
    environment.filters["percent"] = _percent
    environment.filters["file_name"] = lambda path: Path(path).name
    environment.filters["shell_word"] = shlex.quote
    return environment


def _printable_value(value: Any) -> Any:
    if type(value) is str:  # not its subclass Markup, which is a macro's finished HTML
        return printable(value)
    return value


def _percent(share: float | None) -> str:
    if share is None:
        return "–"
    return f"{100 * share:.1f}"
