"""`expect`: the bot has just asked for some entity types, so a short message is probably one of them."""

from collections.abc import Callable, Collection, Iterable, Iterator, Sequence
from itertools import repeat

from dietlite.errors import DataError, some_of
from dietlite.features.featurizer import Sentence
from dietlite.schema import Entity

# One type, several types, or for a batch either of those for each text.
Expect = str | Sequence[str] | None
BatchExpect = Expect | Sequence[Expect]

MOST_ANSWER_WORDS = 3  # of an answer that is taken whole
GUESS_CONFIDENCE = 0.5  # of an entity that the network did not find
_CLOSING_MARKS = set(".,!?…。，！？")


def pair_with_expect(
    texts: Iterable[str], expect: BatchExpect, known_types: Collection[str] | None = None
) -> Iterator[tuple[str, tuple[str, ...]]]:
    """Each text with its expected types. A flat list of types holds for all texts.

    Raises `DataError` for a malformed `expect`, or for a type that is not among the `known_types`, if those are given.
    """
    if not isinstance(expect, list | tuple) or all(isinstance(one, str) for one in expect):
        return zip(texts, repeat(_checked(expect, known_types)))
    texts = list(texts)
    if len(texts) != len(expect):
        raise DataError(f"There are {len(texts)} texts, but expect has {len(expect)} lists. Give one for each text.")
    return zip(texts, [_checked(one, known_types) for one in expect], strict=True)


def _checked(expect: object, known_types: Collection[str] | None) -> tuple[str, ...]:
    if expect is None:
        return ()
    if isinstance(expect, str):
        expect = [expect]
    if not isinstance(expect, list | tuple) or not all(isinstance(name, str) for name in expect):
        raise DataError('expect takes a list of entity types, such as ["city"].')
    for name in expect:
        if known_types is not None and name not in known_types:
            types = some_of(sorted(known_types), most=20) or "none"
            raise DataError(f"expect names {name[:100]!r}, which is not one of the model's entity types: {types}.")
    return tuple(dict.fromkeys(expect))


def with_answer(sentence: Sentence, entities: list[Entity], is_known: Callable[[str], bool]) -> list[Entity]:
    """If nothing expected was found in a short message of numbers and unknown words, all of it is the answer.

    A known word, as in "no idea", shows that the message means something else.
    """
    if not sentence.expect or any(entity.entity in sentence.expect for entity in entities):
        return entities
    if len(sentence.text.split()) > MOST_ANSWER_WORDS or not any(word.isalnum() for word in sentence.words):
        return entities
    if any(word.isalpha() and is_known(word) for word in sentence.words):
        return entities
    start = sentence.tokens[0].start
    end = max(token.end for token in sentence.tokens if token.text not in _CLOSING_MARKS)
    return [Entity(start, end, sentence.expect[0], sentence.text[start:end], confidence=GUESS_CONFIDENCE)]
