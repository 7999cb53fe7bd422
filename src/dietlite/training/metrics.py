"""Scores as torchmetrics. They add up counts, so a score does not depend on how the examples were batched."""

from collections.abc import Sequence
from typing import Any

import torch
from torch import Tensor, nn
from torchmetrics import Metric

from dietlite.evaluation.matching import Outcome, Rule, match_spans
from dietlite.evaluation.scores import summarize
from dietlite.labels import Labels
from dietlite.schema import Example, Prediction


class _LabelCounts(Metric):
    full_state_update = False
    counts: Tensor

    def __init__(self, labels: Sequence[str], columns: int) -> None:
        super().__init__()
        self.labels = labels
        self.index = {label: index for index, label in enumerate(labels)}
        self.add_state("counts", torch.zeros(len(labels), columns, dtype=torch.int64), dist_reduce_fx="sum")

    def count(self, cells: Sequence[tuple[int, int]]) -> None:
        rows, columns = self.counts.new_tensor(cells).reshape(-1, 2).T
        self.counts.index_put_((rows, columns), torch.ones_like(rows), accumulate=True)

    def compute(self) -> Tensor:
        return self.counts


class IntentScores(_LabelCounts):
    """`compute` gives the confusion matrix, gold intents in rows. Examples without an intent are not counted."""

    def __init__(self, labels: Sequence[str]) -> None:
        super().__init__(labels, columns=len(labels))

    def update(self, examples: Sequence[Example], predictions: Sequence[Prediction]) -> None:
        pairs = zip((example.intent for example in examples), (found.intent.name for found in predictions), strict=True)
        self.count([(self.index[gold], self.index[name]) for gold, name in pairs if gold and name])

    def report(self) -> dict[str, Any]:
        confusion = self.compute()
        found = confusion.diagonal()
        counts = torch.stack([found, confusion.sum(dim=0) - found, confusion.sum(dim=1) - found], dim=1)
        scores = summarize(dict(zip(self.labels, counts.tolist(), strict=True)))
        return {"accuracy": scores["micro"]["recall"], **scores}


class EntityScores(_LabelCounts):
    """`compute` gives how often each `Outcome` came about, entity types in rows."""

    def __init__(self, labels: Sequence[str], rule: Rule) -> None:
        super().__init__(labels, columns=len(Outcome))
        self.rule = rule

    def update(self, examples: Sequence[Example], predictions: Sequence[Prediction]) -> None:
        self.count(
            [
                (self.index[entity], outcome)
                for example, prediction in zip(examples, predictions, strict=True)
                for entity, outcome in match_spans(example.entities, prediction.entities, self.rule)
            ]
        )

    def report(self) -> dict[str, Any]:
        return summarize(dict(zip(self.labels, self.compute().tolist(), strict=True)))


class Scorecard(nn.Module):
    """All scores of a model on one split. A gold label that the model never saw counts as its mistake."""

    def __init__(self, labels: Labels, examples: Sequence[Example]) -> None:
        super().__init__()
        intents = {example.intent for example in examples if example.intent}
        entities = {span.entity for example in examples for span in example.entities}
        self.metrics: dict[str, IntentScores | EntityScores] = {}
        if labels.intents and intents:
            self.metrics["intent"] = IntentScores(sorted(intents.union(labels.intents)))
        if labels.tags.entities and entities:
            for rule in ("overlap", "exact"):
                self.metrics[f"entity_{rule}"] = EntityScores(sorted(entities.union(labels.tags.entities)), rule)
        for name, metric in self.metrics.items():
            self.add_module(name, metric)  # so that it follows the network to its device

    def update(self, examples: Sequence[Example], predictions: Sequence[Prediction]) -> None:
        for metric in self.metrics.values():
            metric.update(examples, predictions)

    def reset(self) -> None:
        for metric in self.metrics.values():
            metric.reset()

    def report(self) -> dict[str, dict[str, Any]]:
        return {name: metric.report() for name, metric in self.metrics.items()}


def headline(report: dict[str, dict[str, Any]]) -> dict[str, float]:
    """The few figures of a report that are worth a curve."""
    return {f"{task}_{mean}_f1": scores[mean]["f1"] for task, scores in report.items() for mean in ("micro", "macro")}
