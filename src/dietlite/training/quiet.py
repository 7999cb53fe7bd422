"""Keeps Lightning's banners out of a run's output. What a user has asked it to print stays."""

import logging
import re
import warnings
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager

from lightning_fabric.utilities.warnings import PossibleUserWarning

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


def _is_no_banner(record: logging.LogRecord) -> bool:
    return not _BANNER.match(record.getMessage())


@contextmanager
def quiet_lightning() -> Iterator[None]:
    """Also hides its advice on things that are as they should be."""
    with warnings.catch_warnings(), ExitStack() as cleanup:
        warnings.simplefilter("ignore", PossibleUserWarning)
        warnings.filterwarnings("ignore", _NEEDLESS_WARNING)
        warnings.filterwarnings("ignore", category=FutureWarning, module="pytorch_lightning")
        for logger in map(logging.getLogger, _LOGGERS):
            logger.addFilter(_is_no_banner)
            cleanup.callback(logger.removeFilter, _is_no_banner)
        yield
