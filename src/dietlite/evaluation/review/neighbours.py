"""The training examples that are most like a message."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from dietlite.arithmetic import unit_length
from dietlite.corpus import Record
from dietlite.features.similarity import READ_CHARACTERS, TermIndex
from dietlite.model import Model
from dietlite.pipeline.network import Network

_SHOWN = 5
_SHORTLIST = 40  # by wording, of all examples and again of the guessed intent's. The model reads only these


class Neighbours:
    """Likeness is the mean of two cosines: of the wording, and of the network's sentence vectors if it has any."""

    def __init__(self, model: Model, records: Sequence[Record]) -> None:
        self._model = model
        self._records = records
        self._index = TermIndex([record.example.text for record in records])

    def of(self, text: str, guess: str | None) -> list[dict[str, Any]]:
        """The nearest examples, each with its place and its similarity from 0 to 1. The nearest comes first."""
        by_wording = self._index.similarities(text)
        ranked = np.argsort(-by_wording, kind="stable").tolist()
        of_guess = [index for index in ranked if self._records[index].example.intent == guess]
        shortlist = list(dict.fromkeys(ranked[:_SHORTLIST] + of_guess[:_SHORTLIST]))

        similarities = by_wording[shortlist]
        if self._model.pipeline.find(Network):
            texts = [text, *(self._records[index].example.text for index in shortlist)]
            vectors = unit_length(self._model.embed(one[:READ_CHARACTERS] for one in texts))
            similarities = (similarities + np.maximum(vectors[1:] @ vectors[0], 0)) / 2

        nearest = []
        for position in np.argsort(-similarities, kind="stable")[:_SHOWN]:
            example, place, *_ = self._records[shortlist[position]]
            nearest.append(
                {
                    "text": example.text,
                    "intent": example.intent,
                    "file": place.file,
                    "line": place.line,
                    "similarity": round(float(similarities[position]), 3),
                }
            )
        return nearest
