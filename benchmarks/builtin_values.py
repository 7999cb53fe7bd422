"""Scores the built-in values on NLU++ banking, and on the test cases of Microsoft's Recognizers-Text.

    DIETLITE_DATA=DIR python benchmarks/builtin_values.py [--develop] [--show]

DIR holds `nlupp/banking/fold0.json` to `fold19.json`, and `recognizers/English/NumberModel.json` and its like.
Folds 0 to 9 are for development, and folds 10 to 19 are reported.
"""

import argparse
import json
import os
import sys
import time
from collections.abc import Iterator
from datetime import datetime, timedelta
from pathlib import Path
from statistics import median, quantiles
from typing import Any

from measuring import at_least, at_most

from dietlite.values.extractor import Extractor, Value
from dietlite.values.options import DIMENSIONS

NOW = datetime(2022, 3, 15, 9)  # what NLU++ counts from
TARGETS = {"date": 90, "time": 80, "amount_of_money": 97}
ISO_CODES = {"$": "USD", "£": "GBP"}
LOCALES = {"English": "en_US", "French": "fr_FR", "German": "de_DE", "Spanish": "es_ES"}
DIMENSIONS_OF_FILE = {"Number": ["number"], "Currency": ["amount-of-money"], "DateTime": ["time", "duration"]}


def sides(value: Value) -> list[dict[str, Any]]:
    """The value itself, or the ends of an interval. Only the first of Duckling's readings counts."""
    return [value.details[side] for side in ("from", "to") if side in value.details] or [value.details]


def has_slot_value(value: Value, slot: str, wanted: Any) -> bool:
    """Whether a built-in value says what the slot does."""
    if slot == "amount_of_money":
        amount, currency = wanted.values()
        if value.dimension == "number":
            return currency == "ambiguous" and value.details["value"] == amount
        found = [(side.get("value"), ISO_CODES.get(side.get("unit"), side.get("unit"))) for side in sides(value)]
        return (amount, currency) in found
    if value.dimension != "time":
        return False
    moments = [datetime.fromisoformat(side["value"]) for side in sides(value)]
    return any(all(getattr(moment, field) == number for field, number in wanted.items()) for moment in moments)


def nlupp(data: Path, folds: range, show: bool) -> bool:
    """Prints the scores on these folds, and returns whether they meet their targets."""
    rows = [row for fold in folds for row in json.loads((data / f"nlupp/banking/fold{fold}.json").read_bytes())]
    extractor = Extractor("en_GB", "Europe/London")
    extractor.parse("call 020 7946 0958 tomorrow", NOW).values(DIMENSIONS)  # loads what is loaded on first use
    right: dict[str, list[bool]] = {slot: [] for slot in TARGETS}
    false_times = []
    milliseconds = []
    for row in rows:
        started = time.process_time()
        values = extractor.parse(row["text"], NOW).values(DIMENSIONS)
        milliseconds.append(1000 * (time.process_time() - started))
        slots = row.get("slots", {})
        for name in TARGETS.keys() & slots.keys():
            start, end = slots[name]["span"]
            wanted = slots[name].get("value")
            overlapping = [value for value in values if value.start < end and start < value.end]
            # A slot without a value, such as "some days ago", counts as wrong.
            right[name].append(isinstance(wanted, dict) and any(has_slot_value(v, name, wanted) for v in overlapping))
            if show and not right[name][-1]:
                print(f"{name} {wanted}: {row['text']!r} gave {[sides(value) for value in overlapping]}")
        if not any(name.startswith(("date", "time")) for name in slots):
            times = [row["text"][value.start : value.end] for value in values if value.dimension == "time"]
            false_times.append(bool(times))
            if show and times:
                print(f"no time: {row['text']!r} gave {times}")
    met = [at_least(f"{name}, % of {len(hits)}", percent(hits), TARGETS[name]) for name, hits in right.items()]
    met.append(at_most(f"false times, % of {len(false_times)} sentences", percent(false_times), 3))
    met.append(at_most("ms a sentence, median", median(milliseconds), 1))
    met.append(at_most("ms a sentence, 99th percentile", quantiles(milliseconds, n=100)[-1], 10))
    return all(met)


def percent(hits: list[bool]) -> float:
    return 100 * sum(hits) / len(hits)


def agrees(value: Value, resolution: dict[str, str]) -> bool:
    """Whether a built-in value is one of Recognizers' resolutions. Of an amount, only the number is compared."""
    kind = resolution.get("type")
    if kind is None:
        wanted = float(resolution["value"].replace(",", "."))
        return any(abs(side["value"] - wanted) <= 1e-6 * abs(wanted) for side in sides(value))
    if kind == "duration":
        return value.dimension == "duration" and value.details["normalized"]["value"] == float(resolution["value"])
    if value.dimension != "time":
        return False
    found = [datetime.fromisoformat(side["value"]).replace(tzinfo=None) for side in sides(value)]
    wanted_moment = resolution.get("value") or resolution.get("start") or resolution["end"]
    if wanted_moment not in str(found[0]):
        return False
    if len(found) == 1 or not ("start" in resolution and "end" in resolution):
        return True
    # Duckling's intervals end after their last day, hour or minute, and Recognizers' mostly on it.
    steps = [timedelta(), timedelta(days=1), timedelta(hours=1), timedelta(minutes=1)]
    return any(resolution["end"] in str(found[1] - step) for step in steps)


def recognizer_cases(cases: list[Any], extractor: Extractor, dimensions: list[str], show: bool) -> Iterator[bool]:
    """For each result in these cases that has a value, whether a built-in value overlaps it and agrees."""
    for case in cases:
        now = datetime.fromisoformat(case.get("Context", {}).get("ReferenceDateTime", "2016-11-07")[:19])
        text = case["Input"]
        values = extractor.parse(text, now).values(dimensions)
        for result in case["Results"]:
            resolution = result.get("Resolution") or {}
            resolutions = [one for one in resolution.get("values", [resolution]) if is_resolved(one)]
            start = text.lower().find(result["Text"].lower(), max(result.get("Start", 0) - 2, 0))
            overlapping = [v for v in values if v.start < start + len(result["Text"]) and start < v.end]
            if resolutions:
                is_right = any(agrees(value, one) for value in overlapping for one in resolutions)
                if show and not is_right:
                    print(f"  {result['Text']!r} gave {[text[value.start : value.end] for value in overlapping]}")
                yield is_right


def is_resolved(resolution: dict[str, str]) -> bool:
    """Recurring times such as "every Monday" have no value."""
    return any(resolution.get(key) not in (None, "not resolved") for key in ("value", "start", "end"))


def recognizers(data: Path, show: bool) -> None:
    """Prints the share of Recognizers' results that agree, by language."""
    for language, locale in LOCALES.items():
        extractor = Extractor(locale, "UTC")
        for name, dimensions in DIMENSIONS_OF_FILE.items():
            cases = json.loads((data / f"recognizers/{language}/{name}Model.json").read_text("utf-8-sig"))
            # Many French cases that Recognizers itself fails have lost the reference time that their values count from.
            supported = [case for case in cases if "dotnet" not in case.get("NotSupported", "")]
            hits = list(recognizer_cases(cases, extractor, dimensions, show))
            of_supported = list(recognizer_cases(supported, extractor, dimensions, show=False))
            print(
                f"{language} {name}: {percent(hits):.1f}% of {len(hits)} agree, "
                f"and {percent(of_supported):.1f}% of the {len(of_supported)} that Recognizers itself supports"
            )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--develop", action="store_true", help="score folds 0 to 9")
    parser.add_argument("--show", action="store_true", help="print each mistake")
    arguments = parser.parse_args()
    data = Path(os.environ["DIETLITE_DATA"])
    met = nlupp(data, range(10) if arguments.develop else range(10, 20), arguments.show)
    recognizers(data, arguments.show)
    sys.exit(not met)


if __name__ == "__main__":
    main()
