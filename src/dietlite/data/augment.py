"""Texts made up for training, since people type what no example shows: other punctuation or case, and nonsense."""

from collections import Counter, defaultdict
from collections.abc import Sequence
from dataclasses import replace
from random import Random
from string import ascii_lowercase, digits

from dietlite.schema import FALLBACK, Example
from dietlite.text.tokenizer import tokenize, wording

_CLOSINGS = (".", ".", "!", "!", "?", "?", "...", "!!", "!!!", "??", "?!", " ?", " !", " :)", "", "")
_WIDE_CLOSINGS = ("。", "。", "！", "？", "！！", ".", "!", "?", "")
_MARKS = ".!?…。！？ "
_FOREIGN = ("абвгджзклмнпстфцшщыэюя", "αβγδεζηθλμξπσφψω", "אבגדהוזחטיכלמנסע", "齉龘麤鱻灥靐飝厵", "#$%&*+?^~")
_LARGEST_ALPHABET = 100


def restyled(examples: Sequence[Example], count: int, random: Random) -> list[Example]:
    """Copies that mean the same."""
    return [_restyle(example, random) for example in random.choices(examples, k=count)]


def _restyle(example: Example, random: Random) -> Example:
    text, spans = example.text, example.entities
    last_end = max((span.end for span in spans), default=1)
    if bare := text.rstrip(_MARKS):
        is_wide = ord(bare[-1]) in range(0x3000, 0xA000)
        text = text[: max(len(bare), last_end)] + random.choice(_WIDE_CLOSINGS if is_wide else _CLOSINGS)
    gaps = [at for at in range(1, len(bare)) if text[at] == " " and text[at - 1].isalnum()]
    gaps = [at for at in gaps if not any(span.start <= at < span.end for span in spans)]
    if gaps and random.random() < 0.25:
        at = random.choice(gaps)
        text = f"{text[:at]},{text[at:]}"
        spans = tuple(replace(one, start=one.start + 1, end=one.end + 1) if one.start > at else one for one in spans)
    recased = random.choice([text, text.lower(), text[0].upper() + text[1:]])
    return Example(recased if len(recased) == len(text) else text, example.intent, spans)


def gibberish(examples: Sequence[Example], count: int, random: Random) -> list[Example]:
    """Of the intent `nlu_fallback`: random keys, and unknown words among those that say nothing of the intent."""
    intents_of: dict[str, Counter[str | None]] = defaultdict(Counter)
    for example in examples:
        for word in wording(example.text).split():
            intents_of[word][example.intent] += 1
    words = [word for word in intents_of if word.isalpha()]
    letters = sorted({letter for word in words for letter in word})
    alphabet = "".join(letters) if 0 < len(letters) <= _LARGEST_ALPHABET else ascii_lowercase
    common = [word for word in words if _says_little(intents_of[word])]
    weights = [intents_of[word].total() for word in common]
    long_words = [word for word in words if len(word) > 3] or [ascii_lowercase]

    def keys() -> str:
        pool = random.choice([alphabet, alphabet, ascii_lowercase + digits, *random.choices(_FOREIGN, k=2)])
        return " ".join(_mash(pool, random) for _ in range(random.choice([1, 1, 1, 2, 2, 3, 4])))

    def off_topic() -> str:
        made = [_blend(long_words, random) for _ in range(random.randint(2, 4))]
        made += random.choices(common, weights, k=random.randint(1, 5)) if common else [_blend(long_words, random)]
        return " ".join(random.sample(made, len(made)))

    texts = (random.choice([keys, off_topic])() for _ in range(count))
    made_up = [Example(text, FALLBACK) for text in texts if any(one.text not in intents_of for one in tokenize(text))]
    return [_restyle(example, random) if random.random() < 0.3 else example for example in made_up]


def _says_little(intents: Counter[str | None]) -> bool:
    return len(intents) >= 3 and max(intents.values()) < 0.6 * intents.total()


def _mash(pool: str, random: Random) -> str:
    return "".join(random.choices(pool, k=random.randint(3, 10)))


def _blend(words: Sequence[str], random: Random) -> str:
    """Sounds like the language, and means nothing."""
    starts = ((word, random.randrange(len(word) - 1)) for word in random.choices(words, k=random.randint(2, 4)))
    return "".join(word[start : start + 2] for word, start in starts)
