"""The first step of a run: reads the corpus, the pretrained vectors and any model to go on from."""

import hashlib
from collections.abc import Mapping
from dataclasses import asdict, dataclass, replace
from pathlib import Path

from dietlite.data import corpora
from dietlite.data.splits import PARTS, Splits, SplitsWithResources, hold_out, hold_out_spare, stratified_fraction
from dietlite.data.synonyms import find_listed_values
from dietlite.data.user_files import select
from dietlite.errors import ConfigError
from dietlite.features.vector_files import read_vectors
from dietlite.features.vectors import WordVectors
from dietlite.files import to_json
from dietlite.formats import Source, read_corpus
from dietlite.formats.corpus import Resources
from dietlite.labels import Labels
from dietlite.pipeline.network import Network
from dietlite.pipeline.pipeline import Pipeline
from dietlite.training.config import Config
from dietlite.training.config.data import DatasetConfig, FeaturesConfig
from dietlite.training.encoders import EncoderUse, choose_encoder
from dietlite.training.labels import find_labels
from dietlite.training.warm_start import open_previous

Sources = Mapping[str, Source] | Splits  # examples in place of all of the corpus's, or of some splits by name

# What a project has that changes the weights. The rest is no part of a job's identity.
_LEARNT_FROM = (
    *("synonyms", "regexes", "lookups", "responses", "retrieval_intents"),
    *("threshold", "ambiguity_threshold", "extraction"),
)


@dataclass(frozen=True)
class Inputs:
    """All that a run reads."""

    splits: SplitsWithResources
    labels: Labels
    lists: dict[str, list[str]]  # by name: the lookup tables, and with `inference.lists` the synonyms too
    vectors: WordVectors | None
    encoder: EncoderUse | None
    previous: Pipeline | None  # the model of `init_from`

    @property
    def takes_any_text(self) -> bool:
        """False if the encoder is a file of vectors, which knows no text that is cut, respelt or augmented."""
        return self.encoder is None or self.encoder.takes_any_text

    def digest(self) -> str:
        """A hash of the data and the pretrained weights, wherever and in whichever format they were stored."""
        splits = [[example.to_dict() for example in getattr(self.splits, part)] for part in PARTS]
        digest = hashlib.sha256(to_json(splits).encode())
        if self.vectors:
            digest.update(to_json(self.vectors.words).encode())
            digest.update(self.vectors.table.data)
        if self.encoder:
            digest.update(to_json(self.encoder.encoder.revision).encode())
        resources = asdict(self.splits.resources)
        learnt_from = {key: resources[key] for key in _LEARNT_FROM}
        if any(value or value == 0 for value in learnt_from.values()):
            digest.update(to_json(learnt_from).encode())
        if self.previous:
            for _, weight in sorted(self.previous.require(Network).weights.items()):
                digest.update(weight.tobytes())
        return digest.hexdigest()


def read_inputs(config: Config, sources: Sources) -> Inputs:
    """Reads and checks the data. It computes no features yet."""
    recipe = config.model.training
    previous = open_previous(config)
    splits = read_dataset(config.dataset, sources)
    if config.inference is None:
        splits = replace(splits, resources=Resources())
    lists = splits.resources.lookups
    if config.inference and config.inference.lists:
        lists = find_listed_values(splits.train, splits.resources)
    encoder = choose_encoder(
        config.features, previous, recipe.encoder_learning_rate is not None, config.trainer.accelerator
    )
    labels = find_labels(
        splits.train,
        config.model.architecture,
        config.dataset.tagging,
        with_details=config.inference is not None,
        with_gibberish=recipe.gibberish > 0 and (encoder is None or encoder.takes_any_text),
        earlier=previous.labels if previous else None,
    )
    vectors = previous.featurizer.vectors if previous else _read_vectors(config.features)
    return Inputs(splits, labels, lists, vectors, encoder, previous)


def read_dataset(settings: DatasetConfig, sources: Sources) -> SplitsWithResources:
    """The splits that a run trains, validates and tests on."""
    corpus = sources if isinstance(sources, Splits) else _read_corpus(settings, sources)
    if not isinstance(corpus, SplitsWithResources):
        corpus = SplitsWithResources(corpus.train, corpus.valid, corpus.test)
    train = corpus.train
    valid = corpus.valid
    if not valid:
        train, valid = hold_out_spare(train) if settings.hold_out == "auto" else hold_out(train, settings.hold_out)
    if settings.fraction is not None:  # after the validation rows are chosen, so that all fractions have the same
        train = stratified_fraction(train, settings.fraction)
    return replace(corpus, train=train, valid=valid)


def _read_corpus(settings: DatasetConfig, sources: Mapping[str, Source]) -> Splits:
    if getattr(settings.corpus, "func", None) is corpora.files:
        return settings.corpus(**sources)
    corpus = settings.corpus()
    if not isinstance(corpus, Splits):
        raise ConfigError(f"dataset._target_ must give dietlite.Splits, but gave {type(corpus)}.")
    for part, source in sources.items():
        given = read_corpus(source)
        corpus = replace(corpus, **{part: [record.example for record in select(given, part)]})
        if part == "train":
            corpus = SplitsWithResources(corpus.train, corpus.valid, corpus.test, given.resources)
    return corpus


def _read_vectors(settings: FeaturesConfig) -> WordVectors | None:
    if isinstance(settings.vectors, str):
        return read_vectors(Path(settings.vectors))
    return settings.vectors() if settings.vectors else None
