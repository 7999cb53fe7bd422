"""Gathers what the readers find, and their problems by file and line, so that all are reported at once."""

import re
from collections import Counter
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path

from dietlite.corpus import Context, Corpus, Place, Record
from dietlite.errors import MOST_LISTED, DataError, listed, some_of
from dietlite.formats.audit import look_alikes
from dietlite.formats.columns import ColumnFinder
from dietlite.formats.decoding import decode, plain_line_ends, read_bytes
from dietlite.formats.examples import check_length
from dietlite.limits import ALL_REGEXES_SIZE, FILE_ERRORS
from dietlite.schema import FALLBACK, Example
from dietlite.text.regexes import compile_regex, regex_size

_CODE_FENCE = re.compile(r"```\w*([\r\n].*[\r\n])```\s*", re.DOTALL)  # around a file that was pasted from a chat


class LineError(DataError):
    """A fault that ends the reading of a file."""

    def __init__(self, line: int, message: str) -> None:
        super().__init__(message)
        self.line = line


class _TooManyErrors(Exception):
    """Ends the reading of a file. The `line` and `row` blocks do not catch it."""


class Collector:
    """Builds a `Corpus`. Readers say where they are with `file`, `line` and `row`, and raise `DataError` on a fault."""

    def __init__(
        self,
        name: Path | str,
        skip_bad_rows: bool = False,
        encoding: str | None = None,
        columns: Mapping[str, str] | None = None,
        wants_labels: bool = True,
    ) -> None:
        self.corpus = Corpus(str(name))
        self.place = Place(str(name))
        self.columns = ColumnFinder(columns or {})
        self.wants_labels = wants_labels  # prediction wants only the texts of rows
        self.root = Path()  # of the project that is being read. A file may name others only inside it
        self.unpacked: dict[str, str] = {}  # for messages: the zip file that each temporary folder stands for
        self.opened: set[Path] = set()  # a reader may read other files than the one that it was given
        self.encoding = encoding
        self._skip_bad_rows = skip_bad_rows
        self._labelled_files: list[slice] = []  # of the records
        self._tasks: dict[tuple[str, str], int] = {}  # the record of each annotation task, by its id and text
        self._told: dict[str, list[Place]] = {}
        self._samples: dict[str, str] = {}
        self._described_at: dict[str, Place] = {}
        self._regexes_size = 0
        self._most_errors = FILE_ERRORS  # counts those of earlier files too

    def name_of(self, path: Path | str) -> str:
        """Returns a path as messages have it."""
        name = str(path)
        for folder, archive in self.unpacked.items():
            name = name.replace(folder, archive)
        return name

    @contextmanager
    def file(self, name: Path | str, unit: str = "line") -> Iterator[None]:
        """Notes a `DataError` of the block against this file, and goes on."""
        self._most_errors = len(self.corpus.errors) + FILE_ERRORS
        with self._at(Place(self.name_of(name), None, unit), self.corpus.errors):
            try:
                yield
            except _TooManyErrors:
                raise DataError(f"it has over {FILE_ERRORS:,} errors, so the rest of it is not read") from None
            finally:
                self._most_errors = len(self.corpus.errors) + 1 + FILE_ERRORS

    @contextmanager
    def labelled_file(self, name: Path | str, unit: str = "line") -> Iterator[None]:
        """As `file`, and warns of the texts in the block that seem to have lost their labels."""
        first = len(self.corpus.records)
        with self.file(name, unit):
            yield
            self._labelled_files.append(slice(first, len(self.corpus.records)))

    @contextmanager
    def line(self, number: int | None) -> Iterator[None]:
        """Notes a `DataError` of the block against this line, and goes on."""
        with self._at(self.place.at(number), self.corpus.errors):
            yield

    @contextmanager
    def row(self, number: int | None) -> Iterator[None]:
        """As `line`, for a block that stands for one example or pattern, which the user may ask to skip."""
        problems = self.corpus.skipped if self._skip_bad_rows else self.corpus.errors
        with self._at(self.place.at(number), problems):
            yield

    @contextmanager
    def _at(self, place: Place, problems: list[str]) -> Iterator[None]:
        if len(self.corpus.errors) > self._most_errors:
            raise _TooManyErrors
        outer = self.place
        self.place = place
        try:
            yield
        except LineError as error:
            problems.append(f"{place.at(error.line) if self.place.unit == 'line' else self.place}: {error}")
        except DataError as error:
            problems.append(f"{self.place}: {error}")  # a reader may have named the place more exactly
        finally:
            self.place = outer

    def raw_text(self, path: Path) -> str:
        """Returns a file's text with its own line ends."""
        self.opened.add(path)
        text, guess = decode(read_bytes(path), self.encoding)
        if guess:
            self.warn(guess)
        fenced = _CODE_FENCE.fullmatch(text)
        return fenced[1] if fenced else text

    def text(self, path: Path) -> str:
        """Returns a file's text with `\\n` for every kind of line end."""
        return plain_line_ends(self.raw_text(path))

    def lines(self, path: Path) -> list[str]:
        """Returns a file's lines, without the blank ones at its end."""
        lines = self.text(path).split("\n")
        while lines and not lines[-1].strip():
            lines.pop()
        return lines

    def add(self, example: Example, part: str | None = None) -> None:
        """Adds an example. `part` is train, valid or test, if the file says so."""
        self.corpus.records.append(Record(example, self.place, part))

    def add_annotation(self, task: str, example: Example, part: str | None) -> None:
        """Adds one annotator's work on a text. Tools export the text for each annotator, even one who skipped it."""
        records = self.corpus.records
        record = Record(example, self.place, part)
        index = self._tasks.setdefault((task, example.text), len(records))
        if index == len(records):
            records.append(record)
        elif not records[index].is_labelled:
            records[index] = record if record.is_labelled else records[index]
        elif record.is_labelled and example != records[index].example:
            self.tell("a text has annotations that disagree. The first is used", f"see {records[index].place}")

    def add_message(self, example: Example, context: Context) -> None:
        """Adds a text to predict on."""
        self.corpus.records.append(Record(example, self.place, context=context))

    def describe(self, intent: str, description: str) -> None:
        """Notes an intent's description. One from a later file replaces it, but a file must agree with itself."""
        intent = intent.strip()
        description = " ".join(description.split())
        if not description or intent == FALLBACK:
            return
        check_length(description)
        descriptions = self.corpus.resources.descriptions
        if descriptions.get(intent, description) != description:
            earlier = self._described_at[intent]
            problem = f"the intent {intent} has another description at {earlier.seen_from(self.place)}"
            if earlier.file == self.place.file:
                raise DataError(f"{problem}. Keep one. If these are examples, give --columns text=description")
            self.warn(f"{problem}. This one replaces it")
        descriptions[intent] = description
        self._described_at[intent] = self.place

    def add_to_list(self, kind: str, name: str, entry: str) -> None:
        """Adds an entry to a list, whose `kind` is synonym, regex or lookup."""
        if not entry:
            raise DataError(f"this entry of the {kind} {name} is blank")
        if kind == "regex":
            self.check_regex(entry)
        self.corpus.resources.lists[kind].setdefault(name, []).append(entry)

    def check_regex(self, pattern: str) -> None:
        """Raises `DataError` if a pattern is not valid, or too large by itself or with the others."""
        size = regex_size(pattern)
        if self._regexes_size + size > ALL_REGEXES_SIZE:
            raise DataError(f"together, the regexes are over the limit of {ALL_REGEXES_SIZE:,} characters")
        compile_regex(pattern)
        self._regexes_size += size

    def add_retrieval_intent(self, name: str) -> None:
        """Notes `faq`, if `name` is like `faq/hours`."""
        base, _, rest = name.strip().partition("/")
        if base and rest and base not in self.corpus.resources.retrieval_intents:
            self.corpus.resources.retrieval_intents.append(base)

    def warn(self, message: str) -> None:
        """Warns of something at the present place."""
        self.corpus.warnings.append(f"{self.place}: {message}")

    def tell(self, message: str, sample: str = "") -> None:
        """Warns once, with the first places and the first sample, however often the same thing happens."""
        self._told.setdefault(message, []).append(self.place)
        self._samples.setdefault(message, sample)

    def pass_over(self, *things: str) -> None:
        """Lists things as not read. A label must never end up here: `tell` the user of it."""
        if things:
            self.corpus.unread.setdefault(self.place.file, Counter()).update(things)

    def finish(self) -> Corpus:
        """Returns the corpus, with the problems that only the whole of it shows."""
        corpus = self.corpus
        for one_file in self._labelled_files if self.wants_labels else ():
            self._warn_of_missing_labels(corpus.records[one_file])
        corpus.warnings[:0] = map(self._describe_told, self._told)
        corpus.warnings = list(dict.fromkeys([*corpus.warnings, *look_alikes(corpus.examples)]))
        corpus.missing_columns = self.columns.describe_missing()
        has_labels = corpus.resources.descriptions or any(record.is_labelled for record in corpus.records)
        corpus.is_unlabelled = self.columns.has_seen_texts_only() and not has_labels
        if self.wants_labels and not (corpus.records or corpus.resources.descriptions or corpus.errors):
            unread = [f"not read: {line}" for line in corpus.describe_unread()]
            corpus.errors += [f"{corpus.name} holds no examples", *corpus.skipped, *corpus.warnings, *unread]
        return corpus

    def _describe_told(self, message: str) -> str:
        first, *others = dict.fromkeys(self._told[message])
        sample = f": {self._samples[message]}" if self._samples[message] else ""
        also = f" (also at {some_of([place.seen_from(first) for place in others], 3)})" if others else ""
        return f"{first}: {message}{sample}{also}"

    def _warn_of_missing_labels(self, records: list[Record]) -> None:
        unlabelled = [record for record in records if not record.is_labelled]
        if unlabelled and len(unlabelled) == len(records):
            self._warn_of_no_labels(records[0].place)
        elif any(record.example.intent for record in records):
            for record in unlabelled:
                with self._at(record.place, self.corpus.errors):
                    self.tell("a row's intent is blank or missing. In a table, a merged cell must fill all its rows")

    def _warn_of_no_labels(self, place: Place) -> None:
        message = f"{place}: there are texts here, but no intent and no entity was found"
        if unread := list(self.corpus.unread.get(place.file, ())):
            message += f". If they are in {some_of(unread, 10)}, say so with --columns intent=NAME"
        self.corpus.warnings.append(message)


def errors_of(*corpora: Corpus) -> list[str]:
    """Returns the errors of corpora that are used together. A chosen column need be in only one of them."""
    first = corpora[0]
    errors = []
    for role, message in first.missing_columns.items():
        if all(role in corpus.missing_columns for corpus in corpora):
            errors.append(f"{first.name}: {message}")
    for corpus in corpora:
        errors += corpus.errors
    return errors


def require_sound(*corpora: Corpus) -> None:
    """Raises one `DataError` with all the errors of the corpora, if they have any."""
    if errors := errors_of(*corpora):
        faulty = [corpus for corpus in corpora if corpus.errors] or corpora
        message = listed(f"Cannot read {' and '.join(corpus.name for corpus in faulty)}", errors)
        if len(errors) > MOST_LISTED:
            message += "; `dietlite data check` lists them all"
        raise DataError(message)
