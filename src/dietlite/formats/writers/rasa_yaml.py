"""Rasa's YAML."""

import re
from collections.abc import Sequence
from itertools import groupby

from dietlite.corpus import Record, Resources
from dietlite.files import to_json
from dietlite.formats.inline import to_inline
from dietlite.formats.rasa.nlu_yaml import ESCAPE
from dietlite.formats.writers.losses import UNPRINTABLE, Losses

_BARE = re.compile(r"(?!(y|n|yes|no|on|off|true|false|null)$)[^\W\d][\w/+.-]*", re.IGNORECASE)
_BREAK = re.compile("[\n\x85\u2028\u2029]")


def write_yaml(records: Sequence[Record], resources: Resources, losses: Losses) -> str:
    """Returns the examples by intent, then the lists and the responses."""
    losses.note_context(records)
    lines = ['version: "3.1"', "nlu:"]
    descriptions = dict(resources.descriptions)
    for intent, run in groupby(_in_order(_marked(records, losses)), key=lambda pair: pair[0]):
        lines += _item("intent", intent, [marked for _, marked in run], descriptions.pop(intent, None))
    for intent, description in descriptions.items():
        lines += _item("intent", intent, [], description)
    for kind, lists in resources.lists.items():
        for name, entries in lists.items():
            kept = [entry for entry in entries if _fits(entry)]
            if len(kept) < len(entries):
                losses.note(f"{kind} entries with control characters or outer spaces", name)
            lines += _item(kind, name, kept)
    if resources.responses:
        lines.append("responses:")
    for name, variants in resources.responses.items():
        lines += [f"  {_scalar(name)}:", *(f"  - {_json(variant)}" for variant in variants)]
    text = "\n".join(lines) + "\n"
    if text.isascii() and ESCAPE.search(text):
        text += "# Not pure ASCII (é), so that \\u stays text.\n"
    return text


def _marked(records: Sequence[Record], losses: Losses) -> list[tuple[str, str]]:
    pairs = []
    for record in records:
        intent = record.example.intent
        marked = to_inline(record.example)
        if not intent:
            losses.leave_out(record, "without an intent")
        elif not marked:
            losses.leave_out(record, "with brackets that would be taken for markup")
        elif not _fits(marked.strip()) or UNPRINTABLE.search(intent):
            losses.leave_out(record, "with a control character")
        else:
            if marked != marked.strip():
                losses.note("spaces around a text", f"({record.place})")
            pairs.append((intent, marked.strip()))
    return pairs


def _in_order(pairs: list[tuple[str, str]]) -> list[tuple[str, str]]:
    """Gathers shuffled examples by intent. Examples that are nearly gathered already keep their order."""
    first = {intent: index for index, intent in enumerate(dict.fromkeys(intent for intent, _ in pairs))}
    runs = sum(1 for _ in groupby(intent for intent, _ in pairs))
    if runs <= 3 * len(first):
        return pairs
    return sorted(pairs, key=lambda pair: first[pair[0]])


def _item(kind: str, name: str, entries: Sequence[str], description: str | None = None) -> list[str]:
    head = [f"- {kind}: {_scalar(name)}"]
    if description:
        head += ["  metadata:", f"    description: {_json(description)}"]
    if any(_BREAK.search(entry) for entry in entries):
        return [*head, "  examples:", *(f"  - text: {_json(entry)}" for entry in entries)]
    return [*head, "  examples: |", *(f"    - {entry}" for entry in entries)]


def _fits(entry: str) -> bool:
    return entry == entry.strip() and not UNPRINTABLE.search(entry)


def _scalar(text: str) -> str:
    return text if _BARE.fullmatch(text) else _json(text)


def _json(value: object) -> str:
    """Writes a value as JSON, which is YAML once the characters that YAML refuses are escaped."""
    return UNPRINTABLE.sub(lambda found: f"\\u{ord(found[0]):04x}", to_json(value))
