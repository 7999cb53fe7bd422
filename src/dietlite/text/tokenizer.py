"""The one tokenizer of training and inference.

It cuts wherever an entity might begin or end: `l'hôtel` is three tokens, and `3pm` two. Saved models depend on these
rules, so changing them takes a new format version.
"""

import re
import unicodedata
from typing import NamedTuple

import regex

# Attention takes memory in the square of a text's length.
MAX_TOKENS = 2048

# Scripts without spaces, and Hangul, whose particles are glued to their noun.
_UNSPACED = r"[\p{Han}\p{Hiragana}\p{Katakana}\p{Hangul}\p{Thai}\p{Lao}\p{Khmer}\p{Myanmar}\p{Tibetan}\p{Yi}ーｰ]"
_LETTER = rf"[\p{{L}}--{_UNSPACED}]"
_INVISIBLE = r"[\s\p{Z}\p{Cc}\p{Cf}]"
_TOKEN = regex.compile(
    rf"""
      {_LETTER} (?: {_LETTER} | \p{{M}} | [\xad\u200c\u200d\u2060]+ (?={_LETTER}) )*  # a word, through its joiners
    | (?: \d (?! \p{{M}} ) )+                                                         # digits, but not a keycap
    | (?! {_INVISIBLE} ) \X                                                           # one character, as it is seen
    """,
    regex.VERBOSE | regex.VERSION1,
)
_UNSPACED_CHARACTER = regex.compile(_UNSPACED)
_ASCII_TOKEN = re.compile("[A-Za-z]+|[0-9]+|[!-~]")  # the same for such text, and much faster
_FOLDED = str.maketrans("‘’ʼ“”", "'''\"\"", "\xad\u2060\ufe0e\ufe0f")


class Token(NamedTuple):
    """A word, a number or a sign.

    Attributes:
        text: Its characters.
        start: The offset of its first character in the message.
        end: The offset after its last character.
    """

    text: str
    start: int
    end: int


def tokenize(text: str) -> list[Token]:
    """Cuts a text into tokens. Spaces and invisible characters belong to none."""
    matches = _ASCII_TOKEN.finditer(text) if text.isascii() else _TOKEN.finditer(text)
    return [Token(match[0], match.start(), match.end()) for match in matches]


def has_tokens(text: str) -> bool:
    """Whether the text is not blank."""
    return _TOKEN.search(text) is not None


def is_unspaced(word: str) -> bool:
    """Whether the word begins in a script that is read character by character, such as Chinese."""
    return not word.isascii() and _UNSPACED_CHARACTER.match(word) is not None


def normalize(word: str) -> str:
    """The form under which a word is looked up: case, composition, width and the style of quotes do not count."""
    return word.lower() if word.isascii() else unicodedata.normalize("NFKC", word).lower().translate(_FOLDED)


def wording(text: str) -> str:
    """A key for finding duplicates: the text's normalized tokens, with a space between them."""
    return normalize(" ".join(_TOKEN.findall(text)))
