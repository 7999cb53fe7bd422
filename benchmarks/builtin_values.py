"""Scores the built-in values on NLU++ banking, Duckling's tests and those of Microsoft's Recognizers-Text.

    DIETLITE_DATA=DIR python benchmarks/builtin_values.py [--develop] [--show]

DIR holds `nlupp/banking/fold0.json` to `fold19.json`, `recognizers/English/NumberModel.json` and its like, and
`duckling/cases.jsonl`. A row of that has a `text`, its `locale`, `now` and `dimension`, and as `holds` the pieces that
the JSON of its values must contain. Of NLU++, folds 0 to 9 are for development, and folds 10 to 19 are reported.
"""

import argparse
import json
import os
import sys
import time
from collections import Counter
from collections.abc import Iterator
from datetime import datetime, timedelta
from pathlib import Path
from statistics import median, quantiles
from typing import Any

from measuring import at_least, at_most

from dietlite.schema import value_in
from dietlite.values.extractor import Extractor, Value
from dietlite.values.options import DIMENSIONS

NOW = datetime(2022, 3, 15, 9)  # what NLU++ counts from
TARGETS = {"date": 90, "time": 80, "amount_of_money": 97}
ISO_CODES = {"$": "USD", "£": "GBP"}
LOCALES = {"English": "en_US", "French": "fr_FR", "German": "de_DE", "Spanish": "es_ES"}
DIMENSIONS_OF_FILE = {"Number": ["number"], "Currency": ["amount-of-money"], "DateTime": ["time", "duration"]}
# Texts that repeat one of these make the most work for the grammar.
REPEATED = {
    "en_GB": ["1,", "1-", "3 May - ", "Friday at 3 or 4 ", "30 February to ", "020 7946 0958, ", "a.", "one "],
    "fr_FR": ["1,", "1h ", "1 mai au "],
    "de_DE": ["1.1. ", "1 Uhr "],
    "es_ES": ["el 1 al "],
}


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


def is_the_coming_reading(value: Value, wanted: dict[str, int]) -> bool:
    """Whether a time's first reading is past, and its second is the slot's value. NLU++'s labels ignore the tense."""
    readings = [value._replace(details=details) for details in value.details.get("values", [])]
    if len(readings) < 2 or sides(readings[0])[0]["value"] > NOW.isoformat():
        return False
    return has_slot_value(readings[1], "date", wanted)


def nlupp(data: Path, folds: range, show: bool) -> bool:
    """Prints the scores on these folds, and returns whether they meet their targets."""
    rows = [row for fold in folds for row in json.loads((data / f"nlupp/banking/fold{fold}.json").read_bytes())]
    extractor = Extractor("en_GB", "Europe/London")
    extractor.parse("call 020 7946 0958 tomorrow", NOW).values(DIMENSIONS)  # loads what is loaded on first use
    right: dict[str, list[bool]] = {slot: [] for slot in TARGETS}
    false_times = []
    past_dates_labelled_ahead = 0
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
            if name == "date" and isinstance(wanted, dict) and not right[name][-1]:
                past_dates_labelled_ahead += any(is_the_coming_reading(value, wanted) for value in overlapping)
            if show and not right[name][-1]:
                print(f"{name} {wanted}: {row['text']!r} gave {[sides(value) for value in overlapping]}")
        if not any(name.startswith(("date", "time")) for name in slots):
            times = [row["text"][value.start : value.end] for value in values if value.dimension == "time"]
            false_times.append(bool(times))
            if show and times:
                print(f"no time: {row['text']!r} gave {times}")
    met = [at_least(f"{name}, % of {len(hits)}", percent(hits), TARGETS[name]) for name, hits in right.items()]
    print(f"wrong dates that are read in the past tense, and labelled with the coming day: {past_dates_labelled_ahead}")
    met.append(at_most(f"false times, % of {len(false_times)} sentences", percent(false_times), 3))
    met.append(at_most("ms a sentence, median", median(milliseconds), 1))
    met.append(at_most("ms a sentence, 99th percentile", quantiles(milliseconds, n=100)[-1], 10))
    return all(met)


def percent(hits: list[bool]) -> float:
    return 100 * sum(hits) / len(hits)


def duckling(data: Path, show: bool) -> bool:
    """Prints how many of Duckling's tests give its value, and how many another. Returns whether both meet targets."""
    outcomes: Counter[str] = Counter()
    for line in (data / "duckling/cases.jsonl").read_text("utf-8").splitlines():
        row = json.loads(line)
        parsed = Extractor(row["locale"], "UTC").parse(row["text"], datetime.fromisoformat(row["now"]))
        found = [value_in(one.details) for one in parsed.values(DIMENSIONS) if one.dimension == row["dimension"]]
        is_same = all(piece in json.dumps(found) for piece in row["holds"])
        outcomes["same" if is_same else "another" if found else "none"] += 1
        if show and not is_same:
            print(f"{row['locale']} {row['text']!r} gave {found}, and Duckling {' '.join(row['holds'])}")
    count = outcomes.total()
    met = [
        at_least(f"Duckling's value, % of {count}", 100 * outcomes["same"] / count, 88),
        at_most(f"another value than Duckling's, % of {count}", 100 * outcomes["another"] / count, 6),
    ]
    return all(met)


def repetitive_texts() -> None:
    """Prints the CPU time of the slowest text of each length."""
    for length in (1000, 10_000):
        seconds = {}
        for locale, pieces in REPEATED.items():
            extractor = Extractor(locale, "UTC")
            for piece in pieces:
                started = time.process_time()
                extractor.parse((piece * length)[:length], NOW).values(DIMENSIONS)
                seconds[piece, locale] = time.process_time() - started
        slowest = max(seconds, key=seconds.__getitem__)
        print(
            f"{length} repetitive characters: {median(seconds.values()):.3f} s at the median, "
            f"and {seconds[slowest]:.3f} s for {slowest}"
        )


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
    met &= duckling(data, arguments.show)
    recognizers(data, arguments.show)
    repetitive_texts()
    sys.exit(not met)


if __name__ == "__main__":
    main()
