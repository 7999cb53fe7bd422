"""What the examples show of how people write to this assistant, as tables for the model's policy."""

import re
from collections import Counter, defaultdict
from collections.abc import Sequence

from dietlite.inference.answers import MOST_ANSWER_WORDS
from dietlite.inference.short_answers import Form, form_of, is_bare
from dietlite.schema import FALLBACK, Example
from dietlite.text.negation import refused
from dietlite.text.spelling import fold
from dietlite.text.tokenizer import is_unspaced, tokenize

_FEWEST_BARE_EXAMPLES = 3
_SHORT_FROM = 0.6  # the share of an intent's examples
_USUAL_TYPE_FROM = 0.6  # the share of the bare names that are marked
_DOUBT = 2  # imagined examples of other intents, so that three of three are no certainty
_REFUSING_FROM = 0.02  # the share of an intent's examples
_UNBROKEN_FROM = 0.9  # the share of a type's values
_ADDRESS_SIGNS = "._-+/?=&%#@:~"
_INNER_SIGNS = re.compile(r"(?<=[^\W_])[\W_]+(?=[^\W_])")


def find_bare_intents(examples: Sequence[Example]) -> dict[str, dict[str, float]]:
    """For each `Form` of a short message of new words, such as `Oslo` or `250`: its intent, and how likely that is."""
    shares: dict[str, dict[str, float]] = {}
    for form, bare in _bare_examples(examples).items():
        intents = Counter(example.intent for example in bare if example.intent)
        for intent, count in intents.most_common(1):
            own = [example for example in examples if example.intent == intent]
            if count >= _FEWEST_BARE_EXAMPLES and _is_for_answers(own):
                shares[form] = {intent: round(count / (intents.total() + _DOUBT), 3)}
    return shares


def find_bare_name_type(examples: Sequence[Example]) -> str | None:
    """The entity type that most of the new names have which are a message by themselves, if there is one."""
    types: Counter[str] = Counter()
    for example in _bare_examples(examples).get("name", []):
        types.update(span.entity for span in example.entities)
    for entity, count in types.most_common(1):
        if count >= _FEWEST_BARE_EXAMPLES and count >= _USUAL_TYPE_FROM * types.total():
            return entity
    return None


def _bare_examples(examples: Sequence[Example]) -> dict[Form, list[Example]]:
    """The short examples whose words no other example has. They stand in for new messages (Good and Turing)."""
    tokens = [tokenize(example.text) for example in examples]
    counts: Counter[str] = Counter()
    for row in tokens:
        counts.update({fold(token.text) for token in row})

    def recurs(word: str) -> bool:
        return counts[fold(word)] > 1

    by_form = defaultdict(list)
    for example, row in zip(examples, tokens, strict=True):
        form = form_of(example.text, row, recurs)
        if form and is_bare(row, recurs):
            by_form[form].append(example)
    return by_form


def _is_for_answers(examples: Sequence[Example]) -> bool:
    """Whether an intent is like `inform`: its examples are mostly short, and some give values."""
    short = [example for example in examples if len(example.text.split()) <= MOST_ANSWER_WORDS]
    gives_values = any(example.entities or any(map(str.isdigit, example.text)) for example in short)
    return gives_values and len(short) >= _SHORT_FROM * len(examples)


def find_refusing_intents(examples: Sequence[Example]) -> list[str]:
    """The intents that people express by refusing something, as `deny` and `cancel` are. The fallback is one."""
    sizes = Counter(example.intent for example in examples)
    refusals: Counter[str] = Counter()
    for example in examples:
        if example.intent and any(refused([fold(token.text) for token in tokenize(example.text)])):
            refusals[example.intent] += 1
    refusing = [intent for intent, count in refusals.items() if count >= _REFUSING_FROM * sizes[intent]]
    return sorted({FALLBACK, *refusing})


def find_joining_signs(examples: Sequence[Example]) -> dict[str, str]:
    """For each type whose values are several tokens without a space, such as addresses and codes: the signs in them.

    A type is left out if an example ends one of its values at such a sign or inside a word.
    """
    values: dict[str, list[str]] = defaultdict(list)
    borders: dict[str, set[str]] = defaultdict(set)
    for example in examples:
        for span in example.entities:
            values[span.entity].append(example.text[span.start : span.end])
            borders[span.entity].add(example.text[max(span.start - 2, 0) : span.start][::-1])
            borders[span.entity].add(example.text[span.end : span.end + 2])
    joining = {}
    for entity, own in values.items():
        if sum(map(_is_unbroken, own)) < _UNBROKEN_FROM * len(own):
            continue
        signs: set[str] = set()
        for value in own:
            signs.update(*_INNER_SIGNS.findall(value))
        if "@" in signs or {".", "/"} <= signs:
            signs.update(_ADDRESS_SIGNS)
        signs.discard(" ")
        if not any(_goes_on(border, signs) for border in borders[entity]):
            joining[entity] = "".join(sorted(signs))
    return joining


def _is_unbroken(value: str) -> bool:
    return " " not in value and not is_unspaced(value) and len(tokenize(value)) > 1 and any(map(str.isalpha, value))


def _goes_on(border: str, signs: set[str]) -> bool:
    """Whether the two characters beside a value, the nearer first, could be more of it."""
    first = border.lstrip("".join(signs))[:1]
    return first.isalnum() and not is_unspaced(first)
