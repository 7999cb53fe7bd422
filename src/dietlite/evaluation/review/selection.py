"""Chooses the messages to label: those that stand for the most doubt that no earlier choice stands for.

A label helps with its own message, and in part with similar ones. This is the problem of facility location, for which
greedy choice is near the best. A message's gain can only fall, so few gains need working out again after each choice.
"""

import heapq
from collections.abc import Iterator, Sequence
from itertools import islice
from typing import NamedTuple

import numpy as np
from rapidfuzz import distance, process
from tqdm import tqdm

from dietlite.evaluation.review.doubt import Candidate
from dietlite.features.similarity import Floats32, TermIndex
from dietlite.text.tokenizer import is_unspaced

_LEAST_POOL = 3000  # only the most doubted messages are compared with each other
_POOL_PER_CHOICE = 5
_TELLING_FROM = 40  # characters; a shorter message teaches less

# Two messages with the same answer are near-duplicates if this share of their characters or of their terms agrees.
_SAME_CHARACTERS = 0.85
_SAME_TERMS = 0.8


class Choice(NamedTuple):
    """A message to label, and the near-duplicates that it stands for, the commonest first."""

    candidate: Candidate
    duplicates: list[Candidate]


def choose(candidates: Sequence[Candidate], count: int) -> list[Choice]:
    """Up to `count` messages, the most useful first."""
    ranked = sorted(candidates, key=_weight, reverse=True)
    choices = islice(_in_order_of_gain(ranked, max(_LEAST_POOL, _POOL_PER_CHOICE * count)), count)
    return list(tqdm(choices, total=count, desc="Choosing", unit=" messages", leave=False, delay=1, disable=None))


def _weight(candidate: Candidate) -> float:
    return candidate.doubt * candidate.occurrences * min(len(candidate.form) / _TELLING_FROM, 1) ** 0.5


def _in_order_of_gain(ranked: Sequence[Candidate], pool_size: int) -> Iterator[Choice]:
    pool = ranked[:pool_size]
    forms = [candidate.form for candidate in ranked]
    index = TermIndex([candidate.example.text for candidate in pool])
    weights = np.array([_weight(candidate) for candidate in pool])
    covered = np.zeros(len(pool))  # for each message, how much the choices so far help with it
    taken: set[int] = set()

    queue = [(-np.inf, position) for position in range(len(pool))]  # by the negative of the last known gain
    while queue:
        _, position = heapq.heappop(queue)
        if position in taken:
            continue
        similarities = index.similarities(pool[position].example.text)
        helped = similarities**2
        gain = float(np.maximum(helped - covered, 0) @ weights)
        if queue and gain < -queue[0][0]:
            heapq.heappush(queue, (-gain, position))
            continue

        taken.add(position)
        near = sorted(_near_duplicates(position, ranked, forms, similarities) - taken)
        taken.update(near)
        covered = np.maximum(covered, helped)
        covered[[other for other in near if other < len(pool)]] = 1
        yield Choice(pool[position], sorted((ranked[other] for other in near), key=lambda one: -one.occurrences))


def _near_duplicates(position: int, ranked: Sequence[Candidate], forms: list[str], similarities: Floats32) -> set[int]:
    """A single typo makes one whatever the answer. Otherwise the answers must agree, as "unblock" is near "block"."""
    own = ranked[position]
    scorer = distance.OSA.normalized_similarity
    by_characters = process.extract(own.form, forms, scorer=scorer, score_cutoff=_SAME_CHARACTERS, limit=None)
    near = {other for _, _, other in by_characters} | set(np.flatnonzero(similarities >= _SAME_TERMS).tolist())
    return {other for other in near if ranked[other].answer == own.answer or _is_typo(own.form, forms[other])}


def _is_typo(form: str, other: str) -> bool:
    """In a script such as Chinese, one other character is another word."""
    return distance.OSA.distance(form, other) <= 1 and not any(map(is_unspaced, form))
