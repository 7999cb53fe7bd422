"""Stopping early."""

import logging
from typing import Any

from pytorch_lightning import Callback, LightningModule, Trainer

from dietlite.training.metrics import Scorecard

log = logging.getLogger(__name__)


class Plateau(Callback):
    """After `patience` validations without a better score, one last epoch takes the learning rate down to 0.

    To stop at once would leave the weights where a high rate has thrown them.
    """

    def __init__(self, validation: Scorecard, patience: int | None) -> None:
        self.validation, self.patience = validation, patience
        self.best, self.waited = -1.0, 0
        self.last_epoch: int | None = None

    def state_dict(self) -> dict[str, Any]:
        return {"best": self.best, "waited": self.waited, "last_epoch": self.last_epoch}

    def load_state_dict(self, state_dict: dict[str, Any]) -> None:
        vars(self).update(state_dict)

    def rate_factor(self, epochs_done: float) -> float:
        return 1.0 if self.last_epoch is None else min(self.last_epoch + 1 - epochs_done, 1.0)

    def is_over(self, epochs_done: int) -> bool:
        return self.last_epoch is not None and epochs_done > self.last_epoch

    def on_validation_epoch_end(self, trainer: Trainer, module: LightningModule) -> None:
        if self.patience is None or self.last_epoch is not None or not (report := self.validation.report()):
            return
        score = sum(scores["micro"]["f1"] for scores in report.values())
        self.best, self.waited = max(score, self.best), 0 if score > self.best else self.waited + 1
        if self.waited >= self.patience and trainer.current_epoch + 2 < (trainer.max_epochs or 0):
            self.last_epoch = trainer.current_epoch + 1
            log.info("The validation scores have stopped rising, so epoch %d is the last.", self.last_epoch + 1)

    def on_train_epoch_end(self, trainer: Trainer, module: LightningModule) -> None:
        trainer.should_stop = trainer.should_stop or self.is_over(trainer.current_epoch + 1)

    def on_train_start(self, trainer: Trainer, module: LightningModule) -> None:
        trainer.should_stop = self.is_over(trainer.current_epoch)  # resumed after that last epoch
