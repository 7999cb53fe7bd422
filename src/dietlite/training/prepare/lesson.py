"""All that a run learns from, read and checked before anything slow is done."""

import hashlib
from collections.abc import Sequence
from dataclasses import asdict, replace
from random import Random

from dietlite.data.augment import gibberish, restyled
from dietlite.data.corpus import Resources
from dietlite.data.pieces import in_pieces
from dietlite.data.splits import PARTS, Splits, SplitsWithResources, hold_out, hold_out_spare
from dietlite.features.encoders.convert import Precomputed
from dietlite.inference.policy import Policy
from dietlite.inference.saved import SavedModel
from dietlite.schema import FALLBACK, Example
from dietlite.storage import to_json
from dietlite.training.config import Config
from dietlite.training.prepare.encoders import choose_encoder
from dietlite.training.prepare.features import build_features
from dietlite.training.prepare.labels import find_labels
from dietlite.training.prepare.policy import choose_policy

_POOL = 1500  # made-up texts of each kind


class Lesson:
    """`examples` is the training split as the network gets it. `restyled` and `gibberish` are made up."""

    def __init__(self, corpus: Splits, config: Config, earlier: SavedModel | None) -> None:
        self.earlier = earlier
        recipe = config.model.training
        self.resources = Resources()
        if isinstance(corpus, SplitsWithResources) and config.inference:
            self.resources = corpus.resources
        self.splits = _with_validation(corpus, config)

        use = choose_encoder(config, earlier)
        any_text = not (use and isinstance(use.encoder, Precomputed))  # that one knows only the texts in its file
        train = self.splits.train
        known_labels = earlier.labels if earlier else None
        self.labels = find_labels(train, config, any_text and recipe.gibberish > 0, known_labels)
        self.examples = [piece for example in train for piece in in_pieces(example)] if any_text else train
        random = Random(f"{config.seed}/made up")
        self.restyled = restyled(self.examples, _POOL, random) if any_text and recipe.restyled else []
        has_nonsense = any_text and recipe.gibberish and FALLBACK in self.labels.intents
        self.gibberish = gibberish(self.examples, _POOL, random) if has_nonsense else []

        known = earlier.featurizer if earlier else None
        self.features = build_features(config.features, use, [*self.examples, *self.restyled], self.resources, known)
        self.policy = Policy()
        if config.inference:
            hints, before = self.features.featurizer.hints, earlier.policy if earlier else None
            self.policy = choose_policy(config.inference, train, self.resources, self.labels, hints, before)
        self.policy = replace(self.policy, temperature=recipe.temperature)

    def part(self, name: str) -> Sequence[Example]:
        return getattr(self.splits, name)

    def digest(self) -> str:
        """A hash of the data and pretrained weights, wherever and in whichever format they were stored."""
        digest = hashlib.sha256(to_json([[one.to_dict() for one in self.part(name)] for name in PARTS]).encode())
        if vectors := self.features.featurizer.vectors:
            digest.update(to_json(vectors.words).encode())
            digest.update(vectors.table.data)
        if encoder := self.features.featurizer.encoder:
            digest.update(to_json(encoder.revision).encode())
        if self.resources != Resources():
            digest.update(to_json(asdict(self.resources)).encode())
        for _, weight in sorted(self.earlier.weights.items()) if self.earlier else ():
            digest.update(weight.tobytes())
        return digest.hexdigest()


def _with_validation(corpus: Splits, config: Config) -> Splits:
    if corpus.valid:
        return corpus
    count = config.dataset.hold_out
    train, valid = hold_out_spare(corpus.train) if count == "auto" else hold_out(corpus.train, count)
    return Splits(train, valid, corpus.test)
