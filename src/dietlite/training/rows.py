"""Examples as the network gets them: with their features, and with ids for their labels."""

from collections.abc import Mapping, Sequence
from itertools import islice
from typing import NamedTuple

from dietlite.data.splits import Splits
from dietlite.features.sentence import Sentence
from dietlite.models.batching.batch import NO_LABEL
from dietlite.pipeline.component import TrainingData
from dietlite.pipeline.doc import Doc
from dietlite.schema import Example, split_intents
from dietlite.text.tags import Chunk, align, to_span
from dietlite.training.augmentation import TrainingExamples
from dietlite.training.labels import warn_of_unlearnt


class Row(NamedTuple):
    """One example. A label that it lacks, or that the model does not know, is `NO_LABEL`."""

    example: Example
    sentence: Sentence
    intent: int
    tags: list[int]
    details: dict[str, list[int]]  # each token's role and group
    doc: Doc  # with the tokens and features only
    intent_set: list[bool] | None = None  # with `model.multi_intent`: whether each intent applies


class Rows(NamedTuple):
    """The rows of each split. `train` has the augmented examples too, in the order of `TrainingExamples.all`."""

    train: list[Row]
    valid: list[Row]
    test: list[Row]


def make_rows(examples: TrainingExamples, splits: Splits, data: TrainingData) -> Rows:
    """Featurizes all splits. A test text that has no vectors thus stops the run before it trains."""
    parts = (examples.train, splits.valid, splits.test, examples.all[len(examples.train) :])
    rows = iter(to_rows([example for part in parts for example in part], data))
    train, valid, test, augmented = (list(islice(rows, len(part))) for part in parts)
    warn_of_unlearnt(data)
    return Rows([*train, *augmented], valid, test)


def to_rows(examples: Sequence[Example], data: TrainingData) -> list[Row]:
    """A row for each example."""
    labels = data.labels
    intent_ids: dict[str | None, int] = {name: index for index, name in enumerate(labels.intents)}
    detail_ids = {}
    for kind, choices in labels.details.items():
        detail_ids[kind] = {choice: index for index, choice in enumerate(choices)}

    rows = []
    for example, doc in zip(examples, data.docs(examples), strict=True):
        sentence = doc.features
        chunks = align(example.entities, sentence.tokens)
        tags = labels.tags.encode(chunks, len(sentence.tokens))
        details = {kind: _detail_targets(example, sentence, chunks, kind, ids) for kind, ids in detail_ids.items()}
        row = Row(example, sentence, intent_ids.get(example.intent, NO_LABEL), tags, details, doc)
        if labels.multi_intent:
            applying = split_intents(example.intent)
            row = row._replace(intent_set=[name in applying for name in labels.intents])
        rows.append(row)
    return rows


def _detail_targets(
    example: Example, sentence: Sentence, chunks: Sequence[Chunk], kind: str, ids: Mapping[tuple[str, str | None], int]
) -> list[int]:
    """For each token, the id of its entity's role, or of its group."""
    targets = [NO_LABEL] * len(sentence.tokens)
    for chunk in chunks:
        widened = to_span(chunk, sentence.tokens, example.text)
        span = next(span for span in example.entities if span.entity == chunk.entity and span.overlaps(widened))
        target = ids.get((span.entity, getattr(span, kind)), NO_LABEL)
        targets[chunk.first : chunk.stop] = [target] * (chunk.stop - chunk.first)
    return targets
