"""`dietlite evaluate`: scores a model on a file, or cross-validates a data set, and explains the mistakes."""

import argparse
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

from dietlite.cli.options import add_loading, add_reading, share
from dietlite.console import ArgumentParser
from dietlite.data.readers import read_corpus
from dietlite.data.user_files import select
from dietlite.errors import DataError, DietliteError, listed
from dietlite.evaluation.assessment import assess
from dietlite.evaluation.scores import ALL_TASK_NAMES, format_scores
from dietlite.inference.model import Model
from dietlite.inference.saved import read_model
from dietlite.reports.page import mistakes_to_csv, to_html
from dietlite.storage import require_writable, to_json, write_text

_USAGE = "%(prog)s MODEL DATA --out DIR\n       %(prog)s DATA --folds N --out DIR [KEY=VALUE ...]"


def main(arguments: Sequence[str]) -> None:
    options = _parse(arguments)
    out = options.out.expanduser()
    if out.exists() and not out.is_dir():
        raise DataError(f"{out} is a file. Name a folder with --out.")
    require_writable(out)
    assessment = _cross_validate(options) if options.folds else _test(options)
    if not assessment["scores"]:
        raise DataError(f"{assessment['data']} has no labels of a kind that the model predicts, so nothing is scored.")
    write_text(out / "evaluation.json", to_json(assessment, indent=2) + "\n")
    write_text(out / "mistakes.csv", mistakes_to_csv(assessment))
    write_text(out / "report.html", to_html(assessment))
    print(
        *format_scores(f"{assessment['examples']:,} examples", assessment["scores"], assessment["concept_errors"]),
        sep="\n",
    )
    print(f"Mistakes: {len(assessment['mistakes']):,}. See {out / 'report.html'}")
    _require(options.min_score, assessment["scores"])


def _parse(arguments: Sequence[str]) -> argparse.Namespace:
    description = "Scores a model on labelled data, or cross-validates the data with the overrides of `dietlite train`."
    parser = ArgumentParser(prog="dietlite evaluate", usage=_USAGE, description=description)
    parser.add_argument("words", nargs="+", help=argparse.SUPPRESS)
    parser.add_argument("--out", metavar="DIR", type=Path, required=True, help="for report.html and evaluation.json")
    parser.add_argument("--folds", metavar="N", type=int, help="train N models, each without one share of DATA")
    explanation = f"fail below this F1, from 0 to 1, in any task or in one of {', '.join(ALL_TASK_NAMES)}"
    parser.add_argument("--min-score", metavar="[TASK=]X", type=_minimum, action="append", default=[], help=explanation)
    add_loading(parser)
    add_reading(parser)
    options = parser.parse_intermixed_args(arguments)
    if options.folds is None and len(options.words) != 2:
        parser.error("give MODEL and DATA, or DATA and --folds N")
    if options.folds is not None and (options.folds < 2 or not all("=" in word for word in options.words[1:])):
        parser.error("--folds is 2 or more, and takes DATA without a MODEL")
    return options


def _minimum(text: str) -> tuple[str, float]:
    task, _, least = text.rpartition("=")
    if task and task not in ALL_TASK_NAMES:
        raise argparse.ArgumentTypeError(f"expected a task of {', '.join(ALL_TASK_NAMES)}, found {task!r}")
    return task, share(least)


def _test(options: argparse.Namespace) -> dict[str, Any]:
    model, data = options.words
    saved = read_model(Path(model).expanduser(), options.encoder)
    records = select(read_corpus(Path(data), options.skip_bad_rows, options.encoding, options.columns), "test")
    predictions = Model(saved, options.threshold, options.trust_code).parse_batch(
        record.example.text for record in records
    )
    threshold = saved.policy.threshold if options.threshold is None else options.threshold
    return {"data": data, "model": model, "folds": None} | assess(records, predictions, saved.labels, threshold)


def _cross_validate(options: argparse.Namespace) -> dict[str, Any]:
    data, *overrides = options.words
    corpus = read_corpus(Path(data), options.skip_bad_rows, options.encoding, options.columns)

    from dietlite.hydra_app.cross_validation import cross_validate  # takes seconds, and needs torch

    found = cross_validate(corpus, options.folds, overrides, options.threshold)
    return {"data": data, "model": None, "folds": options.folds} | assess(corpus.records, *found)


def _require(minimums: Sequence[tuple[str, float]], scores: Mapping[str, Any]) -> None:
    shortfalls = []
    for named, least in minimums:
        for task in [named] if named else scores:
            if task not in scores:
                shortfalls.append(f"{task} has no score: the model or the data lacks that task")
            elif scores[task]["micro"]["f1"] < least:
                shortfalls.append(f"{task} has an F1 of {scores[task]['micro']['f1']:.4f}, and needs {least:g}")
    if shortfalls:
        raise DietliteError(listed("Below --min-score", shortfalls))
