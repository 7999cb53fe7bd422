"""Entities without a network: a linear-chain CRF (Lafferty et al., 2001) on the features of `features/window.py`.

CRFsuite fits the weights. They are saved as arrays, and decoded by the same code as a network's tags.
"""

import ctypes
import math
import sys
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import TYPE_CHECKING, Any, NamedTuple, Self

import numpy as np
from numpy.typing import NDArray

from dietlite.features.window import Features, Window, find_vocabulary
from dietlite.labels import DETAILS, Floats, Floats32, Output
from dietlite.pipeline.component import Component, TrainingData
from dietlite.pipeline.doc import Doc
from dietlite.pipeline.network import annotate, equally_long
from dietlite.runtime.viterbi.decoder import Decoder
from dietlite.schema import Example
from dietlite.text.hashing import Hashes, hashes_of, no_hashes
from dietlite.text.tags import Chunk, align, to_span
from dietlite.text.tokenizer import normalize, wording

if TYPE_CHECKING:
    from dietlite.pipeline.pipeline import Pipeline

_WIDE_FROM = 500  # examples; far words gain about 0.5 points from here on, and cost 3 with 64 examples
_DETAIL_PENALTY = 0.05  # L2
_DETAIL_REACH = 3  # words before and after an entity

Chain = tuple[list[list[int]], list[int]]  # each item's features, and each item's label


class Weights(NamedTuple):
    """A sparse matrix of features by labels. Each array has one item for each weight, in the order of the hashes."""

    hashes: Hashes
    columns: NDArray[np.int32]
    values: Floats32

    def score(self, features: Features, items: int, width: int) -> Floats:
        """`[items, width]`: the sum of the weights of each item's features."""
        starts = self.hashes.searchsorted(features.hashes, "left")
        counts = self.hashes.searchsorted(features.hashes, "right") - starts
        ends = counts.cumsum()
        rows = np.arange(ends[-1]) + (starts + counts - ends).repeat(counts)  # each feature's run of weights
        cells = (features.tokens * width).repeat(counts) + self.columns[rows]
        return np.bincount(cells, self.values[rows], items * width).reshape(items, width).astype(float, copy=False)


@dataclass(eq=False)
class CrfTagger(Component):
    """Sets `doc.entities`. A logistic regression on the words around each entity gives its role and its group."""

    name = "crf_tagger"

    epochs: int = 8
    seed: int = 0

    is_wide: bool = False  # whether its window has the far words
    vocabulary: Hashes = field(default_factory=no_hashes)
    transitions: Floats32 = field(default_factory=lambda: np.empty((0, 0), np.float32))  # [from, to]
    # The `Weights`. Their columns are the tags, then the roles, and then the groups.
    hashes: Hashes = field(default_factory=no_hashes)
    columns: NDArray[np.int32] = field(default_factory=lambda: np.empty(0, np.int32))
    values: Floats32 = field(default_factory=lambda: np.empty(0, np.float32))

    # Training

    def fit(self, data: TrainingData, previous: Self | None) -> None:
        self._lay_out(data.pipeline)
        self.is_wide = len(data.pieces) >= _WIDE_FROM
        tokenize = data.pipeline.tokenizer.tokenize
        words = (normalize(token.text) for example in data.known for token in tokenize(example.text))
        self.vocabulary = find_vocabulary(words, data.privacy)
        self._window = Window(self.vocabulary, self.is_wide)

        # The augmented examples need no encoder. Their made-up words teach the CRF what to do with unknown ones.
        augmented = [Doc(example.text, example.expect) for example in data.augmented]
        data.pipeline.featurize(augmented, None)
        pairs = zip([*data.pieces, *data.augmented], [*data.docs(data.pieces), *augmented], strict=True)
        labelled = [(example, doc) for example, doc in pairs if doc.tokens]

        # Passive-aggressive updates score about as L-BFGS does, in a fraction of its time.
        _seed_crfsuite(self.seed)
        settings = {"max_iterations": self.epochs, "feature.possible_transitions": True}
        weights, transitions = _run_crfsuite(self._tag_chains(labelled, data), "pa", settings, self._width)
        scale = _logits_per_margin(self._tag_count)
        self.transitions = scale * transitions[: self._tag_count, : self._tag_count]
        found = [weights._replace(values=scale * weights.values)]
        for kind in self._labels.details:
            chains = self._detail_chains(labelled, kind)
            found.append(_run_crfsuite(chains, "lbfgs", {"c2": _DETAIL_PENALTY}, self._width)[0])

        hashes, columns, values = map(np.concatenate, zip(*found, strict=True))
        order = np.lexsort((columns, hashes))
        self.hashes, self.columns, self.values = hashes[order], columns[order], values[order]

    def _tag_chains(self, labelled: Sequence[tuple[Example, Doc]], data: TrainingData) -> Iterator[Chain]:
        telltale = self._telltale_pairs(labelled, data) if data.privacy.hides_word_order else frozenset()
        for example, doc in labelled:
            features = self._window.find(doc.features.words, doc.features.hints)
            items: list[list[int]] = [[] for _ in doc.tokens]
            for token, feature in zip(features.tokens.tolist(), features.hashes.tolist(), strict=True):
                if feature not in telltale:
                    items[token].append(feature)
            yield items, self._labels.tags.encode(align(example.entities, doc.tokens), len(doc.tokens))

    def _telltale_pairs(self, labelled: Sequence[tuple[Example, Doc]], data: TrainingData) -> frozenset[int]:
        """The pairs of words that fewer than two real examples have. From those, an example could be put together."""
        distinct = {wording(doc.text): doc for doc in data.docs(data.pieces)}.values()
        real = [np.unique(self._window.word_pairs(doc.features.words)) for doc in distinct]
        pairs, counts = np.unique(np.concatenate(real), return_counts=True)
        seen = np.concatenate([self._window.word_pairs(doc.features.words) for _, doc in labelled])
        return frozenset(np.setdiff1d(seen, pairs[counts > 1]).tolist())

    def _detail_chains(self, labelled: Sequence[tuple[Example, Doc]], kind: str) -> Iterator[Chain]:
        """The training items for roles or groups. Each entity is a chain of one, which makes a logistic regression."""
        choices = self._labels.details[kind]
        for example, doc in labelled:
            chunks = align(example.entities, doc.tokens)
            for chunk in chunks:
                found = to_span(chunk, doc.tokens, example.text)
                span = next(span for span in example.entities if span.entity == chunk.entity and span.overlaps(found))
                if (choice := (span.entity, getattr(span, kind))) in choices:
                    features = self._describe_entity(doc, chunk, chunks)
                    yield [features.tolist()], [self._columns_of[kind].start + choices.index(choice)]

    def has_work(self) -> bool:
        return bool(self.hashes.size)

    # Prediction

    def initialize(self, pipeline: "Pipeline") -> None:
        self._lay_out(pipeline)
        fits_labels = self.transitions.shape == (self._tag_count,) * 2 and self.columns.max() < self._width
        if not (fits_labels and self.hashes.shape == self.columns.shape == self.values.shape):
            raise ValueError("its manifest does not describe its weights for the CRF")
        self._window = Window(self.vocabulary, self.is_wide)
        self._weights = Weights(self.hashes, self.columns, self.values)
        self._decoder = Decoder(self.transitions, self._labels.tags)

    def __call__(self, docs: Sequence[Doc]) -> None:
        for batch in equally_long(docs):
            tags, marginals = self._decoder(np.array([self.emissions(doc) for doc in batch]))
            details = self._score_details(batch, tags) if self._labels.details else {}
            annotate(batch, Output(None, tags.ravel(), marginals.ravel(), details), self._labels)

    def emissions(self, doc: Doc) -> Floats:
        """`[tokens, tags]`: the score of each tag at each token."""
        features = self._window.find(doc.features.words, doc.features.hints)
        return self._weights.score(features, len(doc.tokens), self._width)[:, : self._tag_count]

    def _score_details(self, docs: Sequence[Doc], tags: NDArray[np.int64]) -> dict[str, Floats]:
        """`[tokens, choices]` for roles and for groups. Each token has the scores of its entity."""
        scores = np.zeros((*tags.shape, self._width))
        for doc, of_doc, tags_of_doc in zip(docs, scores, tags.tolist(), strict=True):
            chunks = self._labels.tags.decode(tags_of_doc)
            for chunk in chunks:
                hashes = self._describe_entity(doc, chunk, chunks)
                of_doc[chunk.first : chunk.stop] = self._weights.score(
                    Features(np.zeros_like(hashes), hashes), 1, self._width
                )
        return {kind: scores.reshape(-1, self._width)[:, columns] for kind, columns in self._columns_of.items()}

    def _describe_entity(self, doc: Doc, chunk: Chunk, chunks: Sequence[Chunk]) -> Hashes:
        """The features for its role and its group: its words, those around it, and its place among the entities."""
        words = [self._window.if_known(word) for word in doc.features.words]
        before = words[max(chunk.first - _DETAIL_REACH, 0) : chunk.first]
        after = words[chunk.stop : chunk.stop + _DETAIL_REACH]
        earlier = [other.entity for other in chunks if other.first < chunk.first]
        names = [f"previous {before[-1:]}", f"next {after[:1]}", f"follows {earlier[-1:]}"]
        names += [f"number {earlier.count(chunk.entity)}", f"round {max(map(earlier.count, earlier), default=0)}"]
        for place, near in (("before", before), ("inside", words[chunk.first : chunk.stop]), ("after", after)):
            names += [f"{place} {word}" for word in near]
        return hashes_of([*names, *(f"{chunk.entity}: {name}" for name in ["", *names])])

    def _lay_out(self, pipeline: "Pipeline") -> None:
        """Numbers the columns of the weights."""
        self._labels = pipeline.labels
        self._width = self._tag_count = len(self._labels.tags.names)
        self._columns_of = {}
        for kind in DETAILS:
            if choices := self._labels.details.get(kind):
                self._columns_of[kind] = slice(self._width, self._width + len(choices))
                self._width += len(choices)


def _logits_per_margin(tag_count: int) -> float:
    """Passive-aggressive updates aim at margins of about 1. Times this, the marginals are about as often right as sure.

    It was fitted on validation data. The more wrong tags there are, the less probability each may have.
    """
    return 2 + 1.4 * math.log(tag_count)


def _seed_crfsuite(seed: int) -> None:
    """It shuffles the examples with C's `rand`, and has no setting for the seed."""
    ctypes.CDLL("ucrtbase" if sys.platform == "win32" else None).srand(ctypes.c_uint(seed + 1))  # glibc takes 0 as 1


def _run_crfsuite(
    chains: Iterable[Chain], algorithm: str, settings: dict[str, Any], width: int
) -> tuple[Weights, Floats32]:
    """Fits a CRF. Returns the weights of its features, and the `[width, width]` ones of its transitions."""
    import pycrfsuite  # prediction does without it

    trainer = pycrfsuite.Trainer(algorithm, settings, verbose=False)
    for items, labels in chains:
        trainer.append([list(map(str, item)) for item in items], list(map(str, labels)))
    with TemporaryDirectory() as folder:
        path = str(Path(folder, "model.crfsuite"))
        trainer.train(path)
        del trainer
        with pycrfsuite.Tagger().open(path) as tagger:
            fitted = tagger.info()

    transitions = np.zeros((width, width), np.float32)
    for (earlier, later), weight in fitted.transitions.items():
        transitions[int(earlier), int(later)] = weight
    hashes = np.array([int(feature) for feature, _ in fitted.state_features], np.int64)
    columns = np.array([int(label) for _, label in fitted.state_features], np.int32)
    return Weights(hashes, columns, np.array(list(fitted.state_features.values()), np.float32)), transitions
