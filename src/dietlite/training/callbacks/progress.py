"""What a run shows while it trains."""

import logging
import threading
from collections import defaultdict
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from multiprocessing import parent_process
from pathlib import Path
from typing import Any

import torch
from pytorch_lightning import Callback, LightningModule, Trainer
from pytorch_lightning.loggers import TensorBoardLogger
from torch import Tensor
from torch.utils.tensorboard.summary import hparams
from tqdm import tqdm

from dietlite.training.metrics import Scorecard, headline

log = logging.getLogger(__name__)

_STEPS_A_POINT = 25  # writing to TensorBoard costs a good part of a step


@contextmanager
def tensorboard_logger(folder: Path) -> Iterator[TensorBoardLogger]:
    """If its thread cannot write, the next call raises that error. So the thread's own traceback is left out."""

    def report(failure: threading.ExceptHookArgs) -> None:
        if not (isinstance(failure.exc_value, OSError) and type(failure.thread).__module__.startswith("tensorboard")):
            before(failure)

    logger, before, threading.excepthook = TensorBoardLogger(folder, name="", version=""), threading.excepthook, report
    try:
        yield logger
    finally:
        threading.excepthook = before
        logger.finalize("done")


class Curves(Callback):
    """Logs each loss, the rate, the batch size and the validation scores, against the count of batches."""

    def __init__(self, logger: TensorBoardLogger, validation: Scorecard) -> None:
        self.logger = logger
        self.validation = validation
        self.step = 0
        self._window: dict[str, list[Tensor]] = defaultdict(list)

    def state_dict(self) -> dict[str, Any]:
        return {"step": self.step}

    def load_state_dict(self, state_dict: dict[str, Any]) -> None:
        self.step = state_dict["step"]

    def on_train_batch_end(
        self, trainer: Trainer, module: LightningModule, losses: Any, batch: Any, index: int
    ) -> None:
        if not losses:
            return
        self.step += 1
        for name, loss in losses.items():
            self._window[f"loss/{name}"].append(loss)
        self._window["train/batch_size"].append(torch.tensor(float(len(batch))))
        if self.step % _STEPS_A_POINT == 0 or index + 1 == trainer.num_training_batches:
            point = {name: torch.stack(values) for name, values in self._window.items()}
            scalars = {name: values.mean().item() for name, values in point.items()}
            scalars["train/batch_size"] = point["train/batch_size"].max().item()  # not the epoch's remainder
            scalars["train/learning_rate"] = float(trainer.optimizers[0].param_groups[0]["lr"])
            self.logger.log_metrics(scalars, self.step)
            self._window.clear()

    def on_validation_epoch_end(self, trainer: Trainer, module: LightningModule) -> None:
        self.log_scores("valid", self.validation.report())

    def log_scores(self, split: str, report: dict[str, dict[str, Any]]) -> None:
        self.logger.log_metrics({f"{split}/{name}": value for name, value in headline(report).items()}, self.step)

    def log_confusion(self, split: str, pairs: Mapping[tuple[str, str], int]) -> None:
        from dietlite.reports.confusion import draw_confusion  # matplotlib takes a while, and small data has no scores

        self.logger.experiment.add_image(f"{split}/confusion", draw_confusion(pairs), self.step, dataformats="HWC")

    def log_hyperparameters(self, values: Mapping[str, Any]) -> None:
        """Without a list of columns: TensorBoard would take one run's list for all, and hide what only others have."""
        plain = {key: value if isinstance(value, int | float) else str(value) for key, value in values.items()}
        _columns, start, end = hparams(plain, {})
        for summary in (start, end):
            self.logger.experiment.file_writer.add_summary(summary, self.step)


class Progress(Callback):
    """One bar for the whole run, on stderr. Where that is no terminal, a line for each tenth of it instead."""

    def __init__(self, validation: Scorecard) -> None:
        self.validation = validation
        self._status: dict[str, str] = {}
        self._bar: tqdm[Any] = tqdm(disable=True)

    def on_train_start(self, trainer: Trainer, module: LightningModule) -> None:
        layout = "{percentage:3.0f}%|{bar}| epoch {n:.1f}/{total} [{elapsed}<{remaining}{postfix}]"
        hidden = True if parent_process() else None  # a launcher's workers share one terminal
        self._bar = tqdm(total=trainer.max_epochs, initial=trainer.current_epoch, bar_format=layout, disable=hidden)

    def on_train_batch_end(
        self, trainer: Trainer, module: LightningModule, losses: Any, batch: Any, index: int
    ) -> None:
        if losses and index % _STEPS_A_POINT == 0:
            self._status["loss"] = f"{losses['total']:.2f}"
            self._bar.set_postfix(self._status, refresh=False)
        self._bar.update(trainer.current_epoch + (index + 1) / trainer.num_training_batches - self._bar.n)

    def on_validation_epoch_end(self, trainer: Trainer, module: LightningModule) -> None:
        for task, scores in self.validation.report().items():
            self._status[task.partition("_")[0]] = f"{100 * scores['micro']['f1']:.1f}"

    def on_train_epoch_end(self, trainer: Trainer, module: LightningModule) -> None:
        done, epochs = trainer.current_epoch + 1, trainer.max_epochs or 1
        if self._bar.disable and 10 * done // epochs > 10 * (done - 1) // epochs:
            log.info("epoch %d/%d: %s", done, epochs, ", ".join(" ".join(pair) for pair in self._status.items()))

    def on_train_end(self, trainer: Trainer, module: LightningModule) -> None:
        self._bar.close()

    def on_exception(self, trainer: Trainer, module: LightningModule, exception: BaseException) -> None:
        self._bar.close()
