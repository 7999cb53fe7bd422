"""Builds the features that a config asks for, or extends those of an earlier model."""

import logging
from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path

from dietlite.errors import some_of
from dietlite.features.featurizer import Featurizer
from dietlite.features.hints import NEW_WORDS_HINT, Hints, expect_hint
from dietlite.features.patterns import Patterns, to_phrases
from dietlite.features.sparse import SparseVocabulary
from dietlite.features.speller import Speller
from dietlite.features.vector_files import read_vectors
from dietlite.features.vectors import WordVectors
from dietlite.formats.corpus import Resources
from dietlite.inference.saved import SavedModel
from dietlite.schema import Example
from dietlite.text.cuts import Cuts, apply_cuts, find_affixes, find_cuts
from dietlite.text.tokenizer import normalize, tokenize
from dietlite.training.config.data import FeaturesConfig
from dietlite.training.prepare.encoders import EncoderUse
from dietlite.training.prepare.warm_start import extended

log = logging.getLogger(__name__)


@dataclass(frozen=True)
class Features:
    """A run's featurizer, in its two forms."""

    names: list[str]  # as results show them
    featurizer: Featurizer  # as the saved model has it
    frozen: Featurizer  # for training: with the cache, and without an encoder that trains
    bundle: bool  # whether the saved model holds its encoder


def build_features(
    settings: FeaturesConfig,
    use: EncoderUse | None,
    examples: Sequence[Example],
    resources: Resources,
    earlier_model: SavedModel | None,
) -> Features:
    """Fits the vocabulary and the hints to `examples`. An earlier model's features keep their numbers."""
    earlier = earlier_model.featurizer if earlier_model else None
    cuts = _cuts(examples, earlier) if settings.cut_words else {}
    sparse = _vocabulary(settings, examples, cuts, earlier)
    vectors = earlier.vectors if earlier else _vectors(settings)
    speller = affixes = None
    # A file of precomputed vectors has none for a text that was respelt.
    if (settings.spelling or (earlier and earlier.speller)) and (use is None or use.takes_any_text):
        speller = _speller(examples, cuts, earlier)
        affixes = find_affixes(examples, earlier.affixes if earlier else None) if settings.cut_words else None
    hints = _hints(settings, resources, examples, speller is not None, earlier.hints if earlier else None)
    plain = Featurizer(sparse, vectors, None, hints, cuts, speller, affixes)
    names = [*(["sparse"] if sparse else []), *([vectors.name] if vectors else [])]
    if use is None:
        return Features(names, plain, plain, bundle=False)
    featurizer = replace(plain, encoder=use.encoder)
    frozen = replace(plain, encoder=use.frozen)
    return Features([*names, use.name], featurizer, frozen, use.bundle)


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


def _speller(examples: Sequence[Example], cuts: Cuts, earlier: Featurizer | None) -> Speller:
    sentences = (apply_cuts(tokenize(example.text), cuts) for example in examples)
    return Speller.fit(sentences, earlier.speller.words if earlier and earlier.speller else ())


def _vectors(settings: FeaturesConfig) -> WordVectors | None:
    if isinstance(settings.vectors, str):
        return read_vectors(Path(settings.vectors))
    return settings.vectors() if settings.vectors else None


def _hints(
    settings: FeaturesConfig, resources: Resources, examples: Sequence[Example], spelling: bool, earlier: Hints | None
) -> Hints | None:
    """A regex or lookup table replaces the earlier model's of the same name."""
    earlier = earlier or Hints(False, Patterns({}, {}), ())
    lookups = {name: to_phrases(entries) for name, entries in resources.lookups.items()}
    regexes = {**earlier.patterns.regexes, **resources.regexes}
    patterns = Patterns(regexes, {**earlier.patterns.lookups, **lookups}, loose=spelling)
    featured = extended(earlier.featured, patterns.names if settings.patterns else ())
    entity_types = sorted({span.entity for example in examples for span in example.entities})
    if settings.expect:
        featured = extended(featured, map(expect_hint, entity_types))
    if spelling and entity_types:
        featured = extended(featured, [NEW_WORDS_HINT])
    shapes = settings.shapes or earlier.shapes
    return Hints(shapes, patterns, featured) if shapes or featured or patterns.names else None
