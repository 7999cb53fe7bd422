"""Entity substitution: examples with other values, which teach a tagger to go by context and to read short answers."""

from collections import Counter, defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import replace
from random import Random

from dietlite.data.augmentation.entity_values import Values, WordMaker
from dietlite.data.augmentation.noise import common_words, restyle
from dietlite.schema import Example, Span
from dietlite.text.tokenizer import is_unspaced, tokenize, wording

# The shares of the kinds of variant. The rest are examples with other values.
_ANSWERS = 0.2  # a value alone, after the bot has asked for its type
_BARE_VALUES = 0.05  # a real value alone, unasked
_WITHOUT_ENTITIES = 0.15  # unknown words that are no entity

_REPLACED_RATE = 0.85  # of the entities in a variant
_STRAY_WORD_RATE = 0.25
_FOLLOWED_RATE = 0.2  # of the listed or capitalized values
_STORY_RATE = 0.15
_EMOJI_RATE = 0.05
_EMOJI = "🙏👍🙂😊😡"
_EXPECT_RATE = 0.25
_RESTYLED_RATE = 0.4
_SHORTEST_REQUEST = 3  # words
_BARE_FROM = 0.7  # the share of a text that its entities must cover to make it a bare answer


def variants(
    examples: Sequence[Example], listed: Mapping[str, Sequence[str]], count: int, random: Random
) -> list[Example]:
    """`count` augmented examples, or none if no example has an entity. `listed` has further values for each type."""
    if not any(example.entities for example in examples):
        return []
    maker = _VariantMaker(examples, listed, random)
    return [maker.make() for _ in range(count)]


def find_answer_intents(examples: Sequence[Example]) -> dict[str, str]:
    """For each entity type, the intent of a message that gives only a value of it.

    That is the intent with most such examples, like `inform`, or failing those the one in which the type is commonest.
    """
    bare: dict[str, Counter[str]] = defaultdict(Counter)
    anywhere: dict[str, Counter[str]] = defaultdict(Counter)
    for example in examples:
        if not example.intent:
            continue
        covered = sum(span.end - span.start for span in example.entities)
        for span in example.entities:
            anywhere[span.entity][example.intent] += 1
            if covered >= _BARE_FROM * len(example.text):
                bare[span.entity][example.intent] += 1
    return {entity: (bare[entity] or intents).most_common(1)[0][0] for entity, intents in anywhere.items()}


class _VariantMaker:
    def __init__(self, examples: Sequence[Example], listed: Mapping[str, Sequence[str]], random: Random) -> None:
        self._random = random
        self._listed = listed
        self._words = WordMaker(examples, random)
        self._values = Values(examples, listed, self._words, random)
        self._answer_intents = find_answer_intents(examples)
        self._wordings = {wording(example.text) for example in examples if len(example.text) < 50}
        self._common_words = common_words(examples)
        self._plain = [example for example in examples if not example.entities]
        self._by_type_and_intent: dict[str, dict[str | None, list[Example]]] = {}
        for example in examples:
            for span in example.entities:
                by_intent = self._by_type_and_intent.setdefault(span.entity, {})
                by_intent.setdefault(example.intent, []).append(example)
        self._types = list(self._by_type_and_intent)

    def make(self) -> Example:
        """One variant. Each type is as likely as any other, so that the rare ones gain most."""
        entity = self._random.choice(self._types)
        kind = self._random.random()
        if kind < _ANSWERS:
            example = self._answer(entity)
        elif kind < _ANSWERS + _BARE_VALUES:
            example = self._bare_value(entity)
        elif kind < _ANSWERS + _BARE_VALUES + _WITHOUT_ENTITIES and self._plain:
            example = self._with_expect(self._with_stray_word(self._random.choice(self._plain)), entity)
        else:
            example = self._in_context(entity)
        if self._random.random() < _RESTYLED_RATE:
            example = restyle(example, self._random)
        if self._random.random() < _EMOJI_RATE:
            example = replace(example, text=f"{example.text} {self._random.choice(_EMOJI)}")
        return example

    def _answer(self, entity: str) -> Example:
        value = self._values.any(entity)
        return Example(value, self._answer_intents.get(entity), (Span(0, len(value), entity, value),), (entity,))

    def _bare_value(self, entity: str) -> Example:
        """An example that is only a value. It has no intent, and yields to a real example with the same words."""
        value = self._values.real(entity)
        if wording(value) in self._wordings:
            return self._in_context(entity)
        return Example(value, None, (Span(0, len(value), entity, value),))

    def _in_context(self, entity: str) -> Example:
        """An intent is drawn by the root of its size, which keeps a large one from owning the values."""
        groups = list(self._by_type_and_intent[entity].values())
        [group] = self._random.choices(groups, [len(group) ** 0.5 for group in groups])
        example = self._random.choice(group)
        for index in reversed(range(len(example.entities))):
            span = example.entities[index]
            if _stands_alone(span, example) and self._random.random() < _REPLACED_RATE:
                example = self._with_other_value(example, span)
        if self._random.random() < _STRAY_WORD_RATE:
            example = self._with_stray_word(example)
        if self._random.random() < _STORY_RATE:
            example = self._with_story(example)
        return self._with_expect(example, self._random.choice([entity, entity, self._random.choice(self._types)]))

    def _with_other_value(self, example: Example, span: Span) -> Example:
        """Where a list or its capitals show the end of the value, unknown words that are no part of it may follow."""
        value = self._values.any(span.entity)
        listed = self._listed.get(span.entity)
        if (listed or value.istitle()) and not is_unspaced(example.text) and self._random.random() < _FOLLOWED_RATE:
            words = [self._words.like("word") for _ in range(self._random.randint(1, 3))]
            example = with_text(example, span.end, span.end, f" {' '.join(words)}")
            if listed:
                value = self._random.choice(listed)
        return with_text(example, span.start, span.end, value)

    def _with_expect(self, example: Example, entity: str) -> Example:
        """Sometimes adds an `expect`, since people also answer in whole sentences, or not what was asked."""
        if not example.expect and self._random.random() < _EXPECT_RATE:
            return replace(example, expect=(entity,))
        return example

    def _with_story(self, example: Example) -> Example:
        """Puts a clause of common and unknown words before or after the request."""
        if not self._common_words or len(example.text.split()) < _SHORTEST_REQUEST:
            return example
        words = []
        for word in self._random.choices(self._common_words, k=self._random.randint(3, 9)):
            words.append(self._random.choice([word, self._words.like(word)]))
        story = " ".join(words)
        mark = self._random.choice(",.")
        if self._random.random() < 0.7:
            return with_text(example, 0, 0, f"{story}{mark} ")
        return replace(example, text=f"{example.text}{mark} {story}")

    def _with_stray_word(self, example: Example) -> Example:
        """Puts an unknown word before one of the words that are not in or next to an entity."""
        places = []
        for token in tokenize(example.text):
            is_free = not any(span.start <= token.start <= span.end + 1 for span in example.entities)
            begins_word = not example.text[token.start - 1 : token.start].strip() or is_unspaced(token.text)
            if is_free and begins_word and token.text.isalpha():
                places.append(token)
        if len(places) < 2:
            return example
        token = self._random.choice(places)
        gap = "" if is_unspaced(token.text) else " "
        return with_text(example, token.start, token.start, self._words.like(token.text.lower()) + gap)


def _stands_alone(span: Span, example: Example) -> bool:
    """Whether the span is no part of a compound, and has no second type."""
    text = example.text
    for edge in (span.start, span.end):
        pair = text[max(edge - 1, 0) : edge + 1]
        if len(pair) == 2 and pair.isalnum() and not any(map(is_unspaced, pair)):
            return False
    return sum(other.overlaps(span) for other in example.entities) == 1


def with_text(example: Example, start: int, end: int, new: str) -> Example:
    """The example with `new` in place of `text[start:end]`, which is a whole entity or outside all."""
    growth = len(new) - (end - start)
    spans = []
    for span in example.entities:
        if (span.start, span.end) == (start, end):
            spans.append(replace(span, end=end + growth, value=new))
        elif span.start >= end:
            spans.append(replace(span, start=span.start + growth, end=span.end + growth))
        else:
            spans.append(span)
    return replace(example, text=example.text[:start] + new + example.text[end:], entities=tuple(spans))
