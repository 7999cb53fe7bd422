"""The examples that a run was trained on. They lie beside its model, which itself holds no sentence."""

import json
from collections.abc import Mapping, Sequence
from pathlib import Path

from dietlite.corpus import Place, Record
from dietlite.errors import DataError
from dietlite.files import to_json
from dietlite.outputs import write_output
from dietlite.schema import Example, Span

EXAMPLES_FILE = "training_examples.jsonl"


def write_examples(run: Path, examples: Sequence[Example], places: Mapping[Example, Place]) -> None:
    """Writes a line for each example, with the file and line that it was read from where `places` has them."""
    lines = []
    for example in examples:
        row = example.to_dict()
        if place := places.get(example):
            row |= {"file": place.file, "line": place.line}
        lines.append(to_json(row) + "\n")
    write_output(run / EXAMPLES_FILE, "".join(lines))


def find_examples(model: Path) -> Path | None:
    """The file of examples for a run's folder, or for the model folder inside it. None if there is none."""
    runs = [model]
    if model.resolve().name == "model":
        runs.append(model.resolve().parent)
    return next((run / EXAMPLES_FILE for run in runs if (run / EXAMPLES_FILE).is_file()), None)


def read_examples(model: Path) -> list[Record] | None:
    """The examples that a model was trained on, or None. One without a source file gets its line in this file."""
    path = find_examples(model)
    if path is None:
        return None
    records = []
    for number, line in enumerate(path.read_bytes().splitlines(), 1):
        try:
            row = json.loads(line)
            place = Place(row["file"], row["line"]) if "file" in row else Place(EXAMPLES_FILE, number)
            spans = tuple(Span(**span) for span in row.get("entities", ()))
            records.append(Record(Example(row["text"], row["intent"], spans), place))
        except (ValueError, KeyError, TypeError) as error:
            raise DataError(f"{path} is damaged in line {number}. Copy it again, or delete it.") from error
    return records


def why_no_examples(model: Path) -> str:
    """The message for a user who asked for the examples of a model that has none."""
    return (
        f"{model} has no training examples. A run keeps them beside its model, in {EXAMPLES_FILE}; "
        "a model that was copied or exported has none, nor has a run of an earlier release."
    )
