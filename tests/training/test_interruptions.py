"""Signals, kills, full disks and numbers that are not finite."""

import errno
import os
import signal
import subprocess
import sys
from contextlib import contextmanager
from pathlib import Path

import pytest
import torch
from helpers import TINY, TRAIN, overrides, started, weights

import dietlite
from dietlite.files import staged
from dietlite.storage import run_folder as folder
from dietlite.training import run as runs
from dietlite.training.callbacks.resume import describe_progress
from dietlite.training.module import DietModule

pytestmark = pytest.mark.skipif(sys.platform == "win32", reason="needs POSIX's signals and limits")

SETTINGS = {**TINY, "trainer.max_epochs": 3}
PAPER = {**SETTINGS, "model": "diet_paper", "model.sparse_width": 16}
CHECKPOINT = Path("run/checkpoints/last.ckpt")


@contextmanager
def before_batch(epoch, batch, action):
    """Both count from 1."""

    def hook(module, _, index):
        if (module.current_epoch + 1, index + 1) == (epoch, batch):
            action(module)

    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(DietModule, "on_train_batch_start", hook)
        yield


def sending(*numbers):
    return lambda _: [signal.raise_signal(number) for number in numbers]


@pytest.fixture(autouse=True)
def _heed_ctrl_c():
    """A shell starts its background jobs with Ctrl-C ignored."""
    before = signal.signal(signal.SIGINT, signal.default_int_handler)
    yield
    assert signal.signal(signal.SIGINT, before) is signal.default_int_handler


@pytest.mark.slow
@pytest.mark.parametrize("settings", [SETTINGS, PAPER])
def test_after_any_number_of_signals_a_run_ends_with_the_weights_of_an_unbroken_one(settings, cli):
    command = ("train", *overrides(settings), "hydra.run.dir=run")
    for epoch, batch, numbers, status, saved in [
        (1, 1, [signal.SIGINT], 130, "after batch 1 of epoch 1"),
        (1, 2, [signal.SIGTERM], 143, "after batch 2 of epoch 1"),
        (2, 1, [signal.SIGUSR1], 128 + signal.SIGUSR1, "after batch 1 of epoch 2"),
        (3, 1, [signal.SIGINT, signal.SIGINT], 130, "after epoch 2"),
    ]:
        with before_batch(epoch, batch, sending(*numbers)):
            found, _, err = cli(*command)
        assert (found, describe_progress(CHECKPOINT)) == (status, saved)
        assert "To resume" in err
        assert not Path("run/model").exists()
    assert "Resuming after epoch 2" in cli(*command)[2]
    dietlite.fit("whole", settings)
    assert weights("run") == weights("whole")


@pytest.mark.slow
def test_slurms_warning_reaches_submitit_once_the_checkpoint_is_saved():
    def requeue(number, frame):
        sys.exit(describe_progress(CHECKPOINT))

    requeue.__module__ = "submitit.core"
    before = signal.signal(signal.SIGUSR2, requeue)
    with before_batch(2, 2, sending(signal.SIGUSR2)), pytest.raises(SystemExit, match="after batch 2 of epoch 2"):
        dietlite.fit("run", SETTINGS)
    signal.signal(signal.SIGUSR2, before)


@pytest.mark.slow
def test_a_signal_that_the_caller_uses_for_something_else_stops_nothing():
    heard = []
    before = signal.signal(signal.SIGUSR1, lambda number, frame: heard.append(number))
    with before_batch(1, 1, sending(signal.SIGUSR1)):
        assert dietlite.fit("run", TINY)["test"]
    signal.signal(signal.SIGUSR1, before)
    assert heard == [signal.SIGUSR1]


@pytest.mark.slow
def test_a_run_that_is_killed_while_it_saves_resumes_to_the_same_weights(caplog):
    die_in_third_save = """
import os, pathlib, sys, dietlite.cli
write, saves = pathlib.Path.write_bytes, []
def half(path, content):
    saves.extend([path] * ("ckpt" in str(path)))
    if len(saves) == 3:
        write(path, content[: len(content) // 2])
        os.kill(os.getpid(), 9)
    write(path, content)
pathlib.Path.write_bytes = half
dietlite.cli.main(sys.argv[1:])
"""
    command = [sys.executable, "-c", die_in_third_save, "train", *overrides(SETTINGS), "hydra.run.dir=run"]
    assert subprocess.run(command, capture_output=True).returncode == -signal.SIGKILL
    assert len(list(CHECKPOINT.parent.iterdir())) == 2
    with pytest.raises(dietlite.TrainingError, match=r"dropout was 0\.1, and is now 0\.2"):
        dietlite.fit("run", {**SETTINGS, "model.dropout": 0.2})
    with caplog.at_level("INFO", "dietlite"):
        dietlite.fit("run", SETTINGS)
    dietlite.fit("whole", SETTINGS)
    assert "Resuming after epoch 2" in caplog.text
    assert weights("run") == weights("whole")
    assert list(CHECKPOINT.parent.iterdir()) == [CHECKPOINT]


@pytest.mark.slow
def test_a_second_process_is_kept_out_and_sigterm_is_no_success(monkeypatch):
    monkeypatch.setattr(folder, "_SECONDS_TO_LEAVE", 0)
    settings = {**TINY, "trainer.max_epochs": 100_000}
    with started([*TRAIN, *overrides(settings), "hydra.run.dir=run"], until=CHECKPOINT.exists) as process:
        with pytest.raises(dietlite.TrainingError, match="Another process is training"):
            dietlite.fit("run", settings)
        process.terminate()
        assert "To resume" in process.communicate()[1]
    assert process.returncode == 143


@pytest.fixture
def fill_disk():
    """From then on the kernel refuses what would make a file larger than 50 kB."""
    import resource

    limits = resource.getrlimit(resource.RLIMIT_FSIZE)
    yield lambda full=True: resource.setrlimit(resource.RLIMIT_FSIZE, (50_000, limits[1]) if full else limits)
    resource.setrlimit(resource.RLIMIT_FSIZE, limits)


@pytest.mark.slow
def test_a_full_disk_keeps_the_last_checkpoint_and_the_last_model(fill_disk, cli, monkeypatch):
    command = ("train", *overrides(SETTINGS), "hydra.run.dir=run")
    with before_batch(2, 1, fill_disk):
        status, _, err = cli(*command)
    fill_disk(False)
    assert (status, describe_progress(CHECKPOINT)) == (1, "after epoch 1")
    assert f"{os.strerror(errno.EFBIG)}: '{CHECKPOINT.absolute()}'. Make room" in err
    assert list(CHECKPOINT.parent.iterdir()) == [CHECKPOINT]

    assert cli(*command)[0] == 0
    saved, write_model = weights("run"), runs.write_model
    Path("run/metrics.json").unlink()
    monkeypatch.setattr(runs, "write_model", lambda *arguments: fill_disk() or write_model(*arguments))
    assert cli(*command)[0] == 1
    fill_disk(False)
    assert weights("run") == saved
    assert dietlite.load("run").parse("hello").guess.name


def test_a_folder_comes_back_if_its_successor_cannot_take_its_place():
    Path("model/part").mkdir(parents=True)
    with pytest.raises(FileNotFoundError), staged(Path("model")):
        pass
    assert [str(path) for path in Path().rglob("*")] == ["model", "model/part"]


@pytest.mark.slow
@pytest.mark.parametrize("graph", [False, True])
def test_a_loss_that_is_not_finite_stops_the_run_and_is_not_saved(graph):
    def spoil(module):
        module.network.encoder.project.bias.data.fill_(torch.nan)

    with before_batch(2, 1, spoil), pytest.raises(dietlite.TrainingError, match="The loss became nan in epoch 2"):
        dietlite.fit("run", {**SETTINGS, "trainer.graph": graph})
    assert describe_progress(CHECKPOINT) == "after epoch 1"
    assert not Path("run/model").exists()


def test_weights_that_the_very_last_step_spoils_are_not_saved(monkeypatch):
    def spoil(module):
        module.network.intent_head.labels.data.fill_(torch.inf)

    monkeypatch.setattr(DietModule, "on_validation_end", spoil)
    with pytest.raises(dietlite.TrainingError, match="ceased to be finite"):
        dietlite.fit("run", TINY)
    assert not CHECKPOINT.exists()
    assert not Path("run/model").exists()
