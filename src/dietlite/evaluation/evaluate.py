"""`dietlite.evaluate`: how well a model does on labelled examples."""

import os
from collections.abc import Sequence
from typing import Any

from dietlite.data.user_files import select
from dietlite.errors import DataError
from dietlite.evaluation.assessment import assess
from dietlite.formats import Source, read_corpus
from dietlite.formats.corpus import Corpus
from dietlite.inference.model import Model, load
from dietlite.schema import Example, Prediction


def evaluate(model: Model | str | os.PathLike[str], examples: Source) -> dict[str, Any]:
    """Scores `model` on `examples`, and returns the contents of the `evaluation.json` of `dietlite evaluate`.

    `model` is a loaded model, or its path. `examples` are paths, `Example`s, dicts, a DataFrame or a Dataset.
    """
    if isinstance(model, Model):
        return evaluate_corpus(model, read_corpus(examples))
    return evaluate_corpus(load(model), read_corpus(examples), os.fspath(model))


def evaluate_corpus(model: Model, corpus: Corpus, model_path: str | None = None) -> dict[str, Any]:
    """The same for a corpus that has been read. If it has several splits, its test split is scored."""
    records = select(corpus, "test")
    predictions = predict_examples(model, [record.example for record in records])
    return to_evaluation(assess(records, predictions, model.labels, model.policy.threshold), corpus, model_path)


def to_evaluation(
    assessment: dict[str, Any], corpus: Corpus, model_path: str | None = None, folds: int | None = None
) -> dict[str, Any]:
    """The contents of `evaluation.json`. Raises `DataError` if nothing could be scored."""
    if not assessment["scores"]:
        raise DataError(f"{corpus.name} has no labels of a kind that the model predicts, so nothing is scored.")
    return {"data": corpus.name, "model": model_path, "folds": folds} | assessment


def predict_examples(model: Model, examples: Sequence[Example]) -> list[Prediction]:
    """The model's replies, with what each example expects. A type that the model lacks can only be missed."""
    return model.parse_learnt([example.text for example in examples], [example.expect for example in examples])
