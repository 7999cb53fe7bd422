"""`dietlite triage`: which messages of a log to label next."""

import argparse
from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path
from typing import Any

from dietlite.cli.options import add_file_layout, add_force, add_llm, add_loading, load_arguments, out_folder
from dietlite.console import ArgumentParser, show, show_json
from dietlite.errors import DataError
from dietlite.evaluation.reports.review import review_csv, review_html
from dietlite.evaluation.reports.tables import printable
from dietlite.evaluation.review.messages import read_log
from dietlite.evaluation.review.project import Project
from dietlite.evaluation.review.triage import triage
from dietlite.files import to_json
from dietlite.model import load
from dietlite.outputs import write_output
from dietlite.storage.examples import read_examples

_MOST_CHOSEN = 10_000
_GROUPS_PRINTED = 5
_LLM_LABELS = "llm_labels.jsonl"


def main(arguments: Sequence[str]) -> None:
    """Writes review.html, review.csv and triage.json, and prints a summary."""
    options = _parse(arguments)
    out = out_folder(options, ["triage.json", "review.csv", "review.html", _LLM_LABELS], [options.model, options.log])
    run = options.model.expanduser()
    model = load(run, **load_arguments(options))
    project = Project(options.project.expanduser()) if options.project else None
    labelled = [record.example for record in read_examples(run) or []] + (project.corpus.examples if project else [])
    messages = read_log(options.log.expanduser(), options.encoding, options.columns)
    reviewed, unaccepted = (project.reviewed(), project.unaccepted()) if project else (set(), [])
    chosen = triage(model, messages, options.count, labelled, reviewed, unaccepted)
    result = {"model": str(options.model), "log": str(options.log)} | chosen
    if not result["total"]:
        raise DataError(f"{options.log} has no messages. `dietlite serve --message-log FILE` collects them.")

    as_json = to_json(result, indent=2) + "\n"
    write_output(out / "triage.json", as_json)
    write_output(out / "review.csv", review_csv(result))
    write_output(out / "review.html", review_html(result, model.intents, model.labels, project))
    if "llm_labels" in result:
        write_output(out / _LLM_LABELS, "".join(to_json(row) + "\n" for row in result["llm_labels"]))
    if options.json:
        show_json(as_json)
    else:
        show(*map(printable, _summarize(result, out)))


def _parse(arguments: Sequence[str]) -> argparse.Namespace:
    description = "Chooses the messages of a log that are most worth labelling, and writes a page to label them on."
    parser = ArgumentParser(prog="dietlite triage", description=description)
    parser.add_argument("model", metavar="MODEL", type=Path, help="a run's folder, or the model folder inside it")
    explanation = "the file of `serve --message-log`, one such as .csv or .jsonl, or one with a text on each line"
    parser.add_argument("log", metavar="LOG", type=Path, help=explanation)
    parser.add_argument("--out", metavar="DIR", type=Path, required=True, help="the folder for the review's files")
    explanation = "the folder that you train on. What it has, and what was left out before, is not chosen again"
    parser.add_argument("--project", metavar="DIR", type=Path, help=explanation)
    parser.add_argument("--count", metavar="N", type=int, default=100, help="how many; the default is %(default)s")
    parser.add_argument("--json", action="store_true", help="print the result as JSON")
    add_force(parser)
    add_file_layout(parser)
    add_loading(parser)
    add_llm(parser)
    options = parser.parse_args(arguments)
    if not 1 <= options.count <= _MOST_CHOSEN:
        parser.error(f"--count is from 1 to {_MOST_CHOSEN:,}")
    return options


def _summarize(result: Mapping[str, Any], out: Path) -> Iterator[str]:
    yield f"Messages: {result['total']:,}"
    if result["left_out"]:
        yield "Left out: " + ", ".join(f"{count:,} {reason}" for reason, count in result["left_out"].items())
    yield f"To judge: {result['distinct']:,} distinct ones. The model falls back on {result['fallbacks']:,} messages."
    if result["groups"]:
        yield "Unknown messages that are alike, and may need an intent:"
    for group in result["groups"][:_GROUPS_PRINTED]:
        yield f"  {group['count']:>6,}  {', '.join(group['keywords'])}: {group['messages'][0]['text'][:80]}"
    chosen = result["messages"]
    yield f"Chosen: {len(chosen):,}, which stand for {sum(one['count'] for one in chosen):,} messages."
    yield f"Label them in {out / 'review.html'}, or in {out / 'review.csv'}"
    if "llm_labels" in result:
        yield f"An LLM's labels are the guesses, and all {len(result['llm_labels']):,} are in {out / _LLM_LABELS}"
    yield "Then `dietlite data add` puts the labels into your project."
