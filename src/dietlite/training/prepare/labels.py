"""What a network is to learn of the examples, as numbers."""

import logging
from collections.abc import Iterable, Mapping, Sequence
from typing import NamedTuple

from dietlite.errors import DataError, some_of
from dietlite.features.featurizer import Sentence
from dietlite.labels import DETAILS, Choices, Labels
from dietlite.models.batching.batch import NO_LABEL
from dietlite.schema import FALLBACK, Example
from dietlite.text.tags import TagSet, align, to_span
from dietlite.training.config import Config
from dietlite.training.prepare.warm_start import extended

log = logging.getLogger(__name__)


class Row(NamedTuple):
    example: Example
    sentence: Sentence
    intent: int
    tags: list[int]
    details: dict[str, list[int]]  # each token's role and group


def find_labels(examples: Sequence[Example], config: Config, gibberish: bool, earlier: Labels | None) -> Labels:
    intents = {example.intent for example in examples if example.intent and config.model.intent_loss}
    spans = [span for example in examples for span in example.entities if config.model.entity_loss]
    if not intents and not spans:
        wanted = {"intents": config.model.intent_loss, "entities": config.model.entity_loss}
        raise DataError(
            f"The training examples have no {' or '.join(kind for kind, on in wanted.items() if on)}, so there is "
            "nothing to learn. Label them, or check model.intent_loss and model.entity_loss."
        )
    details: dict[str, Choices] = {}
    for kind in DETAILS if config.inference else ():
        types = {span.entity for span in spans if getattr(span, kind) is not None}
        if choices := {(span.entity, getattr(span, kind)) for span in spans if span.entity in types}:
            details[kind] = sorted(choices, key=str)
    tags = TagSet(tuple(sorted({span.entity for span in spans})), config.dataset.tagging)
    labels = Labels(extended(sorted(intents), [FALLBACK] if gibberish and intents else []), tags, details)
    return _after(earlier, labels) if earlier else labels


def _after(earlier: Labels, labels: Labels) -> Labels:
    known, given = ({*one.intents, *one.tags.entities} - {FALLBACK} for one in (earlier, labels))
    if absent := sorted(known - given):
        log.warning(
            "The data has no example of %s. The model keeps these labels, but will unlearn them. "
            "Train on the earlier examples as well as the new ones.",
            some_of(absent),
        )
    tags = TagSet(extended(earlier.tags.entities, labels.tags.entities), earlier.tags.scheme)
    details = {kind: extended(earlier.details.get(kind, ()), labels.details.get(kind, ())) for kind in DETAILS}
    return Labels(extended(earlier.intents, labels.intents), tags, {kind: one for kind, one in details.items() if one})


def to_rows(examples: Iterable[Example], sentences: Mapping[str, Sentence], labels: Labels) -> list[Row]:
    intent_ids: dict[str | None, int] = {name: index for index, name in enumerate(labels.intents)}
    detail_ids = {kind: {choice: index for index, choice in enumerate(one)} for kind, one in labels.details.items()}
    rows = []
    for example in examples:
        sentence = sentences[example.text]
        chunks, length = align(example.entities, sentence.tokens), len(sentence.tokens)
        details = {kind: [NO_LABEL] * length for kind in detail_ids}
        for chunk in chunks if details else ():
            whole = to_span(chunk, sentence.tokens, example.text)
            span = next(span for span in example.entities if span.entity == chunk.entity and span.overlaps(whole))
            for kind, ids in detail_ids.items():
                choice = ids.get((span.entity, getattr(span, kind)), NO_LABEL)
                details[kind][chunk.first : chunk.stop] = [choice] * (chunk.stop - chunk.first)
        intent = intent_ids.get(example.intent, NO_LABEL)
        rows.append(Row(example, sentence, intent, labels.tags.encode(chunks, length), details))
    return rows


def warn_of_unlearnt(rows: Sequence[Row], labels: Labels) -> None:
    """Of all that the examples say and the network is not told."""
    doubled, widened = [], []
    for example, sentence, _, ids, _ in (row for row in rows if row.example.entities and labels.tags.entities):
        edges = {(span.start, span.end) for span in example.entities}
        learnt = [to_span(chunk, sentence.tokens, example.text) for chunk in labels.tags.decode(ids)]
        if len(edges) < len(example.entities):
            doubled.append(example.text)
        if edges != {(span.start, span.end) for span in learnt}:
            widened.append(example.text)
    unnamed = [row.example.text for row in rows if labels.intents and not row.example.intent]
    for texts, what in (
        (doubled, "a span has two types. The first is learnt"),
        (widened, "an entity does not fit the tokens. It is learnt as the whole tokens that it touches"),
        (unnamed, "there is no intent, so only their entities are learnt"),
    ):
        if texts:
            log.warning("In %d training examples, such as %r, %s.", len(texts), texts[0][:100], what)
