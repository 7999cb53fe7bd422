"""The LightningDataModule: from a corpus to each epoch's batches."""

import hashlib
from collections.abc import Mapping, Sequence
from dataclasses import asdict, replace
from functools import cached_property
from math import ceil
from random import Random
from typing import Any

from pytorch_lightning import LightningDataModule

from dietlite.data.splits import PARTS, Splits
from dietlite.errors import DataError
from dietlite.files import to_json
from dietlite.formats import Source
from dietlite.formats.corpus import Resources
from dietlite.inference.policy import Policy
from dietlite.inference.saved import SavedModel
from dietlite.schema import Example
from dietlite.training.blueprint import Blueprint
from dietlite.training.config import Config
from dietlite.training.prepare.architecture import fit_architecture
from dietlite.training.prepare.batches import BatchLoader
from dietlite.training.prepare.encoders import choose_encoder
from dietlite.training.prepare.examples import make_examples, read_dataset
from dietlite.training.prepare.features import build_features
from dietlite.training.prepare.labels import find_labels
from dietlite.training.prepare.lists import find_listed_values
from dietlite.training.prepare.policy import choose_policy
from dietlite.training.prepare.ridge import fit_ridge
from dietlite.training.prepare.rows import Row, Rows, featurize, to_rows
from dietlite.training.prepare.sampling import (
    balanced_batches,
    batch_size_at,
    batches_by_length,
    batches_in_order,
    count_epochs,
    fitted_batch_size,
    shuffled_batches,
)
from dietlite.training.prepare.warm_start import open_earlier


class NluDataModule(LightningDataModule):
    """A corpus with its labels and features, as `dietlite.lightning.build` makes it.

    Making it reads and checks the data. `setup` then computes the features, which may take a while. Beside Lightning's
    hooks, its public names are `blueprint`, `splits` and `epochs`.
    """

    def __init__(self, config: Config, sources: Mapping[str, Source] | Splits) -> None:
        """`sources` has examples by split, in place of those that `config.dataset` names."""
        super().__init__()
        self.recipe = recipe = config.model.training
        self.seed = config.seed
        self.total_epochs: int | None = None  # set by a search, whose Trainer runs only a part of the training
        self._fixed_epochs = config.trainer.max_epochs
        self._deals_indices = config.trainer.graph

        self._earlier = earlier = open_earlier(config.init_from, config.features, config.model)
        self.splits = read_dataset(config.dataset, sources)
        self._resources = self.splits.resources if config.inference else Resources()
        train = self.splits.train

        encoder = choose_encoder(
            config.features, earlier, recipe.encoder_learning_rate is not None, config.trainer.accelerator
        )
        takes_any_text = encoder is None or encoder.takes_any_text
        self.labels = find_labels(
            train,
            config.model.architecture,
            config.dataset.tagging,
            with_details=config.inference is not None,
            with_gibberish=takes_any_text and recipe.gibberish > 0,
            earlier=earlier.labels if earlier else None,
        )
        listed = self._resources
        if config.inference and config.inference.lists:  # synonyms then count as entries of lookup tables
            listed = replace(listed, lookups=find_listed_values(train, listed))
        self._examples = make_examples(train, listed.lookups, recipe, self.labels, self.seed, takes_any_text)
        self.features = build_features(config.features, encoder, self._examples.meant, listed, earlier)

        policy = Policy()
        if config.inference:
            featurizer = self.features.featurizer
            policy = choose_policy(config.inference, train, self._resources, self.labels, featurizer, earlier)
        untrained = SavedModel(
            kind=config.model.kind,
            architecture=asdict(fit_architecture(config.model, train, earlier)),
            weights=earlier.weights if earlier else {},
            featurizer=self.features.featurizer,
            labels=self.labels,
            policy=replace(policy, temperature=recipe.temperature),
            bundled=bool(earlier and earlier.bundled),
        )
        self._fits_ridge = bool(config.inference and config.inference.ridge and self.labels.has_one_intent)
        self._blueprint = Blueprint(
            untrained,
            recipe,
            config.seed,
            extra_heads=config.model.extra_heads,
            frozen_layers=config.features.frozen_layers,
            calibrate=bool(config.inference and config.inference.calibrate),
            bundle=self.features.bundle,
        )
        self.batch_size = fitted_batch_size(recipe.batch_size, len(self._examples.train), recipe.min_batches)

    @cached_property
    def blueprint(self) -> Blueprint:
        """All that a module for this data is made from. A ridge regression is fitted now, which needs the features."""
        if not self._fits_ridge:
            return self._blueprint
        encoder = self.features.frozen.encoder
        ridge = fit_ridge(self.rows.train[: len(self._examples.train)], self.labels, encoder.width if encoder else 0)
        return replace(self._blueprint, untrained=replace(self._blueprint.untrained, ridge=ridge))

    @cached_property
    def rows(self) -> Rows:
        """All examples with their features and their labels' numbers."""
        return featurize(self._examples, self.splits, self.features.frozen, self.labels)

    def setup(self, stage: str | None = None) -> None:
        """Computes the features, once."""
        _ = self.rows
        if self.trainer:  # each epoch has batches of its own, and their count may differ
            self.trainer.reload_dataloaders_every_n_epochs = 1  # type: ignore[attr-defined]

    @property
    def batches_an_epoch(self) -> int:
        """At the first batch size."""
        return ceil(len(self._examples.draw(Random(0))) / self.batch_size)

    @property
    def epochs(self) -> int:
        """How many epochs the settings give this data, for `Trainer(max_epochs=data.epochs)`."""
        if self._fixed_epochs:
            return self._fixed_epochs
        recipe = self.recipe
        return count_epochs(self.batches_an_epoch, recipe.epochs, recipe.min_steps, recipe.max_steps)

    def train_dataloader(self) -> Any:
        """The batches of the Trainer's current epoch. They depend on the seed and the epoch alone."""
        repeats_batches = getattr(self.trainer, "overfit_batches", 0)
        epoch = self.trainer.current_epoch if self.trainer and not repeats_batches else 0
        last_size = self.recipe.last_batch_size or self.batch_size
        size = batch_size_at(epoch, self._epochs_of_growth(), self.batch_size, last_size)
        drawn = self._examples.draw(Random(f"{self.seed}/{epoch}/made up"))
        random = Random(f"{self.seed}/{epoch}")
        if self.recipe.balanced_batches:
            batches = balanced_batches([self.rows.train[index].example.intent for index in drawn], size, random)
        else:
            batches = shuffled_batches(len(drawn), size, random)
        indices = [[drawn[at] for at in batch] for batch in batches]
        if self._deals_indices:  # a CUDA graph puts its batches together on the device
            return _IndexLoader(indices)
        return self._loader([[self.rows.train[index] for index in batch] for batch in indices])

    def val_dataloader(self) -> Any:
        """Empty if there is no validation split."""
        return self._loader(self.valid_batches()) if self.rows.valid else []

    def test_dataloader(self) -> BatchLoader:
        """The test split, in batches of like length."""
        return self._loader(_by_length(self._test_rows()))

    def predict_dataloader(self, texts: Sequence[str] | None = None) -> BatchLoader:
        """`texts`, or else the test split, in their order. None may be blank."""
        rows = self._test_rows() if texts is None else self._rows_of(texts)
        if blank := [row.example.text for row in rows if not row.tags]:
            raise DataError(f"The text {blank[0]!r} is blank, so the network has nothing to read. Leave it out.")
        batches = batches_in_order([len(row.tags) for row in rows])
        return self._loader([[rows[index] for index in batch] for batch in batches])

    def valid_batches(self) -> list[list[Row]]:
        """The validation rows, in batches of like length."""
        return _by_length(self.rows.valid)

    def digest(self) -> str:
        """A hash of the data and the pretrained weights, wherever and in whichever format they were stored."""
        splits = [[example.to_dict() for example in getattr(self.splits, part)] for part in PARTS]
        digest = hashlib.sha256(to_json(splits).encode())
        if vectors := self.features.featurizer.vectors:
            digest.update(to_json(vectors.words).encode())
            digest.update(vectors.table.data)
        if encoder := self.features.featurizer.encoder:
            digest.update(to_json(encoder.revision).encode())
        if self._resources != Resources():
            resources = asdict(self._resources)
            # They change no weight, and earlier releases lack them.
            del resources["pipeline"], resources["duckling"], resources["domain_intents"]
            if not resources["descriptions"]:  # earlier releases lack them too
                del resources["descriptions"]
            digest.update(to_json(resources).encode())
        if self._earlier:
            for _, weight in sorted(self._earlier.weights.items()):
                digest.update(weight.tobytes())
        return digest.hexdigest()

    def _epochs_of_growth(self) -> int:
        """Over how many epochs the batches grow: all that there will be."""
        if self.total_epochs or not self.trainer:
            return self.total_epochs or self.epochs
        if (self.trainer.max_epochs or 0) > 0:
            return self.trainer.max_epochs or 0
        if self.trainer.max_steps > 0:
            return ceil(self.trainer.max_steps * self.trainer.accumulate_grad_batches / self.batches_an_epoch)
        return self.epochs

    def _test_rows(self) -> list[Row]:
        if not self.rows.test:
            raise DataError("There is no test split. Give one with test=, or dataset.test=.")
        return self.rows.test

    def _rows_of(self, texts: Sequence[str]) -> list[Row]:
        return to_rows([Example(text) for text in texts], self.features.frozen(texts), self.labels)

    def _loader(self, batches: Sequence[Sequence[Row]]) -> BatchLoader:
        if not self.trainer:
            return BatchLoader(batches)
        return BatchLoader(batches, self.trainer.global_rank, self.trainer.world_size)

    def __getstate__(self) -> dict[str, Any]:
        return vars(self) | {"trainer": None}


class _IndexLoader:
    """Lightning would take a plain list of lists for several loaders."""

    def __init__(self, batches: list[list[int]]) -> None:
        self._batches = batches

    def __len__(self) -> int:
        return len(self._batches)

    def __iter__(self) -> Any:
        return iter(self._batches)


def _by_length(rows: Sequence[Row]) -> list[list[Row]]:
    batches = batches_by_length([len(row.tags) for row in rows])
    return [[rows[index] for index in batch] for batch in batches]
