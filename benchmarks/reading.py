"""Reading time at 10,000 and 100,000 rows, and the time to refuse small files that stand for a great deal.

Fails unless reading grows linearly, and each refusal is quick.
"""

import csv
import io
import json
import random
import sys
import tempfile
import time
import zipfile
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import NamedTuple

import pyarrow
import pyarrow.parquet
from measuring import at_most
from openpyxl import Workbook

import dietlite

SIZES = (10_000, 100_000)
REPEATS = 3
MOST_GROWTH = 13  # for ten times the rows
MOST_SECONDS_TO_REFUSE = 2
WORDS = ["please", "book", "a", "cheap", "train", "ticket", "for", "me", "and", "my", "friend", "today"]
CITIES = ["Bern", "Oslo", "Nîmes", "Cape Town"]


class Row(NamedTuple):
    """A made-up example: some words, and then a city."""

    before: str
    city: str
    intent: str


def make_rows(count: int) -> list[Row]:
    """Returns the same rows on each call, with 50 to an intent."""
    chance = random.Random(0)
    rows = []
    for number in range(count):
        before = " ".join(chance.choices(WORDS, k=8)) + f" {number} to "
        rows.append(Row(before, chance.choice(CITIES), f"intent_{number // 50}"))
    return rows


def write_table(rows: Sequence[Row], folder: Path) -> Path:
    """Writes CSV with marked entities."""
    path = folder / "rows.csv"
    with path.open("w", encoding="utf-8", newline="") as file:
        writer = csv.writer(file)
        writer.writerow(["text", "intent"])
        writer.writerows([f"{row.before}[{row.city}](city)", row.intent] for row in rows)
    return path


def write_parquet(rows: Sequence[Row], folder: Path) -> Path:
    """Writes Parquet with marked entities."""
    columns = {"text": [f"{row.before}[{row.city}](city)" for row in rows], "intent": [row.intent for row in rows]}
    pyarrow.parquet.write_table(pyarrow.table(columns), folder / "rows.parquet", compression="zstd")
    return folder / "rows.parquet"


def write_label_studio(rows: Sequence[Row], folder: Path) -> Path:
    """Writes Label Studio's JSON export."""
    tasks = []
    for row in rows:
        text = row.before + row.city
        span = {"start": len(row.before), "end": len(text), "text": row.city, "labels": ["city"]}
        result = [{"type": "labels", "value": span}, {"type": "choices", "value": {"choices": [row.intent]}}]
        tasks.append({"data": {"text": text}, "annotations": [{"result": result}]})
    path = folder / "tasks.json"
    path.write_text(json.dumps(tasks), "utf-8")
    return path


def write_dialogflow(rows: Sequence[Row], folder: Path) -> Path:
    """Writes a zipped agent, with two files for each intent."""
    phrases: dict[str, list[object]] = {}
    for row in rows:
        chunks = [{"text": row.before}, {"text": row.city, "alias": "city", "meta": "@city"}]
        phrases.setdefault(row.intent, []).append({"data": chunks})
    path = folder / "agent.zip"
    with zipfile.ZipFile(path, "w", zipfile.ZIP_DEFLATED) as archive:
        for intent, own in phrases.items():
            archive.writestr(f"intents/{intent}.json", json.dumps({"name": intent}))
            archive.writestr(f"intents/{intent}_usersays_en.json", json.dumps(own))
    return path


def seconds_to_read(write: Callable[[Sequence[Row], Path], Path], count: int) -> float:
    """Returns the least CPU time of several readings."""
    with tempfile.TemporaryDirectory() as folder:
        path = write(make_rows(count), Path(folder))
        seconds = []
        for _ in range(REPEATS):
            started = time.process_time()
            found = len(dietlite.read(path))
            seconds.append(time.process_time() - started)
            if found != count:
                sys.exit(f"{path.name} gave {found} examples, not {count}.")
    return min(seconds)


def write_oversized(folder: Path) -> None:
    """Writes small files that would take gigabytes or minutes to read."""
    (folder / "regex.md").write_text("## regex:r\n- (?x)((a{1000}) {1000}) {1000}\n", "utf-8")
    members = {"objects": ("a.json", "[" + "{}," * 30_000_000 + "{}]"), "blank_lines": ("a.csv", "\n" * 50_000_000)}
    for name, member in members.items():
        with zipfile.ZipFile(folder / f"{name}.zip", "w", zipfile.ZIP_DEFLATED) as archive:
            archive.writestr(*member)

    book = Workbook()
    book.active["A7"] = "text"
    book.save(saved := io.BytesIO())
    with zipfile.ZipFile(saved) as source, zipfile.ZipFile(folder / "far_row.xlsx", "w") as archive:
        for name in source.namelist():
            archive.writestr(name, source.read(name).replace(b'<row r="7"', b'<row r="2000000000"'))

    texts = pyarrow.DictionaryArray.from_arrays(pyarrow.repeat(0, 50_000), ["a" * 100_000])
    pyarrow.parquet.write_table(pyarrow.table({"text": texts}), folder / "one_text.parquet", store_schema=False)


def seconds_to_refuse(path: Path) -> float:
    """Returns the CPU time until a file is refused for a limit."""
    started = time.process_time()
    try:
        dietlite.read(path)
    except dietlite.DataError as error:
        if "limit" in str(error) or "written out" in str(error):
            return time.process_time() - started
    sys.exit(f"{path.name} was not refused for a limit.")


def main() -> None:
    """Prints the times, and exits with 1 if any is too long."""
    formats = {
        "CSV": write_table,
        "Parquet": write_parquet,
        "Label Studio's JSON": write_label_studio,
        "Dialogflow's zip": write_dialogflow,
    }
    verdicts = []
    for name, write in formats.items():
        small, large = (seconds_to_read(write, count) for count in SIZES)
        print(f"{name}: {small:.2f} s for {SIZES[0]:,} rows, {large:.2f} s for {SIZES[1]:,}")
        verdicts.append(at_most("  growth", large / small, MOST_GROWTH))
    with tempfile.TemporaryDirectory() as folder:
        write_oversized(Path(folder))
        for path in sorted(Path(folder).iterdir()):
            verdicts.append(at_most(f"Seconds to refuse {path.name}", seconds_to_refuse(path), MOST_SECONDS_TO_REFUSE))
    sys.exit(not all(verdicts))


if __name__ == "__main__":
    main()
