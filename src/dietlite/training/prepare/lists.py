"""What a user's lookup tables and synonyms are good for: more values of an entity type, and finding them outright."""

from collections import Counter, defaultdict
from collections.abc import Mapping, Sequence

from dietlite.data.synonyms import gather_claims, to_table
from dietlite.features.patterns import Patterns
from dietlite.formats.corpus import Resources
from dietlite.schema import Example
from dietlite.text.tokenizer import tokenize, wording

_TRUSTED_FROM = 0.95  # the share of a table's matches in the examples that must be marked as its type


def find_listed_values(examples: Sequence[Example], resources: Resources) -> dict[str, list[str]]:
    """By name: each lookup table, and for each entity type the synonym lists that belong to it."""
    listed = {name: list(entries) for name, entries in resources.lookups.items()}
    if not resources.synonyms:
        return listed
    synonyms = to_table(gather_claims(examples, resources))
    marked = {span.entity for example in examples for span in example.entities}
    for entity in sorted(marked.union(listed).intersection(synonyms)):
        for value, forms in resources.synonyms.items():
            own = [form for form in (value, *forms) if synonyms[entity].get(wording(form)) == value]
            if own:
                listed.setdefault(entity, []).extend(own)
    return listed


def find_trusted_lookups(examples: Sequence[Example], patterns: Patterns) -> list[str]:
    """The tables whose every match can be taken for an entity, going by the examples.

    If examples mark a table's type, they must mark nearly all its matches as that. If none does, none of its matches
    may be marked as another type: a table `countries` beside a type `country` is only a hint.
    """
    if not patterns.lookups:
        return []
    marked = {span.entity for example in examples for span in example.entities}
    intents = {example.intent for example in examples}
    outcomes: Mapping[str, Counter[str]] = defaultdict(Counter)
    for example in examples:
        for match in patterns.find(example.text, tokenize(example.text)):
            outcomes[match.entity][_outcome(match.start, match.end, match.entity, example)] += 1
    trusted = []
    for name in patterns.lookups:
        counts = outcomes[name]
        if name in marked:
            if counts["marked"] >= _TRUSTED_FROM * counts.total():
                trusted.append(name)
        elif name not in intents and not counts["other entity"]:
            trusted.append(name)
    return trusted


def _outcome(start: int, end: int, name: str, example: Example) -> str:
    for span in example.entities:
        if span.entity == name and span.start <= start and end <= span.end:
            return "marked"
        if span.start < end and start < span.end:
            return "other entity"
    return "unmarked"
