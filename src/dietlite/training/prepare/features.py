"""Builds the features that a config asks for, or extends those of an earlier model."""

import logging
from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import TYPE_CHECKING

from dietlite.data.corpus import Resources
from dietlite.errors import some_of
from dietlite.features.featurizer import Featurizer
from dietlite.features.hints import Hints
from dietlite.features.patterns import Patterns, to_phrases
from dietlite.features.sparse import SparseVocabulary
from dietlite.features.vector_files import read_vectors
from dietlite.features.vectors import WordVectors
from dietlite.schema import Example
from dietlite.text.cuts import Cuts, apply_cuts, find_cuts
from dietlite.text.tokenizer import normalize, tokenize
from dietlite.training.config import FeaturesConfig
from dietlite.training.prepare.encoders import EncoderUse
from dietlite.training.prepare.warm_start import extended

if TYPE_CHECKING:
    from dietlite.models.pretrained import Pretrained

log = logging.getLogger(__name__)


@dataclass(frozen=True)
class Features:
    names: list[str]  # as results show them
    featurizer: Featurizer  # as the saved model has it
    frozen: Featurizer  # for training: with the cache, and without an encoder that trains
    tuned: "Pretrained | None"
    bundle: bool


def build_features(
    settings: FeaturesConfig,
    use: EncoderUse | None,
    examples: Sequence[Example],
    resources: Resources,
    earlier: Featurizer | None,
) -> Features:
    cuts = _cuts(examples, earlier) if settings.cut_words else {}
    sparse = _vocabulary(settings, examples, cuts, earlier)
    vectors = earlier.vectors if earlier else _vectors(settings)
    plain = Featurizer(sparse, vectors, None, _hints(settings, resources, earlier.hints if earlier else None), cuts)
    names = [*(["sparse"] if sparse else []), *([vectors.name] if vectors else [])]
    if use is None:
        return Features(names, plain, plain, None, bundle=False)
    featurizer, frozen = replace(plain, encoder=use.encoder), replace(plain, encoder=use.frozen)
    return Features([*names, use.name], featurizer, frozen, use.tuned, use.bundle)


def _cuts(examples: Sequence[Example], earlier: Featurizer | None) -> Cuts:
    if cuts := find_cuts(examples):
        words = [f"{word[: offsets[0]]}|{word[offsets[0] :]}" for word, offsets in cuts.items()]
        log.info("An entity begins or ends inside these words, so they are read in parts: %s", some_of(words))
    return {**(earlier.cuts if earlier else {}), **cuts}


def _vocabulary(
    settings: FeaturesConfig, examples: Sequence[Example], cuts: Cuts, earlier: Featurizer | None
) -> SparseVocabulary | None:
    words = (normalize(token.text) for example in examples for token in apply_cuts(tokenize(example.text), cuts))
    if earlier is None:
        return SparseVocabulary.fit(words, settings.max_ngram) if settings.sparse else None
    if (known := earlier.sparse) is None:
        return None
    return SparseVocabulary(extended(known.names, SparseVocabulary.fit(words, known.max_ngram).names), known.max_ngram)


def _vectors(settings: FeaturesConfig) -> WordVectors | None:
    if isinstance(settings.vectors, str):
        return read_vectors(Path(settings.vectors))
    return settings.vectors() if settings.vectors else None


def _hints(settings: FeaturesConfig, resources: Resources, earlier: Hints | None) -> Hints | None:
    """A regex or lookup table replaces the earlier model's of the same name."""
    earlier = earlier or Hints(False, Patterns({}, {}), ())
    lookups = {name: to_phrases(entries) for name, entries in resources.lookups.items()}
    patterns = Patterns({**earlier.patterns.regexes, **resources.regexes}, {**earlier.patterns.lookups, **lookups})
    featured = extended(earlier.featured, patterns.names if settings.patterns else ())
    shapes = settings.shapes or earlier.shapes
    return Hints(shapes, patterns, featured) if shapes or patterns.names else None
