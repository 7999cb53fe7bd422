"""Groups the messages for which a model has no intent. A large group suggests an intent that is missing."""

from collections import Counter
from collections.abc import Callable, Sequence
from random import Random
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from dietlite.evaluation.review.messages import Distinct
from dietlite.features.similarity import TermIndex
from dietlite.labels import Floats32
from dietlite.text.tokenizer import normalize, tokenize

_MOST_COMPARED = 2000  # of the unknown messages, and again of the others
_MOST_GROUPS = 20
_LEAST_MEMBERS = 3
_NEAR = 0.3  # the similarity from which a message helps to found a group
_BELONGS = 0.2  # the mean similarity to the founders from which it joins
_KEYWORDS = 3


class Group(NamedTuple):
    """Similar unknown messages, the most typical first, and the words that set them apart."""

    members: list[Distinct]
    keywords: list[str]

    @property
    def occurrences(self) -> int:
        """How many of the log's messages it has."""
        return sum(member.occurrences for member in self.members)


def group_unknown(
    unknown: Sequence[Distinct], known: Sequence[Distinct], is_labelled: Callable[[Distinct], bool]
) -> list[Group]:
    """The largest groups first. In a large log, they are found among the commonest unknown messages."""
    with_words = [one for one in unknown if any(map(str.isalpha, one.form))]
    unknown = [one for one in _commonest(with_words) if not is_labelled(one)]
    known = _commonest(known)
    texts = [one.message.text for one in unknown + known]  # the known ones show which words are merely common
    index = TermIndex(texts)
    similarities = np.zeros((len(unknown), len(unknown)), np.float32)
    for row, one in enumerate(unknown):
        similarities[row] = index.similarities(one.message.text)[: len(unknown)]

    everywhere = _count_words(texts)
    groups = []
    for positions in _cluster(similarities):
        members = [unknown[position] for position in positions]
        groups.append(Group(members, _keywords([one.message.text for one in members], everywhere)))
    return sorted(groups, key=lambda group: -group.occurrences)


def _commonest(messages: Sequence[Distinct]) -> list[Distinct]:
    """The commonest messages. Ties are broken at random, so that the sample is not just the log's first day."""
    shuffled = Random(0).sample(messages, len(messages))
    return sorted(shuffled, key=lambda one: -one.occurrences)[:_MOST_COMPARED]


def _cluster(similarities: Floats32) -> list[NDArray[np.intp]]:
    """Greedy clustering: the message with the most close neighbours forms a group with them, until none is left."""
    closeness = np.where(similarities >= _NEAR, similarities, 0)
    is_free = np.ones(len(similarities), bool)
    clusters: list[NDArray[np.intp]] = []
    while len(clusters) < _MOST_GROUPS and is_free.any():
        centre = np.argmax((closeness @ is_free) * is_free)
        is_founder = (closeness[centre] > 0) & is_free
        if is_founder.sum() < _LEAST_MEMBERS:
            break
        typicality = similarities[is_founder].mean(axis=0)
        members = np.flatnonzero((is_founder | (typicality >= _BELONGS)) & is_free)
        clusters.append(members[np.argsort(-typicality[members], kind="stable")])
        is_free[members] = False
    return clusters


def _count_words(texts: Sequence[str]) -> Counter[str]:
    """Each word's document frequency."""
    counts: Counter[str] = Counter()
    for text in texts:
        counts.update(sorted({normalize(token.text) for token in tokenize(text) if token.text[0].isalpha()}))
    return counts


def _keywords(texts: Sequence[str], everywhere: Counter[str]) -> list[str]:
    """The words that many of the texts have, and few others."""
    inside = _count_words(texts)
    shared = [word for word, count in inside.items() if count > 1]
    return sorted(shared, key=lambda word: -(inside[word] ** 2) / everywhere[word])[:_KEYWORDS]
