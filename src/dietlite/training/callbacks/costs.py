"""What a run costs, as in Tables 1 and 3 of the French benchmark."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager, nullcontext
from pathlib import Path
from typing import Any

from pytorch_lightning import Callback, Trainer
from torch import nn

from dietlite.features.encoders.protocol import Encoder
from dietlite.files import megabytes_in
from dietlite.model import load
from dietlite.papers.energy import Cost, Meter, mean_cost, total_cost
from dietlite.pipeline.network import Network
from dietlite.storage.saved_model import read_model
from dietlite.training.config.run import CostsConfig


class Costs(Callback):
    """Meters the time and energy of each epoch without its validation, if `settings.energy` is on.

    The class's name is its key in checkpoints.
    """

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
        # A resumed run's own preparation finds the vectors in the cache, so the first one's counts.
        self._preparation = state_dict["preparation"]
        self._epochs = state_dict["epochs"]
        self._parts = state_dict["parts"]

    @contextmanager
    def preparing(self) -> Iterator[None]:
        """Meters the computing of the features."""
        with self._meter.measuring(self._preparation) if self._meter else nullcontext():
            yield

    def on_train_epoch_start(self, trainer: Trainer, module: Any) -> None:
        if self._meter:
            self._meter.start()

    def on_train_batch_start(self, trainer: Trainer, module: Any, batch: Any, batch_idx: int) -> None:
        if self._meter and not self._meter.is_running:  # a checkpoint within the epoch has stopped it
            self._meter.start()

    def on_train_batch_end(self, trainer: Trainer, module: Any, outputs: Any, batch: Any, batch_idx: int) -> None:
        if batch_idx + 1 == trainer.num_training_batches:
            self._end_epoch()

    def on_train_end(self, trainer: Trainer, module: Any) -> None:
        self._end_epoch()  # if training has stopped within one

    def report(self, folder: Path, encoder: Encoder | None, texts: Sequence[str]) -> dict[str, Any]:
        """The `costs` of metrics.json, for the saved model in `folder` and its `encoder`.

        Inference is timed on `texts`.
        """
        report = _sizes(folder, encoder)
        if not self._meter:
            return report
        passes: list[Cost] = []
        given = None if isinstance(encoder, nn.Module) else encoder  # a user's load would not open it in torch
        for _ in range(self._settings.runs if texts else 0):
            model = load(folder, encoder=given, trust_code=True)  # anew, so that it remembers no word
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
        """Ends the meter's thread."""
        if self._meter:
            self._meter.close()

    def _end_epoch(self) -> None:
        if self._meter and self._meter.is_running:
            self._parts.append(self._meter.stop())
        if self._parts:
            self._epochs.append(total_cost(self._parts))
            self._parts = []


def _sizes(folder: Path, encoder: Encoder | None) -> dict[str, Any]:
    """The count of parameters and the size on disk, both with the encoder."""
    saved = read_model(folder, encoder, trust_code=True)
    megabytes = megabytes_in(folder)
    parameters = sum(weight.size for weight in saved.require(Network).weights.values())
    if saved.featurizer.vectors:
        parameters += saved.featurizer.vectors.table.size
    if isinstance(encoder, nn.Module):
        parameters += sum(weight.numel() for weight in encoder.parameters())
        if not saved.bundled:
            megabytes += megabytes_in(encoder.origin.folder)
    return {"parameters": parameters, "megabytes": round(megabytes, 2)}
