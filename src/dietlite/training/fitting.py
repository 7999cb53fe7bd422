"""Calls `Trainer.fit` in each of a run's processes, quietly, and turns its ways of stopping into errors and exits."""

import logging
import re
import signal
import warnings
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager, suppress
from functools import partial
from pathlib import Path

from lightning_fabric.utilities.exceptions import MisconfigurationException
from lightning_fabric.utilities.warnings import PossibleUserWarning
from pytorch_lightning import Trainer
from pytorch_lightning.utilities.exceptions import SIGTERMException

from dietlite.errors import ConfigError
from dietlite.signals import exit_for_signal
from dietlite.training.callbacks.resume import Interrupted, ResumeCheckpoint
from dietlite.training.datamodule import NluDataModule
from dietlite.training.distributed import process_group
from dietlite.training.module import DietModule

_LOGGERS = (
    "pytorch_lightning.utilities.rank_zero",
    "pytorch_lightning.accelerators.cuda",
    "pytorch_lightning.trainer.connectors.signal_connector",
    "lightning_fabric.utilities.rank_zero",
    "lightning_fabric.utilities.distributed",
)
_BANNER = re.compile(
    r"\s*(\wPU available|💡|LOCAL_RANK|Initializing distributed|-{20}|You are using a CUDA device"
    r"|Restor(ing|ed all) states|`Trainer\.fit` stopped|`Trainer\(|Loading `train_dataloader`"
    r"|Trainer already configured|Detected KeyboardInterrupt|(\[rank: \d+\] )?Received SIGTERM)"
)
_NEEDLESS_WARNING = "GPU available but|Be aware that when using `ckpt_path`|.*capturable=True|Checkpoint directory"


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


def _is_no_banner(record: logging.LogRecord) -> bool:
    return not _BANNER.match(record.getMessage())


@contextmanager
def quiet_lightning() -> Iterator[None]:
    """Hides Lightning's banners and needless warnings. Output that a user has asked for stays."""
    with warnings.catch_warnings(), ExitStack() as cleanup:
        warnings.simplefilter("ignore", PossibleUserWarning)
        warnings.filterwarnings("ignore", _NEEDLESS_WARNING)
        warnings.filterwarnings("ignore", category=FutureWarning, module="pytorch_lightning")
        for logger in map(logging.getLogger, _LOGGERS):
            logger.addFilter(_is_no_banner)
            cleanup.callback(logger.removeFilter, _is_no_banner)
        yield
