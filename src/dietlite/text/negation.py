"""Which words of a message are negated, as `block my card` is in "don't block my card, just show it".

One list of words serves all languages. A few mean something else in another, as `no` does in Portuguese. The examples
then have them too, so that training learns them as they are used.
Negation by a suffix, as in Turkish and Japanese, is left to the examples. Saved models depend on these lists.
"""

from collections.abc import Callable, Sequence

from dietlite.text.spelling import fold


def _folded(*lines: str) -> frozenset[str]:
    return frozenset(fold(word) for word in " ".join(lines).split())


_NEGATORS = _folded(
    "not never no dont",  # English; `no` is Spanish and Catalan too
    "pas jamais",  # French
    "nicht kein keine keinen keinem keiner niemals niet geen nooit",  # German and Dutch
    "non não nunca jamás",  # Italian, Portuguese and Spanish
    "ikke inte aldrig aldri",  # Scandinavian
    "nie nigdy не никогда ніколи δεν μην",  # Polish, Russian, Ukrainian and Greek
    "لا لن לא tidak jangan không đừng 不 别 別",  # Arabic, Hebrew, Indonesian, Vietnamese and Chinese
)
# These tell that something fails or has not happened. Who says "I can't pay" still wants to.
_COMPLAINTS = _folded("cant cannot couldnt doesnt didnt wont isnt arent wasnt havent hasnt 没 沒")
# So does a negator beside one of these, as in "not able to pay" and "I don't know how to pay".
_INABILITY = _folded(
    "can could able know understand remember see find have has had get is are was were am does did yet sure",
    "s m re ve there or working work received matter problem",
    "peux peut arrive sais comprends trouve ai est marche kann weiß finde habe ist funktioniert kan weet lukt",
    "puedo puede sé encuentro tengo he ha funciona posso consigo sei riesco so ho mogę wiem",
    "могу знаю работает 能 了 知",
)
_CLAUSE_ENDS = _folded(", . ; : ! ? ， 。 ； ！ ？ but just instead because mais sondern aber maar pero sino но 但 只")
_OPENERS = _NEGATORS | _COMPLAINTS | {"t"}  # the last is that of n't
_NEGATION_REACH = 5  # tokens
_REFUSAL_REACH = 9


def negated(words: Sequence[str]) -> list[bool]:
    """For each of a sentence's folded tokens, whether it closely follows a negator in the same clause."""
    return _scopes(words, _is_negator, _NEGATION_REACH)


def refused(words: Sequence[str]) -> list[bool]:
    """For each folded token, whether it belongs to something that the writer says not to do or not to want."""
    return _scopes(words, _is_refusal, _REFUSAL_REACH)


def _scopes(words: Sequence[str], opens: Callable[[Sequence[str], int], bool], reach: int) -> list[bool]:
    if _OPENERS.isdisjoint(words):  # as in most messages
        return [False] * len(words)
    flags = []
    left = 0
    for index, word in enumerate(words):
        if word in _CLAUSE_ENDS:
            left = 0
        if opens(words, index):
            flags.append(False)
            left = reach
        else:
            flags.append(left > 0)
            left -= 1
    return flags


def _is_negator(words: Sequence[str], index: int) -> bool:
    return words[index] in _NEGATORS or words[index] in _COMPLAINTS or _contracted_verb(words, index).endswith("n")


def _is_refusal(words: Sequence[str], index: int) -> bool:
    if words[index] not in _NEGATORS and _contracted_verb(words, index) != "don":
        return False
    # Without its comma, "no I want the other one" would refuse what it asks for.
    if words[index] == "no" and words[index + 1 : index + 2] in (["i"], ["no"], ["please"], ["thanks"], ["my"]):
        return False
    return _INABILITY.isdisjoint(words[max(index - 2, 0) : index + 2])


def _contracted_verb(words: Sequence[str], index: int) -> str:
    """`don` at the last of the three tokens of `don't`, and otherwise nothing."""
    if words[index] == "t" and index >= 2 and words[index - 1] == "'":
        return words[index - 2]
    return ""
