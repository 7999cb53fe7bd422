"""The examples of a run: the corpus's splits, and the texts that are made up beside them."""

import logging
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from math import ceil
from random import Random
from typing import NamedTuple

from dietlite.data import corpora
from dietlite.data.augment import gibberish, restyled
from dietlite.data.opposites import opposites
from dietlite.data.pieces import in_pieces
from dietlite.data.splits import Splits, SplitsWithResources, hold_out, hold_out_spare, stratified_fraction
from dietlite.data.user_files import select
from dietlite.data.variants import variants
from dietlite.errors import ConfigError
from dietlite.features.patterns import Lists
from dietlite.formats import Source, read_corpus
from dietlite.labels import Labels
from dietlite.schema import FALLBACK, Example
from dietlite.training.config.data import DatasetConfig
from dietlite.training.config.model import Recipe

log = logging.getLogger(__name__)

# How many texts of each kind are made up.
_POOL_SIZE = 1500
_KEYS_POOL_SIZE = 400
_VARIANTS_POOL_SIZE = 2000
# Small data trains for a fixed count of steps, so more variants in each epoch cost it no time.
_VARIANTS_FOR_SMALL_DATA = 250


def read_dataset(settings: DatasetConfig, sources: Mapping[str, Source] | Splits) -> SplitsWithResources:
    """The splits that a run trains, validates and tests on. `sources` replaces all of the corpus's, or some by name."""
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


class Pool(NamedTuple):
    """Made-up examples of one kind. Each epoch draws `share` times as many as there are real ones."""

    examples: Sequence[Example]
    share: float
    has_made_up_words: bool = False  # then its words stay out of the vocabulary


@dataclass(frozen=True)
class TrainingExamples:
    """`train` is the training split as the network gets it, with very long examples in pieces."""

    train: Sequence[Example]
    pools: Sequence[Pool] = ()
    listed: Sequence[Example] = ()  # the values from lists that the pools have, each as a text

    @property
    def all(self) -> list[Example]:
        """The real examples, and then each pool's."""
        return [*self.train, *(example for pool in self.pools for example in pool.examples)]

    @property
    def meant(self) -> list[Example]:
        """Those that mean something, from which the vocabulary is made."""
        pools = (pool for pool in self.pools if not pool.has_made_up_words)
        return [*self.train, *(example for pool in pools for example in pool.examples), *self.listed]

    def draw(self, random: Random) -> list[int]:
        """An epoch's indices into `all`: each real example, and a sample of each pool."""
        drawn = list(range(len(self.train)))
        start = len(self.train)
        for pool in self.pools:
            count = min(ceil(pool.share * len(self.train)), len(pool.examples))
            drawn += random.sample(range(start, start + len(pool.examples)), count)
            start += len(pool.examples)
        return drawn


def make_examples(
    train: Sequence[Example], listed: Lists, recipe: Recipe, labels: Labels, seed: int, takes_any_text: bool
) -> TrainingExamples:
    """Without `takes_any_text`, the encoder knows only the texts in its file, so none is cut or made up."""
    if not takes_any_text:
        return TrainingExamples(train)
    pieces = [piece for example in train for piece in in_pieces(example)]
    random = Random(f"{seed}/made up")
    if recipe.help_rare_intents and labels.intents:
        pieces += opposites(pieces, random)
    pools = []
    if recipe.restyled:
        pools.append(Pool(restyled(pieces, _POOL_SIZE, random, recipe.help_rare_intents), recipe.restyled))
    if recipe.gibberish and (FALLBACK in labels.intents or labels.multi_intent):
        count = _POOL_SIZE if recipe.off_topic else _KEYS_POOL_SIZE
        nonsense = gibberish(pieces, count, random, recipe.off_topic)
        pools.append(Pool(nonsense, recipe.gibberish, has_made_up_words=True))
    if not (recipe.variants and labels.tags.entities):
        return TrainingExamples(pieces, pools)
    varied = variants(pieces, listed, _VARIANTS_POOL_SIZE, random)
    share = max(recipe.variants, min(_VARIANTS_FOR_SMALL_DATA / len(pieces), 1))
    pools.append(Pool(varied, share, has_made_up_words=True))
    return TrainingExamples(pieces, pools, _listed_values_in(varied, listed))


def _listed_values_in(examples: Sequence[Example], listed: Lists) -> list[Example]:
    used = {span.value for example in examples for span in example.entities}
    return [Example(value) for values in listed.values() for value in values if value in used]
