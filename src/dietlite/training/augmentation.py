"""Augmentation: the examples that a run adds to its training split, and how many of them each epoch draws."""

from collections.abc import Sequence
from dataclasses import dataclass
from math import ceil
from random import Random
from typing import NamedTuple

from dietlite.data.augmentation.noise import gibberish, restyled
from dietlite.data.augmentation.opposites import opposites
from dietlite.data.augmentation.substitution import variants
from dietlite.data.descriptions import examples_from_names
from dietlite.data.pieces import in_pieces
from dietlite.features.patterns import Lists
from dietlite.schema import FALLBACK, Example
from dietlite.text.language import guess_language
from dietlite.text.spelling import letters_of
from dietlite.training.config import AnyConfig, LinearConfig
from dietlite.training.inputs import Inputs

# How many texts of each kind are made up.
_POOL_SIZE = 1500
_KEYS_POOL_SIZE = 400
_VARIANTS_POOL_SIZE = 2000
# Small data trains for a fixed count of steps, so more variants in each epoch cost it no time.
_VARIANTS_FOR_SMALL_DATA = 250
_VARIANTS_FOR_A_CRF = 400  # at least


class Pool(NamedTuple):
    """Augmented examples of one kind. Each epoch draws `share` times as many as there are real ones."""

    examples: Sequence[Example]
    share: float
    has_made_up_words: bool = False  # then its words stay out of the vocabulary


@dataclass(frozen=True)
class TrainingExamples:
    """The real and the augmented examples. `train` is the training split, with very long examples in pieces."""

    train: Sequence[Example]
    pools: Sequence[Pool] = ()
    listed: Sequence[Example] = ()  # the values from lists that the pools have, each as a text
    of_intents: Sequence[Example] = ()  # the names and descriptions among `train`

    @property
    def all(self) -> list[Example]:
        """The real examples, and then each pool's."""
        return [*self.train, *(example for pool in self.pools for example in pool.examples)]

    @property
    def known(self) -> list[Example]:
        """The examples whose words are real, from which the vocabulary is made."""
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


def augment(config: AnyConfig, inputs: Inputs) -> TrainingExamples:
    """The training split, and the pools that `model.training` asks for."""
    recipe = config.model.training
    labels = inputs.labels
    if not inputs.takes_any_text:
        return TrainingExamples(inputs.splits.train)
    pieces = [piece for example in inputs.splits.train for piece in in_pieces(example)]
    of_intents = list(inputs.described)
    if config.dataset.names and labels.intents:
        of_intents += examples_from_names([*pieces, *of_intents], labels.multi_intent)
    pieces += of_intents
    random = Random(f"{config.seed}/made up")
    if recipe.help_rare_intents and labels.intents:
        pieces += opposites(pieces, random)
    is_linear = isinstance(config, LinearConfig)
    if is_linear and not labels.tags.entities:  # only the CRF learns from the pools
        return TrainingExamples(pieces, of_intents=of_intents)

    def size(most: int, share: float, least: int = 0) -> int:
        """A CRF sees the same examples in each epoch, so its pools hold only one draw."""
        return min(max(ceil(share * len(pieces)), least), most) if is_linear else most

    pools = []
    if recipe.restyled:
        count = size(_POOL_SIZE, recipe.restyled)
        pools.append(Pool(restyled(pieces, count, random, recipe.help_rare_intents), recipe.restyled))
    if recipe.gibberish and (FALLBACK in labels.intents or labels.multi_intent):
        count = size(_POOL_SIZE if recipe.off_topic else _KEYS_POOL_SIZE, recipe.gibberish)
        nonsense = gibberish(pieces, count, random, recipe.off_topic)
        pools.append(Pool(nonsense, recipe.gibberish, has_made_up_words=True))
    if not (recipe.variants and labels.tags.entities):
        return TrainingExamples(pieces, pools, of_intents=of_intents)
    count = size(_VARIANTS_POOL_SIZE, recipe.variants, _VARIANTS_FOR_A_CRF)
    varied = variants(pieces, _without_stop_words(inputs.lists, pieces), count, random)
    share = max(recipe.variants, min(_VARIANTS_FOR_SMALL_DATA / len(pieces), 1))
    pools.append(Pool(varied, share, has_made_up_words=True))
    return TrainingExamples(pieces, pools, _listed_values_in(varied, inputs.lists), of_intents)


def _without_stop_words(listed: Lists, examples: Sequence[Example]) -> Lists:
    """Drops listed values that are stop words. Features ignore case, so the state `OR` would tag every `or`."""
    if not listed:
        return listed
    language = guess_language(letters_of(word) for example in examples for word in example.text.split())
    return {name: [one for one in values if one.lower() not in language.stop_words] for name, values in listed.items()}


def _listed_values_in(examples: Sequence[Example], listed: Lists) -> list[Example]:
    used = {span.value for example in examples for span in example.entities}
    return [Example(value) for values in listed.values() for value in values if value in used]
