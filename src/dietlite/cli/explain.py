"""`dietlite explain`: why a model answers a text as it does."""

import argparse
from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path
from typing import Any

from dietlite.cli.options import add_allow, add_expect, add_llm, add_loading, add_parsing, load_arguments
from dietlite.console import ArgumentParser, escape_controls, show_json
from dietlite.evaluation.reports.tables import printable
from dietlite.evaluation.review.explanation import Explainer
from dietlite.files import to_json
from dietlite.model import load
from dietlite.storage.examples import read_examples, why_no_examples

_MOST_WORDS = 6  # on each side
_LEAST_WEIGHT = 0.005  # less would be printed as 0.00


def main(arguments: Sequence[str]) -> None:
    """Prints the explanation."""
    options = _parser().parse_args(arguments)
    run = options.run.expanduser()
    model = load(run, **load_arguments(options))
    examples = read_examples(run)
    explanation = Explainer(model, examples)(options.text, allow=options.allow, expect=options.expect)
    if examples is None:
        explanation["note"] = why_no_examples(run)
    if options.json:
        show_json(to_json(explanation, indent=2) + "\n")
        return
    for line in _describe(explanation):
        print(escape_controls(printable(line)))


def _parser() -> argparse.ArgumentParser:
    description = "Tells what each component changed, which words speak for which intent, and the nearest examples."
    parser = ArgumentParser(prog="dietlite explain", description=description)
    parser.add_argument("run", metavar="RUN", type=Path, help="a run's folder. A model by itself has no examples")
    parser.add_argument("text", metavar="TEXT", help="the message to explain")
    explanation = "the entity types that the bot has just asked for"
    add_expect(parser, explanation)
    add_allow(parser, "the intents that make sense now")
    parser.add_argument("--json", action="store_true", help="print it as JSON")
    add_loading(parser)
    add_parsing(parser)
    add_llm(parser)
    return parser


def _describe(explanation: Mapping[str, Any]) -> Iterator[str]:
    reply = explanation["reply"]
    intent = reply["intent"]
    yield f"Intent: {intent.get('full_retrieval_intent_name') or intent['name'] or 'none'}"
    if reply.get("intents"):
        yield "All intents that apply: " + ", ".join(one["name"] for one in reply["intents"])
    if reply["entities"]:
        yield "Entities: " + ", ".join(f"{one['entity']} = {one['value']}" for one in reply["entities"])
    for part in reply.get("parts", ()):
        request = reply["text"][part["start"] : part["end"]]
        yield f"Part: {request}  ({part['intent']['name']})"
    yield explanation["fallback"]["why"]

    yield ""
    yield "What each component changed:"
    width = max((len(entry["component"]) for entry in explanation["trace"]), default=0)
    for entry in explanation["trace"]:
        yield f"  {entry['component']:<{width}}  {entry['change']}"

    for candidate in explanation["top_intents"]:
        yield ""
        yield f"{candidate['name']} {candidate['confidence']:.2f}"
        yield f"  for:     {_strongest(candidate['words'], sign=1)}"
        yield f"  against: {_strongest(candidate['words'], sign=-1)}"

    yield ""
    unknown = dict.fromkeys(map(_describe_unknown, explanation["unknown_words"]))
    yield f"Unknown words: {', '.join(unknown) or 'none'}"
    if "note" in explanation:
        yield explanation["note"]
    elif explanation["nearest_examples"]:
        yield "Nearest training examples:"
        for example in explanation["nearest_examples"]:
            place = example["file"] if example["line"] is None else f"{example['file']}:{example['line']}"
            yield f"  {example['similarity']:.2f}  {example['text']}  ({example['intent'] or 'no intent'}, {place})"


def _strongest(words: Sequence[Mapping[str, Any]], sign: int) -> str:
    """The words whose weights have this sign, the strongest first."""
    own = [word for word in words if sign * word["weight"] >= _LEAST_WEIGHT]
    own.sort(key=lambda word: -abs(word["weight"]))
    return ", ".join(f"{word['word']} {word['weight']:+.2f}" for word in own[:_MOST_WORDS]) or "nothing"


def _describe_unknown(word: Mapping[str, Any]) -> str:
    if word["read_as"]:
        return f"{word['word']} (read as {word['read_as']})"
    return word["word"]
