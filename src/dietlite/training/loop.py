"""Lightning's trainer, set up for one run and kept quiet."""

import logging
import signal
import warnings
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from pickle import UnpicklingError
from typing import Any

import torch
from lightning_fabric.plugins.environments.lightning import LightningEnvironment
from lightning_fabric.utilities.warnings import PossibleUserWarning
from pytorch_lightning import Callback, LightningModule, Trainer
from pytorch_lightning.callbacks import ModelCheckpoint
from pytorch_lightning.utilities.exceptions import SIGTERMException

from dietlite.errors import TrainingError
from dietlite.storage import staged
from dietlite.training.datamodule import NluData

log = logging.getLogger(__name__)

_VALIDATIONS = 10  # about; small data trains for many short epochs


def fit(module: LightningModule, data: NluData, callbacks: Sequence[Callback], device: str, checkpoint: Path) -> int:
    """Goes on from `checkpoint` if it exists, and replaces it as epochs end. Returns how many epochs there were."""
    if resuming := checkpoint.exists():
        log.info("Resuming after epoch %d, from %s", _epochs_done(checkpoint), checkpoint)
    saver = ModelCheckpoint(
        checkpoint.parent,
        checkpoint.stem,
        every_n_epochs=data.epochs_a_checkpoint,
        save_on_train_epoch_end=True,
        enable_version_counter=False,
    )
    options = {"max_epochs": data.epochs, "check_val_every_n_epoch": max(round(data.epochs / _VALIDATIONS), 1)}
    start = checkpoint if resuming else None
    return _train(module, data, device, start, callbacks=[*callbacks, saver], **options).current_epoch


def fit_part(module: LightningModule, data: NluData, device: str, start: Path | None, stop: int, end: Path) -> None:
    """From the checkpoint `start` until epoch `stop` is done, then validates and saves `end`."""
    if start:
        _epochs_done(start)
    options = {"max_epochs": stop, "check_val_every_n_epoch": stop, "enable_checkpointing": False}
    trainer = _train(module, data, device, start, **options)
    with staged(end) as draft, _quiet():
        trainer.save_checkpoint(draft, weights_only=False)


def _train(module: LightningModule, data: NluData, device: str, start: Path | None, **options: Any) -> Trainer:
    with _quiet():
        on_interrupt = signal.getsignal(signal.SIGINT)
        trainer = Trainer(
            accelerator=device,
            devices=1,
            plugins=[LightningEnvironment()],  # one process, even inside a cluster's job
            reload_dataloaders_every_n_epochs=1,  # the batches grow
            limit_val_batches=None if data.valid_rows else 0,
            num_sanity_val_steps=0,
            logger=False,
            enable_progress_bar=False,
            enable_model_summary=False,
            **options,
        )
        try:
            trainer.fit(module, data, ckpt_path=start, weights_only=True)
        except SystemExit as stop:  # Lightning's answer to a signal; after SIGTERM its exit status would be 0
            if not (isinstance(stop, SIGTERMException) or trainer.interrupted):
                raise
            signal.signal(signal.SIGINT, on_interrupt)  # Lightning leaves Ctrl-C switched off, also in a notebook
            raise (SystemExit(143) if isinstance(stop, SIGTERMException) else KeyboardInterrupt) from None
    return trainer


def _epochs_done(checkpoint: Path) -> int:
    try:
        return torch.load(checkpoint, map_location="meta", weights_only=True)["epoch"] + 1
    except (RuntimeError, UnpicklingError, EOFError, OSError, KeyError) as error:
        raise TrainingError(f"{checkpoint} is damaged. Delete it to train from the start.") from error


@contextmanager
def _quiet() -> Iterator[None]:
    """Hides Lightning's banners, and its advice on things that are as they should be."""
    loggers = {logger: logger.level for logger in map(logging.getLogger, ("pytorch_lightning", "lightning_fabric"))}
    with warnings.catch_warnings():
        warnings.simplefilter("ignore", PossibleUserWarning)
        warnings.filterwarnings("ignore", "Checkpoint directory .* exists|The dirpath has changed|GPU available but")
        warnings.filterwarnings("ignore", category=FutureWarning, module="pytorch_lightning")
        try:
            for logger in loggers:
                logger.setLevel(logging.WARNING)
            yield
        finally:
            for logger, level in loggers.items():
                logger.setLevel(level)
