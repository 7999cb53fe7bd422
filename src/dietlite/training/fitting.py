"""Calls `Trainer.fit` in each of a run's processes, and gives its ways of stopping their meaning."""

import signal
from collections.abc import Callable
from contextlib import suppress
from functools import partial
from pathlib import Path

from lightning_fabric.utilities.exceptions import MisconfigurationException
from pytorch_lightning import Trainer
from pytorch_lightning.utilities.exceptions import SIGTERMException

from dietlite.errors import ConfigError
from dietlite.signals import exit_for_signal
from dietlite.training.callbacks.resume import Interrupted, ResumeCheckpoint
from dietlite.training.datamodule import NluDataModule
from dietlite.training.distributed import process_group
from dietlite.training.module import DietModule
from dietlite.training.quiet import quiet_lightning


def fit(
    trainer: Trainer, module: DietModule, data: NluDataModule, start: Path | None, trainer_of: Callable[[int], Trainer]
) -> None:
    """Trains, from the checkpoint `start` if there is one. `trainer_of` makes the Trainer of each further process."""
    # The others need no frozen encoder, as the features are computed. It is large, and a user's may not pickle.
    frozen_encoder = None if module.tuned else data.blueprint.pipeline.featurizer.encoder
    follow = partial(_follow, trainer_of, module, data, start)
    with process_group(trainer.num_devices, trainer.strategy.root_device, follow, left_out=frozen_encoder):
        _fit(trainer, module, data, start)
    for callback in trainer.checkpoint_callbacks:
        if isinstance(callback, ResumeCheckpoint):
            callback.interruption.exit_if_signalled()  # a signal has waited until the checkpoint was safe


def _follow(
    trainer_of: Callable[[int], Trainer], module: DietModule, data: NluDataModule, start: Path | None, rank: int
) -> None:
    _fit(trainer_of(rank), module, data, start)


def _fit(trainer: Trainer, module: DietModule, data: NluDataModule, start: Path | None) -> None:
    on_interrupt = signal.getsignal(signal.SIGINT)
    try:
        with quiet_lightning(), suppress(Interrupted):
            trainer.fit(module, data, ckpt_path=start, weights_only=True)
    except MisconfigurationException as error:
        raise ConfigError(f"Lightning refuses these settings: {error}") from error
    except RuntimeError as error:
        if str(error).startswith("Early stopping conditioned on"):  # a name that nothing logs
            raise ConfigError(str(error)) from error
        raise
    except SystemExit as stop:  # Lightning's answer to a signal that was not put off; after SIGTERM its status is 0
        if not isinstance(stop, SIGTERMException) and not isinstance(stop.__context__, KeyboardInterrupt):
            raise
        signal.signal(signal.SIGINT, on_interrupt)  # Lightning leaves Ctrl-C switched off, also in a notebook
        exit_for_signal(signal.SIGTERM if isinstance(stop, SIGTERMException) else signal.SIGINT)
