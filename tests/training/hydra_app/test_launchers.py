"""Sweeps whose jobs run in other processes. scripts/check_slurm.py does the same with a real Slurm."""

import json
import re
import signal
import subprocess
from contextlib import ExitStack
from dataclasses import replace
from pathlib import Path
from types import SimpleNamespace
from unittest.mock import Mock

import pytest
import torch
from helpers import TINY, TRAIN, overrides, started
from omegaconf import OmegaConf

from dietlite.training import distributed, trainer
from dietlite.training.callbacks.resume import describe_progress
from dietlite.training.hydra_app import resources
from dietlite.training.hydra_app.launch import Launch

SWEEP = [*TRAIN, *overrides(TINY), "-m", "hydra.sweep.dir=sweep"]
JOBLIB = ["hydra/launcher=joblib", "hydra.launcher.n_jobs=2"]


@pytest.mark.slow
@pytest.mark.parametrize("launcher", [JOBLIB, ["hydra/launcher=submitit_local"]])
def test_a_failed_job_in_another_process_is_named_and_loses_no_other(launcher):
    done = subprocess.run([*SWEEP, *launcher, "model.dropout=2,0.1"], capture_output=True, text=True)
    assert done.returncode == 1
    assert re.search(r"sweep failed:\n  job 0: .*dropout=2\n$", done.stderr)
    assert "Wrong settings" in done.stdout
    (finished,) = Path("sweep").rglob("metrics.json")
    assert json.loads(finished.read_text())["test"]
    assert not list(Path("sweep").glob(".launch*"))


@pytest.mark.slow
def test_a_signal_to_the_sweep_lets_each_running_job_save_and_starts_no_other():
    def checkpoints():
        return list(Path("sweep").glob("*/checkpoints/last.ckpt"))

    command = [*SWEEP, *JOBLIB, "seed=0,1,2", "trainer.max_epochs=100000", "model.training.batch_size=1"]
    with started(command, until=lambda: len(checkpoints()) == 2) as process:
        before = {path: path.stat().st_mtime_ns for path in checkpoints()}
        process.send_signal(signal.SIGINT)
        err = process.communicate()[1]
    assert process.returncode == 130
    assert "[1] Training on" in err
    assert "To resume" in err
    assert "Traceback" not in err
    assert sorted(checkpoints()) == sorted(before)
    assert all(path.stat().st_mtime_ns > then and describe_progress(path) for path, then in before.items())


def divided(launcher, workers, count, monkeypatch, gpus=0, given=(), **settings):
    """The launch of a sweep of `count` jobs, on a machine with sixteen cores."""
    monkeypatch.setattr("joblib.cpu_count", lambda: 16)
    monkeypatch.setattr(resources, "_BYTES_PER_JOB", 1)
    monkeypatch.setattr(torch.cuda, "device_count", lambda: gpus)
    config = OmegaConf.create(
        {"overrides": {"hydra": list(given)}, "launcher": {"_target_": launcher, "n_jobs": workers}}
    )
    job = {"trainer.devices": 1} | {f"trainer.{name}": value for name, value in settings.items()}
    launch = Launch(Path("sweep"), may_run_users_code=False)
    resources.divide_machine(config, [job], count, launch)
    assert launch.launcher != "joblib" or config.launcher.n_jobs == launch.slots
    return launch


@pytest.mark.parametrize(
    ("launcher", "workers", "jobs", "asked", "expected"),
    [
        ("JoblibLauncher", -1, 40, "", (16, 1)),
        ("JoblibLauncher", -1, 3, "", (3, 5)),
        ("JoblibLauncher", 4, 40, "16", (4, 4)),
        ("JoblibLauncher", 4, 40, "2", (4, 2)),
        ("JoblibLauncher", 32, 0, "", (32, 1)),
        ("LocalLauncher", None, 8, "", (8, 2)),
        ("BasicLauncher", None, 8, "", (8, 2)),
        ("BasicLauncher", None, 8, "1", (1, None)),
        ("BasicLauncher", None, 0, "", (1, None)),
    ],
)
def test_sixteen_cores_are_divided_between_the_jobs(launcher, workers, jobs, asked, expected, monkeypatch):
    monkeypatch.setenv("OMP_NUM_THREADS", asked)
    launch = divided(launcher, workers, jobs, monkeypatch)
    assert (launch.slots, launch.threads) == expected


@pytest.mark.parametrize(
    ("launcher", "workers", "gpus", "settings", "first_gpus"),
    [
        ("BasicLauncher", None, 1, {}, [0]),
        ("BasicLauncher", None, 2, {}, [0, 1]),
        ("JoblibLauncher", -1, 1, {}, [0]),
        ("JoblibLauncher", 3, 2, {}, [0, 1, 0]),
        ("JoblibLauncher", -1, 5, {"devices": 2}, [0, 2]),
        ("JoblibLauncher", 3, 5, {"devices": 2}, [0, 2, 0]),
        ("LocalLauncher", None, 4, {"devices": "auto"}, [0]),
    ],
)
def test_each_job_has_gpus_of_its_own_unless_more_are_asked_for(
    launcher, workers, gpus, settings, first_gpus, monkeypatch
):
    monkeypatch.delenv("OMP_NUM_THREADS", raising=False)
    launch = divided(launcher, workers, 40, monkeypatch, gpus, **settings)
    taken = []
    monkeypatch.setattr(torch.cuda, "set_device", taken.append)
    launch = replace(launch, launcher="submitit_local", threads=None)  # which leaves this process as it is
    with ExitStack() as running:
        for _ in range(launch.slots):
            running.enter_context(launch.in_slot(uses_torch=True))
    with launch.in_slot(uses_torch=True):
        assert taken == [*first_gpus, 0]


def test_jobs_run_in_turn_if_that_is_asked_for(monkeypatch):
    monkeypatch.delenv("OMP_NUM_THREADS", raising=False)
    assert divided("BasicLauncher", None, 8, monkeypatch, given=["hydra/launcher=basic"]).launcher == "basic"


def test_jobs_on_the_cpu_take_no_notice_of_a_gpu(monkeypatch):
    monkeypatch.delenv("OMP_NUM_THREADS", raising=False)
    launch = divided("BasicLauncher", None, 40, monkeypatch, gpus=1, accelerator="cpu")
    assert (launch.slots, launch.gpus) == (16, 0)


def test_the_further_processes_of_a_job_take_the_gpus_after_its_first(monkeypatch, tmp_path):
    current = [torch.device("cuda", 0)]  # as in any new process
    monkeypatch.setattr(torch.cuda, "set_device", current.append)
    monkeypatch.setattr(torch.cuda, "current_device", lambda: current[-1].index)
    monkeypatch.setattr(torch.cuda, "device_count", lambda: 4)
    monkeypatch.setattr(distributed, "distributed", Mock())
    with distributed._joined(1, distributed._Group(2, torch.device("cuda", 2), tmp_path, threads=1)):
        devices = trainer._devices(SimpleNamespace(accelerator="cuda", devices=2))
    assert [device.index for device in devices] == [2, 3]
