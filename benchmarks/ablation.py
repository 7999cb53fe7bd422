"""Leaves out each component and each augmentation in turn, on validation data. docs/pipeline.md has the table.

A component is disabled in the trained model. For a setting, the model is trained again. `--out` keeps finished runs.
"""

import argparse
import json
from collections.abc import Callable, Sequence
from pathlib import Path
from random import Random
from typing import Any, NamedTuple

from messages import Figures, count_right, hint3_figures, mean_of

import dietlite
from dietlite import Model
from dietlite.data import corpora
from dietlite.evaluation.evaluate import predict_examples
from dietlite.evaluation.scores import score

COMPONENTS = (
    "speller",
    "answer_check",
    "diet",
    "span_expander",
    "entity_ruler",
    "expected_slot",
    "linear_classifier",
    "short_answers",
    "negation",
    "opposites",
    "calibrator",
    "fallback",
    "entity_synonyms",
)
SETTINGS = {
    "model.training.restyled": 0,
    "model.training.variants": 0,
    "model.training.gibberish": 0,
    "model.training.help_rare_intents": False,
    "dataset.names": False,
    "dataset.private": False,
}
RESTAURANTS_ROWS = 1500


class Data(NamedTuple):
    """How to train on it, and how to score a model."""

    settings: dict[str, Any]
    measure: Callable[[Model], Figures]


def curekart() -> Data:
    """The bot of HINT3 that serves for validation."""
    messages = corpora.hint3("curekart").test
    settings = {"dataset": "hint3", "dataset.bot": "curekart"}
    return Data(settings, lambda model: hint3_figures(messages, predict_examples(model, messages)))


def restaurants() -> Data:
    """RESTAURANTS-8K with 64 examples, scored on other rows of its training file."""
    trained_on = {example.text for example in corpora.restaurants8k(64).train}
    others = [example for example in corpora.restaurants8k(8198).train if example.text not in trained_on]
    rows = Random(0).sample(others, RESTAURANTS_ROWS)

    def measure(model: Model) -> Figures:
        return {"f1": 100 * score(rows, predict_examples(model, rows), model.labels)["entity_exact"]["macro"]["f1"]}

    return Data({"dataset": "restaurants8k", "dataset.examples": 64}, measure)


def figures_without(part: str, data: Data, whole: Path, seed: int) -> Figures:
    """`part` is a component, a setting or `nothing`. `whole` is the folder of the run that has all."""
    settings = data.settings | {"seed": seed}
    if part in SETTINGS:
        run = whole.with_name(f"{whole.name}-{part}")
        dietlite.fit(run, settings | {part: SETTINGS[part]})
        return data.measure(dietlite.load(run))
    if part == "nothing":
        dietlite.fit(whole, settings)
    return data.measure(dietlite.load(whole, disable={part} & set(dietlite.load(whole).components)))


def describe(runs: Sequence[Figures], baseline: Sequence[Figures] | None) -> str:
    """The mean figures, or with a baseline their differences from it."""
    if baseline is None:
        return " / ".join(f"{figure:.1f}" for figure in mean_of(runs).values())
    return " / ".join(f"{figure - mean_of(baseline)[name]:+.1f}" for name, figure in mean_of(runs).items())


def main() -> None:
    """Prints the table in Markdown."""
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--only", nargs="+", choices=[*COMPONENTS, *SETTINGS], default=[*COMPONENTS, *SETTINGS])
    parser.add_argument("--seeds", type=int, default=3)
    parser.add_argument("--assistant", nargs=2, type=Path, metavar=("PROJECT", "MESSAGES"), help="as in messages.py")
    parser.add_argument("--out", type=Path, default=Path("outputs/ablation"))
    options = parser.parse_args()
    options.out.mkdir(parents=True, exist_ok=True)
    columns = {"curekart": curekart(), "restaurants8k": restaurants()}
    if options.assistant:
        project, messages = options.assistant
        settings = {"dataset": "files", "dataset.train": str(project.resolve())}
        columns["assistant"] = Data(settings, lambda model: count_right(model, messages))

    print(f"| Without | {' | '.join(columns)} |")
    baselines: dict[str, list[Figures]] = {}
    for part in ("nothing", *options.only):
        cells = []
        for name, data in columns.items():
            runs = []
            for seed in range(options.seeds):
                kept = options.out / f"{name}-{seed}-{part}.json"
                if not kept.exists():
                    kept.write_text(json.dumps(figures_without(part, data, options.out / f"{name}-{seed}", seed)))
                runs.append(json.loads(kept.read_text()))
            cells.append(describe(runs, baselines.get(name)))
            baselines.setdefault(name, runs)
        print(f"| `{part}` | {' | '.join(cells)} |", flush=True)


if __name__ == "__main__":
    main()
