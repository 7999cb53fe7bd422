"""`dietlite.evaluate`: how well a model does on labelled examples."""

import os
from collections.abc import Sequence
from typing import Any

from dietlite.data.readers import Source, read_corpus
from dietlite.data.user_files import select
from dietlite.errors import DataError
from dietlite.evaluation.assessment import assess
from dietlite.inference.model import Model, load
from dietlite.schema import Example, Prediction


def evaluate(model: Model | str | os.PathLike[str], examples: Source) -> dict[str, Any]:
    """Scores `model` on `examples`, and returns the contents of the `evaluation.json` of `dietlite evaluate`.

    `model` is a loaded model, or its path. `examples` are paths, `Example`s, dicts, a DataFrame or a Dataset.
    """
    path = None if isinstance(model, Model) else os.fspath(model)
    if not isinstance(model, Model):
        model = load(model)
    corpus = read_corpus(examples)
    records = select(corpus, "test")
    predictions = predict_examples(model, [record.example for record in records])
    assessment = assess(records, predictions, model.labels, model.policy.threshold)
    if not assessment["scores"]:
        raise DataError(f"{corpus.name} has no labels of a kind that the model predicts, so nothing is scored.")
    return {"data": corpus.name, "model": path, "folds": None} | assessment


def predict_examples(model: Model, examples: Sequence[Example]) -> list[Prediction]:
    """The model's replies, with what each example expects. A type that the model lacks can only be missed."""
    known = set(model.entity_types)
    expects = [[name for name in example.expect if name in known] for example in examples]
    return model.parse_batch([example.text for example in examples], expect=expects)
