"""Measures the defaults of `dataset=files` on real messages. docs/benchmarks.md has the figures.

Finished runs are kept in `--out`, so the command can be stopped and repeated. It exits with 1 if a target is missed.
`assistant` needs a Rasa project and a JSONL file of labelled messages for it, and is left out without them.
"""

import argparse
import csv
import json
import sys
from collections import defaultdict
from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import partial
from itertools import product
from pathlib import Path
from statistics import fmean, stdev
from typing import Any

from measuring import at_least

import dietlite
from dietlite import Example, Intent, Model, Prediction
from dietlite.data import corpora
from dietlite.evaluation.calibration import share_of
from dietlite.evaluation.evaluate import predict_examples
from dietlite.evaluation.scores import score
from dietlite.evaluation.served import Scope, score_served
from dietlite.formats.corpora.published import HINT3_OUT_OF_SCOPE
from dietlite.pipeline.fallback import DEFAULT_THRESHOLD
from dietlite.schema import FALLBACK

Figures = dict[str, float]

BOTS = ("curekart", "sofmattress")
SYSTEMS = ("dialogflow", "luis", "rasa", "bert", "haptik")
SURE = 0.9  # an entity's confidence
TARGETS = {  # DIET's, by row and figure: with sparse features, and with MiniLM as well
    ("hint3", "in scope"): (78.5, 83),
    ("hint3", "auroc"): (87.5, 89),
    ("hint3", "served"): (71, 74),
    ("clinc150", "in scope"): (92, 95),
    ("clinc150", "out of scope"): (70, 80),
    ("assistant", "intents"): (112, 130),
    ("assistant", "entities"): (40, 48),
    ("restaurants8k-64", "f1"): (52, 68),
    ("restaurants8k-64", "sure and right"): (90, 90),
    ("restaurants8k-512", "f1"): (82, 90),
    ("restaurants8k-512", "sure and right"): (90, 90),
}
MODELS = ("diet", "linear")
FEATURES = ("sparse", "sparse+minilm")


def hint3_figures(examples: Sequence[Example], predictions: Sequence[Prediction]) -> Figures:
    """In-scope accuracy is before the fallback here."""
    served = score_served(examples, predictions, Scope())
    pairs = zip(examples, predictions, strict=True)
    in_scope = share_of([found.guess.name == gold.intent for gold, found in pairs if gold.intent != FALLBACK])
    return {"in scope": 100 * in_scope, "auroc": 100 * served["auroc"], "served": 100 * served["accuracy"]}


def published_figures(system: str, bot: str) -> Figures:
    """Scores the predictions that HINT3's authors published, at dietlite's threshold."""
    examples = []
    predictions = []
    with corpora.published_file(f"hint3/predictions/{system}_{bot}.csv").open(encoding="utf-8", newline="") as file:
        for row in csv.DictReader(file):
            label, name = (row[key].replace(HINT3_OUT_OF_SCOPE, FALLBACK) for key in ("label", "predicted_node"))
            guess = Intent(name, float(row["predicted_node_score"]))
            answer = guess if guess.confidence >= DEFAULT_THRESHOLD else Intent(FALLBACK, DEFAULT_THRESHOLD)
            examples.append(Example(row["sentence"], label))
            predictions.append(Prediction(row["sentence"], answer, guess=guess))
    return hint3_figures(examples, predictions)


def hint3(run: Path, settings: dict[str, Any], bot: str) -> Figures:
    """One bot of HINT3."""
    dietlite.fit(run, settings | {"dataset": "hint3", "dataset.bot": bot})
    examples = corpora.hint3(bot).test
    return hint3_figures(examples, predict_examples(dietlite.load(run), examples))


def clinc150(run: Path, settings: dict[str, Any]) -> Figures:
    """Trained without the out-of-scope rows. In-scope accuracy is after the fallback here."""
    corpus = corpora.clinc150()
    in_scope = [example for example in corpus.train if example.intent != "oos"]
    dietlite.fit(run, settings | {"dataset": "files"}, train=in_scope)
    model = dietlite.load(run)
    served = score_served(corpus.test, predict_examples(model, corpus.test), Scope.of(corpus.test, ["oos"]))
    return {"in scope": 100 * served["in_scope_accuracy"], "out of scope": 100 * served["out_of_scope_recall"]}


def restaurants8k(run: Path, settings: dict[str, Any], examples: int) -> Figures:
    """Exact-span F1 as the mean of the slots, with and without `expect`, and how many sure entities are right."""
    dietlite.fit(run, settings | {"dataset": "restaurants8k", "dataset.examples": examples})
    model = dietlite.load(run)
    test = corpora.restaurants8k(examples).test
    predictions = predict_examples(model, test)
    sure = []
    for gold, found in zip(test, predictions, strict=True):
        marked = {(span.start, span.end, span.entity) for span in gold.entities}
        sure += [(one.start, one.end, one.entity) in marked for one in found.entities if one.confidence >= SURE]
    figures = {"f1": 100 * score(test, predictions, model.labels)["entity_exact"]["macro"]["f1"]}
    unasked = predict_examples(model, [replace(example, expect=()) for example in test])
    figures["f1 without expect"] = 100 * score(test, unasked, model.labels)["entity_exact"]["macro"]["f1"]
    return figures | {"sure and right": 100 * share_of(sure)}


def assistant(run: Path, settings: dict[str, Any], project: Path, messages: Path) -> Figures:
    """A Rasa project, with a file of labelled messages."""
    dietlite.fit(run, settings | {"dataset": "files"}, train=project)
    return count_right(dietlite.load(run), messages)


def count_right(model: Model, messages: Path) -> Figures:
    """Counts of right intents and found entities. A row's `also_ok` lists further right intents."""
    rows = [json.loads(line) for line in messages.read_text("utf-8").splitlines()]
    figures = {"intents": 0, "entities": 0}
    for row, found in zip(rows, model.parse_batch(row["text"] for row in rows), strict=True):
        right = [row["intent"], *row.get("also_ok", [])]
        figures["intents"] += any(Scope().is_served_rightly(intent, found) for intent in right)
        marked = {(span["start"], span["end"], span["entity"]) for span in row["entities"]}
        figures["entities"] += sum((one.start, one.end, one.entity) in marked for one in found.entities)
    return figures


def mean_of(several: Sequence[Figures]) -> Figures:
    """The mean of each figure."""
    return {name: fmean(figures[name] for figures in several) for name in several[0]}


def print_row(title: str, several: Sequence[Figures]) -> None:
    """Prints the means, and for several runs their standard deviations."""
    cells = []
    for name, mean in mean_of(several).items():
        spread = f" ± {stdev(figures[name] for figures in several):.1f}" if len(several) > 1 else ""
        cells.append(f"{name} {mean:.1f}{spread}")
    print(f"{title}: {', '.join(cells)}", flush=True)


def measure(
    rows: dict[str, Callable[..., Figures]], model: str, features: str, options: argparse.Namespace
) -> list[bool]:
    """Prints each row for this model and these features, and returns whether each of their targets is met."""
    title = features if model == "diet" else f"{model}-{features}"
    results = defaultdict(list)
    for seed in range(options.seeds):
        for name, row in rows.items():
            run = options.out / f"{name}-{title}-{seed}"
            kept = options.out / f"{run.name}.json"
            if not kept.exists():
                kept.write_text(json.dumps(row(run, {"model": model, "features": features, "seed": seed})))
            results[name].append(json.loads(kept.read_text()))
    if all(bot in results for bot in BOTS):
        results["hint3"] = [mean_of(of_seed) for of_seed in zip(*(results[bot] for bot in BOTS), strict=True)]
    for name, several in results.items():
        print_row(f"{name}, {title}", several)
    met = []
    for (name, figure), targets in TARGETS.items():
        if name in results and model == "diet":
            reached = mean_of(results[name])[figure]
            met.append(at_least(f"{name}, {features}, {figure}", reached, targets[FEATURES.index(features)]))
    return met


def main() -> None:
    """Runs the rows that the arguments name."""
    rows: dict[str, Callable[..., Figures]] = {bot: partial(hint3, bot=bot) for bot in BOTS}
    rows |= {f"restaurants8k-{count}": partial(restaurants8k, examples=count) for count in (64, 512)}
    rows["clinc150"] = clinc150
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--only", nargs="+", choices=[*rows, "assistant"], default=[*rows, "assistant"])
    parser.add_argument("--models", nargs="+", choices=MODELS, default=MODELS)
    parser.add_argument("--features", nargs="+", choices=FEATURES, default=FEATURES)
    parser.add_argument("--seeds", type=int, default=3)
    parser.add_argument("--assistant", nargs=2, type=Path, metavar=("PROJECT", "MESSAGES"))
    parser.add_argument("--out", type=Path, default=Path("outputs/messages"))
    options = parser.parse_args()
    options.out.mkdir(parents=True, exist_ok=True)
    if options.assistant:
        rows["assistant"] = partial(assistant, project=options.assistant[0], messages=options.assistant[1])
    rows = {name: row for name, row in rows.items() if name in options.only}

    for system in SYSTEMS if rows.keys() >= set(BOTS) else ():
        by_bot = {bot: published_figures(system, bot) for bot in BOTS}
        for name, figures in (by_bot | {"hint3": mean_of(list(by_bot.values()))}).items():
            print_row(f"{name}, {system}", [figures])
    met = []
    for model, features in product(options.models, options.features):
        met += measure(rows, model, features, options)
    sys.exit(0 if all(met) else 1)


if __name__ == "__main__":
    main()
