"""CoNLL's columns with BIO tags. Comments hold the intent, and the text if its words are not joined by spaces."""

import re
from collections.abc import Sequence
from itertools import pairwise

from dietlite.corpus import Record, Resources
from dietlite.formats.writers.losses import UNPRINTABLE, Losses
from dietlite.schema import Example, Prediction, Span
from dietlite.text.tags import align, to_span, to_tags
from dietlite.text.tokenizer import Token

_WORD = re.compile(r"\S+")
_READ_AS_COMMENT = re.compile(r"-DOCSTART-$|#(intent|text)[=:]", re.IGNORECASE)
_READ_AS_BOUNDARY = re.compile(r"^-(X|DOCSTART)-$")  # by conlleval


def write_conll(records: Sequence[Record], resources: Resources, losses: Losses) -> str:
    """Returns a word and its tag on each line, and a blank line between sentences."""
    losses.note_resources(resources)
    losses.note_context(records)
    if resources.descriptions:
        losses.note("intents' descriptions", *resources.descriptions)
    sentences = []
    for record in records:
        example = record.example
        words = _words(example.text, example.entities)
        labels = [example.intent or "", *(span.entity for span in example.entities)]
        if UNPRINTABLE.search(example.text + "".join(labels)) or re.search("[\n\t]", "".join(labels)):
            losses.leave_out(record, "with a control character")
        elif "null" in labels[1:] or any(_READ_AS_COMMENT.match(word.text) for word in words):
            losses.leave_out(record, "with a word that has a meaning in CoNLL")
        else:
            sentences.append(_sentence(record, words, losses))
    return "\n".join(sentences)


def write_predictions(examples: Sequence[Example], predictions: Sequence[Prediction], losses: Losses) -> str:
    """Returns what conlleval reads: a word, its gold tag and its predicted tag on each line, and no comments."""
    sentences = []
    for number, (example, prediction) in enumerate(zip(examples, predictions, strict=True), 1):
        words = _words(example.text, [*example.entities, *prediction.entities])
        columns = [[_READ_AS_BOUNDARY.sub(r"_\g<0>", UNPRINTABLE.sub("\ufffd", word.text)) for word in words]]
        for spans in (example.entities, prediction.entities):
            chunks = align(spans, words)
            if len(chunks) < len(spans):
                losses.note("entities within other entities", f"(line {number})")
            tags = to_tags(chunks, len(words), "bio")
            columns.append([re.sub(r"\s", "_", UNPRINTABLE.sub("_", tag)) for tag in tags])
        sentences.append("".join(" ".join(cells) + "\n" for cells in zip(*columns, strict=True)))
    return "\n".join(sentences)


def _words(text: str, spans: Sequence[Span]) -> list[Token]:
    """Splits the text at spaces, and wherever an entity begins or ends."""
    cuts = {0, len(text)}
    for span in spans:
        cuts.update((span.start, span.end))
    words = []
    for start, end in pairwise(sorted(cuts)):
        words += [Token(match[0], *match.span()) for match in _WORD.finditer(text, start, end)]
    return words


def _sentence(record: Record, words: Sequence[Token], losses: Losses) -> str:
    example = record.example
    text = example.text.replace("\n", " ").strip()
    chunks = align(example.entities, words)
    if tuple(to_span(chunk, words, example.text) for chunk in chunks) != example.entities:
        losses.note("entities' roles, groups, values, second types or outer spaces", f"({record.place})")
    if text != example.text:
        losses.note("line breaks in a text, and spaces around it", f"({record.place})")
    lines = [f"# intent = {example.intent}"] if example.intent else []
    if text != " ".join(word.text for word in words):
        lines.append(f"# text = {text}")
    lines += [f"{word.text}\t{tag}" for word, tag in zip(words, to_tags(chunks, len(words), "bio"), strict=True)]
    return "\n".join(lines) + "\n"
