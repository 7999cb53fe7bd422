"""`dietlite.evaluate`: how well a model does on labelled examples. docs/results.md describes the keys."""

import logging
import os
from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import asdict
from difflib import get_close_matches
from pathlib import Path
from typing import Any

from dietlite.corpus import Corpus, Record
from dietlite.data.user_files import select
from dietlite.errors import DataError, listed
from dietlite.evaluation.calibration import (
    THRESHOLDS,
    Answer,
    at_threshold,
    calibration_error,
    confidence_bins,
    recommend_threshold,
)
from dietlite.evaluation.matching import have_same_spans
from dietlite.evaluation.scores import confusion, score, score_further
from dietlite.evaluation.served import OUT_OF_SCOPE, Scope, score_served
from dietlite.evaluation.suspects import find_suspects
from dietlite.formats import Source, read_corpus
from dietlite.formats.audit import overlap
from dietlite.labels import Labels
from dietlite.model import Model, load
from dietlite.schema import FALLBACK, Example, Prediction
from dietlite.storage.examples import read_examples

log = logging.getLogger(__name__)

_MOST_NAMED = 20  # unknown intents in a warning


def evaluate(
    model: Model | str | os.PathLike[str], examples: Source, *, out_of_scope: str | Iterable[str] = ()
) -> dict[str, Any]:
    """Scores a model on labelled examples.

    Args:
        model: A loaded model, or its path. Given a run's path, it also counts the examples that the run was trained on.
        examples: Whatever `read` takes. Of several splits, the test split is scored.
        out_of_scope: Labels that mean out of scope, besides `nlu_fallback` and `out_of_scope`. An example with any
            other label that the model lacks counts as a mistake.

    Returns:
        The contents of the `evaluation.json` that `dietlite evaluate` writes.
    """
    named = [out_of_scope] if isinstance(out_of_scope, str) else list(out_of_scope)
    if isinstance(model, Model):
        return evaluate_corpus(model, read_corpus(examples), None, named)
    return evaluate_corpus(load(model), read_corpus(examples), os.fspath(model), named)


def evaluate_corpus(
    model: Model, corpus: Corpus, model_path: str | None, out_of_scope: Sequence[str] = ()
) -> dict[str, Any]:
    """`evaluate`, for a corpus that has been read."""
    records = select(corpus, "test")
    predictions = predict_examples(model, [record.example for record in records])
    assessment = assess(records, predictions, model.labels, model.threshold, out_of_scope, model.ambiguity_threshold)
    if model.second_opinion:
        assessment["second_opinion"] = _assess_second_opinion(model, records, predictions, out_of_scope)
    trained_on = count_trained_on(Path(model_path), records) if model_path else None
    return to_evaluation(assessment, corpus.name, model_path, trained_on=trained_on)


def to_evaluation(
    assessment: dict[str, Any],
    data: str,
    model: str | None = None,
    folds: int | None = None,
    trained_on: int | None = None,
) -> dict[str, Any]:
    """The contents of `evaluation.json`. Raises `DataError` if nothing could be scored."""
    if not assessment["scores"]:
        raise DataError(f"{data} has no labels of a kind that the model predicts, so nothing is scored.")
    return {"data": data, "model": model, "folds": folds, "trained_on": trained_on} | assessment


def _assess_second_opinion(
    model: Model, records: Sequence[Record], own: Sequence[Prediction], out_of_scope: Sequence[str]
) -> dict[str, Any]:
    """What was sent to the LLM, and the served scores with its answers. All other scores are the model's own."""
    examples = [record.example for record in records]
    fallen_back = [example for example, found in zip(examples, own, strict=True) if found.intent.name == FALLBACK]
    answers = iter(predict_examples(model, fallen_back, with_llm=True))
    predictions = [next(answers) if found.intent.name == FALLBACK else found for found in own]
    sent = [found for found in predictions if found.decided_by or found.llm_failure]
    return {
        "sent": len(sent),
        "sent_share": len(sent) / max(len(examples), 1),
        "failures": dict(Counter(one.llm_failure for one in sent if one.llm_failure)),
        "served": score_served(examples, predictions, Scope.of(examples, out_of_scope, model.labels.multi_intent)),
    }


def predict_examples(model: Model, examples: Sequence[Example], with_llm: bool = False) -> list[Prediction]:
    """The model's replies, with what each example expects. A type that the model lacks can only be missed."""
    texts = [example.text for example in examples]
    return model.parse_learnt(texts, [example.expect for example in examples], with_llm=with_llm)


def count_trained_on(run: Path, records: Sequence[Record]) -> int | None:
    """How many of the records the run was trained on, with a warning. None if it has not kept its examples."""
    trained = read_examples(run.expanduser())
    if trained is None:
        return None
    count = len(list(overlap(trained, records)))
    if count:
        log.warning("%s was trained on %s of the %s examples, which flatters it.", run, count, len(records))
    return count


def find_unknown_intents(records: Sequence[Record], labels: Labels, scope: Scope) -> list[str]:
    """The examples' intents that a model lacks, but for those that mean out of scope. A warning names them."""
    if not labels.intents:
        return []
    by_intent: dict[str, list[Record]] = {}
    for record in records:
        for name in labels.intents_in(record.example.intent):
            by_intent.setdefault(name, []).append(record)
    for name in scope.labels:
        named = Scope((name,))
        if name not in OUT_OF_SCOPE and not any(map(named.excludes, [*by_intent, *labels.intents])):
            log.warning("%r is said to be out of scope, but neither the examples nor the model have that intent.", name)

    unknown = sorted(name for name in by_intent.keys() - set(labels.intents) if not scope.excludes(name))
    if unknown:
        known = [*labels.intents, *scope.labels]
        lines = [_describe_unknown(name, by_intent[name], known) for name in unknown]
        heading = (
            "The model lacks these intents, so their examples count as mistakes. "
            "If one means out of scope, name it with --out-of-scope"
        )
        log.warning("%s", listed(heading, lines, _MOST_NAMED))
    return unknown


def _describe_unknown(name: str, records: Sequence[Record], known: Sequence[str]) -> str:
    more = f" and in {len(records) - 1:,} more" if records[1:] else ""
    similar = get_close_matches(name, known, n=1, cutoff=0.75)
    return f"{name!r} at {records[0].place}{more}." + "".join(f" Did you mean {one!r}?" for one in similar)


def assess(
    records: Sequence[Record],
    predictions: Sequence[Prediction],
    labels: Labels,
    threshold: float,
    out_of_scope: Sequence[str] = (),
    ambiguity_threshold: float = 0.0,
) -> dict[str, Any]:
    """Scores, calibration and mistakes of a model with these labels, which answered at these thresholds."""
    examples = [record.example for record in records]
    scope = Scope.of(examples, out_of_scope, labels.multi_intent)
    counted = list(map(scope.as_counted, examples, predictions))
    counted_examples = [example for example, _ in counted]
    counted_predictions = [prediction for _, prediction in counted]
    scores = score(counted_examples, counted_predictions, labels)

    pairs = zip(examples, predictions, strict=True)
    with_intent = [(gold.intent, found) for gold, found in pairs if gold.intent and found.guess.name]
    guesses = [
        Answer(scope.confidence(found), found.has_guessed(label))
        for label, found in with_intent
        if not scope.excludes(label)
    ]
    answers = [_answer(label, found, scope, ambiguity_threshold) for label, found in with_intent]

    has_entities = "entity_exact" in scores
    cases = [_case(record, found, scope, has_entities) for record, found in zip(records, predictions, strict=True)]
    known_labels = {label for label, _ in with_intent if _is_known(label, labels)}
    suspects = find_suspects(records, predictions, cases, known_labels)
    return {
        "examples": len(examples),
        "scores": scores,
        **score_further(counted_examples, counted_predictions, scores),
        "served": score_served(examples, predictions, scope),
        "confusion": [
            {"intent": gold, "predicted": name, "count": count}
            for (gold, name), count in confusion(counted_examples, counted_predictions).most_common()
        ],
        "out_of_scope": asdict(scope) | {"labels": list(scope.labels)},
        "unknown_intents": find_unknown_intents(records, labels, scope),
        "threshold": threshold,
        "fallbacks": sum(found.intent.name == FALLBACK for found in predictions),
        "calibration_error": calibration_error(guesses),
        "confidence_bins": confidence_bins(guesses),
        "thresholds": [at_threshold(answers, one) for one in sorted({*THRESHOLDS, threshold})] if answers else [],
        "recommended_threshold": recommend_threshold(answers, threshold),
        "mistakes": [case for case in cases if case["wrong"]],
        "likely_wrong_labels": sorted(suspects, key=lambda case: -case["confidence"]),
    }


def _answer(label: str, found: Prediction, scope: Scope, ambiguity_threshold: float) -> Answer:
    """What the model would answer without any fallback, from which its reply at each threshold follows."""
    ranking = [one for one in found.intent_ranking if one.name != FALLBACK] or [found.guess]
    best, *others = sorted(ranking, key=lambda one: -one.confidence)
    name = found.response.key if found.response and found.response.intent == best.name else best.name
    if found.intents is not None:  # several may apply, so they do not compete
        return Answer(best.confidence, found.has_guessed(label), not scope.excludes(label), scope.excludes(name))

    is_ambiguous = bool(others) and best.confidence - others[0].confidence < ambiguity_threshold
    is_held_back = is_ambiguous or found.guess.name == FALLBACK or found.fallback_reason in ("ambiguous", "negated")
    return Answer(best.confidence, name == label, not scope.excludes(label), scope.excludes(name), is_held_back)


def _is_known(label: str, labels: Labels) -> bool:
    """Whether the model has learnt to answer with this label, other than by falling back."""
    names = labels.intents_in(label)
    return bool(names) and FALLBACK not in names and names.issubset(labels.intents)


def _case(record: Record, found: Prediction, scope: Scope, has_entities: bool) -> dict[str, Any]:
    """An example beside the model's answer. `wrong` lists `fallback` where a right intent was held back."""
    example = record.example
    wrong = []
    if example.intent and found.guess.name and not scope.is_served_rightly(example.intent, found):
        wrong.append("fallback" if found.has_guessed(example.intent) else "intent")
    if has_entities and not have_same_spans(example.entities, found.entities):
        wrong.append("entities")
    return example.to_dict() | {
        "file": record.place.file,
        "line": record.place.line,
        "predicted_intent": found.guess.name,
        "confidence": found.guess.confidence,
        "fallback_reason": found.fallback_reason,
        "predicted_entities": [entity.to_dict() for entity in found.entities],
        "wrong": wrong,
    }
