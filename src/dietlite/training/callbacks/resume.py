"""Checkpoints from which a stopped run resumes exactly."""

from contextlib import ExitStack
from copy import deepcopy
from math import isfinite
from pathlib import Path
from typing import Any

import torch
from pytorch_lightning import Trainer
from pytorch_lightning.callbacks import Checkpoint
from torch import Tensor

from dietlite.errors import TrainingError
from dietlite.signals import Interruption
from dietlite.training.checkpoint_files import read_checkpoint

_STATE_KEY = "Keeper"  # its name in the checkpoints of every release
_STEPS_PER_CHECK = 25  # on a GPU, where reading the loss makes Python wait


def describe_progress(path: Path) -> str:
    """How far the checkpoint is, such as "after epoch 3". It refuses a damaged one."""
    checkpoint = read_checkpoint(path, "meta", cure="Delete it to train from the start.")
    epochs = checkpoint["epoch"] + 1
    batches = checkpoint.get("callbacks", {}).get(_STATE_KEY, {}).get("batches")
    return f"after batch {batches} of epoch {epochs + 1}" if batches else f"after epoch {epochs}"


class Interrupted(Exception):
    """A signal came, and all processes of the run have agreed to stop."""


class ResumeCheckpoint(Checkpoint):
    """Keeps one checkpoint up to date, and stops the run at a signal or at a number that is not finite.

    It saves every `interval` epochs, after the last one, and at a signal. With `within_epochs`, a signal makes it save
    after the current batch. Lightning cannot resume there exactly, so the checkpoint gives it the epoch's beginning,
    and the module skips the batches that are done. Without a `path`, it saves nothing.
    """

    def __init__(self, path: Path | None, interval: int, within_epochs: bool) -> None:
        self.interruption = Interruption()
        self._path = path
        self._interval = interval
        self._within_epochs = within_epochs

        self._batches_done = 0  # of this epoch, when the checkpoint was saved
        self._random_states: list[Tensor] = []  # each process's, at that point
        self._has_stopped_early = False
        self._loop_at_epoch_start: dict[str, Any] = {}
        self._loss_sum: Tensor | float = 0.0  # since the last check
        self._cleanup = ExitStack()

    @property
    def state_key(self) -> str:
        return _STATE_KEY

    def state_dict(self) -> dict[str, Any]:
        return {"batches": self._batches_done, "generators": self._random_states, "stopped": self._has_stopped_early}

    def load_state_dict(self, state_dict: dict[str, Any]) -> None:
        self._batches_done = state_dict["batches"]
        self._random_states = state_dict["generators"]
        self._has_stopped_early = state_dict.get("stopped", False)

    def on_save_checkpoint(self, trainer: Trainer, module: Any, checkpoint: dict[str, Any]) -> None:
        if self._batches_done:
            checkpoint["epoch"] -= 1
            checkpoint["loops"]["fit_loop"] = self._loop_at_epoch_start

    def on_train_start(self, trainer: Trainer, module: Any) -> None:
        trainer.should_stop = trainer.should_stop or self._has_stopped_early
        self._loop_at_epoch_start = deepcopy(trainer.fit_loop.state_dict())
        self._cleanup.enter_context(self.interruption.deferred())  # only now, to replace Lightning's handler

    def on_train_batch_start(self, trainer: Trainer, module: Any, batch: Any, batch_idx: int) -> None:
        module.skips_batch = batch_idx < self._batches_done
        if batch_idx == self._batches_done and len(self._random_states) == trainer.world_size:
            torch.set_rng_state(self._random_states[trainer.global_rank])

    def on_train_batch_end(self, trainer: Trainer, module: Any, outputs: Any, batch: Any, batch_idx: int) -> None:
        self._loss_sum = self._loss_sum + outputs["loss"]
        is_last = batch_idx + 1 == trainer.num_training_batches
        if module.skips_batch or not (is_last or self._is_check_due(trainer, module, batch_idx)):
            return
        if self._must_stop(trainer, module) and not is_last:  # after the last batch, the epoch's end saves
            if self._within_epochs:
                self._batches_done = batch_idx + 1
                self._random_states = _of_each_process(trainer, torch.get_rng_state())
                self._save(trainer, module)
            raise Interrupted

    def on_train_epoch_end(self, trainer: Trainer, module: Any) -> None:
        self._batches_done = 0
        self._random_states = []
        self._loop_at_epoch_start = deepcopy(trainer.fit_loop.state_dict())
        self._has_stopped_early = trainer.should_stop

        must_stop = self._must_stop(trainer, module)
        epochs_done = trainer.current_epoch + 1
        is_over = trainer.should_stop or epochs_done == trainer.max_epochs or trainer.global_step == trainer.max_steps
        if is_over or epochs_done % self._interval == 0 or must_stop:
            self._save(trainer, module)
        if must_stop:
            raise Interrupted

    def on_train_end(self, trainer: Trainer, module: Any) -> None:
        self._cleanup.close()

    def on_exception(self, trainer: Trainer, module: Any, exception: BaseException) -> None:
        self._cleanup.close()

    def _is_check_due(self, trainer: Trainer, module: Any, batch_idx: int) -> bool:
        if module.device.type == "cpu" or batch_idx % _STEPS_PER_CHECK == 0:
            return True
        return trainer.world_size == 1 and bool(self.interruption.number)  # several must check all at once

    def _must_stop(self, trainer: Trainer, module: Any) -> bool:
        """Whether any process has had a signal. It raises if any has had a loss that is not finite."""
        own = torch.tensor([float(self._loss_sum), self.interruption.number], device=module.device)
        loss, signals = trainer.strategy.reduce(own, reduce_op="sum").tolist()
        self._loss_sum = 0.0
        if not isfinite(loss):
            raise _diverged(f"The loss became {loss}", trainer)
        return signals > 0

    def _save(self, trainer: Trainer, module: Any) -> None:
        sums = (weight.detach().sum() for weight in module.parameters() if weight.requires_grad)
        if not all(total.isfinite() for total in sums):
            raise _diverged("Some weights ceased to be finite", trainer)
        if self._path:
            trainer.save_checkpoint(self._path, weights_only=False)


def _of_each_process(trainer: Trainer, value: Any) -> list[Any]:
    return [trainer.strategy.broadcast(value, rank) for rank in range(trainer.world_size)]


def _diverged(finding: str, trainer: Trainer) -> TrainingError:
    return TrainingError(
        f"{finding} in epoch {trainer.current_epoch + 1}, so no model was saved. "
        "Try a lower model.training.learning_rate."
    )
