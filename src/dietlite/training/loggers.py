"""A run's loggers: TensorBoard, and those of `logger.NAME`."""

import threading
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from typing import Any

from pytorch_lightning.loggers import Logger, TensorBoardLogger
from torch.utils.tensorboard.summary import hparams

from dietlite.evaluation.scores import TASK_NAMES, Scores
from dietlite.files import to_json
from dietlite.storage.run_folder import RunFolder
from dietlite.targets import Target, instantiate


class RunTensorBoard(TensorBoardLogger):
    """Writes into the run's `tensorboard` folder."""

    def log_hyperparams(self, *args: Any, **kwargs: Any) -> None:
        """Does nothing. TensorBoard shows only the first set of hyperparameters, which `log_settings` writes."""

    def log_metrics(self, metrics: Mapping[str, float], step: int | None = None) -> None:
        """Renames Lightning's `epoch`, which HPARAMS would show before the scores, as it sorts by name."""
        super().log_metrics({"train/epoch" if name == "epoch" else name: metrics[name] for name in metrics}, step)

    def finalize(self, status: str) -> None:
        """Keeps the file open, as the run's scores are logged after `Trainer.fit` has ended."""
        if self._experiment is not None:
            self._experiment.flush()

    def close(self) -> None:
        """Closes the file, and ends the thread that writes it."""
        super().finalize("closed")

    def log_settings(self, settings: Mapping[str, Any], varied: Mapping[str, Any], step: int) -> None:
        """Logs all `settings` as text, and only the `varied` ones for HPARAMS, where they stand before the scores.

        It logs no list of columns: TensorBoard would take one run's list for all, and hide what only others have.
        """
        lines = [f"    {key}: {to_json(value)}" for key, value in settings.items()]  # a block of code, in Markdown
        self.experiment.add_text("settings", "\n".join(lines), step)
        plain = {key: value if isinstance(value, int | float) else str(value) for key, value in varied.items()}
        _columns, start, end = hparams(plain, {})
        for summary in (start, end):
            self.experiment.file_writer.add_summary(summary, step)

    def log_final_scores(self, split: str, scores: Scores, step: int) -> None:
        """HPARAMS shows only the first five metrics by name, so the main scores get names that come before `loss/`."""
        for task in TASK_NAMES.keys() & scores.keys():
            self.experiment.add_scalar(f"final/{split}/{task}_micro_f1", scores[task]["micro"]["f1"], step)

    def log_confusion(self, split: str, pairs: Mapping[tuple[str, str], int], step: int) -> None:
        """Logs the confusion matrix of the intents as a picture."""
        from dietlite.evaluation.reports.plots import (
            draw_confusion,  # matplotlib takes a while, and small data has no scores
        )

        self.experiment.add_image(f"{split}/confusion", draw_confusion(pairs), step, dataformats="HWC")


def build_loggers(targets: Mapping[str, Target], folder: RunFolder) -> list[Logger]:
    """A logger that has a `save_dir` and was given none writes into the run's folder."""
    loggers: list[Logger] = [RunTensorBoard(folder.tensorboard, name="", version="")]
    for name, target in targets.items():
        loggers.append(instantiate(f"logger.{name}", target, Logger, save_dir=str(folder.home)))
    return loggers


@contextmanager
def finalizing(loggers: Sequence[Logger]) -> Iterator[None]:
    """Closes the loggers after the block.

    If TensorBoard's thread cannot write, its next call raises that error. So the thread's own traceback is left out.
    """
    hook = threading.excepthook

    def report(failure: threading.ExceptHookArgs) -> None:
        is_tensorboards = type(failure.thread).__module__.startswith("tensorboard")
        if not (is_tensorboards and isinstance(failure.exc_value, OSError)):
            hook(failure)

    threading.excepthook = report
    status = "failed"
    try:
        yield
        status = "success"
    finally:
        threading.excepthook = hook
        for logger in loggers:
            if isinstance(logger, RunTensorBoard):
                logger.close()
            else:
                logger.finalize(status)
