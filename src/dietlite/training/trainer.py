"""Lightning's `Trainer`, as a run's settings describe it."""

from collections.abc import Sequence
from dataclasses import dataclass
from math import ceil
from pathlib import Path
from typing import Any

import torch
from lightning_fabric.utilities.exceptions import MisconfigurationException
from pytorch_lightning import Callback, Trainer
from pytorch_lightning.callbacks import ProgressBar
from pytorch_lightning.profilers import Profiler
from pytorch_lightning.strategies import DDPStrategy, SingleDeviceStrategy, Strategy

from dietlite.errors import ConfigError
from dietlite.storage.run_folder import RunFolder
from dietlite.targets import Target, instantiate, locate
from dietlite.training.callbacks.progress import Progress
from dietlite.training.callbacks.resume import ResumeCheckpoint
from dietlite.training.callbacks.validation import Plateau
from dietlite.training.checkpoint_files import StagedCheckpointIO
from dietlite.training.config import Config
from dietlite.training.config.trainer import TrainerConfig
from dietlite.training.datamodule import NluDataModule
from dietlite.training.distributed import StartedProcess
from dietlite.training.fitting import quiet_lightning
from dietlite.training.loggers import build_loggers

_VALIDATIONS = 10  # about; small data trains for many short epochs
_STEPS_PER_CHECKPOINT = 40  # at least; such epochs take less time than saving them would
_STEPS_PER_LOG = 25  # logging costs a good part of a step

# With these, the batches that a resumed epoch skips would change the result. Such a run resumes at an epoch's start.
_COUNT_BATCHES = ("accumulate_grad_batches", "val_check_interval", "max_time")


@dataclass(frozen=True)
class Plan:
    """How long one call of `Trainer.fit` lasts, and how often it validates and saves."""

    epochs: int
    epochs_per_validation: int | None  # None if there is nothing to validate on
    epochs_per_checkpoint: int
    checkpoint: Path
    is_search_turn: bool = False  # then it logs and shows nothing, and saves only at its end


def plan_run(config: Config, data: NluDataModule, folder: RunFolder) -> Plan:
    """The plan of a run without a search."""
    epochs = _count_epochs(config.trainer, data)
    epochs_per_validation = None
    if data.splits.valid:
        is_within_epochs = "val_check_interval" in config.trainer.arguments
        epochs_per_validation = 1 if is_within_epochs else max(round(epochs / _VALIDATIONS), 1)
    epochs_per_checkpoint = 1
    if not config.trainer.max_epochs:
        epochs_per_checkpoint = max(_STEPS_PER_CHECKPOINT // data.batches_per_epoch, 1)
    return Plan(epochs, epochs_per_validation, epochs_per_checkpoint, folder.checkpoint)


def build_trainer(
    config: Config, folder: RunFolder, plan: Plan, rank: int = 0, own_callbacks: Sequence[Callback] = ()
) -> Trainer:
    """The Trainer of the process `rank`. It writes nothing yet."""
    arguments: dict[str, Any] = {
        # With only max_steps, that alone ends the training.
        "max_epochs": -1 if _ends_by_steps(config.trainer) else plan.epochs,
        "check_val_every_n_epoch": plan.epochs_per_validation or 1,
        "limit_val_batches": None if plan.epochs_per_validation else 0,
        "log_every_n_steps": _STEPS_PER_LOG,
        "num_sanity_val_steps": 0,
        "enable_progress_bar": any(_is_progress_bar(target) for target in config.callbacks.values()),
        "enable_model_summary": False,
        **config.trainer.arguments,
        "enable_checkpointing": True,  # ResumeCheckpoint heeds the user's value, and also watches for signals
    }
    if isinstance(arguments.get("profiler"), dict):
        arguments["profiler"] = instantiate("trainer.profiler", arguments["profiler"], Profiler)
    devices = _devices(config.trainer)
    try:
        with quiet_lightning():
            return Trainer(
                accelerator=config.trainer.accelerator,
                devices=len(devices),
                strategy=_strategy(devices),
                plugins=[StartedProcess(rank), StagedCheckpointIO()],
                callbacks=[*own_callbacks, *_callbacks(config, folder, plan, rank)],
                logger=False if plan.is_search_turn else build_loggers(config.logger, folder),
                default_root_dir=folder.home,
                **arguments,
            )
    except (MisconfigurationException, ValueError, TypeError) as error:
        raise ConfigError(f"Lightning's Trainer refuses these settings: {error}") from error


def _callbacks(config: Config, folder: RunFolder, plan: Plan, rank: int) -> list[Callback]:
    given = config.trainer.arguments
    recipe = config.model.training
    callbacks: list[Callback] = []
    has_fixed_length = plan.is_search_turn or config.trainer.max_epochs or _ends_by_steps(config.trainer)
    if recipe.patience and not has_fixed_length:
        callbacks.append(Plateau(recipe.patience))
    has_other_bar = "enable_progress_bar" in given or any(map(_is_progress_bar, config.callbacks.values()))
    if rank == 0 and not plan.is_search_turn and not has_other_bar:
        callbacks.append(Progress(plan.epochs))
    for name, target in config.callbacks.items():
        dirpath = str(folder.checkpoint.parent / name)
        callbacks.append(instantiate(f"callbacks.{name}", target, Callback, dirpath=dirpath))

    saves = given.get("enable_checkpointing") is not False and not given.get("fast_dev_run")
    counts_batches = config.callbacks or recipe.scheduler or any(name in given for name in _COUNT_BATCHES)
    within_epochs = not (plan.is_search_turn or counts_batches)
    # It comes last, so that it saves the state that the others have after the epoch.
    return [*callbacks, ResumeCheckpoint(plan.checkpoint if saves else None, plan.epochs_per_checkpoint, within_epochs)]


def _is_progress_bar(target: Target) -> bool:
    found = locate(target)
    return isinstance(found, type) and issubclass(found, ProgressBar)


def _ends_by_steps(settings: TrainerConfig) -> bool:
    return not settings.max_epochs and settings.arguments.get("max_steps", -1) > 0


def _count_epochs(settings: TrainerConfig, data: NluDataModule) -> int:
    """`trainer.max_epochs` or else the recipe's, as far as the Trainer's other limits allow."""
    given = settings.arguments
    if given.get("fast_dev_run"):
        return 1
    if settings.max_epochs:
        return settings.max_epochs
    batches = data.batches_per_epoch
    if limit := given.get("overfit_batches") or given.get("limit_train_batches"):
        batches = min(batches, limit) if isinstance(limit, int) else int(batches * limit)
    steps_per_epoch = max(ceil(batches / given.get("accumulate_grad_batches", 1)), 1)
    if _ends_by_steps(settings):
        return ceil(given["max_steps"] / steps_per_epoch)
    return max(data.epochs, given.get("min_epochs") or 0, ceil((given.get("min_steps") or 0) / steps_per_epoch))


def _devices(settings: TrainerConfig) -> list[torch.device]:
    """The Trainer's `devices`, one for each process. GPUs count from the current one, which a sweep chooses."""
    if settings.accelerator == "cpu":
        return [torch.device("cpu")] * settings.devices
    first = torch.cuda.current_device()
    return [torch.device("cuda", (first + rank) % torch.cuda.device_count()) for rank in range(settings.devices)]


def _strategy(devices: list[torch.device]) -> Strategy:
    if len(devices) == 1:
        return SingleDeviceStrategy(devices[0])
    # A process's part of a batch may have nothing for one of the heads.
    return DDPStrategy(parallel_devices=devices, find_unused_parameters=True)
