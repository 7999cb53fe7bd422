"""The learning rate schedule: linear warm-up and cosine decay, or the user's own scheduler."""

import math
from typing import Any

from pytorch_lightning import Trainer
from torch import Tensor
from torch.optim import Optimizer
from torch.optim.lr_scheduler import LRScheduler, ReduceLROnPlateau

from dietlite.errors import ConfigError
from dietlite.targets import Target, instantiate, locate
from dietlite.training.config.model import Recipe
from dietlite.training.optimizers import JointOptimizer


def rate_factor(progress: float, warmup: float, cosine_decay: bool) -> float:
    """The factor on the full learning rate when `progress`, from 0 to 1, of training is done."""
    if progress < warmup:
        return progress / warmup
    if not cosine_decay:
        return 1.0
    return (1 + math.cos(math.pi * (progress - warmup) / (1 - warmup))) / 2


class Schedule(LRScheduler):
    """Warms the rates up and decays them, over whatever length the `Trainer` has been given.

    It goes by the Trainer's place in the epoch and not by a count of steps, since epochs differ in length when batches
    grow. With `model.training.scheduler`, that scheduler sets the rate of the dense weights instead.
    """

    def __init__(self, optimizer: JointOptimizer, trainer: Trainer, recipe: Recipe, epochs: int | None) -> None:
        """`epochs` is the length of the whole training, if the Trainer runs only a part of it."""
        self.optimizer = optimizer  # the base class's __init__ would take a step before there is any data
        self.cooldown_epoch: int | None = None  # in this epoch the rates fall to 0, as training stops early
        self._trainer = trainer
        self._recipe = recipe
        self._epochs = epochs or max(trainer.max_epochs or 0, 0)
        self._full_rates = [group["lr"] for group in optimizer.param_groups]

        self._custom: LRScheduler | None = None
        self._custom_groups = 0  # how many of the first parameter groups are the custom scheduler's
        if recipe.scheduler:
            self._custom_groups = len(optimizer.parts["dense"].param_groups)
            self._custom_steps = self._count_custom_steps()
            self._custom = self._make_custom(recipe.scheduler, optimizer.parts["dense"])

    def start_epoch(self) -> None:
        """Sets the rates for an epoch's first batch."""
        self._set_rates(batch=0)

    def step(self, epoch: int | None = None) -> None:
        """Lightning calls it after each of the optimizer's steps. It sets the rates for the next batch."""
        next_batch = self._trainer.fit_loop.epoch_loop.batch_idx + 1
        self._set_rates(next_batch)
        is_due = self._recipe.scheduler_interval == "step" or next_batch == self._trainer.num_training_batches
        if not is_due or self._custom is None or isinstance(self._custom, ReduceLROnPlateau):
            return
        if self._custom.last_epoch + 1 < self._custom_steps:  # some refuse to go past their end
            self._custom.step()

    def after_validation(self, score: float) -> None:
        """Steps a `ReduceLROnPlateau`."""
        if isinstance(self._custom, ReduceLROnPlateau):
            self._custom.step(score)

    def get_last_lr(self) -> list[Any]:
        return [group["lr"] for group in self.optimizer.param_groups]

    def state_dict(self) -> dict[str, Any]:
        """The state for a checkpoint. It leaves out the base rates, which a search changes between checkpoints."""
        return {"custom": self._custom.state_dict()} if self._custom else {}

    def load_state_dict(self, state_dict: dict[str, Any]) -> None:
        if self._custom:
            self._custom.load_state_dict(state_dict["custom"])

    def _set_rates(self, batch: int) -> None:
        epochs_done = self._trainer.current_epoch + (batch + 0.5) / self._trainer.num_training_batches
        factor = rate_factor(self._progress(epochs_done), self._recipe.warmup, self._recipe.cosine_decay)
        if self.cooldown_epoch is not None:
            factor *= max(min(self.cooldown_epoch + 1 - epochs_done, 1.0), 0.0)
        for index in range(self._custom_groups, len(self._full_rates)):
            group = self.optimizer.param_groups[index]
            rate = self._full_rates[index] * factor
            if isinstance(group["lr"], Tensor):  # a CUDA graph reads the rate from that memory
                group["lr"].fill_(rate)
            else:
                group["lr"] = rate

    def _progress(self, epochs_done: float) -> float:
        """The share of training that is done, by whichever of the Trainer's limits comes first."""
        by_limit = []
        if self._epochs:
            by_limit.append(epochs_done / self._epochs)
        if self._trainer.max_steps > 0:
            by_limit.append((self._trainer.global_step + 0.5) / self._trainer.max_steps)
        if not by_limit:  # with no end in sight, the rates rise and then stay
            return min(epochs_done / self._recipe.epochs, self._recipe.warmup)
        return min(max(by_limit), 1.0)

    def _make_custom(self, target: Target, dense: Optimizer) -> LRScheduler:
        offered: dict[str, Any] = dict.fromkeys(("total_steps", "T_max", "num_training_steps"), self._custom_steps)
        scheduler_class = locate(target)
        if isinstance(scheduler_class, type) and issubclass(scheduler_class, ReduceLROnPlateau):
            if not self._trainer.enable_validation:
                raise ConfigError("model.training.scheduler steps on the validation score, and nothing is validated.")
            offered["mode"] = "max"
        return instantiate("model.training.scheduler", target, LRScheduler, dense, **offered)

    def _count_custom_steps(self) -> float:
        """How often the custom scheduler can step in the whole training."""
        self._trainer.fit_loop.setup_data()  # so that the Trainer knows the length of an epoch
        steps = self._trainer.estimated_stepping_batches
        if not math.isfinite(steps) or steps < 0:
            raise ConfigError("model.training.scheduler needs a Trainer with max_epochs or max_steps.")
        if self._recipe.scheduler_interval == "step":
            return steps
        steps_per_epoch = math.ceil(self._trainer.num_training_batches / self._trainer.accumulate_grad_batches)
        return math.ceil(steps / steps_per_epoch)


def schedule_of(trainer: Trainer) -> Schedule | None:
    """The Trainer's `Schedule`. None if a callback, such as Lightning's learning rate finder, has replaced it."""
    schedulers = (config.scheduler for config in trainer.lr_scheduler_configs)
    return next((scheduler for scheduler in schedulers if isinstance(scheduler, Schedule)), None)
