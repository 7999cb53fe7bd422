"""DDP with two processes on the CPU."""

import os
import signal
from pathlib import Path

import pytest
import torch
from helpers import TINY, WITHOUT_CHANCE, assert_nearly_the_same_weights, json_lines, weights, write_jsonl

import dietlite
from dietlite.data import corpora
from dietlite.training import distributed
from dietlite.training.callbacks.progress import Progress
from dietlite.training.metrics import ScoresMetric

pytestmark = pytest.mark.slow

TWO = {"trainer.devices": 2}


def test_two_processes_take_the_steps_of_one_and_count_each_example_once(monkeypatch):
    """The balanced batches grow, some have a single row, and so has one of the validation's."""
    splits, counted, scores = corpora.demo(), [], ScoresMetric.scores
    valid = [*[example.to_dict() for example in splits.train[:64]], {"text": "a " * 30, "intent": "greet"}]
    settings = {
        **TINY,
        **WITHOUT_CHANCE,
        "model": "diet_paper",
        "model.sparse_width": 16,
        "model.mask_loss": False,
        "model.negatives": None,
        "model.two_sided_loss": False,  # it compares the sentences of one process
        "model.training.batch_size": 1,
        "model.training.last_batch_size": 3,
        "trainer.max_epochs": 2,
        "dataset": "files",
        "dataset.train": write_jsonl(Path("train.jsonl"), [example.to_dict() for example in splits.train[::8]]),
        "dataset.valid": write_jsonl(Path("valid.jsonl"), valid),
        "dataset.test": write_jsonl(Path("test.jsonl"), [example.to_dict() for example in splits.test[:41]]),
    }

    def note(metric):
        found = scores(metric)
        counted.append(found["intent"]["micro"]["support"])
        return found

    dietlite.fit("one", settings)
    monkeypatch.setattr(ScoresMetric, "scores", note)
    monkeypatch.delenv("OMP_NUM_THREADS", raising=False)
    monkeypatch.setattr("lightning_fabric.utilities.distributed._num_cpus_available", lambda: 64)
    threads, used = torch.get_num_threads(), []
    monkeypatch.setattr(Progress, "on_train_epoch_end", lambda *_: used.append(torch.get_num_threads()))
    dietlite.fit("two", settings | TWO)
    assert_nearly_the_same_weights("one", "two")
    assert counted == [65, 65]
    assert len(json_lines(Path("two/predictions.jsonl").read_text())) == 41
    assert len(list(Path("two").rglob("*"))) == len(list(Path("one").rglob("*")))
    assert used[0] <= max(threads // 2, 1)
    # The program is left as it was.
    assert not torch.distributed.is_initialized()
    assert torch.get_num_threads() == threads
    assert "OMP_NUM_THREADS" not in os.environ


def test_fine_tuning_in_two_processes_stops_at_a_signal_and_resumes_to_the_same_weights(tiny_bert, monkeypatch):
    settings = {**TINY, **TWO, "model": "diet_finetune", "features.encoder": tiny_bert, "trainer.max_epochs": 2}

    def interrupt(progress, trainer, module, batch, index):
        if (trainer.current_epoch, index) == (1, 1):
            signal.raise_signal(signal.SIGTERM)

    with monkeypatch.context() as patch, pytest.raises(SystemExit, match="143"):
        patch.setattr(Progress, "on_train_batch_start", interrupt)
        dietlite.fit("broken", settings)
    for name in ("broken", "whole"):
        dietlite.fit(name, settings)
    assert weights("broken") == weights("whole")
    tuned, again = (Path(name, "model/encoder/model.safetensors").read_bytes() for name in ("broken", "whole"))
    assert tuned == again != (tiny_bert / "model.safetensors").read_bytes()


def test_the_death_of_a_process_is_an_error_and_no_hang(monkeypatch):
    others, send = {}, distributed._send
    monkeypatch.setattr(distributed, "_send", lambda processes, work: others.update(processes) or send(others, work))
    monkeypatch.setattr(Progress, "on_train_epoch_end", lambda *_: others[1].kill())
    with pytest.raises(dietlite.TrainingError, match="process 1 ended with status -9"):
        dietlite.fit("run", {**TINY, **TWO, "trainer.max_epochs": 3})
