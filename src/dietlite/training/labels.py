"""The labels that a model is to learn."""

import logging
from collections.abc import Sequence
from typing import Literal

from dietlite.errors import DataError, some_of
from dietlite.labels import DETAILS, Choices, Labels
from dietlite.models.architecture import Tasks
from dietlite.pipeline.component import TrainingData, extended
from dietlite.schema import FALLBACK, Example, Span, split_intents
from dietlite.text.tags import Scheme, TagSet, align, to_span

log = logging.getLogger(__name__)

_MOST_TYPES_FOR_BILOU = 12  # it has twice the tags of BIO, and CRFsuite's time grows with their square


def find_labels(
    examples: Sequence[Example],
    architecture: Tasks,
    tagging: Literal[Scheme, "auto"],
    with_details: bool,
    with_gibberish: bool,
    earlier: Labels | None,
) -> Labels:
    """The examples' labels for the tasks that are switched on, after those of an earlier model.

    `with_details` includes roles and groups. `with_gibberish` adds the intent that made-up nonsense has.
    """
    intents = []
    if architecture.multi_intent:
        intents = sorted({name for example in examples for name in split_intents(example.intent)})
    elif architecture.intent_loss:
        intents = sorted({example.intent for example in examples if example.intent})
    spans = []
    if architecture.entity_loss:
        spans = [span for example in examples for span in example.entities]
    if not intents and not spans:
        wanted = {"intents": architecture.intent_loss, "entities": architecture.entity_loss}
        raise DataError(
            f"The training examples have no {' or '.join(kind for kind, on in wanted.items() if on)}, so there is "
            "nothing to learn. Label them, or check model.intent_loss and model.entity_loss."
        )
    made_up = [FALLBACK] if with_gibberish and intents and not architecture.multi_intent else []
    types = tuple(sorted({span.entity for span in spans}))
    if tagging == "auto":
        tagging = "bilou" if len(types) <= _MOST_TYPES_FOR_BILOU else "bio"
    tags = TagSet(types, tagging)
    details = _find_details(spans) if with_details else {}
    labels = Labels(tuple(extended(intents, made_up)), tags, details, architecture.multi_intent)
    return _after(earlier, labels) if earlier else labels


def warn_of_unlearnt(data: TrainingData) -> None:
    """Warns of the labels in the examples that the model will not learn."""
    labels = data.labels
    doubled = []
    widened = []
    unnamed = []
    for example, doc in zip(data.pieces, data.docs(data.pieces), strict=True):
        if labels.intents and not labels.multi_intent and not example.intent:
            unnamed.append(example.text)
        if not (example.entities and labels.tags.entities):
            continue
        marked = {(span.start, span.end) for span in example.entities}
        tags = labels.tags.encode(align(example.entities, doc.tokens), len(doc.tokens))
        learnt = [to_span(chunk, doc.tokens, example.text) for chunk in labels.tags.decode(tags)]
        if len(marked) < len(example.entities):
            doubled.append(example.text)
        if marked != {(span.start, span.end) for span in learnt}:
            widened.append(example.text)
    for texts, finding in (
        (doubled, "a span has two types. The first is learnt"),
        (widened, "an entity does not fit the tokens. It is learnt as the whole tokens that it touches"),
        (unnamed, "there is no intent, so only their entities are learnt"),
    ):
        if texts:
            log.warning("In %d training examples, such as %r, %s.", len(texts), texts[0][:100], finding)


def _find_details(spans: Sequence[Span]) -> dict[str, Choices]:
    """For each type that ever has a role, all its roles, of which None may be one. The same for groups."""
    details: dict[str, Choices] = {}
    for kind in DETAILS:
        types = {span.entity for span in spans if getattr(span, kind) is not None}
        choices = {(span.entity, getattr(span, kind)) for span in spans if span.entity in types}
        if choices:
            details[kind] = sorted(choices, key=str)
    return details


def _after(earlier: Labels, labels: Labels) -> Labels:
    known = {*earlier.intents, *earlier.tags.entities}
    given = {*labels.intents, *labels.tags.entities, FALLBACK}
    if absent := sorted(known - given):
        log.warning(
            "The data has no example of %s. The model keeps these labels, but will unlearn them. "
            "Train on the earlier examples as well as the new ones.",
            some_of(absent),
        )
    details: dict[str, Choices] = {}
    for kind in DETAILS:
        if choices := extended(earlier.details.get(kind, ()), labels.details.get(kind, ())):
            details[kind] = choices
    tags = TagSet(tuple(extended(earlier.tags.entities, labels.tags.entities)), earlier.tags.scheme)
    return Labels(tuple(extended(earlier.intents, labels.intents)), tags, details, labels.multi_intent)
