"""Precision, recall and F1."""

from collections import Counter, defaultdict
from collections.abc import Mapping, Sequence
from statistics import fmean
from typing import Any, get_args

from dietlite.evaluation.concepts import concept_errors
from dietlite.evaluation.matching import Outcome, Rule, match_spans
from dietlite.evaluation.significance import interval, terms
from dietlite.labels import Labels
from dietlite.schema import Example, Prediction

TASK_NAMES = {"intent": "intent", "entity_overlap": "entity, overlap", "entity_exact": "entity, exact span"}
ALL_TASK_NAMES = TASK_NAMES | {"entity_role": "entity with role", "entity_group": "entity with group"}
_MEASURES = ("precision", "recall", "f1")


def score(examples: Sequence[Example], predictions: Sequence[Prediction], labels: Labels) -> dict[str, dict[str, Any]]:
    """By task, before the fallback. A task counts if both the model and the examples have it."""
    report = {}
    if labels.intents and (pairs := confusion(examples, predictions)):
        report["intent"] = _score_intents(pairs)
    for rule in get_args(Rule) if labels.tags.entities else ():
        counts: dict[str, list[int]] = defaultdict(lambda: [0] * len(Outcome))
        for example, prediction in zip(examples, predictions, strict=True):
            for label, outcome in match_spans(example.entities, prediction.entities, rule):
                counts[label][outcome] += 1
        if (scores := summarize(dict(sorted(counts.items()))))["micro"]["support"]:
            report[f"entity_{rule}"] = scores
    return report


def score_further(
    examples: Sequence[Example], predictions: Sequence[Prediction], report: Mapping[str, Any]
) -> dict[str, dict[str, Any]]:
    """Concept error rates and 95% intervals, for the tasks that `report` has."""
    errors = concept_errors(examples, predictions) if "entity_exact" in report else {}
    counted = terms(examples, predictions).items()
    return {
        "concept_errors": errors,
        "intervals": {name: interval(one) for name, one in counted if name in (*report, *errors)},
    }


def confusion(examples: Sequence[Example], predictions: Sequence[Prediction]) -> Counter[tuple[str, str]]:
    """How often each pair of a gold and a predicted intent came about."""
    pairs = zip((example.intent for example in examples), (found.guess.name for found in predictions), strict=True)
    return Counter((gold, name) for gold, name in pairs if gold and name)


def _score_intents(pairs: Counter[tuple[str, str]]) -> dict[str, Any]:
    counts = {label: [0] * len(Outcome) for label in sorted({label for pair in pairs for label in pair})}
    for (gold, name), count in pairs.items():
        counts[gold][Outcome.FOUND if gold == name else Outcome.MISSED] += count
        counts[name][Outcome.SPURIOUS] += 0 if gold == name else count
    scores = summarize(counts)
    return {"accuracy": scores["micro"]["recall"], **scores}


def format_scores(title: str, report: Mapping[str, Any], errors: Mapping[str, Any]) -> list[str]:
    """The lines of a short table."""
    lines = [f"{title:<24}{'precision':>10}{'recall':>10}{'F1':>10}{'macro F1':>10}"]
    for task, scores in report.items():
        figures = [*(scores["micro"][measure] for measure in _MEASURES), scores["macro"]["f1"]]
        lines.append(f"{ALL_TASK_NAMES[task]:<24}" + "".join(f"{100 * figure:>10.2f}" for figure in figures))
    if errors:
        cer, edits = errors["cer"], ("substitutions", "deletions", "insertions")
        parts = ", ".join(f"{name} {cer[name]:,}" for name in edits)
        lines.append(
            f"concept error rate {100 * cer['rate']:.2f} ({parts}); with values {100 * errors['cver']['rate']:.2f}"
        )
    return lines


def summarize(counts: Mapping[str, Sequence[int]]) -> dict[str, Any]:
    """`counts` has found, spurious and missed for each label. A label without any count is left out."""
    labels = {label: _scores(*row) for label, row in counts.items() if any(row)}
    micro = _scores(*(sum(row[outcome] for row in counts.values()) for outcome in range(3)))
    macro = {measure: fmean([scores[measure] for scores in labels.values()] or [0]) for measure in _MEASURES}
    return {"micro": micro, "macro": macro, "labels": labels}


def _scores(found: int, spurious: int, missed: int) -> dict[str, float]:
    return {
        "precision": found / max(found + spurious, 1),
        "recall": found / max(found + missed, 1),
        "f1": 2 * found / max(2 * found + spurious + missed, 1),
        "support": found + missed,
    }
