"""Precision, recall and F1. This is the one scorer: validation, a run's figures and `dietlite evaluate` all use it."""

from collections import Counter, defaultdict
from collections.abc import Iterator, Mapping, Sequence
from itertools import zip_longest
from pathlib import Path
from statistics import fmean
from typing import Any, get_args

from dietlite.evaluation.matching import Outcome, Rule, has_intent, is_frame_right, match_spans
from dietlite.evaluation.significance import interval, terms
from dietlite.labels import Labels
from dietlite.papers.concepts import concept_errors
from dietlite.schema import FALLBACK, Example, Prediction, join_intents, split_intents

TASK_NAMES = {"intent": "intent", "entity_overlap": "entity, overlap", "entity_exact": "entity, exact span"}
ALL_TASK_NAMES = TASK_NAMES | {
    "entity_role": "entity with role",
    "entity_group": "entity with group",
    "intent_set": "all intents of a text",
    "frame": "frame accuracy",
}
REPORTED_TASKS = TASK_NAMES | {"frame": "frame accuracy"}  # the columns of a report on many runs
MEAN_F1 = "valid/mean_f1"  # the one figure by which a search and a sweep go, unless they are told another
_MEASURES = ("precision", "recall", "f1")

Counts = Counter[tuple[str, str, Outcome]]  # by task, label and outcome; those of several batches add up
Scores = dict[str, dict[str, Any]]  # by task: `micro`, `macro` and `labels`


def score(examples: Sequence[Example], predictions: Sequence[Prediction], labels: Labels) -> Scores:
    """Scores each task that both the model and the examples have. Intents count before the fallback."""
    return summarize(count_outcomes(examples, predictions, labels))


def count_outcomes(examples: Sequence[Example], predictions: Sequence[Prediction], labels: Labels) -> Counts:
    """How often each label was found, spurious and missed. A label that the model never saw is always missed."""
    counts: Counts = Counter()
    for example, prediction in zip(examples, predictions, strict=True):
        if labels.multi_intent:
            counts.update(_match_intent_sets(split_intents(example.intent), split_intents(prediction.guess.name)))
        elif labels.intents:
            counts.update(("intent", *outcome) for outcome in _match_intents(example.intent, prediction.guess.name))
        if labels.tags.entities:
            for rule in get_args(Rule):
                outcomes = match_spans(example.entities, prediction.entities, rule)
                counts.update((f"entity_{rule}", *outcome) for outcome in outcomes)
            if labels.intents:
                counts.update(("frame", *outcome) for outcome in _match_frames(example, prediction))
    return counts


def _match_frames(example: Example, prediction: Prediction) -> Iterator[tuple[str, Outcome]]:
    """Frames count under their gold intent. A wrong one is both missed and spurious, so that F1 is the accuracy."""
    if not has_intent(example, prediction):
        return
    label = example.intent or FALLBACK
    if is_frame_right(example, prediction):
        yield label, Outcome.FOUND
    else:
        yield label, Outcome.MISSED
        yield label, Outcome.SPURIOUS


def _match_intents(gold: str | None, predicted: str | None) -> Iterator[tuple[str, Outcome]]:
    if not (gold and predicted):
        return
    if gold == predicted:
        yield gold, Outcome.FOUND
    else:
        yield gold, Outcome.MISSED
        yield predicted, Outcome.SPURIOUS


def _match_intent_sets(gold: frozenset[str], predicted: frozenset[str]) -> Iterator[tuple[str, str, Outcome]]:
    """Each intent counts by itself under `intent`, and the whole set as one label under `intent_set`."""
    yield from (("intent", name, Outcome.FOUND) for name in gold & predicted)
    yield from (("intent", name, Outcome.MISSED) for name in gold - predicted)
    yield from (("intent", name, Outcome.SPURIOUS) for name in predicted - gold)
    outcomes = _match_intents(join_intents(gold) or FALLBACK, join_intents(predicted) or FALLBACK)
    yield from (("intent_set", *outcome) for outcome in outcomes)


def summarize(counts: Counts) -> Scores:
    """Each label's scores and their means, for the tasks that have a gold label."""
    by_task: dict[str, dict[str, Counter[Outcome]]] = defaultdict(lambda: defaultdict(Counter))
    for (task, label, outcome), count in sorted(counts.items()):
        by_task[task][label][outcome] = count

    scores: Scores = {}
    for task in ALL_TASK_NAMES:
        micro = _measure(sum(by_task[task].values(), Counter()))
        if not micro["support"]:
            continue
        labels = {label: _measure(outcomes) for label, outcomes in by_task[task].items()}
        macro = {measure: fmean(label[measure] for label in labels.values()) for measure in _MEASURES}
        scores[task] = {"micro": micro, "macro": macro, "labels": labels}
    if "intent" in scores:
        of_texts = scores.get("intent_set", scores["intent"])
        scores["intent"] = {"accuracy": of_texts["micro"]["recall"], **scores["intent"]}
    else:
        scores.pop("intent_set", None)  # no example has an intent
    if "frame" in scores and "intent" in scores and "entity_exact" in scores:
        scores["frame"] = {"accuracy": scores["frame"]["micro"]["recall"], **scores["frame"]}
    else:
        scores.pop("frame", None)
    return scores


def _measure(outcomes: Counter[Outcome]) -> dict[str, float]:
    found = outcomes[Outcome.FOUND]
    spurious = outcomes[Outcome.SPURIOUS]
    missed = outcomes[Outcome.MISSED]
    return {
        "precision": found / max(found + spurious, 1),
        "recall": found / max(found + missed, 1),
        "f1": 2 * found / max(2 * found + spurious + missed, 1),
        "support": found + missed,
    }


def logged_scores(split: str, scores: Scores) -> dict[str, float]:
    """The figures that are logged, under names such as `valid/intent_micro_f1`.

    `mean_f1` is the mean micro F1 of the tasks in `TASK_NAMES`.
    """
    logged = {}
    for task, of_task in scores.items():
        logged[f"{split}/{task}_micro_f1"] = of_task["micro"]["f1"]
        logged[f"{split}/{task}_macro_f1"] = of_task["macro"]["f1"]
    if main := [scores[task]["micro"]["f1"] for task in TASK_NAMES if task in scores]:
        logged[f"{split}/mean_f1"] = fmean(main)
    return logged


def score_further(
    examples: Sequence[Example], predictions: Sequence[Prediction], scores: Mapping[str, Any]
) -> dict[str, dict[str, Any]]:
    """Concept error rates and 95% intervals, for the tasks that `scores` has."""
    errors = concept_errors(examples, predictions) if "entity_exact" in scores else {}
    intervals = {}
    for name, of_sentences in terms(examples, predictions).items():
        if name in scores or name in errors:
            intervals[name] = interval(of_sentences)
    return {"concept_errors": errors, "intervals": intervals}


def confusion(examples: Sequence[Example], predictions: Sequence[Prediction]) -> Counter[tuple[str, str]]:
    """How often each pair of a gold and a predicted intent came about."""
    pairs: Counter[tuple[str, str]] = Counter()
    for example, prediction in zip(examples, predictions, strict=True):
        if prediction.intents is not None:
            pairs.update(_pair_intent_sets(split_intents(example.intent), split_intents(prediction.guess.name)))
        elif example.intent and prediction.guess.name:
            pairs[example.intent, prediction.guess.name] += 1
    return pairs


def _pair_intent_sets(gold: frozenset[str], predicted: frozenset[str]) -> Iterator[tuple[str, str]]:
    """Pairs each missed intent with a spurious one. What is left over is paired with the fallback."""
    yield from ((name, name) for name in sorted(gold & predicted))
    yield from zip_longest(sorted(gold - predicted), sorted(predicted - gold), fillvalue=FALLBACK)


def format_scores(title: str, scores: Mapping[str, Any], errors: Mapping[str, Any]) -> list[str]:
    """The lines of a short table for the terminal."""
    lines = [f"{title:<24}{'precision':>10}{'recall':>10}{'F1':>10}{'macro F1':>10}"]
    for task, of_task in scores.items():
        if task == "frame":
            continue
        figures = [*(of_task["micro"][measure] for measure in _MEASURES), of_task["macro"]["f1"]]
        lines.append(f"{ALL_TASK_NAMES[task]:<24}" + "".join(f"{100 * figure:>10.2f}" for figure in figures))
    if "frame" in scores:
        lines.append(f"frame accuracy {100 * scores['frame']['accuracy']:.2f} (the intent and all entities right)")
    if errors:
        cer = errors["cer"]
        edits = ", ".join(f"{name} {cer[name]:,}" for name in ("substitutions", "deletions", "insertions"))
        with_values = errors["cver"]["rate"]
        lines.append(f"concept error rate {100 * cer['rate']:.2f} ({edits}); with values {100 * with_values:.2f}")
    return lines


def format_summary(metrics: Mapping[str, Any], folder: Path) -> str:
    """Returns a run's test scores as text, or its validation scores if it has no test split."""
    features = " + ".join(metrics["features"])
    training = "a linear model" if metrics["epochs"] is None else f"{metrics['epochs']} epochs"
    lines = [f"{metrics['dataset']} with {features}: {training}"]
    split = "test" if metrics["test"] else "valid"
    if metrics[split]:
        title = f"{split}, {metrics['examples'][split]:,} examples"
        errors = metrics.get("concept_errors", {}).get(split)  # an earlier release's run has none
        lines += format_scores(title, metrics[split], errors)
    else:
        lines.append("There are no labelled test or validation examples, so there are no scores.")
        lines.append("`dietlite evaluate DATA --folds 5 --out DIR` cross-validates.")
    lines.append(f"Saved in {folder}")
    return "\n".join(lines)
