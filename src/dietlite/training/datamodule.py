"""From a corpus to batches: the validation split, the vocabulary, the tags and each epoch's batch size."""

import hashlib
import logging
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from math import ceil
from random import Random
from typing import NamedTuple, Self

import torch
from pytorch_lightning import LightningDataModule
from torch import Tensor
from torch.utils.data import DataLoader

from dietlite.data.splits import hold_out
from dietlite.errors import DataError
from dietlite.features.featurizer import Sentence
from dietlite.inference.decoding import Labels
from dietlite.inference.model import batches_by_length
from dietlite.models.batch import Batch
from dietlite.models.diet import NO_INTENT
from dietlite.schema import Example
from dietlite.storage import to_json
from dietlite.text.tags import TagSet, align, to_span
from dietlite.training.config import Config
from dietlite.training.features import build_features
from dietlite.training.sampling import balanced_batches, batch_size_at, fitted_batch_size, shuffled_batches

log = logging.getLogger(__name__)


class Row(NamedTuple):
    example: Example
    sentence: Sentence
    intent: int
    tags: list[int]


@dataclass(frozen=True)
class LabelledBatch:
    rows: Sequence[Row]
    inputs: Batch
    intents: Tensor  # [sentences]
    tags: Tensor  # [tokens]

    @classmethod
    def of(cls, rows: Sequence[Row]) -> Self:
        intents, tags = [row.intent for row in rows], [tag for row in rows for tag in row.tags]
        return cls(rows, Batch.of([row.sentence for row in rows]), torch.tensor(intents), torch.tensor(tags))

    def to(self, device: torch.device, non_blocking: bool = False) -> Self:
        return replace(self, inputs=self.inputs.to(device), intents=self.intents.to(device), tags=self.tags.to(device))


class NluData(LightningDataModule):
    """Reads everything when it is made, so that a faulty file stops a run at once. The slow part is `featurize`."""

    def __init__(self, config: Config) -> None:
        super().__init__()
        self.recipe, self.seed = config.model.training, config.seed
        self.splits = config.dataset.corpus()
        if not self.splits.valid:
            train, valid = hold_out(self.splits.train, config.dataset.hold_out)
            self.splits = replace(self.splits, train=train, valid=valid)

        self.labels = _find_labels(self.splits.train, config)
        self.features = build_features(config, self.splits.train)
        self.train_rows: list[Row] = []
        self.valid_rows: list[Row] = []

        self.batch_size = fitted_batch_size(self.recipe.batch_size, len(self.splits.train), self.recipe.min_batches)
        steps_an_epoch = ceil(len(self.splits.train) / self.batch_size)
        self.epochs = config.trainer.max_epochs or max(self.recipe.epochs, ceil(self.recipe.min_steps / steps_an_epoch))

    def featurize(self) -> None:
        # The test texts too, so that one without vectors stops the run now, and not after training.
        texts = [example.text for examples in vars(self.splits).values() for example in examples]
        sentences = dict(zip(texts, self.features.frozen(texts), strict=True))
        self.train_rows, self.valid_rows = (
            self._rows(part, sentences) for part in (self.splits.train, self.splits.valid)
        )
        if self.labels.tags.entities:
            _warn_of_changed_spans(self.train_rows, self.labels.tags)

    def digest(self) -> str:
        """A hash of the examples and pretrained vectors, wherever and in whichever format they were stored."""
        splits = [[example.to_dict() for example in examples] for examples in vars(self.splits).values()]
        digest = hashlib.sha256(to_json(splits).encode())
        if vectors := self.features.featurizer.vectors:
            digest.update(to_json(vectors.words).encode())
            digest.update(vectors.table.data)
        if encoder := self.features.featurizer.encoder:
            digest.update(to_json(encoder.revision).encode())
        return digest.hexdigest()

    def train_dataloader(self) -> DataLoader[Row]:
        """Lightning asks again for each epoch. The batches depend on the seed and the epoch alone."""
        epoch = self.trainer.current_epoch if self.trainer else 0
        size = batch_size_at(epoch, self.epochs, self.batch_size, self.recipe.last_batch_size or self.batch_size)
        random = Random(f"{self.seed}/{epoch}")
        if self.recipe.balanced_batches:
            batches = balanced_batches([row.intent for row in self.train_rows], size, random)
        else:
            batches = shuffled_batches(len(self.train_rows), size, random)
        return _loader(self.train_rows, batches)

    def val_dataloader(self) -> DataLoader[Row]:
        return _loader(self.valid_rows, list(batches_by_length([row.sentence for row in self.valid_rows])))

    def _rows(self, examples: Iterable[Example], sentences: Mapping[str, Sentence]) -> list[Row]:
        intent_ids: dict[str | None, int] = {name: index for index, name in enumerate(self.labels.intents)}
        rows = []
        for example in examples:
            sentence = sentences[example.text]
            tags = self.labels.tags.encode(align(example.entities, sentence.tokens), len(sentence.tokens))
            rows.append(Row(example, sentence, intent_ids.get(example.intent, NO_INTENT), tags))
        return rows


def _loader(rows: list[Row], batches: list[list[int]]) -> DataLoader[Row]:
    # With a generator of its own, a loader leaves the random numbers of training alone.
    return DataLoader(rows, batch_sampler=batches, collate_fn=LabelledBatch.of, generator=torch.Generator())  # type: ignore[arg-type]


def _find_labels(examples: Sequence[Example], config: Config) -> Labels:
    intents = {example.intent for example in examples if example.intent and config.model.intent_loss}
    entities = {span.entity for example in examples for span in example.entities if config.model.entity_loss}
    if not intents and not entities:
        wanted = {"intents": config.model.intent_loss, "entities": config.model.entity_loss}
        raise DataError(
            f"The training examples have no {' or '.join(kind for kind, on in wanted.items() if on)}, so there is "
            "nothing to learn. Label them, or check model.intent_loss and model.entity_loss."
        )
    return Labels(tuple(sorted(intents)), TagSet(tuple(sorted(entities)), config.dataset.tagging))


def _warn_of_changed_spans(rows: Sequence[Row], tags: TagSet) -> None:
    changed = []
    for example, sentence, _, ids in rows:
        learnt = [to_span(chunk, sentence.tokens, example.text) for chunk in tags.decode(ids)]
        if {(span.start, span.end, span.entity) for span in example.entities} != {
            (span.start, span.end, span.entity) for span in learnt
        }:
            changed.append(example.text)
    if changed:
        log.warning(
            "In %d training examples, such as %r, an entity does not fit the tokens or shares one with another. "
            "It is learnt as the whole tokens that it touches, and a shared token goes to the first entity.",
            len(changed),
            changed[0],
        )
