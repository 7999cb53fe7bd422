"""Where the labels of the weekly reviews accumulate: in the user's project, in one file that training reads.

Beside that file, a hidden one notes each decision that was ever added: a label, or leaving a message out. A decision
is applied only if it is later than the noted one. So downloads may overlap and come in any order, and none undoes
what the user has since edited or deleted in the project. The notes hold hashes, and no message.

An LLM's label is marked as such, and counts as older than any decision of a person's.
"""

import json
import logging
import shutil
from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from datetime import UTC, datetime
from functools import cached_property
from pathlib import Path
from typing import Any, NamedTuple

from dietlite.corpus import Corpus, Record
from dietlite.errors import DataError, listed
from dietlite.evaluation.review.messages import fingerprint, plain_form
from dietlite.files import staged, to_json
from dietlite.formats import inspect
from dietlite.formats.collector import require_sound
from dietlite.formats.rasa_config import is_project
from dietlite.outputs import require_replaceable
from dietlite.schema import Example

log = logging.getLogger(__name__)

LABELLED_BY = "labelled_by"  # the key that marks a row whose label no person has accepted
_BEFORE_ANY_REVIEW = datetime(1900, 1, 1, tzinfo=UTC)
_REVIEW_KEYS = ("reviewed_at", "fingerprints")  # of a downloaded row. They go into the notes, and its other keys stay


class Decision(NamedTuple):
    """What someone decided on a message."""

    text: str
    row: dict[str, Any] | None  # the example for the project, or None if the message is left out
    time: datetime
    fingerprints: Sequence[str] = ()  # of the near-duplicates that it stood for


@dataclass(frozen=True)
class Project:
    """The folder of an assistant's training data."""

    folder: Path

    def __post_init__(self) -> None:
        if not self.folder.is_dir():
            raise DataError(f"{self.folder} is not a folder. Give --project the folder that you train on.")

    @property
    def labels(self) -> Path:
        """The path of the labelled messages. In a Rasa project it is in data/, as training reads only that."""
        return (self.folder / "data" if is_project(self.folder) else self.folder) / "labelled.jsonl"

    @property
    def notes(self) -> Path:
        """The file of decisions."""
        return self.labels.with_name(".reviewed.jsonl")

    @cached_property
    def corpus(self) -> Corpus:
        """Its examples, as far as they can be read. Training and `data check` tell of the faults."""
        return inspect(self.folder)

    def reviewed(self) -> set[str]:
        """The fingerprints of the messages that were labelled or left out, and of their near-duplicates."""
        return {one for _, _, fingerprints in self._read_notes() for one in fingerprints}

    def unaccepted(self) -> list[Example]:
        """The examples that have only an LLM's label."""
        try:
            marked = {row.get("text") for row in _read_rows(self.labels).values() if _is_by_llm(row)}
        except DataError:  # as with `corpus`, that is for other commands to tell
            return []
        return [example for example in self.corpus.examples if example.text in marked]

    def add(self, decisions: Sequence[Decision]) -> Counter[str]:
        """Applies the new decisions, and returns how many were `added`, `changed`, `left out` and `known`."""
        latest = {key: time for key, time, _ in self._read_notes()}
        lines = _read_lines(self.labels)
        line_of = {row.get("text"): number for number, row in _read_rows(self.labels).items()}
        elsewhere = {one.example.text: one for one in self.corpus.records if Path(one.place.file) != self.labels}
        notes = _read_lines(self.notes)
        counts: Counter[str] = Counter()
        for text, row, time, fingerprints in sorted(decisions, key=lambda decision: decision.time):
            key = fingerprint(text)
            by_llm = time == _BEFORE_ANY_REVIEW
            if (key in latest and time <= latest[key]) or (by_llm and (text in line_of or text in elsewhere)):
                counts["known"] += 1
                continue
            copies = [] if by_llm else sorted({fingerprint(plain_form(text)), *fingerprints})  # it is still to review
            notes.append(to_json({"message": key, "reviewed_at": time.isoformat(), "fingerprints": copies}))
            if text in line_of:
                outcome = _replace_line(lines, line_of[text] - 1, row)
            elif row is None:
                outcome = "left out"
            elif text in elsewhere and _agrees(row, elsewhere[text]):
                outcome = "known"
            else:
                lines.append(to_json(row))
                line_of[text] = len(lines)
                outcome = "added"
            counts[outcome] += 1
        # The labels are first. Were the notes written alone, the labels could not be added again.
        _write_lines(self.labels, lines)
        _write_lines(self.notes, notes)
        return counts

    def _read_notes(self) -> list[tuple[str, datetime, list[str]]]:
        """The notes, sorted so that a message's latest is its last, also after a merge of two people's files."""
        try:
            rows = _read_rows(self.notes).values()
            notes = [(row["message"], _read_time(row["reviewed_at"]), list(row["fingerprints"])) for row in rows]
        except (KeyError, TypeError, ValueError) as error:
            advice = "Restore it, or delete it to forget what was left out."
            raise DataError(f"{self.notes} is damaged. {advice}") from error
        return sorted(notes)


def add_labels(sources: Sequence[Corpus], project: Project) -> Counter[str]:
    """Adds the labels of these files to the project, and counts the outcomes. Nothing is written if one is faulty."""
    paths = [Path(corpus.name) for corpus in sources]
    if project.labels.exists():
        require_replaceable([project.labels.resolve()], paths, force=True)
    needs_intent = any(example.intent for corpus in (project.corpus, *sources) for example in corpus.examples)
    decisions = [one for path, corpus in zip(paths, sources, strict=True) for one in _decisions(path, corpus)]
    # A row of review.csv that nobody has filled in still has the model's entities.
    made = [one for one in decisions if one.row is None or one.row["intent"] or not needs_intent]
    counts = project.add(made)
    counts["without an intent"] = len(decisions) - len(made)
    return +counts


def _decisions(path: Path, corpus: Corpus) -> Iterator[Decision]:
    """A file's decisions. A row without `reviewed_at`, as in a spreadsheet, is as old as its file."""
    saved_at = datetime.fromtimestamp(path.stat().st_mtime, UTC)
    rows = _read_rows(path) if path.suffix == ".jsonl" else {}
    reviewed = {number: row for number, row in rows.items() if "reviewed_at" in row}
    examples = {record.place.line: record.example for record in corpus.records}
    is_all_left_out = bool(rows) and all(row.get("status") == "skipped" for row in rows.values())
    if not is_all_left_out:  # the readers refuse a file without examples
        require_sound(corpus)

    for record in corpus.records:
        example = record.example
        if record.place.line in reviewed:
            continue
        if _is_by_llm(rows.get(record.place.line or 0, {})):
            yield Decision(example.text, example.to_dict() | {LABELLED_BY: "llm"}, _BEFORE_ANY_REVIEW)
        else:
            yield Decision(example.text, example.to_dict(), saved_at)
    for number, row in reviewed.items():
        try:
            time = _read_time(row["reviewed_at"])
            fingerprints = list(map(str, row.get("fingerprints", ())))
            text = str(row["text"])
        except (KeyError, TypeError, ValueError) as error:
            raise DataError(f"{path}, line {number} is not as the page wrote it. Download it again.") from error
        labelled = None
        if number in examples:
            labelled = {key: value for key, value in row.items() if key not in _REVIEW_KEYS}
            labelled["intent"] = examples[number].intent
        yield Decision(text, labelled, time, fingerprints)


def _is_by_llm(row: dict[str, Any]) -> bool:
    return row.get(LABELLED_BY) == "llm"


def _replace_line(lines: list[str], index: int, row: dict[str, Any] | None) -> str:
    """Returns the outcome. A removed line is left blank, so that the others keep their numbers."""
    line = to_json(row) if row else ""
    outcome = "known" if line == lines[index] else "changed"
    lines[index] = line
    return outcome if row else "left out"


def _agrees(row: dict[str, Any], record: Record) -> bool:
    """Whether the project has this very label in another file. If it has another label there, a warning says so."""
    spans = {(span["start"], span["end"], span["entity"]) for span in row.get("entities", ())}
    old = record.example
    if row["intent"] == old.intent and spans == {(span.start, span.end, span.entity) for span in old.entities}:
        return True
    log.warning("%r has another label at %s. Both are kept, so delete one.", old.text, record.place)
    return False


def _read_time(text: str) -> datetime:
    return datetime.fromisoformat(text).astimezone(UTC)


def _read_lines(path: Path) -> list[str]:
    try:
        return path.read_text("utf-8-sig").split("\n") if path.exists() else []
    except UnicodeError as error:
        raise DataError(f"{path} is not UTF-8. Save it as that.") from error


def _read_rows(path: Path) -> dict[int, dict[str, Any]]:
    """The objects of a JSONL file, by the numbers of their lines."""
    rows = {}
    faults = []
    for number, line in enumerate(_read_lines(path), 1):
        try:
            if line.strip():
                rows[number] = {**json.loads(line)}
        except (TypeError, ValueError):
            faults.append(f"line {number}: expected a JSON object")
    if faults:
        raise DataError(listed(f"Cannot read {path}", faults))
    return rows


def _write_lines(path: Path, lines: Sequence[str]) -> None:
    """Writes a file of the user's. It keeps its permissions, and a link stays a link."""
    kept = [line for line in lines if line.strip()]
    if kept == [line for line in _read_lines(path) if line.strip()]:
        return
    with staged(path.resolve()) as draft:
        draft.write_text("".join(f"{line}\n" for line in kept), "utf-8", newline="\n")
        if path.exists():
            shutil.copymode(path, draft)
