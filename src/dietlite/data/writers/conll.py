"""CoNLL's columns with BIO tags. Comments hold the intent, and the text if its words are not joined by spaces."""

import re
from collections.abc import Sequence
from itertools import pairwise

from dietlite.data.corpus import Record, Resources
from dietlite.data.writers.losses import UNPRINTABLE, Losses
from dietlite.schema import Example
from dietlite.text.tags import align, to_span, to_tags
from dietlite.text.tokenizer import Token

_READ_AS_COMMENT = re.compile(r"-DOCSTART-$|#(intent|text)[=:]", re.IGNORECASE)


def write_conll(records: Sequence[Record], resources: Resources, losses: Losses) -> str:
    losses.note_resources(resources)
    sentences = []
    for record in records:
        example, words = record.example, _words(record.example)
        labels = [example.intent or "", *(span.entity for span in example.entities)]
        if UNPRINTABLE.search(example.text + "".join(labels)) or re.search("[\n\t]", "".join(labels)):
            losses.leave_out(record, "with a control character")
        elif "null" in labels[1:] or any(_READ_AS_COMMENT.match(word.text) for word in words):
            losses.leave_out(record, "with a word that has a meaning in CoNLL")
        else:
            sentences.append(_sentence(record, words, losses))
    return "\n".join(sentences)


def _words(example: Example) -> list[Token]:
    """Split at spaces, and wherever an entity begins or ends."""
    cuts = sorted({0, len(example.text), *(offset for span in example.entities for offset in (span.start, span.end))})
    word = re.compile(r"\S+")
    return [Token(match[0], *match.span()) for part in pairwise(cuts) for match in word.finditer(example.text, *part)]


def _sentence(record: Record, words: Sequence[Token], losses: Losses) -> str:
    example, text = record.example, record.example.text.replace("\n", " ").strip()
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
