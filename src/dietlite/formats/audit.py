"""What is worth a look in examples that could be read: copies, contradictions, overlap and thin labels."""

import re
from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from itertools import chain, pairwise

from dietlite.corpus import Corpus, Record
from dietlite.errors import DataError, some_of
from dietlite.schema import Example, Span
from dietlite.text.regexes import compile_regex, find_spans
from dietlite.text.tokenizer import normalize, wording

THIN = 5  # examples


def count_labels(examples: Sequence[Example]) -> dict[str, Counter[str]]:
    """Counts each intent, entity type, role and group, under those four words."""
    spans: list[Span] = []
    for example in examples:
        spans += example.entities
    return {
        "intent": Counter(example.intent for example in examples if example.intent),
        "entity": Counter(span.entity for span in spans),
        "role": Counter(f"{span.entity}.{span.role}" for span in spans if span.role),
        "group": Counter(f"{span.entity}.{span.group}" for span in spans if span.group),
    }


def by_wording(records: Sequence[Record]) -> dict[str, list[Record]]:
    """Groups the records whose texts differ only in case, spacing and the like."""
    groups = defaultdict(list)
    for record in records:
        groups[wording(record.example.text)].append(record)
    return groups


def duplicates(records: Sequence[Record]) -> Iterator[str]:
    """Describes each example that is there more than once."""
    places = defaultdict(list)
    for record in records:
        places[record.example].append(record.place)
    for example, (first, *others) in places.items():
        if others:
            yield f"{first}: {example.text!r} is also at {some_of([place.seen_from(first) for place in others])}"


def contradictions(records: Sequence[Record]) -> Iterator[str]:
    """Describes each text that has different intents in different places."""
    for first, *others in by_wording(records).values():
        places = {record.example.intent: record.place.seen_from(first.place) for record in reversed(others)}
        rivals = [f"{name} at {place}" for name, place in places.items() if name and name != first.example.intent]
        if rivals and first.example.intent:
            yield f"{first.place}: {first.example.text!r} is {first.example.intent} here, but {some_of(rivals)}"


def overlap(train: Sequence[Record], test: Sequence[Record]) -> Iterator[str]:
    """Describes each test example whose text is also trained on."""
    seen = by_wording(train)
    for example, place, *_ in test:
        if same := seen.get(wording(example.text)):
            yield f"{place}: {example.text!r} is also trained on, at {same[0].place.seen_from(place)}"


def thin_labels(examples: Sequence[Example]) -> Iterator[str]:
    """Describes each label that has too few examples to be learnt well."""
    for kind, counts in count_labels(examples).items():
        for label, count in sorted(counts.items()):
            if count < THIN:
                yield f"the {kind} {label} has {count}"


def look_alikes(examples: Sequence[Example]) -> Iterator[str]:
    """Describes labels such as `greet` and `Greet.`, which are likely meant as one."""
    for kind, counts in count_labels(examples).items():
        spellings = defaultdict(list)
        for label, count in counts.most_common():
            spellings[re.sub(r"[\s_.-]", "", normalize(label))].append(f"{label!r} ({count})")
        for names in spellings.values():
            if len(names) > 1:
                yield f"{kind} labels that look alike: {some_of(names)}"


def without_intent(records: Sequence[Record]) -> Iterator[str]:
    """Describes each example that has no intent, if others have one."""
    if any(record.example.intent for record in records):
        yield from (f"{place}: {example.text!r}" for example, place, *_ in records if not example.intent)


def two_types(records: Sequence[Record]) -> Iterator[str]:
    """Describes each span that has two entity types."""
    for example, place, *_ in records:
        for first, second in pairwise(example.entities):
            if first.start == second.start:
                yield f"{place}: {example.text[first.start : first.end]!r} is {first.entity} and {second.entity}"


def slow_regexes(corpus: Corpus) -> Iterator[str]:
    """Describes each regex that runs over its time limit on an example."""
    for pattern in chain.from_iterable(corpus.resources.regexes.values()):
        compiled = compile_regex(pattern)
        for example, place, *_ in corpus.records:
            try:
                list(find_spans(compiled, example.text))
            except DataError as error:
                yield f"{place}: {error}"
                break
