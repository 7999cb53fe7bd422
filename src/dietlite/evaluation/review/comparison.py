"""What changed between two models on the same examples, as plain data. docs/improving.md describes the keys."""

from collections import defaultdict
from collections.abc import Collection, Mapping, Sequence
from dataclasses import replace
from typing import Any, NamedTuple

from dietlite.corpus import Record
from dietlite.evaluation.evaluate import find_unknown_intents, predict_examples
from dietlite.evaluation.matching import have_same_spans
from dietlite.evaluation.served import Scope
from dietlite.evaluation.significance import holm, p_value, ratio, sign_test, terms
from dietlite.model import Model
from dietlite.schema import FALLBACK, Example, Prediction, join_intents

SIGNIFICANCE = 0.05


class _Pair(NamedTuple):
    """Whether each model is right about one example."""

    old: bool
    new: bool


_MENDED = _Pair(old=False, new=True)
_BROKEN = _Pair(old=True, new=False)
_Outcome = dict[str, _Pair]  # of one example, for its `intent` and its `entities`, as far as it has them


def compare(old: Model, new: Model, records: Sequence[Record], out_of_scope: Sequence[str] = ()) -> dict[str, Any]:
    """Scores with paired tests, in all and by intent, the lost labels, and the examples that were mended and broken."""
    examples = [record.example for record in records]
    before = predict_examples(old, examples)
    after = predict_examples(new, examples)
    scope = Scope.of(examples, out_of_scope, new.labels.multi_intent)
    of_both = replace(new.labels, intents=(*old.labels.intents, *new.labels.intents))
    has_entities = bool(old.entity_types or new.entity_types) and any(example.entities for example in examples)

    served = []
    guessed = []
    by_intent: dict[str, list[_Outcome]] = defaultdict(list)
    cases = []
    for record, first, second in zip(records, before, after, strict=True):
        gold = record.example
        outcome: _Outcome = {}
        counted_under: list[str] = []
        if gold.intent and of_both.intents:
            outcome["intent"] = _Pair(*(scope.is_served_rightly(gold.intent, one) for one in (first, second)))
            served.append(outcome["intent"])
            if not scope.excludes(gold.intent):
                guessed.append(_Pair(first.has_guessed(gold.intent), second.has_guessed(gold.intent)))
            counted_under = sorted(of_both.intents_in(scope.class_of(gold.intent))) or [FALLBACK]
        if has_entities:
            outcome["entities"] = _Pair(*(have_same_spans(gold.entities, one.entities) for one in (first, second)))
        for name in counted_under:
            by_intent[name].append(outcome)
        if any(pair.old != pair.new for pair in outcome.values()):
            cases.append(_case(record, first, second, outcome) | {"counted_under": counted_under})

    scores = {}
    if served:
        scores["served"] = _compare_shares(served)
    if guessed:
        scores["intent"] = _compare_shares(guessed)
    if has_entities:
        scores["entity_exact"] = _compare_entities(examples, before, after)
    intents = _compare_intents(by_intent)
    rank = {name: position for position, name in enumerate(intents)}
    cases.sort(key=lambda case: min((rank[name] for name in case["counted_under"]), default=len(rank)))
    lost = _lost_labels(old, new, out_of_scope)
    return {
        "examples": len(examples),
        "verdict": "worse" if any(lost.values()) else _overall([score["verdict"] for score in scores.values()]),
        "lost": lost,
        "unknown_intents": find_unknown_intents(records, of_both, scope),
        "scores": scores,
        "intents": intents,
        "mended": [case for case in cases if case["mended"]],
        "broken": [case for case in cases if case["broken"]],
    }


def _lost_labels(old: Model, new: Model, out_of_scope: Sequence[str]) -> dict[str, list[str]]:
    """The intents and entity types that only the old model has, except intents that the user calls out of scope."""
    dispensable = Scope((FALLBACK, *out_of_scope))
    needed = [name for name in old.labels.intents if not dispensable.excludes(name)]
    return {
        "intents": sorted({name for name in needed if not new.labels.intents_in(name).issubset(new.labels.intents)}),
        "entity_types": sorted(set(old.entity_types) - set(new.entity_types)),
    }


def _case(record: Record, old: Prediction, new: Prediction, outcome: _Outcome) -> dict[str, Any]:
    return record.example.to_dict() | {
        "file": record.place.file,
        "line": record.place.line,
        "old": _answer(old),
        "new": _answer(new),
        "mended": [part for part, pair in outcome.items() if pair == _MENDED],
        "broken": [part for part, pair in outcome.items() if pair == _BROKEN],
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
    mended = pairs.count(_MENDED)
    broken = pairs.count(_BROKEN)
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


def _compare_intents(by_intent: Mapping[str, Sequence[_Outcome]]) -> dict[str, dict[str, Any]]:
    """Each intent's served accuracy, the greatest loss first. Its counts and its verdict cover its entities too."""
    scores = _compare_part(by_intent, "intent")
    of_entities = _compare_part(by_intent, "entities")
    for name, score in scores.items():
        score["entities"] = of_entities.get(name)
        score["mended"] = sum(_MENDED in outcome.values() for outcome in by_intent[name])
        score["broken"] = sum(_BROKEN in outcome.values() for outcome in by_intent[name])
        if score["entities"]:
            score["verdict"] = _overall([score["verdict"], score["entities"]["verdict"]])
            score["p_value"] = min(score["p_value"], score["entities"]["p_value"])
    return dict(sorted(scores.items(), key=lambda item: (item[1]["mended"] - item[1]["broken"], item[0])))


def _compare_part(by_intent: Mapping[str, Sequence[_Outcome]], part: str) -> dict[str, dict[str, Any]]:
    """Tests each intent, with Holm's correction: among many intents, some would differ by chance."""
    scores = {
        name: _compare_shares([outcome[part] for outcome in outcomes])
        for name, outcomes in by_intent.items()
        if part in outcomes[0]
    }
    corrected = holm([score["p_value"] for score in scores.values()])
    for score, p in zip(scores.values(), corrected, strict=True):
        score |= _score(score["old"], score["new"], p)
    return scores


def _score(old: float, new: float, p: float) -> dict[str, Any]:
    verdict = "same"
    if p < SIGNIFICANCE:
        verdict = "better" if new > old else "worse"
    return {"old": old, "new": new, "p_value": p, "verdict": verdict}


def _overall(verdicts: Collection[str]) -> str:
    """One verdict for all scores. A gain in one does not make up for a loss in another."""
    return next((verdict for verdict in ("worse", "better") if verdict in verdicts), "same")
