"""Which words of the examples a saved model must not give away. docs/saved-model.md says what remains."""

import re
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, field

from dietlite.schema import Example
from dietlite.text.language import Language, guess_language
from dietlite.text.spelling import letters_of, words_in
from dietlite.text.tokenizer import Token, is_unspaced, tokenize, wording

_MIN_SECRET_DIGITS = 3  # digits
_MIN_COMMON_ZIPF = 3.5  # the Zipf frequency of the commonest 15,000 words or so, which identify nobody
_ADDRESS = re.compile(r"\S*(?:@|://|www\.)\S*")


@dataclass(frozen=True)
class Privacy:
    """The words that a saved model must hide. Only one example has each. They are as `letters_of` gives them."""

    rare: frozenset[str] = field(default_factory=frozenset)  # never stored in clear
    secret: frozenset[str] = field(default_factory=frozenset)  # nor are their n-grams, from which they could be spelt
    hides_word_order: bool = False  # pairs of words that only one example has are not stored


def find_private_words(examples: Sequence[Example], listed: Iterable[str]) -> Privacy:
    """Finds the rare words, names, numbers and addresses that only one example has.

    The `listed` values are the user's own choice, and are not private.
    """
    distinct = list({wording(example.text): example for example in examples}.values())
    sentences = [tokenize(example.text) for example in distinct]
    language = guess_language(letters_of(token.text) for tokens in sentences for token in tokens)
    counts: Counter[str] = Counter()
    for tokens in sentences:
        counts.update({letters_of(word) for word in (*words_in(tokens), *(token.text for token in tokens))})
    once = {word for word, count in counts.items() if count == 1}
    once.difference_update(letters_of(token.text) for value in listed for token in tokenize(value))

    rare: set[str] = set()
    secret = set()
    for example, tokens in zip(distinct, sentences, strict=True):
        uncommon = (word for word in words_in(tokens) if letters_of(word) in once and not _is_common(word, language))
        rare.update(map(letters_of, uncommon))
        for token, is_certain in _personal_tokens(example, tokens, language):
            word = letters_of(token.text)
            if word in once and (is_certain or word in rare):
                secret.add(word)
            elif word in once and token.text.istitle():
                rare.add(word)
    return Privacy(frozenset(rare | secret), frozenset(secret), hides_word_order=True)


def _is_common(word: str, language: Language) -> bool:
    return is_unspaced(word) or language.zipf(word) >= _MIN_COMMON_ZIPF


def _personal_tokens(example: Example, tokens: Sequence[Token], language: Language) -> Iterator[tuple[Token, bool]]:
    """Long numbers and the parts of addresses, which are certainly personal, and the words that may be names."""
    addresses = [match.span() for match in _ADDRESS.finditer(example.text)] if len(example.text) < 10_000 else []
    for index, token in enumerate(tokens):
        if token.text.isdigit():
            if len(token.text) >= _MIN_SECRET_DIGITS:
                yield token, True
        elif not token.text[0].isalpha() or is_unspaced(token.text):
            continue
        elif any(start <= token.start < end for start, end in addresses):
            yield token, True
        elif any(span.start <= token.start < span.end for span in example.entities) or (
            index and token.text[0].isupper() and not language.capitalizes_nouns
        ):
            yield token, False
