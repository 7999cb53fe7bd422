"""What to label next, as plain data. docs/improving.md describes the keys.

The order is that of uncertainty sampling: how often a message was written, times how uncertain the model is of it.
"""

import logging
from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence
from itertools import islice
from typing import Any, NamedTuple

from rapidfuzz import distance, process
from tqdm import tqdm

from dietlite.evaluation.evaluate import predict_examples
from dietlite.evaluation.review.grouping import Group, group_unknown
from dietlite.evaluation.review.messages import Distinct, Message, count_messages, fingerprint, plain_form
from dietlite.evaluation.review.project import LABELLED_BY
from dietlite.model import Model
from dietlite.schema import FALLBACK, Example, Prediction, Span
from dietlite.text.tokenizer import is_unspaced

log = logging.getLogger(__name__)

_TEXTS_AT_ONCE = 2000
_USUAL_THRESHOLD = 0.4  # stands in for that of a model without a fallback
_UNCERTAINTY_OF_UNKNOWN = 0.1  # most such messages are rightly declined, but one that recurs should still come up
_UNCERTAINTY_OF_ENTITY = 0.5  # at most, since a wrong intent does more harm
_UNCERTAINTY_OF_LLM = 0.5  # at least, where an LLM has found an intent that no person has accepted yet
_SAME_CHARACTERS = 0.85  # the share from which two messages with the same intent are near-duplicates

_DUPLICATES_SHOWN = 3
_DUPLICATES_REMEMBERED = 50
_MEMBERS_SHOWN = 20
_ALTERNATIVES = 3


class Candidate(NamedTuple):
    """A distinct message of the log, and as much of its reply as choosing needs."""

    distinct: Distinct
    intent: str | None  # as it is served
    uncertainty: float  # from 0 to 1
    is_unknown: bool  # no intent is likely enough, and no LLM has found one


def triage(
    model: Model,
    messages: Iterable[Message],
    count: int,
    labelled: Sequence[Example] = (),
    reviewed: Collection[str] = (),
    unaccepted: Sequence[Example] = (),
) -> dict[str, Any]:
    """The `count` messages most worth labelling, and groups of unknown ones.

    The `labelled` examples and their near-duplicates are not chosen again, nor are the messages whose fingerprints are
    among those `reviewed`. An LLM's label is the guess, if it is in the log, is among the project's `unaccepted` ones,
    or comes from the model's second opinion. Those of all messages are under `llm_labels`, if there are any.
    """
    awaiting = {example.text for example in unaccepted}
    labelled = [example for example in labelled if example.text not in awaiting]
    tally = count_messages(messages, [example.text for example in labelled], reviewed)
    candidates = _judge(model, tally.distinct)
    earlier = tally.llm_labels | {plain_form(example.text): example.intent for example in unaccepted}
    llm_labels = _find_llm_labels(model, candidates, earlier)
    candidates = [_given_label(one, llm_labels.get(one.distinct.form)) for one in candidates]
    done = _Forms({plain_form(example.text): example.intent for example in labelled})
    choices = list(islice(_in_order(candidates, done), count))
    groups = group_unknown(
        [one.distinct for one in candidates if one.is_unknown],
        [one.distinct for one in candidates if not one.is_unknown],
        is_labelled=lambda one: bool(done.near(one.form, FALLBACK)),
    )

    group_of = {member.form: number for number, group in enumerate(groups, 1) for member in group.members}
    rows = _describe(model, choices, llm_labels)
    for row, (shown, *_) in zip(rows, choices, strict=True):
        row["group"] = group_of.get(shown.form)
    result: dict[str, Any] = {
        "total": sum(one.occurrences for one in tally.distinct) + tally.left_out.total(),
        "left_out": dict(tally.left_out),
        "distinct": len(candidates),
        "fallbacks": sum(one.distinct.occurrences for one in candidates if one.intent == FALLBACK),
        "messages": rows,
        "groups": [_describe_group(model, group, choices, llm_labels) for group in groups],
    }
    if examples := _as_examples(model, tally.distinct, llm_labels):
        result["llm_labels"] = examples
    return result


def _judge(model: Model, distinct: Sequence[Distinct]) -> list[Candidate]:
    """Parses the messages, with a progress bar."""
    threshold = model.threshold if 0 < model.threshold < 1 else _USUAL_THRESHOLD
    candidates = []
    with tqdm(total=len(distinct), desc="Parsing", unit=" messages", leave=False, delay=1, disable=None) as bar:
        for start in range(0, len(distinct), _TEXTS_AT_ONCE):
            chunk = distinct[start : start + _TEXTS_AT_ONCE]
            for one, found in zip(chunk, _parse(model, chunk), strict=True):
                is_unknown = bool(found.intent_ranking) and _confidence(found) < threshold
                uncertainty = max(_uncertainty_of_intent(found, threshold), _uncertainty_of_entities(found))
                intent = found.intent.full_name or found.intent.name
                candidates.append(Candidate(one, intent, uncertainty, is_unknown))
            bar.update(len(chunk))
    return candidates


def _parse(model: Model, distinct: Sequence[Distinct], with_llm: bool = False) -> list[Prediction]:
    return predict_examples(model, [Example(one.message.text, expect=one.message.expect) for one in distinct], with_llm)


def _find_llm_labels(
    model: Model, candidates: Sequence[Candidate], earlier: Mapping[str, str | None]
) -> dict[str, str]:
    """By plain form: the `earlier` labels, and for the other fallbacks the model's second opinion, if it has one."""
    known = {*model.intents, FALLBACK}  # the log may be that of another model
    labels = {form: label for form, label in earlier.items() if label and label in known}
    unlabelled = [one.distinct for one in candidates if one.intent == FALLBACK and one.distinct.form not in labels]
    if model.second_opinion and unlabelled:
        log.info("Getting a second opinion on up to %s messages.", f"{len(unlabelled):,}")
        for one, found in zip(unlabelled, _parse(model, unlabelled, with_llm=True), strict=True):
            if found.decided_by:
                labels[one.form] = str(found.intent.full_name or found.intent.name)
    return labels


def _given_label(candidate: Candidate, llm_label: str | None) -> Candidate:
    """A message for which an LLM has found an intent needs no new one, but is worth a person's look."""
    if llm_label in (None, FALLBACK):
        return candidate
    return candidate._replace(is_unknown=False, uncertainty=max(candidate.uncertainty, _UNCERTAINTY_OF_LLM))


def _as_examples(model: Model, distinct: Sequence[Distinct], llm_labels: Mapping[str, str]) -> list[dict[str, Any]]:
    """A row for each message that has an LLM's label, with the model's entities. It is marked as no person's."""
    labelled = [one for one in distinct if one.form in llm_labels]
    rows = []
    for one, found in zip(labelled, _parse(model, labelled), strict=True):
        example = Example(found.text, llm_labels[one.form], _spans(model, found), one.message.expect)
        rows.append(example.to_dict() | {LABELLED_BY: "llm"})
    return rows


def _spans(model: Model, prediction: Prediction) -> tuple[Span, ...]:
    learnt = [one for one in prediction.entities if one.entity in model.labels.tags.entities]
    return tuple(Span(one.start, one.end, one.entity, role=one.role, group=one.group) for one in learnt)


def _confidence(prediction: Prediction) -> float:
    """The confidence of the best intent other than the fallback."""
    return next((one.confidence for one in prediction.intent_ranking if one.name != FALLBACK), 0.0)


def _uncertainty_of_intent(prediction: Prediction, threshold: float) -> float:
    """An uncertainty that peaks at the threshold. The least confident messages are mostly noise."""
    if not prediction.intent_ranking:
        return 0
    confidence = _confidence(prediction)
    if confidence < threshold:
        return max(confidence / threshold, _UNCERTAINTY_OF_UNKNOWN)
    if prediction.intent.name == FALLBACK:  # in spite of its confidence: it is ambiguous, or negated
        return 1
    return (1 - confidence) / (1 - threshold)


def _uncertainty_of_entities(prediction: Prediction) -> float:
    least = min((entity.confidence for entity in prediction.entities), default=1)
    return min(1 - least, _UNCERTAINTY_OF_ENTITY)


class _Forms:
    """The plain forms of some messages, each with its intent, in which to look for near-duplicates."""

    def __init__(self, intents: Mapping[str, str | None]) -> None:
        self._intents = intents
        self._forms = list(intents)

    def near(self, form: str, intent: str | None) -> list[str]:
        """The near-duplicates: one typo away, or further if the intents agree, since "unblock" is near "block"."""
        scorer = distance.OSA.normalized_similarity
        alike = process.extract(form, self._forms, scorer=scorer, score_cutoff=_SAME_CHARACTERS, limit=None)
        return [other for other, _, _ in alike if self._intents[other] == intent or _is_typo(form, other)]


def _is_typo(form: str, other: str) -> bool:
    """Whether the forms differ by one typo. In a script such as Chinese, one other character is another word."""
    return distance.OSA.distance(form, other) <= 1 and not any(map(is_unspaced, form))


def _in_order(candidates: Sequence[Candidate], labelled: _Forms) -> Iterator[list[Distinct]]:
    """Yields each message with its near-duplicates, the best spelt of them first. The most useful message is first."""
    in_log = _Forms({one.distinct.form: one.intent for one in candidates})
    free = {one.distinct.form: one.distinct for one in candidates}
    for candidate in sorted(candidates, key=lambda one: -one.uncertainty * one.distinct.occurrences):
        form = candidate.distinct.form
        if form in free and not labelled.near(form, candidate.intent):
            copies = [free.pop(other) for other in in_log.near(form, candidate.intent) if other in free]
            yield sorted(copies, key=lambda one: one.spelling, reverse=True)


def _describe_group(
    model: Model, group: Group, choices: Sequence[Sequence[Distinct]], llm_labels: Mapping[str, str]
) -> dict[str, Any]:
    """A member that was chosen too is shown as it is there, so that it is labelled once."""
    choice_of = {copy.form: copies for copies in choices for copy in copies}
    members = [choice_of.get(member.form, [member]) for member in group.members]
    distinct_members = list({copies[0].form: copies for copies in members}.values())
    return {
        "keywords": group.keywords,
        "count": group.occurrences,
        "distinct": len(group.members),
        "messages": _describe(model, distinct_members[:_MEMBERS_SHOWN], llm_labels),
    }


def _describe(
    model: Model, choices: Sequence[Sequence[Distinct]], llm_labels: Mapping[str, str]
) -> list[dict[str, Any]]:
    """Describes the chosen messages. It parses them again, as keeping every reply would take much memory."""
    predictions = _parse(model, [copies[0] for copies in choices])
    return [_describe_message(model, *pair, llm_labels) for pair in zip(choices, predictions, strict=True)]


def _describe_message(
    model: Model, copies: Sequence[Distinct], prediction: Prediction, llm_labels: Mapping[str, str]
) -> dict[str, Any]:
    """A message for triage.json. No key is `intent`, so that a guess cannot be taken for a label."""
    shown, *duplicates = copies
    llm_label = next((llm_labels[one.form] for one in copies if one.form in llm_labels), None)
    guess = llm_label or prediction.guess.name
    others = set(model.intents) - {guess, FALLBACK}
    own_confidence = next((one.confidence for one in prediction.intent_ranking if one.name == guess != FALLBACK), 0.0)
    return {
        "text": prediction.text,
        "count": sum(one.occurrences for one in copies),
        "guess": guess,
        "confidence": prediction.guess.confidence if guess == prediction.guess.name else own_confidence,
        **({"decided_by": "llm"} if llm_label else {}),
        "fallback_reason": prediction.fallback_reason,
        "alternatives": [one.to_dict() for one in prediction.intent_ranking if one.name in others][:_ALTERNATIVES],
        "entities": Example(prediction.text, entities=_spans(model, prediction)).to_dict()["entities"],
        "expect": list(shown.message.expect),
        "near_duplicates": [one.message.text for one in duplicates[:_DUPLICATES_SHOWN]],
        "fingerprints": [fingerprint(one.form) for one in copies[:_DUPLICATES_REMEMBERED]],
    }
