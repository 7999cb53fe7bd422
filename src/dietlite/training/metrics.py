"""The scorer as a torchmetric, and the running means of the losses."""

import zlib
from collections import Counter, deque
from collections.abc import Mapping, Sequence

import torch
from torch import Tensor
from torchmetrics import Metric
from torchmetrics.utilities.data import dim_zero_cat

from dietlite.evaluation.matching import Outcome
from dietlite.evaluation.scores import ALL_TASK_NAMES, Counts, Scores, count_outcomes, summarize
from dietlite.labels import Labels
from dietlite.schema import Example, Prediction

_TASKS = list(ALL_TASK_NAMES)


class ScoresMetric(Metric):
    """Adds up the scorer's counts over batches and processes, so that a score does not depend on the batching.

    The processes exchange tensors, and may each meet gold labels that the model lacks. So a label is known here by the
    checksum of its name.
    """

    full_state_update = False
    rows: list[Tensor]  # each row is a task, a label, an outcome and its count

    def __init__(self, labels: Labels) -> None:
        super().__init__()
        self.labels = labels
        self.add_state("rows", [], dist_reduce_fx="cat")

    def update(self, examples: Sequence[Example], predictions: Sequence[Prediction]) -> None:
        rows = []
        for (task, label, outcome), count in count_outcomes(examples, predictions, self.labels).items():
            rows.append((_TASKS.index(task), zlib.crc32(label.encode("utf-8", "surrogatepass")), outcome, count))
        self.rows.append(torch.tensor(rows, dtype=torch.int64, device=self.device).reshape(-1, 4))

    def compute(self) -> Tensor:
        return dim_zero_cat(self.rows)

    def scores(self) -> Scores:
        """The scores of all batches since `reset`. Every process must call it."""
        counts: Counts = Counter()
        for task, label, outcome, count in self.compute().tolist():
            counts[_TASKS[task], str(label), Outcome(outcome)] += count
        return summarize(counts)


class RecentLosses:
    """The running means of the losses. Logging takes milliseconds, so the module does not log every step."""

    def __init__(self, steps: int) -> None:
        self._steps = max(steps, 1)
        self._losses: dict[str, deque[Tensor]] = {}
        self._batch_size = 0
        self._rate: float | Tensor = 0.0

    def add(self, losses: Mapping[str, Tensor], batch_size: int, rate: float | Tensor) -> None:
        """Notes one step."""
        for name, loss in losses.items():
            self._losses.setdefault(name, deque(maxlen=self._steps)).append(loss)
        self._batch_size = max(self._batch_size, batch_size)  # an epoch's last batch may be a small remainder
        self._rate = rate

    def to_log(self) -> dict[str, float | Tensor]:
        """The figures by their logged names. It is empty before the first step."""
        if not self._losses:
            return {}
        means = {f"loss/{name}": torch.stack(list(losses)).float().mean() for name, losses in self._losses.items()}
        return {**means, "train/batch_size": float(self._batch_size), "train/learning_rate": float(self._rate)}
