"""Lightning's trainer, set up for one run and kept quiet."""

import logging
import signal
import warnings
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import torch
from lightning_fabric.utilities.warnings import PossibleUserWarning
from pytorch_lightning import Callback, LightningModule, Trainer
from pytorch_lightning.strategies import DDPStrategy, SingleDeviceStrategy, Strategy
from pytorch_lightning.utilities.exceptions import SIGTERMException

from dietlite.signals import leave
from dietlite.training.callbacks.checkpoints import Interrupted, Keeper, StagedCheckpoints, describe_progress
from dietlite.training.config import TrainerConfig
from dietlite.training.datamodule import NluData
from dietlite.training.distributed import StartedProcess, team
from dietlite.training.module import DietModule

log = logging.getLogger(__name__)

_VALIDATIONS = 10  # about; small data trains for many short epochs


def fit(module: DietModule, data: NluData, observers: Sequence[Callback], settings: TrainerConfig, path: Path) -> int:
    """Goes on from the checkpoint at `path` if it exists, and keeps it up to date. Returns the count of epochs."""
    if resuming := path.exists():
        log.info("Resuming %s, from %s", describe_progress(path), path)
    keeper, between = Keeper(path, data.epochs_a_checkpoint, any_time=True), max(round(data.epochs / _VALIDATIONS), 1)
    plan = _Plan(module, data, settings, _devices(settings), path if resuming else None, data.epochs, between, keeper)
    return plan.lead(observers)


def fit_part(
    module: DietModule, data: NluData, settings: TrainerConfig, start: Path | None, stop: int, end: Path
) -> None:
    """From the checkpoint `start` until epoch `stop` is done, then validates and saves `end`."""
    if start:
        describe_progress(start)  # refuses a damaged one
    _Plan(module, data, settings, _devices(settings), start, stop, stop, Keeper(end, stop, any_time=False)).lead([])


def _devices(settings: TrainerConfig) -> list[torch.device]:
    """One for each process. GPUs count from the current one, which a sweep chooses for each job."""
    if settings.accelerator == "cpu":
        return [torch.device("cpu")] * settings.devices
    first, count = torch.cuda.current_device(), torch.cuda.device_count()
    return [torch.device("cuda", (first + rank) % count) for rank in range(settings.devices)]


class _AddUp(Callback):
    """Adding up the processes' counts takes all of them. It comes first, and what asks later gets the same sums."""

    def on_validation_epoch_end(self, trainer: Trainer, module: Any) -> None:
        module.validation.report()


@dataclass(frozen=True)
class _Plan:
    """What each process of a run does."""

    module: DietModule
    data: NluData
    settings: TrainerConfig
    devices: list[torch.device]
    start: Path | None
    epochs: int
    epochs_a_validation: int
    keeper: Keeper

    def lead(self, observers: Sequence[Callback]) -> int:
        with team(len(self.devices), self.settings.accelerator, self.take_part):
            epochs = self.take_part(0, observers)
        self.keeper.interruption.carry_out()
        return epochs

    def take_part(self, rank: int, observers: Sequence[Callback] = ()) -> int:
        with _quiet():
            trainer = Trainer(
                accelerator=self.settings.accelerator,
                devices=len(self.devices),
                strategy=self._strategy(),
                plugins=[StartedProcess(rank), StagedCheckpoints()],
                callbacks=[_AddUp(), self.module.plateau, *observers, self.keeper],
                max_epochs=self.epochs,
                check_val_every_n_epoch=self.epochs_a_validation,
                reload_dataloaders_every_n_epochs=1,  # the batches grow
                use_distributed_sampler=False,  # the data module shares each batch out
                limit_val_batches=None if self.data.valid_rows else 0,
                num_sanity_val_steps=0,
                logger=False,
                enable_checkpointing=False,
                enable_progress_bar=False,
                enable_model_summary=False,
            )
            with suppress(Interrupted):
                _fit(trainer, self.module, self.data, self.start)
        return trainer.current_epoch

    def _strategy(self) -> Strategy:
        if len(self.devices) == 1:
            return SingleDeviceStrategy(self.devices[0])
        # A process's part of a batch may have nothing for one of the heads.
        return DDPStrategy(parallel_devices=self.devices, find_unused_parameters=True)


def _fit(trainer: Trainer, module: LightningModule, data: NluData, start: Path | None) -> None:
    on_interrupt = signal.getsignal(signal.SIGINT)
    try:
        trainer.fit(module, data, ckpt_path=start, weights_only=True)
    except SystemExit as stop:  # Lightning's answer to a signal that was not put off; after SIGTERM its status is 0
        if not isinstance(stop, SIGTERMException) and not isinstance(stop.__context__, KeyboardInterrupt):
            raise
        signal.signal(signal.SIGINT, on_interrupt)  # Lightning leaves Ctrl-C switched off, also in a notebook
        leave(signal.SIGTERM if isinstance(stop, SIGTERMException) else signal.SIGINT)


@contextmanager
def _quiet() -> Iterator[None]:
    """Hides Lightning's banners, and its advice on things that are as they should be."""
    loggers = {logger: logger.level for logger in map(logging.getLogger, ("pytorch_lightning", "lightning_fabric"))}
    with warnings.catch_warnings():
        warnings.simplefilter("ignore", PossibleUserWarning)
        warnings.filterwarnings("ignore", "GPU available but|Be aware that when using `ckpt_path`|.*capturable=True")
        warnings.filterwarnings("ignore", category=FutureWarning, module="pytorch_lightning")
        try:
            for logger in loggers:
                logger.setLevel(logging.WARNING)
            yield
        finally:
            for logger, level in loggers.items():
                logger.setLevel(level)
