"""The callbacks that watch validation scores: early stopping (`model.training.patience`), and `callbacks=best`."""

import logging
from pathlib import Path
from typing import Any

from pytorch_lightning import Callback, LightningModule, Trainer
from pytorch_lightning.callbacks import ModelCheckpoint

from dietlite.evaluation.scores import TASK_NAMES
from dietlite.training.checkpoint_files import read_checkpoint
from dietlite.training.schedule import schedule_of

log = logging.getLogger(__name__)


class Plateau(Callback):
    """Early stopping: after `patience` validations without a better score, one last epoch anneals the rate to 0.

    Stopping at once would keep the noisy weights of a high learning rate. The class's name is its key in checkpoints.
    """

    def __init__(self, patience: int) -> None:
        self.patience = patience
        self.best = -1.0
        self.waited = 0
        self.last_epoch: int | None = None

    def state_dict(self) -> dict[str, Any]:
        return {"best": self.best, "waited": self.waited, "last_epoch": self.last_epoch}

    def load_state_dict(self, state_dict: dict[str, Any]) -> None:
        self.best = state_dict["best"]
        self.waited = state_dict["waited"]
        self.last_epoch = state_dict["last_epoch"]

    def on_train_start(self, trainer: Trainer, module: Any) -> None:
        self._stop_if_over(trainer, epochs_done=trainer.current_epoch)  # it may have been resumed after the last epoch

    def on_train_epoch_start(self, trainer: Trainer, module: Any) -> None:
        if schedule := schedule_of(trainer):
            schedule.cooldown_epoch = self.last_epoch

    def on_validation_epoch_end(self, trainer: Trainer, module: Any) -> None:
        if trainer.sanity_checking or self.last_epoch is not None or not module.validation_scores:
            return
        score = sum(module.validation_scores.get(f"valid/{task}_micro_f1", 0) for task in TASK_NAMES)
        self.waited = 0 if score > self.best else self.waited + 1
        self.best = max(score, self.best)

        epochs_if_stopped = trainer.current_epoch + 2
        may_stop = epochs_if_stopped >= (trainer.min_epochs or 0) and trainer.global_step >= (trainer.min_steps or 0)
        if self.waited >= self.patience and may_stop and epochs_if_stopped < (trainer.max_epochs or 0):
            self.last_epoch = trainer.current_epoch + 1
            log.info("The validation scores have stopped rising, so epoch %d is the last.", epochs_if_stopped)

    def on_train_epoch_end(self, trainer: Trainer, module: Any) -> None:
        self._stop_if_over(trainer, epochs_done=trainer.current_epoch + 1)

    def _stop_if_over(self, trainer: Trainer, epochs_done: int) -> None:
        if self.last_epoch is not None and epochs_done > self.last_epoch:
            trainer.should_stop = True


class BestWeights(ModelCheckpoint):
    """A `ModelCheckpoint` that puts its best checkpoint's weights back into the module when training ends.

    It takes the arguments of `ModelCheckpoint`, such as `monitor="valid/mean_f1", mode="max"`.
    """

    def on_fit_end(self, trainer: Trainer, pl_module: LightningModule) -> None:
        super().on_fit_end(trainer, pl_module)
        if not (self.best_model_path and self.dirpath):
            return
        path = Path(self.dirpath, Path(self.best_model_path).name)  # the run's folder may have moved since
        checkpoint = read_checkpoint(path, cure="Train into another folder.")
        pl_module.load_state_dict(checkpoint["state_dict"])
        log.info("The model has the weights of epoch %d, which had the best %s.", checkpoint["epoch"] + 1, self.monitor)
