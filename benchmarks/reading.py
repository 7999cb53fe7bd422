"""Reading time at 10,000 and 100,000 rows, for a table, a JSON file and a zip file. Fails unless it grows linearly."""

import csv
import json
import random
import sys
import tempfile
import time
import zipfile
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import NamedTuple

from measuring import at_most

import dietlite

SIZES = (10_000, 100_000)
REPEATS = 3
MOST_GROWTH = 13  # for ten times the rows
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


def main() -> None:
    """Prints the times, and exits with 1 if any grows too fast."""
    formats = {"CSV": write_table, "Label Studio's JSON": write_label_studio, "Dialogflow's zip": write_dialogflow}
    verdicts = []
    for name, write in formats.items():
        small, large = (seconds_to_read(write, count) for count in SIZES)
        print(f"{name}: {small:.2f} s for {SIZES[0]:,} rows, {large:.2f} s for {SIZES[1]:,}")
        verdicts.append(at_most("  growth", large / small, MOST_GROWTH))
    sys.exit(not all(verdicts))


if __name__ == "__main__":
    main()
