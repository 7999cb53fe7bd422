"""What changed between two models on the same examples, as plain data. docs/improving.md describes the keys."""

from collections import defaultdict
from collections.abc import Collection, Mapping, Sequence
from typing import Any, NamedTuple

from dietlite.evaluation.evaluate import predict_examples
from dietlite.evaluation.served import is_out_of_scope, is_served_rightly
from dietlite.evaluation.significance import holm, p_value, ratio, sign_test, terms
from dietlite.formats.corpus import Record
from dietlite.inference.model import Model
from dietlite.schema import Example, Prediction, Span, join_intents

SIGNIFICANCE = 0.05


class _Pair(NamedTuple):
    """Whether each model is right about one example."""

    old: bool
    new: bool


def compare(old: Model, new: Model, records: Sequence[Record]) -> dict[str, Any]:
    """Scores with paired tests, in all and by intent, and the examples that were mended and broken."""
    examples = [record.example for record in records]
    before = predict_examples(old, examples)
    after = predict_examples(new, examples)
    # What either model knows is in scope. Otherwise a model that has lost an intent would be right to decline it.
    intents = {*old.labels.intents, *new.labels.intents}
    has_entities = bool(old.entity_types or new.entity_types) and any(example.entities for example in examples)

    served = []
    by_intent: dict[str, list[_Pair]] = defaultdict(list)
    guessed = []
    cases = []
    for record, first, second in zip(records, before, after, strict=True):
        gold = record.example
        pairs = {}
        if gold.intent and intents:
            pairs["intent"] = _Pair(*(is_served_rightly(gold.intent, one, intents) for one in (first, second)))
            served.append(pairs["intent"])
            for name in new.labels.intents_in(gold.intent) or [gold.intent]:
                by_intent[name].append(pairs["intent"])
            if not is_out_of_scope(gold.intent, second, intents):
                guessed.append(_Pair(first.has_guessed(gold.intent), second.has_guessed(gold.intent)))
        if has_entities:
            pairs["entities"] = _Pair(*(_same_spans(gold.entities, one.entities) for one in (first, second)))
        if any(pair.old != pair.new for pair in pairs.values()):
            cases.append(_case(record, first, second, pairs))

    scores = {}
    if served:
        scores["served"] = _compare_shares(served)
    if guessed:
        scores["intent"] = _compare_shares(guessed)
    if has_entities:
        scores["entity_exact"] = _compare_entities(examples, before, after)
    return {
        "examples": len(examples),
        "verdict": _overall([score["verdict"] for score in scores.values()]),
        "scores": scores,
        "intents": _compare_intents(by_intent),
        "mended": [case for case in cases if case["mended"]],
        "broken": [case for case in cases if case["broken"]],
    }


def _same_spans(gold: Sequence[Span], found: Sequence[Span]) -> bool:
    gold_spans, found_spans = (
        {(span.start, span.end, span.entity, span.role, span.group) for span in spans} for spans in (gold, found)
    )
    return gold_spans == found_spans


def _case(record: Record, old: Prediction, new: Prediction, pairs: Mapping[str, _Pair]) -> dict[str, Any]:
    return record.example.to_dict() | {
        "file": record.place.file,
        "line": record.place.line,
        "old": _answer(old),
        "new": _answer(new),
        "mended": [part for part, pair in pairs.items() if pair.new and not pair.old],
        "broken": [part for part, pair in pairs.items() if pair.old and not pair.new],
    }


def _answer(prediction: Prediction) -> dict[str, Any]:
    intent = prediction.intent.full_name or prediction.intent.name
    if prediction.intents:
        intent = join_intents(str(one.name) for one in prediction.intents)
    return {
        "intent": intent,
        "guess": prediction.guess.name,
        "confidence": prediction.guess.confidence,
        "entities": [entity.to_dict() for entity in prediction.entities],
    }


def _compare_shares(pairs: Sequence[_Pair]) -> dict[str, Any]:
    mended = pairs.count(_Pair(old=False, new=True))
    broken = pairs.count(_Pair(old=True, new=False))
    old = sum(pair.old for pair in pairs) / len(pairs)
    new = sum(pair.new for pair in pairs) / len(pairs)
    return _score(old, new, sign_test(mended, broken)) | {"support": len(pairs), "mended": mended, "broken": broken}


def _compare_entities(
    examples: Sequence[Example], before: Sequence[Prediction], after: Sequence[Prediction]
) -> dict[str, Any]:
    old_terms = terms(examples, before)["entity_exact"]
    new_terms = terms(examples, after)["entity_exact"]
    old = float(ratio(old_terms.sum(axis=0)))
    new = float(ratio(new_terms.sum(axis=0)))
    return _score(old, new, p_value(old_terms, new_terms)) | {"support": sum(len(one.entities) for one in examples)}


def _compare_intents(by_intent: Mapping[str, Sequence[_Pair]]) -> dict[str, dict[str, Any]]:
    """The greatest loss first. Among many intents some would differ by chance, so the p-values are corrected."""
    scores = {intent: _compare_shares(pairs) for intent, pairs in sorted(by_intent.items())}
    corrected = holm([score["p_value"] for score in scores.values()])
    for score, p in zip(scores.values(), corrected, strict=True):
        score |= _score(score["old"], score["new"], p)
    return dict(sorted(scores.items(), key=lambda item: item[1]["mended"] - item[1]["broken"]))


def _score(old: float, new: float, p: float) -> dict[str, Any]:
    verdict = "same"
    if p < SIGNIFICANCE:
        verdict = "better" if new > old else "worse"
    return {"old": old, "new": new, "p_value": p, "verdict": verdict}


def _overall(verdicts: Collection[str]) -> str:
    """A gain in one score does not make up for a loss in another."""
    return next((verdict for verdict in ("worse", "better") if verdict in verdicts), "same")
