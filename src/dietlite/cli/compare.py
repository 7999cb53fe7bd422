"""`dietlite compare`: what changed between two models, and whether the new one may be shipped."""

import argparse
import logging
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

from dietlite.cli.options import add_force, add_loading, add_out_of_scope, add_reading, load_arguments, out_folder
from dietlite.console import ArgumentParser, show, show_json
from dietlite.data.user_files import select
from dietlite.errors import DataError, DietliteError, some_of
from dietlite.evaluation.evaluate import count_trained_on
from dietlite.evaluation.reports.comparison import SCORE_NAMES, comparison_html, comparison_lines, conclusion
from dietlite.evaluation.reports.tables import printable
from dietlite.evaluation.review.comparison import compare
from dietlite.files import to_json
from dietlite.formats import read_corpus
from dietlite.model import load
from dietlite.outputs import write_output

log = logging.getLogger(__name__)


def main(arguments: Sequence[str]) -> None:
    """Prints the comparison, writes its page if asked to, and fails if the new model is worse."""
    options = _parser().parse_args(arguments)
    inputs = [options.old, options.new, options.data]
    out = options.out and out_folder(options, ["comparison.json", "comparison.html"], inputs)
    records = select(read_corpus(options.data, options.skip_bad_rows, options.encoding, options.columns), "test")
    paths = {"old": options.old, "new": options.new}
    old, new = (load(path, **load_arguments(options)) for path in paths.values())
    comparison = {
        **{side: str(path) for side, path in paths.items()},
        "data": str(options.data),
        **compare(old, new, records, options.out_of_scope),
        "trained_on": {side: count_trained_on(path, records) for side, path in paths.items()},
    }
    if not comparison["scores"]:
        raise DataError(f"{options.data} has no labels of a kind that the models predict, so nothing is compared.")

    as_json = to_json(comparison, indent=2) + "\n"
    if out:
        write_output(out / "comparison.json", as_json)
        write_output(out / "comparison.html", comparison_html(comparison))
        log.info("See %s", out / "comparison.html")
    if options.json:
        show_json(as_json)
    else:
        show(*map(printable, comparison_lines(comparison)))
    _check_gate(comparison, options.strict)


def _parser() -> argparse.ArgumentParser:
    description = (
        "Compares two models on labelled data. "
        "Exits with 1 if the new one is significantly worse, or has lost an intent or an entity type."
    )
    parser = ArgumentParser(prog="dietlite compare", description=description)
    parser.add_argument("old", metavar="OLD", type=Path, help="the run or model that is in use")
    parser.add_argument("new", metavar="NEW", type=Path, help="the run or model that is to replace it")
    parser.add_argument("data", metavar="DATA", type=Path, help="examples that neither was trained on")
    parser.add_argument("--out", metavar="DIR", type=Path, help="the folder for comparison.html and .json")
    parser.add_argument("--strict", action="store_true", help="fail also if a single intent is significantly worse")
    parser.add_argument("--json", action="store_true", help="print the comparison as JSON")
    add_out_of_scope(parser)
    add_force(parser)
    add_loading(parser)
    add_reading(parser)
    return parser


def _check_gate(comparison: Mapping[str, Any], is_strict: bool) -> None:
    worse = [SCORE_NAMES[name] for name, score in comparison["scores"].items() if score["verdict"] == "worse"]
    if is_strict:
        worse += [f"the intent {name}" for name, score in comparison["intents"].items() if score["verdict"] == "worse"]
    failures = [conclusion(comparison)] if any(comparison["lost"].values()) else []
    if worse:
        failures.append(f"{comparison['new']} is significantly worse than {comparison['old']} in: {some_of(worse)}.")
    if failures:
        raise DietliteError("\n".join(failures))
