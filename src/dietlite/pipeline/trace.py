"""Tells what a component has changed in a doc, by comparing the doc before and after it."""

from collections.abc import Iterator
from typing import Any, NamedTuple

from dietlite.arithmetic import rounded, to_probabilities
from dietlite.labels import Labels
from dietlite.pipeline.doc import NO_INTENT, Doc
from dietlite.schema import Entity, Intent, Part

_LEAST_CHANGE = 0.005  # of a confidence; less would not show in two digits


class Snapshot(NamedTuple):
    """What a reader of the trace cares about in a doc."""

    corrections: dict[str, str]  # what was typed, and what it is read as
    entities: list[Entity]
    intent: Intent  # the answer, if the pipeline ended here
    fallback_reason: str | None
    response: str | None
    parts: tuple[Part, ...]
    decided_by: str | None
    llm_failure: str | None


def snapshot(doc: Doc, labels: Labels) -> Snapshot:
    """The doc as it is now."""
    intent = doc.intent
    if intent.name is None and doc.logits.any():
        probabilities = to_probabilities(doc.logits, labels.multi_intent)
        intent = Intent(labels.intents[probabilities.argmax()], rounded(probabilities.max() * doc.in_scope))
    response = doc.response.key if doc.response else None
    rest = (doc.fallback_reason, response, doc.parts, doc.decided_by, doc.llm_failure)
    return Snapshot(_corrections(doc), list(doc.entities), intent, *rest)


def describe_change(before: Snapshot, after: Snapshot, reason: str | None) -> dict[str, Any]:
    """The keys of an entry of the trace, with a sentence under `change`. It is empty if nothing has changed."""
    changes = list(_changes(before, after))
    if not changes:
        return {}
    sentence = "; ".join(words for words, _ in changes)
    entry: dict[str, Any] = {"change": f"{sentence[0].upper()}{sentence[1:]}{f', as {reason}' if reason else ''}."}
    for _, details in changes:
        entry |= details
    return entry


def _changes(before: Snapshot, after: Snapshot) -> Iterator[tuple[str, dict[str, Any]]]:
    """Each change in words, and as data."""
    if after.corrections != before.corrections:
        words = ", ".join(f'"{typed}" as "{read}"' for typed, read in after.corrections.items())
        yield f"read {words}", {"corrections": after.corrections}

    if after.decided_by != before.decided_by:
        answer = "out of scope" if after.fallback_reason else after.intent.full_name or after.intent.name
        yield f"the LLM answered {answer}", {"decided_by": after.decided_by, "intent": after.intent.to_dict()}
    elif after.llm_failure != before.llm_failure:
        yield f"the LLM gave no answer ({after.llm_failure})", {"llm_failure": after.llm_failure}
    elif after.fallback_reason and not before.fallback_reason:
        yield f"fell back ({after.fallback_reason})", {"fallback_reason": after.fallback_reason}
    elif _differ(before.intent, after.intent):
        yield _intent_in_words(before.intent, after.intent), {"intent": after.intent.to_dict()}

    old = {_in_words(entity): entity for entity in before.entities}
    new = {_in_words(entity): entity for entity in after.entities}
    if added := [words for words in new if words not in old]:
        yield f"found {', '.join(added)}", {"added_entities": [new[words].to_dict() for words in added]}
    if removed := [words for words in old if words not in new]:
        verb = "in place of" if added else "removed"
        yield f"{verb} {', '.join(removed)}", {"removed_entities": [old[words].to_dict() for words in removed]}

    if after.response != before.response:
        yield f"chose the response {after.response}", {"response": after.response}
    if after.parts != before.parts:
        yield f"split the message into {len(after.parts)} parts", {"parts": len(after.parts)}


def _corrections(doc: Doc) -> dict[str, str]:
    if doc.tokens == doc.typed:
        return {}
    corrections = {}
    changed = set(doc.typed) - set(doc.tokens)
    for typed in sorted(changed, key=lambda token: token.start):
        read = "".join(token.text for token in doc.tokens if token.start < typed.end and typed.start <= token.start)
        if read and read != typed.text:
            corrections[typed.text] = read
    return corrections


def _differ(before: Intent, after: Intent) -> bool:
    return before.name != after.name or abs(before.confidence - after.confidence) >= _LEAST_CHANGE


def _intent_in_words(before: Intent, after: Intent) -> str:
    if before == NO_INTENT:
        return f"gave {after.name} {after.confidence:.2f}"
    if before.name != after.name:
        return f"put {after.name} ({after.confidence:.2f}) in place of {before.name} ({before.confidence:.2f})"
    verb = "raised" if after.confidence > before.confidence else "lowered"
    return f"{verb} {after.name} from {before.confidence:.2f} to {after.confidence:.2f}"


def _in_words(entity: Entity) -> str:
    value = entity.value if entity.resolved is None else entity.resolved
    return f'{entity.entity} "{value}" at {entity.start}'
