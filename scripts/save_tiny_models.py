"""Writes tests/saved/vN for the present format version: tiny runs that every later release must still open."""

import os
import shutil
import sys
from contextlib import suppress
from pathlib import Path
from tempfile import TemporaryDirectory
from unittest.mock import patch

import dietlite
from dietlite.outputs import LEDGER
from dietlite.storage.saved_model import FORMAT_VERSION
from dietlite.training.module import DietModule

TESTS = Path(__file__).resolve().parents[1] / "tests"
DATA = {"dataset": "files", "dataset.train": "examples.yml", "dataset.test": "examples.yml", "inference.extract": True}
TINY = {
    **DATA,
    "features.max_ngram": 2,
    "trainer.accelerator": "cpu",
    "trainer.max_epochs": 30,
    "model.training.learning_rate": 0.03,
    **{f"model.{size}": 4 for size in ("width", "feed_forward", "sparse_width", "label_width", "shallow_width")},
    **{"model.heads": 2, "model.layers": 1},
}
SEVERAL = {"dataset.train": "several.csv", "dataset.test": "several.csv", "inference.extract": None}
RUNS = {
    "diet": {"features.vectors": "vectors.txt"},
    "diet_paper": {"model": "diet_paper", "model.shallow_width": 0, "trainer.max_epochs": 60},
    "diet_finetune": {"model": "diet_finetune", "features.encoder": "tiny-bert"},
    "multi_intent": {**SEVERAL, "model.multi_intent": True, "trainer.max_epochs": 60},
}
KEPT = (LEDGER, "job.json", "model", "metrics.json", "predictions.jsonl")
RECORDS = (f".hydra/{LEDGER}", ".hydra/config.yaml", ".hydra/overrides.yaml")
KEPT_IF_STOPPED = (LEDGER, "job.json", *RECORDS, "checkpoints/last.ckpt")


def stop_in_second_epoch(module: DietModule) -> None:
    """In place of a hook of the module, as if the power had gone."""
    if module.current_epoch:
        raise InterruptedError


def main() -> None:
    """Trains in a temporary folder, so that no stored file names a path."""
    sys.path.append(str(TESTS))
    from helpers import save_tiny_bert

    target = TESTS / f"saved/v{FORMAT_VERSION}"
    shutil.rmtree(target, ignore_errors=True)
    with TemporaryDirectory() as folder:
        os.chdir(folder)
        shutil.copy(TESTS / "saved/v5/examples.yml", ".")
        Path("several.csv").write_text("text,intent\nlost my card,card+lost\nmy card,card\nlost it,lost\n")
        Path("vectors.txt").write_text("go 0.1 0.2 0.3\nto 0.5 -0.1 0.0\n")
        save_tiny_bert(Path("tiny-bert"))
        for name, settings in RUNS.items():
            dietlite.fit(name, TINY | settings)
            keep(name, KEPT, target)
        dietlite.fit("linear", DATA | {"model": "linear"})
        keep("linear", KEPT, target)
        with patch.object(DietModule, "on_train_epoch_start", stop_in_second_epoch), suppress(InterruptedError):
            dietlite.fit("stopped", TINY | {"trainer.max_epochs": 2})
        keep("stopped", KEPT_IF_STOPPED, target)
        shutil.copy("examples.yml", target)


def keep(run: str, names: tuple[str, ...], target: Path) -> None:
    """Copies these files and folders of a run."""
    for name in names:
        source = Path(run, name)
        (target / source).parent.mkdir(parents=True, exist_ok=True)
        (shutil.copytree if source.is_dir() else shutil.copy)(source, target / source)


if __name__ == "__main__":
    main()
