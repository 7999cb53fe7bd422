"""The first step of a run: reads the corpus, the pretrained vectors and any model to go on from."""

import hashlib
import logging
from collections.abc import Mapping
from dataclasses import asdict, dataclass, replace
from pathlib import Path
from random import Random

from dietlite.corpus import Resources
from dietlite.data import corpora
from dietlite.data.descriptions import examples_from_descriptions, names_in_words
from dietlite.data.splits import (
    PARTS,
    Splits,
    SplitsWithResources,
    draw_shots,
    hold_out,
    hold_out_spare,
    stratified_fraction,
)
from dietlite.data.synonyms import find_listed_values
from dietlite.data.user_files import select
from dietlite.errors import ConfigError, DataError
from dietlite.evaluation.review.messages import read_log
from dietlite.features.vector_files import read_vectors
from dietlite.features.vectors import WordVectors
from dietlite.files import to_json
from dietlite.formats import Source, read_corpus
from dietlite.labels import Labels
from dietlite.pipeline.network import Network
from dietlite.pipeline.pipeline import Pipeline
from dietlite.schema import Example
from dietlite.storage.migrations import resources_in_digest
from dietlite.training.config import AnyConfig, Config
from dietlite.training.config.data import DatasetConfig, FeaturesConfig
from dietlite.training.encoders import EncoderUse, choose_encoder, suggest_encoder
from dietlite.training.labels import find_labels
from dietlite.training.warm_start import open_previous

log = logging.getLogger(__name__)

_MOST_UNLABELLED = 10_000  # more gain nothing, as each intent takes only its clearest few
_LONGEST_UNLABELLED = 500  # characters

Sources = Mapping[str, Source] | Splits  # examples in place of all of the corpus's, or of some splits by name


@dataclass(frozen=True)
class Inputs:
    """All that a run reads."""

    splits: SplitsWithResources
    labels: Labels
    lists: dict[str, list[str]]  # by name: the lookup tables, and with `inference.lists` the synonyms too
    described: list[Example]  # the intents' descriptions, as examples
    unlabelled: list[str]
    vectors: WordVectors | None
    encoder: EncoderUse | None
    previous: Pipeline | None  # the model of `init_from`

    @property
    def takes_any_text(self) -> bool:
        """False if the encoder is a file of vectors, which knows no text that is cut, respelt or augmented."""
        return self.encoder is None or self.encoder.takes_any_text

    def digest(self, job_version: int) -> str:
        """A hash of the data and the pretrained weights, wherever and in whichever format they were stored."""
        # Seeds that draw other shots from the same examples have the same data, and so share a row of a report.
        whole = replace(self.splits, train=self.splits.drawn_from or self.splits.train)
        splits = [[example.to_dict() for example in getattr(whole, part)] for part in PARTS]
        digest = hashlib.sha256(to_json(splits).encode())
        if self.vectors:
            digest.update(to_json(self.vectors.words).encode())
            digest.update(self.vectors.table.data)
        if self.encoder:
            digest.update(to_json(self.encoder.encoder.revision).encode())
        resources = asdict(self.splits.resources)
        learnt_from = {key: resources[key] for key in resources_in_digest(resources, job_version)}
        if any(value or value == 0 for value in learnt_from.values()):
            digest.update(to_json(learnt_from).encode())
        if self.unlabelled:
            digest.update(to_json(self.unlabelled).encode())
        if self.previous:
            for _, weight in sorted(self.previous.require(Network).weights.items()):
                digest.update(weight.tobytes())
        return digest.hexdigest()


def read_inputs(config: AnyConfig, sources: Sources) -> Inputs:
    """Reads and checks the data. It computes no features yet."""
    recipe = config.model.training
    previous = open_previous(config) if isinstance(config, Config) else None
    splits = read_dataset(config.dataset, sources, config.seed)
    if config.inference is None:
        splits = replace(splits, resources=Resources())
    lists = splits.resources.lookups
    if config.inference and config.inference.lists:
        lists = find_listed_values(splits.train, splits.resources)
    if isinstance(config, Config):
        fine_tune = config.model.training.encoder_learning_rate is not None
        encoder = choose_encoder(config.features, previous, fine_tune, config.trainer.accelerator)
    else:
        encoder = choose_encoder(config.features, previous, fine_tune=False, device=None)
    descriptions = _descriptions(config, splits.resources.descriptions)
    if config.inference and config.inference.ridge and not (encoder or previous or config.features.vectors):
        suggest_encoder([*splits.train, *descriptions])
    labels = find_labels(
        [*splits.train, *descriptions],
        config.model.architecture,
        config.dataset.tagging,
        with_details=config.inference is not None,
        with_gibberish=recipe.gibberish > 0 and (encoder is None or encoder.takes_any_text),
        earlier=previous.labels if previous else None,
    )
    vectors = previous.featurizer.vectors if previous else _read_vectors(config.features)
    return Inputs(splits, labels, lists, descriptions, _read_unlabelled(config.dataset), vectors, encoder, previous)


def read_dataset(settings: DatasetConfig, sources: Sources, seed: int) -> SplitsWithResources:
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
    if settings.shots is not None:
        if not settings.shots:  # the names are then all that is left of the intents
            names = names_in_words({example.intent for example in train if example.intent})
            corpus = replace(
                corpus, resources=replace(corpus.resources, descriptions=names | corpus.resources.descriptions)
            )
        corpus = replace(corpus, drawn_from=train)
        train = draw_shots(train, settings.shots, seed)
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


def _descriptions(config: AnyConfig, descriptions: Mapping[str, str]) -> list[Example]:
    if config.dataset.descriptions or config.dataset.shots == 0:
        return examples_from_descriptions(descriptions)
    if descriptions:
        log.warning("The intents' descriptions are not learnt from, unless you add dataset.descriptions=true.")
    return []


def _read_unlabelled(settings: DatasetConfig) -> list[str]:
    """The distinct messages of `dataset.unlabelled`, with their personal data masked as in the server's log."""
    if settings.unlabelled is None:
        return []
    from dietlite.text.masking import mask  # its patterns take a while to compile

    messages = read_log(settings.unlabelled.expanduser())
    texts = dict.fromkeys(message.text for message in messages if 0 < len(message.text) <= _LONGEST_UNLABELLED)
    if not texts:
        raise DataError(f"dataset.unlabelled: {settings.unlabelled} has no messages.")
    return [mask(text) for text in Random(0).sample(list(texts), min(len(texts), _MOST_UNLABELLED))]


def _read_vectors(settings: FeaturesConfig) -> WordVectors | None:
    if isinstance(settings.vectors, str):
        return read_vectors(Path(settings.vectors))
    return settings.vectors() if settings.vectors else None
