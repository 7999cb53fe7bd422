"""A group's results sentence by sentence, from which intervals and paired tests are drawn."""

from collections import defaultdict
from collections.abc import Sequence
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from dietlite.evaluation.significance import Terms, ratio, terms
from dietlite.schema import Example
from dietlite.storage.groups import Group
from dietlite.storage.run_folder import RunFolder

_SCORES = ("intent", "entity_exact", "cer")


class SentenceResults(NamedTuple):
    """A group's results on its test sentences. Two groups can be compared if their `examples` are equal."""

    examples: list[Sequence[Example]]  # of each fold
    terms: dict[str, Terms]  # of each score: averaged over seeds, fold after fold


def value_of(sentences: Terms) -> float:
    """Returns the score of all the sentences together."""
    return float(ratio(sentences.sum(axis=0)))


def read_results(folder: Path, group: Group) -> SentenceResults:
    """Reads the predictions of the group's finished runs, which lie below `folder`."""
    examples_by_fold: dict[Any, Sequence[Example]] = {}
    runs_by_fold = defaultdict(list)  # the terms of each seed
    available = set(_SCORES)  # the scores that every run has
    for run in sorted(group.runs, key=lambda run: str(run.fold_and_seed)):
        if not run.metrics:
            continue
        gold, predictions = RunFolder(folder / run.name).read_predictions()
        if not gold or examples_by_fold.setdefault(run.fold, gold) != gold:
            continue
        run_terms = terms(gold, predictions)
        runs_by_fold[run.fold].append(run_terms)
        available &= run_terms.keys() & _learnt_scores(run.metrics)

    pooled = {}
    for score in _SCORES:
        if runs_by_fold and score in available:
            pooled[score] = np.vstack([_mean_terms(seeds, score) for seeds in runs_by_fold.values()])
    return SentenceResults(list(examples_by_fold.values()), pooled)


def _learnt_scores(metrics: dict[str, Any]) -> set[str]:
    """The scores of the tasks that the run was trained for."""
    scores = set(metrics["test"])
    if "entity_exact" in scores:
        scores.add("cer")
    return scores


def _mean_terms(seeds: Sequence[dict[str, Terms]], score: str) -> Terms:
    return np.mean([seed[score] for seed in seeds], axis=0)
