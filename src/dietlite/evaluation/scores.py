"""Precision, recall and F1. This is the one scorer: validation, a run's figures and `dietlite evaluate` all use it."""

from collections import Counter, defaultdict
from collections.abc import Iterator, Mapping, Sequence
from statistics import fmean
from typing import Any, get_args

from dietlite.evaluation.concepts import concept_errors
from dietlite.evaluation.matching import Outcome, Rule, match_spans
from dietlite.evaluation.significance import interval, terms
from dietlite.labels import Labels
from dietlite.schema import Example, Prediction

TASK_NAMES = {"intent": "intent", "entity_overlap": "entity, overlap", "entity_exact": "entity, exact span"}
ALL_TASK_NAMES = TASK_NAMES | {"entity_role": "entity with role", "entity_group": "entity with group"}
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
        if labels.intents:
            counts.update(("intent", *outcome) for outcome in _match_intents(example.intent, prediction.guess.name))
        if labels.tags.entities:
            for rule in get_args(Rule):
                outcomes = match_spans(example.entities, prediction.entities, rule)
                counts.update((f"entity_{rule}", *outcome) for outcome in outcomes)
    return counts


def _match_intents(gold: str | None, predicted: str | None) -> Iterator[tuple[str, Outcome]]:
    if not (gold and predicted):
        return
    if gold == predicted:
        yield gold, Outcome.FOUND
    else:
        yield gold, Outcome.MISSED
        yield predicted, Outcome.SPURIOUS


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
        scores["intent"] = {"accuracy": scores["intent"]["micro"]["recall"], **scores["intent"]}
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
        if example.intent and prediction.guess.name:
            pairs[example.intent, prediction.guess.name] += 1
    return pairs


def format_scores(title: str, scores: Mapping[str, Any], errors: Mapping[str, Any]) -> list[str]:
    """The lines of a short table for the terminal."""
    lines = [f"{title:<24}{'precision':>10}{'recall':>10}{'F1':>10}{'macro F1':>10}"]
    for task, of_task in scores.items():
        figures = [*(of_task["micro"][measure] for measure in _MEASURES), of_task["macro"]["f1"]]
        lines.append(f"{ALL_TASK_NAMES[task]:<24}" + "".join(f"{100 * figure:>10.2f}" for figure in figures))
    if errors:
        cer = errors["cer"]
        edits = ", ".join(f"{name} {cer[name]:,}" for name in ("substitutions", "deletions", "insertions"))
        with_values = errors["cver"]["rate"]
        lines.append(f"concept error rate {100 * cer['rate']:.2f} ({edits}); with values {100 * with_values:.2f}")
    return lines
