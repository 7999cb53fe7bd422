"""More examples for an intent whose opposite has far more: `turn on my lamp` lends its wording to `turn off`.

Otherwise a model takes every wording of the larger intent for a sign of it, and overlooks the one word that counts.
"""

from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import replace
from itertools import permutations
from random import Random
from typing import NamedTuple

from dietlite.data.augmentation.substitution import with_text
from dietlite.schema import Example
from dietlite.text.tokenizer import Token, normalize, tokenize, wording

_CUE_FROM = 0.5  # the share of an intent's examples that must have a word for it to be that intent's cue
_LOPSIDED_FROM = 3  # times as many examples
_FEWEST_EXAMPLES = 3
_MOST_SHARE = 0.1  # of all examples, that are added
_MOST_FOR_SMALL_DATA = 100


class _Cue(NamedTuple):
    intent: str
    word: str


def opposites(examples: Sequence[Example], random: Random) -> list[Example]:
    """Examples of large intents with their cue word swapped, and labelled as the small intent of the other cue.

    Two intents are opposites if two of their examples differ only in their cues, and neither ever has the other's.
    """
    by_intent: dict[str, list[Example]] = defaultdict(list)
    for example in examples:
        if example.intent:
            by_intent[example.intent].append(example)
    known = {wording(example.text) for example in examples}
    made = []
    for large, small in _lopsided_pairs(by_intent):
        swapped = [_swapped(example, large.word, small) for example in by_intent[large.intent]]
        new = [example for example in swapped if example and wording(example.text) not in known]
        made += random.sample(new, min(len(new), len(swapped) // 2))
    most = max(int(_MOST_SHARE * len(examples)), _MOST_FOR_SMALL_DATA)
    return random.sample(made, min(len(made), most))


def _lopsided_pairs(by_intent: dict[str, list[Example]]) -> Iterator[tuple[_Cue, _Cue]]:
    word_counts: dict[str, Counter[str]] = {}
    cues_in_frame: dict[tuple[str, ...], set[_Cue]] = defaultdict(set)
    for intent, examples in by_intent.items():
        sentences = [_frame(example) for example in examples]
        counts = word_counts[intent] = Counter()
        for words in sentences:
            counts.update(set(words))
        for words in sentences:
            for index, word in enumerate(words):
                if len(words) > 1 and word.isalpha() and counts[word] >= _CUE_FROM * len(examples):
                    cues_in_frame[(*words[:index], "", *words[index + 1 :])].add(_Cue(intent, word))

    pairs: set[tuple[_Cue, _Cue]] = set()
    for cues in cues_in_frame.values():
        pairs.update(permutations(cues, 2))
    for large, small in sorted(pairs):
        size = len(by_intent[small.intent])
        is_lopsided = size >= _FEWEST_EXAMPLES and len(by_intent[large.intent]) >= _LOPSIDED_FROM * size
        if is_lopsided and not word_counts[large.intent][small.word] and not word_counts[small.intent][large.word]:
            yield large, small


def _frame(example: Example) -> list[str]:
    """The example's words, with each entity as its type."""
    words = [(token.start, normalize(token.text)) for token in _plain_words(example)]
    words += [(span.start, f"<{span.entity}>") for span in example.entities]
    return [word for _, word in sorted(words)]


def _plain_words(example: Example) -> Iterator[Token]:
    for token in tokenize(example.text):
        is_entity = any(span.start < token.end and token.start < span.end for span in example.entities)
        if token.text[0].isalnum() and not is_entity:
            yield token


def _swapped(example: Example, word: str, cue: _Cue) -> Example | None:
    places = [token for token in _plain_words(example) if normalize(token.text) == word]
    if len(places) != 1:
        return None
    return replace(with_text(example, places[0].start, places[0].end, cue.word), intent=cue.intent)
