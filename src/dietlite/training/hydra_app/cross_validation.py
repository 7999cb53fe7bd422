"""Trains a model for each fold of a corpus, on the other folds."""

import logging
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from tempfile import TemporaryDirectory

from dietlite.corpus import Corpus
from dietlite.data.splits import SplitsWithResources, assign_folds
from dietlite.errors import ConfigError
from dietlite.evaluation.evaluate import predict_examples
from dietlite.labels import Labels
from dietlite.model import load
from dietlite.schema import Prediction
from dietlite.storage.run_folder import RunFolder
from dietlite.text.tags import TagSet
from dietlite.training.hydra_app.compose import compose, run_job
from dietlite.training.hydra_app.overrides import from_command_line, overridden_keys

log = logging.getLogger(__name__)

_OF_THE_DATA = {"dataset", "dataset.train", "dataset.valid", "dataset.test"}


def cross_validate(
    corpus: Corpus, folds: int, overrides: Sequence[str], threshold: float | None
) -> tuple[list[Prediction], Labels, float]:
    """A prediction for each example, the labels of all models together, and their threshold."""
    if taken := sorted(overridden_keys(list(overrides)) & _OF_THE_DATA):
        raise ConfigError(f"{taken[0]} does not go with --folds, which takes its splits from DATA.")
    cfg = compose(["dataset=files", "dataset.train=DATA", *map(from_command_line, overrides)])
    examples = corpus.examples
    fold_of = assign_folds(examples, folds, seed=0)

    predictions: dict[int, Prediction] = {}
    intents: set[str] = set()
    entities: set[str] = set()
    for fold in range(folds):
        held_out = [index for index in range(len(examples)) if fold_of[index] == fold]
        train = [example for index, example in enumerate(examples) if fold_of[index] != fold]
        log.info("Fold %d of %d: training on %s examples", fold + 1, folds, f"{len(train):,}")
        # Only the first fold warns, as the others would say the same.
        with TemporaryDirectory() as folder, _training_log_at(logging.ERROR if fold else logging.WARNING):
            run_job(cfg, cfg.hydra, RunFolder(Path(folder)), SplitsWithResources(train, resources=corpus.resources))
            model = load(folder, threshold=threshold, trust_code=True)  # any code is what the overrides name
            found = predict_examples(model, [examples[index] for index in held_out])
        predictions.update(zip(held_out, found, strict=True))
        intents.update(model.labels.intents)
        entities.update(model.labels.tags.entities)
    tags = TagSet(tuple(entities), model.labels.tags.scheme)
    labels = Labels(tuple(intents), tags, multi_intent=model.labels.multi_intent)
    return [predictions[index] for index in range(len(examples))], labels, model.threshold


@contextmanager
def _training_log_at(level: int) -> Iterator[None]:
    training = logging.getLogger("dietlite.training")
    before = training.level
    training.setLevel(level)
    try:
        yield
    finally:
        training.setLevel(before)
