"""Ending with the best epoch's weights: `callbacks=best`."""

import logging
from pathlib import Path

from pytorch_lightning import LightningModule, Trainer
from pytorch_lightning.callbacks import ModelCheckpoint

from dietlite.training.checkpoint_files import read_checkpoint

log = logging.getLogger(__name__)


class BestWeights(ModelCheckpoint):
    """A `ModelCheckpoint` that puts its best checkpoint's weights back into the module when training ends."""

    def on_fit_end(self, trainer: Trainer, pl_module: LightningModule) -> None:
        super().on_fit_end(trainer, pl_module)
        if not (self.best_model_path and self.dirpath):
            return
        path = Path(self.dirpath, Path(self.best_model_path).name)  # the run's folder may have moved since
        checkpoint = read_checkpoint(path, cure="Train into another folder.")
        pl_module.load_state_dict(checkpoint["state_dict"])
        log.info("The model has the weights of epoch %d, which had the best %s.", checkpoint["epoch"] + 1, self.monitor)
