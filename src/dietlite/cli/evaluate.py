"""`dietlite evaluate`: scores a model on a file, or cross-validates a data set, and explains the mistakes."""

import argparse
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

from dietlite.cli.options import (
    add_force,
    add_llm,
    add_loading,
    add_out_of_scope,
    add_reading,
    load_arguments,
    out_folder,
    share,
)
from dietlite.console import ArgumentParser, show
from dietlite.errors import DietliteError, listed
from dietlite.evaluation.evaluate import assess, evaluate_corpus, to_evaluation
from dietlite.evaluation.reports.evaluation import mistakes_to_csv, to_html
from dietlite.evaluation.scores import ALL_TASK_NAMES, format_scores
from dietlite.files import to_json
from dietlite.formats import read_corpus
from dietlite.model import load
from dietlite.outputs import write_output

_SERVED = "served"
_GATED = (*ALL_TASK_NAMES, _SERVED)
_USAGE = "%(prog)s MODEL DATA --out DIR\n       %(prog)s DATA --folds N --out DIR [KEY=VALUE ...]"


def main(arguments: Sequence[str]) -> None:
    """Writes the report, prints a summary, and fails if a gate is not met."""
    options = _parse(arguments)
    inputs = options.words[:1] if options.folds else options.words
    out = out_folder(options, ["evaluation.json", "mistakes.csv", "report.html"], inputs)
    assess_data = _cross_validate if options.folds else _test
    assessment = assess_data(options)
    write_output(out / "evaluation.json", to_json(assessment, indent=2) + "\n")
    write_output(out / "mistakes.csv", mistakes_to_csv(assessment))
    write_output(out / "report.html", to_html(assessment))
    title = f"{assessment['examples']:,} examples"
    print(*format_scores(title, assessment["scores"], assessment["concept_errors"]), sep="\n")
    if assessment["served"]:
        print(_describe_served(assessment["served"], assessment["threshold"]))
        if "second_opinion" in assessment:
            print(_describe_second_opinion(assessment["second_opinion"], assessment["served"]))
    show(f"Mistakes: {len(assessment['mistakes']):,}. See {out / 'report.html'}")
    _check_gates(options, assessment | assessment.get("second_opinion", {}))  # on the answers as people get them


def _parse(arguments: Sequence[str]) -> argparse.Namespace:
    description = "Scores a model on labelled data, or cross-validates the data with the overrides of `dietlite train`."
    parser = ArgumentParser(prog="dietlite evaluate", usage=_USAGE, description=description)
    parser.add_argument("words", nargs="+", help=argparse.SUPPRESS)
    parser.add_argument("--out", metavar="DIR", type=Path, required=True, help="for report.html and evaluation.json")
    parser.add_argument("--folds", metavar="N", type=int, help="train N models, each without one share of DATA")
    explanation = (
        f"fail below this F1, from 0 to 1, in any task but frame, or in one of {', '.join(ALL_TASK_NAMES)}; "
        f"{_SERVED}=X fails below this share of right answers after the fallback"
    )
    parser.add_argument("--min-score", metavar="[TASK=]X", type=_minimum, action="append", default=[], help=explanation)
    explanation = "fail if more than this share of the examples in scope gets the fallback"
    parser.add_argument("--max-fallback-rate", metavar="X", type=share, help=explanation)
    add_out_of_scope(parser)
    add_force(parser)
    add_loading(parser)
    add_llm(parser)
    add_reading(parser)
    options = parser.parse_intermixed_args(arguments)
    if options.folds is None and len(options.words) != 2:
        parser.error("give MODEL and DATA, or DATA and --folds N")
    if options.folds is not None and (options.folds < 2 or not all("=" in word for word in options.words[1:])):
        parser.error("--folds is 2 or more, and takes DATA without a MODEL")
    if options.folds and options.encoder:
        parser.error("--encoder is for a saved MODEL. With --folds, give features.encoder=PATH")
    if options.folds and options.disable:
        parser.error("--disable is for a saved MODEL. With --folds, switch the component off by its setting")
    if options.folds and (options.llm_url or options.llm_model or options.llm_timeout or not options.mask):
        parser.error("a second opinion is for a saved MODEL, and not for --folds")
    if options.folds and options.trust_code:
        parser.error("--trust-code is for a saved MODEL. With --folds, the code that the overrides name is always run")
    return options


def _minimum(text: str) -> tuple[str, float]:
    task, _, least = text.rpartition("=")
    if task and task not in _GATED:
        raise argparse.ArgumentTypeError(f"expected a task of {', '.join(_GATED)}, found {task!r}")
    return task, share(least)


def _test(options: argparse.Namespace) -> dict[str, Any]:
    path, data = options.words
    model = load(path, **load_arguments(options))
    corpus = read_corpus(Path(data), options.skip_bad_rows, options.encoding, options.columns)
    return evaluate_corpus(model, corpus, path, options.out_of_scope)


def _cross_validate(options: argparse.Namespace) -> dict[str, Any]:
    data, *overrides = options.words
    corpus = read_corpus(Path(data), options.skip_bad_rows, options.encoding, options.columns)

    from dietlite.training.hydra_app.cross_validation import cross_validate  # takes seconds, and needs torch

    predictions, labels, threshold = cross_validate(corpus, options.folds, overrides, options.threshold)
    ambiguity_threshold = corpus.resources.ambiguity_threshold or 0.0
    assessment = assess(corpus.records, predictions, labels, threshold, options.out_of_scope, ambiguity_threshold)
    return to_evaluation(assessment, corpus.name, folds=options.folds)


def _describe_served(served: Mapping[str, Any], threshold: float) -> str:
    parts = [f"{served['accuracy']:.1%} right"]
    if served["fallback_rate"] is not None:
        parts.append(f"{served['fallback_rate']:.1%} of those in scope fell back")
    if served["out_of_scope"]:
        parts.append(f"{served['out_of_scope_recall']:.1%} of {served['out_of_scope']:,} out of scope were caught")
    return f"Served at a threshold of {threshold:g}: {'; '.join(parts)}"


def _describe_second_opinion(opinion: Mapping[str, Any], alone: Mapping[str, Any]) -> str:
    accuracies = f"{opinion['served']['accuracy']:.1%} right with it, and {alone['accuracy']:.1%} without"
    failures = sum(opinion["failures"].values())
    unanswered = f"; {failures:,} got no answer" if failures else ""
    return f"Second opinion: {opinion['sent_share']:.1%} were sent to the LLM; {accuracies}{unanswered}"


def _check_gates(options: argparse.Namespace, assessment: Mapping[str, Any]) -> None:
    failures = []
    shortfalls: list[str] = []
    for named, least in options.min_score:
        tasks = [named] if named else [task for task in assessment["scores"] if task != "frame"]
        shortfalls += filter(None, [_shortfall(task, least, assessment) for task in tasks])
    if shortfalls:
        failures.append(listed("Below --min-score", shortfalls))
    if options.max_fallback_rate is not None:
        rate = (assessment["served"] or {}).get("fallback_rate")
        if rate is None:
            failures.append("--max-fallback-rate cannot be checked: no example has an intent in scope.")
        elif rate > options.max_fallback_rate:
            failures.append(f"Above --max-fallback-rate {options.max_fallback_rate:g}: {rate:.4f} fell back.")
    if failures:
        raise DietliteError("\n".join(failures))


def _shortfall(task: str, least: float, assessment: Mapping[str, Any]) -> str | None:
    if task == _SERVED and assessment["served"]:
        measure = "an accuracy"
        reached = assessment["served"]["accuracy"]
    elif task in assessment["scores"]:
        measure = "an F1"
        reached = assessment["scores"][task]["micro"]["f1"]
    else:
        return f"{task} has no score: the model or the data lacks that task"
    if reached < least:
        return f"{task} has {measure} of {reached:.4f}, and needs {least:g}"
    return None
