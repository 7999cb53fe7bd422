"""Trains a model for each share of a corpus, on the other shares."""

import logging
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from tempfile import TemporaryDirectory

from dietlite.data.corpus import Corpus
from dietlite.data.splits import SplitsWithResources, deal_folds
from dietlite.errors import ConfigError
from dietlite.hydra_app.main import fit_overrides
from dietlite.hydra_app.overrides import quote_if_needed
from dietlite.inference.model import Model
from dietlite.inference.saved import read_model
from dietlite.labels import Labels
from dietlite.schema import Prediction
from dietlite.text.tags import TagSet

log = logging.getLogger(__name__)

_OF_THE_DATA = ("dataset", "dataset.train", "dataset.valid", "dataset.test")


def cross_validate(
    corpus: Corpus, folds: int, overrides: Sequence[str], threshold: float | None
) -> tuple[list[Prediction], Labels, float]:
    """A prediction for each example, the labels of all models together, and their threshold."""
    if taken := [one for one in overrides if one.partition("=")[0] in _OF_THE_DATA]:
        raise ConfigError(f"{taken[0]} does not go with --folds, which takes its splits from DATA.")
    examples, settings = corpus.examples, ["dataset=files", "dataset.train=DATA", *map(quote_if_needed, overrides)]
    dealt = deal_folds(examples, folds, seed=0)
    predictions: dict[int, Prediction] = {}
    intents, entities = set[str](), set[str]()
    for fold in range(folds):
        held = [index for index, at in enumerate(dealt) if at == fold]
        train = [example for example, at in zip(examples, dealt, strict=True) if at != fold]
        log.info("Fold %d of %d: training on %s examples", fold + 1, folds, f"{len(train):,}")
        with TemporaryDirectory() as folder, _only(logging.ERROR if fold else logging.WARNING):
            fit_overrides(Path(folder), settings, SplitsWithResources(train, resources=corpus.resources))
            saved = read_model(Path(folder))
            predictions |= zip(held, Model(saved, threshold).parse_batch(examples[at].text for at in held), strict=True)
        intents.update(saved.labels.intents)
        entities.update(saved.labels.tags.entities)
    labels = Labels(tuple(intents), TagSet(tuple(entities), saved.labels.tags.scheme))
    in_order = [predictions[index] for index in range(len(examples))]
    return in_order, labels, saved.policy.threshold if threshold is None else threshold


@contextmanager
def _only(level: int) -> Iterator[None]:
    """Else each fold would say the same."""
    training = logging.getLogger("dietlite.training")
    before = training.level
    training.setLevel(level)
    try:
        yield
    finally:
        training.setLevel(before)
