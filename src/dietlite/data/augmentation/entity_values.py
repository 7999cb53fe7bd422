"""Draws entity values for augmentation: real ones from the examples and the lists, and synthetic look-alikes."""

from collections import Counter, defaultdict
from collections.abc import Mapping, Sequence
from itertools import pairwise
from random import Random

from dietlite.schema import Example
from dietlite.text.tokenizer import is_unspaced, tokenize

_LISTED_RATE = 0.35  # of the values of a type that has a list
_MADE_UP_RATE = 0.65  # of the others
_MADE_UP_RATE_IF_CLOSED = 0.25  # for a type whose every value recurs, as the days of the week do
_CHANGE_RATE = 0.75  # of the words of a value that is the model for a made-up one
_REAL_WORD_RATE = 0.1  # of made-up words: a rare word of the examples, since names are often made of common words
_SIGN_RATE = 0.18  # of the words that lengthen a value: joined by a sign, and not by a space
_SIGNS_IN_NAMES = ("-", "-", "-", " & ", "&", "'")
_LENGTHENED_RATES = (0.35, 0.5)  # the least and the most; between them, the share of values with several words
_LENGTHENED_AGAIN_RATE = 0.2
_FIXED_FROM = 3  # a word in this many different values is part of their form, as `people` is in `4 people`
_WORD_LENGTHS = (2, 3, 4, 4, 5, 5, 6, 6, 7, 7, 8, 9, 10)


class WordMaker:
    """Makes pseudo-words from the letter bigrams of the examples' words."""

    def __init__(self, examples: Sequence[Example], random: Random) -> None:
        self._random = random
        counts: Counter[str] = Counter()
        for example in examples:
            counts.update(token.text.lower() for token in tokenize(example.text) if token.text.isalpha())
        self._known = set(counts)
        self._rare = [word for word, count in counts.items() if count <= 2 and len(word) > 3]
        self._followers: dict[str, list[str]] = defaultdict(list)
        for word in counts:
            if len(word) > 1:
                for letter, follower in pairwise(f" {word}"):
                    self._followers[letter].append(follower)

    def like(self, word: str) -> str:
        """A new word in the script and the case of `word`."""
        if is_unspaced(word):
            neighbour = chr(ord(word[0]) + self._random.randint(1, 40))
            return neighbour if is_unspaced(neighbour) and neighbour.isalpha() else word
        new = self._word() or word
        if word.isupper() and len(word) > 1:
            return new.upper()
        return new.capitalize() if word[0].isupper() else new

    def _word(self) -> str:
        if self._rare and self._random.random() < _REAL_WORD_RATE:
            return self._random.choice(self._rare)
        word = " "
        for _ in range(self._random.choice(_WORD_LENGTHS)):
            if followers := self._followers.get(word[-1]) or self._followers.get(" "):
                word += self._random.choice(followers)
        word = word.strip()
        return word + word if word in self._known else word


class Values:
    """Draws values for the entity types of some examples. `listed` has each type's lookup entries and synonyms."""

    def __init__(
        self, examples: Sequence[Example], listed: Mapping[str, Sequence[str]], words: WordMaker, random: Random
    ) -> None:
        self._listed = listed
        self._words = words
        self._random = random
        mentions: dict[str, list[str]] = defaultdict(list)
        neighbours: Counter[str] = Counter()
        for example in examples:
            for span in example.entities:
                mentions[span.entity].append(example.text[span.start : span.end])
            for left, right in pairwise(example.entities):
                if not example.text[left.end : right.start].strip():
                    neighbours.update([left.entity, right.entity])
        self._marked = {entity: list(dict.fromkeys(values)) for entity, values in mentions.items()}
        self._closed = {entity for entity, values in mentions.items() if _all_recur(values)}
        self._fixed_words = {entity: _fixed_words(values) for entity, values in self._marked.items()}
        self._lengthened_rates = {
            entity: _lengthened_rate(values, neighbours[entity] / len(mentions[entity]))
            for entity, values in self._marked.items()
        }

    def real(self, entity: str) -> str:
        """A value that an example marks or a list has."""
        if self._listed.get(entity) and self._random.random() < 0.5:
            return self._random.choice(self._listed[entity])
        return self._random.choice(self._marked[entity])

    def any(self, entity: str) -> str:
        """A real or a made-up value."""
        if self._listed.get(entity) and self._random.random() < _LISTED_RATE:
            return self._random.choice(self._listed[entity])
        value = self._random.choice(self._marked[entity])
        made_up_rate = _MADE_UP_RATE_IF_CLOSED if entity in self._closed else _MADE_UP_RATE
        if self._random.random() >= made_up_rate:
            return value
        value = self._changed(value, self._fixed_words[entity])
        if value.replace(" ", "").isalpha() and self._random.random() < self._lengthened_rates[entity]:
            value = self._lengthened(value, entity)
            if self._random.random() < _LENGTHENED_AGAIN_RATE:
                value = self._lengthened(value, entity)
        return value

    def _changed(self, value: str, fixed_words: set[str]) -> str:
        """The value with other digits and other words. Fixed words, very short words and signs stay."""
        for token in reversed(tokenize(value)):
            new = token.text
            if new.isascii() and new.isdigit():
                new = "".join(self._random.choices("0123456789", k=len(new)))
            elif _may_change(new, fixed_words) and self._random.random() < _CHANGE_RATE:
                new = self._words.like(new)
            value = value[: token.start] + new + value[token.end :]
        return value

    def _lengthened(self, value: str, entity: str) -> str:
        """The value with another word. Where a type has a list, that is left to say where its values end."""
        word = self._words.like(value.split()[-1])
        gap = " "
        if is_unspaced(value):
            gap = ""
        elif self._random.random() < _SIGN_RATE:
            gap = self._random.choice(_SIGNS_IN_NAMES) if value.istitle() else "-"
        if self._listed.get(entity) or self._random.random() < 0.5:
            return word + gap + value
        return value + gap + word


def _all_recur(values: Sequence[str]) -> bool:
    return min(Counter(value.lower() for value in values).values()) > 1


def _may_change(word: str, fixed_words: set[str]) -> bool:
    return word[0].isalpha() and word.lower() not in fixed_words and (len(word) > 2 or is_unspaced(word))


def _fixed_words(values: Sequence[str]) -> set[str]:
    counts: Counter[str] = Counter()
    for value in {value.lower() for value in values}:
        counts.update({token.text for token in tokenize(value)})
    return {word for word, count in counts.items() if count >= _FIXED_FROM}


def _lengthened_rate(values: Sequence[str], beside_another: float) -> float:
    """How often a type's values get a further word. One that stands beside another type would swallow that one."""
    several_words = sum(len(tokenize(value)) > 1 for value in values) / len(values)
    if beside_another > 0.5 and several_words < _LENGTHENED_RATES[0]:
        return 0.0
    return min(max(several_words, _LENGTHENED_RATES[0]), _LENGTHENED_RATES[1])
