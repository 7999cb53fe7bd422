"""What a run shows on the terminal while it trains."""

import logging
from multiprocessing import parent_process
from typing import Any

from pytorch_lightning import Callback, Trainer
from tqdm import tqdm

log = logging.getLogger(__name__)

_LAYOUT = "{percentage:3.0f}%|{bar}| epoch {n:.1f}/{total} [{elapsed}<{remaining}{postfix}]"
_STEPS_PER_REFRESH = 25
_SHOWN = {"intent": "valid/intent_micro_f1", "entity": "valid/entity_exact_micro_f1"}


class Progress(Callback):
    """One bar for the whole run, on stderr. Where that is no terminal, it logs a line for each tenth of the run."""

    def __init__(self, epochs: int) -> None:
        self._epochs = epochs
        self._status: dict[str, str] = {}
        self._bar: tqdm[Any] = tqdm(disable=True)

    def on_train_start(self, trainer: Trainer, module: Any) -> None:
        is_hidden = True if parent_process() else None  # a launcher's workers share one terminal
        self._bar = tqdm(total=self._epochs, initial=trainer.current_epoch, bar_format=_LAYOUT, disable=is_hidden)

    def on_train_batch_end(self, trainer: Trainer, module: Any, outputs: Any, batch: Any, batch_idx: int) -> None:
        if batch_idx % _STEPS_PER_REFRESH == 0:
            self._note_loss(trainer)
            self._bar.set_postfix(self._status, refresh=False)
        epochs_done = trainer.current_epoch + (batch_idx + 1) / trainer.num_training_batches
        self._bar.update(min(epochs_done, self._epochs) - self._bar.n)

    def on_validation_epoch_end(self, trainer: Trainer, module: Any) -> None:
        for task, name in _SHOWN.items():
            if name in module.validation_scores:
                self._status[task] = f"{100 * module.validation_scores[name]:.1f}"

    def on_train_epoch_end(self, trainer: Trainer, module: Any) -> None:
        self._note_loss(trainer)
        done = trainer.current_epoch + 1
        ends_a_tenth = 10 * done // self._epochs > 10 * (done - 1) // self._epochs
        if self._bar.disable and ends_a_tenth:
            status = ", ".join(f"{name} {figure}" for name, figure in self._status.items())
            log.info("epoch %d/%d: %s", done, self._epochs, status)

    def on_train_end(self, trainer: Trainer, module: Any) -> None:
        self._bar.close()

    def on_exception(self, trainer: Trainer, module: Any, exception: BaseException) -> None:
        self._bar.close()

    def _note_loss(self, trainer: Trainer) -> None:
        """Takes the logged mean, as one batch's loss depends more on its sentences' length than on the progress."""
        if "loss/total" in trainer.callback_metrics:
            self._status["loss"] = f"{trainer.callback_metrics['loss/total']:.2f}"
