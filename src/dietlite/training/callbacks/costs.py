"""What a run costs, as in Tables 1 and 3 of the French benchmark."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager, nullcontext
from pathlib import Path
from typing import Any

from pytorch_lightning import Callback, LightningModule, Trainer
from torch import nn

from dietlite.features.encoders.protocol import Encoder
from dietlite.inference.model import load
from dietlite.inference.saved import read_model
from dietlite.storage import megabytes_in
from dietlite.training.callbacks.energy import Cost, Meter, mean_cost, total_cost
from dietlite.training.config import CostsConfig


class Costs(Callback):
    """Meters each epoch without its validation. If `settings.energy` is off, it does nothing."""

    def __init__(self, settings: CostsConfig) -> None:
        self._settings = settings
        self._meter = Meter(settings.country) if settings.energy else None
        self._preparation: list[Cost] = []
        self._epochs: list[Cost] = []
        self._parts: list[Cost] = []  # of an epoch that was interrupted

    def state_dict(self) -> dict[str, Any]:
        if self._meter and self._meter.is_running:
            self._parts.append(self._meter.stop())
        return {"preparation": self._preparation, "epochs": self._epochs, "parts": self._parts}

    def load_state_dict(self, state_dict: dict[str, Any]) -> None:
        """A resumed run's own preparation finds the vectors in the cache, so the first one's counts."""
        self._preparation, self._epochs, self._parts = (state_dict[key] for key in ("preparation", "epochs", "parts"))

    @contextmanager
    def preparing(self) -> Iterator[None]:
        with self._meter.measuring(self._preparation) if self._meter else nullcontext():
            yield

    def on_train_epoch_start(self, trainer: Trainer, module: LightningModule) -> None:
        if self._meter:
            self._meter.start()

    def on_train_batch_end(
        self, trainer: Trainer, module: LightningModule, losses: Any, batch: Any, index: int
    ) -> None:
        if self._meter and index + 1 == trainer.num_training_batches:
            self._epochs.append(total_cost([*self._parts, self._meter.stop()]))
            self._parts = []

    def report(self, folder: Path, encoder: Encoder | None, texts: Sequence[str]) -> dict[str, Any]:
        """`folder` has the saved model, and `encoder` is the one that trained with it."""
        in_torch = encoder if isinstance(encoder, nn.Module) else None
        saved = read_model(folder, encoder)
        size = megabytes_in(folder) + (megabytes_in(in_torch.origin.folder) if in_torch and not saved.bundled else 0)
        weights = [*saved.weights.values(), *([saved.featurizer.vectors.table] if saved.featurizer.vectors else [])]
        count = sum(one.size for one in weights) + (
            sum(one.numel() for one in in_torch.parameters()) if in_torch else 0
        )
        report: dict[str, Any] = {"parameters": count, "megabytes": round(size, 2)}
        if not self._meter:
            return report
        passes: list[Cost] = []
        for _ in range(self._settings.runs if texts else 0):
            model = load(folder, encoder=None if in_torch else encoder)  # anew, so that it remembers no word
            with self._meter.measuring(passes):
                model.parse_batch(texts)
        return report | {
            "epoch": mean_cost(self._epochs[: self._settings.runs]),
            "inference": mean_cost(passes),
            "training": total_cost([*self._preparation, *self._epochs]),
            "sources": self._meter.sources(),
            "country": self._settings.country,
        }

    def close(self) -> None:
        if self._meter:
            self._meter.close()
