"""Entity synonyms: for each entity type, which wording stands for which value."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator, Mapping, Sequence
from itertools import product

from dietlite.corpus import Resources
from dietlite.schema import Example, Span
from dietlite.text.tokenizer import Token, tokenize, wording

ANY_TYPE = ""
Claims = dict[tuple[str, str], Counter[str]]  # by entity type and wording: how often each value is given


def gather_claims(examples: Sequence[Example], resources: Resources) -> Claims:
    """Counts the values that the data gives to each wording of each entity type.

    A value in an example holds for its own type. It outranks the `synonym:` lists, which name no type.
    """
    claims: Claims = defaultdict(Counter)
    for example in examples:
        for span in example.entities:
            said = example.text[span.start : span.end]
            if span.value is not None and span.value != said:
                claims[span.entity, wording(said)][span.value] += 1
    if not resources.synonyms:
        return claims

    in_examples = set(claims)
    wordings = _wordings_by_type(examples, resources.lookups)
    types_of = _types_by_wording(wordings)
    related = {one: {other for other in wordings if _are_related(wordings[one], wordings[other])} for one in wordings}
    for value, forms in resources.synonyms.items():
        keys = {wording(form) for form in (value, *forms)}
        # A list is for the types that have its value, or failing that one of its forms.
        owners = types_of.get(wording(value)) or {entity for key in keys for entity in types_of.get(key, ())}
        for entity in sorted(owners.union(*(related[owner] for owner in owners))) or [ANY_TYPE]:
            for key in keys:
                if (entity, key) not in in_examples:
                    claims[entity, key][value] += 1
    return claims


def to_table(claims: Claims) -> dict[str, dict[str, str]]:
    """Chooses one value for each type and wording: the commonest, and of equals the first."""
    table: dict[str, dict[str, str]] = defaultdict(dict)
    for (entity, key), values in sorted(claims.items()):
        table[entity][key] = values.most_common(1)[0][0]
    return dict(table)


def conflicts(claims: Claims) -> Iterator[str]:
    """Describes each wording that is given several values, and which of them wins."""
    for (entity, key), values in sorted(claims.items()):
        if len(values) > 1:
            first, *others = (repr(value) for value, _ in values.most_common())
            subject = f"{key!r} as {entity}" if entity else repr(key)
            yield f"{subject} gives {first}, not {' or '.join(others)}"


def _wordings_by_type(examples: Sequence[Example], lookups: Mapping[str, Sequence[str]]) -> dict[str, set[str]]:
    """The wordings of each entity type, from its examples and its lookup table."""
    wordings: dict[str, set[str]] = defaultdict(set)
    for example in examples:
        for span in example.entities:
            said = example.text[span.start : span.end]
            wordings[span.entity] |= {wording(said), wording(span.value or said)}
    for name, phrases in lookups.items():
        wordings[name].update(map(wording, phrases))
    return wordings


def _types_by_wording(wordings: Mapping[str, Iterable[str]]) -> dict[str, set[str]]:
    types = defaultdict(set)
    for entity, keys in wordings.items():
        for key in keys:
            types[key].add(entity)
    return dict(types)


def _are_related(first: set[str], second: set[str]) -> bool:
    """Whether two types are related, as `from_city` and `to_city` are.

    They must share two wordings, and a quarter of the smaller set.
    """
    return len(first & second) >= max(min(len(first), len(second)) / 4, 2)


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
    return {name: _without_other_bounds(name, values, examples) for name, values in listed.items()}


def _without_other_bounds(entity: str, values: list[str], examples: Sequence[Example]) -> list[str]:
    """Drops listed values whose bounds contradict the examples.

    If those mostly mark only `credit` in "credit account", the listed `credit account` would teach other bounds.
    """
    keys = {wording(value) for value in values if " " in value}
    votes: Counter[str] = Counter()
    for example in examples if keys else ():
        tokens = tokenize(example.text)
        for span in (span for span in example.entities if span.entity == entity):
            for start, end in _spans_around(span, tokens):
                if (key := wording(example.text[start:end])) in keys:
                    votes[key] += 1 if (start, end) == (span.start, span.end) else -1
    return [value for value in values if votes[wording(value)] >= 0] if votes else values


def _spans_around(span: Span, tokens: Sequence[Token]) -> Iterator[tuple[int, int]]:
    """The span itself, and the span with up to three more tokens on either side."""
    starts = [token.start for token in tokens if token.start < span.start][-3:]
    ends = [token.end for token in tokens if token.end > span.end][:3]
    return product([*starts, span.start], [span.end, *ends])
