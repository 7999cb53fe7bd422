"""When and how a run's state is saved, so that it can go on as if it had never stopped."""

import io
from contextlib import ExitStack
from copy import deepcopy
from math import isfinite
from pathlib import Path
from pickle import UnpicklingError
from typing import Any

import torch
from pytorch_lightning import Callback, Trainer
from pytorch_lightning.plugins.io import TorchCheckpointIO
from torch import Tensor

from dietlite.errors import TrainingError
from dietlite.signals import Interruption
from dietlite.storage import staged

_STEPS_A_LOOK = 25  # on a GPU, where reading the loss makes Python wait


class StagedCheckpoints(TorchCheckpointIO):
    """Lightning's own writes through the system's temporary folder, from which a move is not always atomic."""

    def save_checkpoint(self, checkpoint: dict[str, Any], path: Any, storage_options: Any = None) -> None:
        torch.save(checkpoint, content := io.BytesIO())  # into a file, torch would hide that the disk is full
        with staged(Path(path)) as draft:
            draft.write_bytes(content.getbuffer())


def describe_progress(checkpoint: Path) -> str:
    try:
        state = torch.load(checkpoint, map_location="meta", weights_only=True)
        epochs, batches = state["epoch"] + 1, state["callbacks"].get(Keeper.__name__, {}).get("batches")
    except (RuntimeError, UnpicklingError, EOFError, OSError, KeyError) as error:
        raise TrainingError(f"{checkpoint} is damaged. Delete it to train from the start.") from error
    return f"after batch {batches} of epoch {epochs + 1}" if batches else f"after epoch {epochs}"


class Interrupted(Exception):
    """All processes of a run have agreed to stop."""


class Keeper(Callback):
    """Saves `every` so many epochs and after the last, but never numbers that are not finite. It must come last.

    After a signal it saves within the epoch, if `any_time` is set. Lightning cannot resume there exactly, so it is
    given the epoch's beginning, and the batches that are done are passed over.
    """

    def __init__(self, path: Path, every: int, any_time: bool) -> None:
        self.interruption = Interruption()
        self._path, self._every, self._any_time = path, every, any_time
        self._batches = 0  # of this epoch, that the checkpoint has behind it
        self._generators: list[Tensor] = []  # each process's, at that point
        self._beginning: dict[str, Any] = {}
        self._losses: Tensor | float = 0.0
        self._cleanup = ExitStack()

    def state_dict(self) -> dict[str, Any]:
        return {"batches": self._batches, "generators": self._generators}

    def load_state_dict(self, state_dict: dict[str, Any]) -> None:
        self._batches, self._generators = state_dict["batches"], state_dict["generators"]

    def on_save_checkpoint(self, trainer: Trainer, module: Any, checkpoint: dict[str, Any]) -> None:
        if self._batches:
            checkpoint["epoch"] -= 1
            checkpoint["loops"]["fit_loop"] = self._beginning

    def on_train_start(self, trainer: Trainer, module: Any) -> None:
        self._beginning = deepcopy(trainer.fit_loop.state_dict())
        self._cleanup.enter_context(self.interruption.put_off())  # only now, to replace Lightning's handler

    def on_train_batch_start(self, trainer: Trainer, module: Any, batch: Any, index: int) -> None:
        module.passing_over = index < self._batches
        if index == self._batches and len(self._generators) == trainer.world_size:
            torch.set_rng_state(self._generators[trainer.global_rank])

    def on_train_batch_end(self, trainer: Trainer, module: Any, losses: Any, batch: Any, index: int) -> None:
        self._losses = self._losses + (losses or {}).get("total", 0)
        is_last = index + 1 == trainer.num_training_batches
        is_due = module.device.type == "cpu" or index % _STEPS_A_LOOK == 0 or is_last
        is_due = is_due or (trainer.world_size == 1 and self.interruption.number)  # several must look all at once
        if is_due and not module.passing_over and self._must_stop(trainer, module) and not is_last:
            if self._any_time:
                self._batches, self._generators = index + 1, _of_each_process(trainer, torch.get_rng_state())
                self._save(trainer, module)
            raise Interrupted

    def on_train_epoch_end(self, trainer: Trainer, module: Any) -> None:
        self._batches, self._generators, self._beginning = 0, [], deepcopy(trainer.fit_loop.state_dict())
        done, must_stop = trainer.current_epoch + 1, self._must_stop(trainer, module)
        if done % self._every == 0 or done == trainer.max_epochs or trainer.should_stop or must_stop & self._any_time:
            self._save(trainer, module)
        if must_stop:
            raise Interrupted

    def on_train_end(self, trainer: Trainer, module: Any) -> None:
        self._cleanup.close()

    def on_exception(self, trainer: Trainer, module: Any, exception: BaseException) -> None:
        self._cleanup.close()

    def _must_stop(self, trainer: Trainer, module: Any) -> bool:
        own = torch.tensor([float(self._losses), self.interruption.number], device=module.device)
        loss, signals = trainer.strategy.reduce(own, reduce_op="sum").tolist()
        self._losses = 0.0
        if not isfinite(loss):
            raise _diverged(f"The loss became {loss}", trainer)
        return signals > 0

    def _save(self, trainer: Trainer, module: Any) -> None:
        if not all(weight.isfinite().all() for weight in module.parameters() if weight.requires_grad):
            raise _diverged("Some weights ceased to be finite", trainer)
        trainer.save_checkpoint(self._path, weights_only=False)


def _of_each_process(trainer: Trainer, value: Any) -> list[Any]:
    return [trainer.strategy.broadcast(value, rank) for rank in range(trainer.world_size)]


def _diverged(finding: str, trainer: Trainer) -> TrainingError:
    return TrainingError(
        f"{finding} in epoch {trainer.current_epoch + 1}, so no model was saved. "
        "Try a lower model.training.learning_rate."
    )
