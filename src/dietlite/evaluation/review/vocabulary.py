"""The words of a message that training never saw."""

from typing import Any

from dietlite.evaluation.review.attribution import split_words
from dietlite.inference.model import Model


def unknown_words(model: Model, text: str) -> list[dict[str, Any]]:
    """Each with its offsets and, under `read_as`, the known word that the model took it for. Numbers do not count."""
    featurizer = model.featurizer
    [sentence] = featurizer([text])
    unknown = []
    for word in split_words(text):
        typed = [token.text for token in sentence.typed if word.start <= token.start < word.end]
        if featurizer.knows(word.text) or all(featurizer.knows(part) for part in typed if part[0].isalpha()):
            continue
        read = "".join(token.text for token in sentence.tokens if word.start <= token.start < word.end)
        read_as = None if read == word.text else read
        unknown.append({"word": word.text, "start": word.start, "end": word.end, "read_as": read_as})
    return unknown
