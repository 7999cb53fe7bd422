"""Noise, since people type what no example shows: other punctuation or case, and gibberish.

A run that is resumed makes these again, so a change in how they draw random numbers needs a setting of its own.
"""

from collections import Counter, defaultdict
from collections.abc import Sequence
from dataclasses import replace
from random import Random
from string import ascii_lowercase, digits

from dietlite.schema import FALLBACK, Example, Span
from dietlite.text.tokenizer import tokenize, wording

_CLOSINGS = (".", ".", "!", "!", "?", "?", "...", "!!", "!!!", "??", "?!", " ?", " !", " :)", "", "")
_WIDE_CLOSINGS = ("。", "。", "！", "？", "！！", ".", "!", "?", "")
_WIDE_SCRIPTS = range(0x3000, 0xA000)
_MARKS = ".!?…。！？ "
_FOREIGN = ("абвгджзклмнпстфцшщыэюя", "αβγδεζηθλμξπσφψω", "אבגדהוזחטיכלמנסע", "齉龘麤鱻灥靐飝厵", "#$%&*+?^~")
_LARGEST_ALPHABET = 100
_COMMA_RATE = 0.25
_RESTYLED_GIBBERISH_RATE = 0.3


def restyled(examples: Sequence[Example], count: int, random: Random, even: bool = False) -> list[Example]:
    """Copies of examples with other case and punctuation. With `even`, each intent gets about equally many."""
    weights = None
    if even:
        sizes = Counter(example.intent for example in examples)
        weights = [1 / sizes[example.intent] for example in examples]
    return [restyle(example, random) for example in random.choices(examples, weights, k=count)]


def restyle(example: Example, random: Random) -> Example:
    """The example with another closing mark, and maybe with a comma and in another case."""
    text = example.text
    spans = example.entities
    bare = text.rstrip(_MARKS)
    if bare:
        last_end = max((span.end for span in spans), default=1)
        closings = _WIDE_CLOSINGS if ord(bare[-1]) in _WIDE_SCRIPTS else _CLOSINGS
        text = text[: max(len(bare), last_end)] + random.choice(closings)

    gaps = [at for at in range(1, len(bare)) if text[at] == " " and text[at - 1].isalnum() and _is_outside(at, spans)]
    if gaps and random.random() < _COMMA_RATE:
        at = random.choice(gaps)
        text = f"{text[:at]},{text[at:]}"
        spans = tuple(replace(one, start=one.start + 1, end=one.end + 1) if one.start > at else one for one in spans)

    recased = random.choice([text, text.lower(), text[0].upper() + text[1:]])
    if len(recased) == len(text):  # else the offsets would no longer fit
        text = recased
    return replace(example, text=text, entities=spans)


def _is_outside(offset: int, spans: Sequence[Span]) -> bool:
    return not any(span.start <= offset < span.end for span in spans)


def gibberish(examples: Sequence[Example], count: int, random: Random, off_topic: bool = True) -> list[Example]:
    """Random keys, as examples of the intent `nlu_fallback`.

    With `off_topic`, half of them are unknown words among those that say nothing of the intent.
    """
    nonsense = _Nonsense(examples, random)
    makers = [nonsense.keys, nonsense.off_topic] if off_topic else [nonsense.letter_keys]
    texts = [random.choice(makers)() for _ in range(count)]
    made_up = []
    for text in filter(nonsense.has_unknown_word, texts):
        example = Example(text, FALLBACK)
        if random.random() < _RESTYLED_GIBBERISH_RATE:
            example = restyle(example, random)
        made_up.append(example)
    return made_up


class _Nonsense:
    """Makes texts that mean nothing, of the letters and common words of some examples."""

    def __init__(self, examples: Sequence[Example], random: Random) -> None:
        self._random = random
        self._intents_of = _intents_by_word(examples)
        words = [word for word in self._intents_of if word.isalpha()]
        letters = sorted(set("".join(words)))
        self._alphabet = "".join(letters) if 0 < len(letters) <= _LARGEST_ALPHABET else ascii_lowercase
        self._common = [word for word in words if _says_little(self._intents_of[word])]
        self._weights = [self._intents_of[word].total() for word in self._common]
        self._long_words = [word for word in words if len(word) > 3] or [ascii_lowercase]

    def has_unknown_word(self, text: str) -> bool:
        return any(token.text not in self._intents_of for token in tokenize(text))

    def keys(self) -> str:
        foreign = self._random.choices(_FOREIGN, k=2)
        return self._mash(self._random.choice([self._alphabet, self._alphabet, ascii_lowercase + digits, *foreign]))

    def letter_keys(self) -> str:
        """Random letters. Digits would make a bare number or code look like nonsense."""
        return self._mash(self._random.choice([self._alphabet] * 3 + [self._random.choice(_FOREIGN)]), shortest=5)

    def off_topic(self) -> str:
        random = self._random
        words = [self._blend() for _ in range(random.randint(2, 4))]
        if self._common:
            words += random.choices(self._common, self._weights, k=random.randint(1, 5))
        else:
            words.append(self._blend())
        return " ".join(random.sample(words, len(words)))

    def _mash(self, keys: str, shortest: int = 3) -> str:
        random = self._random
        count = random.choice([1, 1, 1, 2, 2, 3, 4])
        return " ".join("".join(random.choices(keys, k=random.randint(shortest, 10))) for _ in range(count))

    def _blend(self) -> str:
        """A pseudo-word that sounds like the language."""
        blend = ""
        for word in self._random.choices(self._long_words, k=self._random.randint(2, 4)):
            start = self._random.randrange(len(word) - 1)
            blend += word[start : start + 2]
        return blend


def common_words(examples: Sequence[Example]) -> list[str]:
    """The words that say little of an example's intent."""
    return [word for word, intents in _intents_by_word(examples).items() if word.isalpha() and _says_little(intents)]


def _intents_by_word(examples: Sequence[Example]) -> dict[str, Counter[str | None]]:
    intents: dict[str, Counter[str | None]] = defaultdict(Counter)
    for example in examples:
        for word in wording(example.text).split():
            intents[word][example.intent] += 1
    return intents


def _says_little(intents: Counter[str | None]) -> bool:
    return len(intents) >= 3 and max(intents.values()) < 0.6 * intents.total()
