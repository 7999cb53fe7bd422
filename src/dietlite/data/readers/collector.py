"""Gathers what the readers find, and their problems by file and line, so that all are reported at once."""

from collections import Counter
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path

from dietlite.data.audit import look_alikes
from dietlite.data.corpus import Corpus, Place, Record
from dietlite.data.readers.decoding import decode, read_bytes
from dietlite.data.regexes import compile_regex
from dietlite.errors import MOST_LISTED, DataError, listed
from dietlite.schema import Example


class LineError(DataError):
    """A fault that ends the reading of a file."""

    def __init__(self, line: int, message: str) -> None:
        super().__init__(message)
        self.line = line


class Collector:
    def __init__(
        self,
        name: Path | str,
        skip_bad_rows: bool = False,
        encoding: str | None = None,
        columns: Mapping[str, str] | None = None,
    ) -> None:
        self.corpus = Corpus(str(name))
        self.place = Place(str(name))
        self.columns = columns or {}
        self._skip_bad_rows = skip_bad_rows
        self._encoding = encoding

    @contextmanager
    def file(self, name: Path | str, unit: str = "line") -> Iterator[None]:
        with self._at(Place(str(name), None, unit), self.corpus.errors):
            yield

    @contextmanager
    def line(self, number: int) -> Iterator[None]:
        """Notes a `DataError` of the block against this line, and goes on."""
        with self._at(self.place._replace(line=number), self.corpus.errors):
            yield

    @contextmanager
    def row(self, number: int | None) -> Iterator[None]:
        """As `line`, for a block that stands for one example or pattern, which the user may ask to skip."""
        problems = self.corpus.skipped if self._skip_bad_rows else self.corpus.errors
        with self._at(self.place._replace(line=number), problems):
            yield

    @contextmanager
    def _at(self, place: Place, problems: list[str]) -> Iterator[None]:
        outer, self.place = self.place, place
        try:
            yield
        except DataError as error:
            problems.append(f"{Place(place.file, error.line) if isinstance(error, LineError) else place}: {error}")
        finally:
            self.place = outer

    def text(self, path: Path) -> str:
        """With `\\n` for every kind of line end."""
        text, guess = decode(read_bytes(path), self._encoding)
        if guess:
            self.warn(guess)
        return text

    def lines(self, path: Path) -> list[str]:
        """Blank lines at the end are left out."""
        lines = self.text(path).split("\n")
        while lines and not lines[-1].strip():
            lines.pop()
        return lines

    def add(self, example: Example, part: str | None = None) -> None:
        self.corpus.records.append(Record(example, self.place, part))

    def add_to_list(self, kind: str, name: str, entry: str) -> None:
        """`kind` is synonym, regex or lookup."""
        if not entry:
            raise DataError(f"this entry of the {kind} {name} is blank")
        if kind == "regex":
            compile_regex(entry)
        self.corpus.resources.lists[kind].setdefault(name, []).append(entry)

    def add_retrieval_intent(self, name: str) -> None:
        """Notes `faq`, if `name` is like `faq/hours`."""
        base, _, rest = name.strip().partition("/")
        if base and rest and base not in self.corpus.resources.retrieval_intents:
            self.corpus.resources.retrieval_intents.append(base)

    def warn(self, message: str) -> None:
        self.corpus.warnings.append(f"{self.place}: {message}")

    def pass_over(self, *things: str) -> None:
        if things:
            self.corpus.unread.setdefault(self.place.file, Counter()).update(things)

    def finish(self) -> Corpus:
        corpus = self.corpus
        corpus.warnings += look_alikes(corpus.examples)
        if not (corpus.records or corpus.errors):
            unread = [f"not read: {line}" for line in corpus.describe_unread()]
            corpus.errors += [f"{corpus.name} holds no examples", *corpus.skipped, *unread]
        return corpus


def require_sound(*corpora: Corpus) -> None:
    if errors := [error for corpus in corpora for error in corpus.errors]:
        paths = " and ".join(corpus.name for corpus in corpora if corpus.errors)
        message = listed(f"Cannot read {paths}", errors)
        if len(errors) > MOST_LISTED:
            message += "; `dietlite data check` lists them all"
        raise DataError(message)
