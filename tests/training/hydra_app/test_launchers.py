"""Sweeps whose jobs run in other processes. scripts/check_slurm.py does the same with a real Slurm."""

import json
import re
import signal
import subprocess
from pathlib import Path

import pytest
import torch
from helpers import TINY, TRAIN, overrides, started
from omegaconf import OmegaConf

from dietlite.training.callbacks.resume import describe_progress
from dietlite.training.hydra_app import machine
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


@pytest.mark.parametrize(
    ("launcher", "workers", "jobs", "asked", "expected"),
    [
        ("JoblibLauncher", -1, 40, "", (16, 1)),
        ("JoblibLauncher", -1, 3, "", (3, 5)),
        ("JoblibLauncher", 4, 40, "16", (4, 4)),
        ("JoblibLauncher", 4, 40, "2", (4, 2)),
        ("JoblibLauncher", 32, 0, "", (32, 1)),
        ("LocalLauncher", None, 8, "", (8, 2)),
        ("BasicLauncher", None, 8, "", (1, None)),
    ],
)
def test_sixteen_cores_are_divided_between_the_jobs(launcher, workers, jobs, asked, expected, monkeypatch):
    monkeypatch.setattr("joblib.cpu_count", lambda: 16)
    monkeypatch.setenv("OMP_NUM_THREADS", asked)
    config = OmegaConf.create({"hydra": {"sweep": {"dir": "."}, "launcher": {"_target_": launcher, "n_jobs": workers}}})
    machine.divide_machine(config, jobs, launch := Launch())
    assert (launch.slots, launch.threads) == expected


def test_each_job_takes_a_free_slot_and_with_it_a_gpu(monkeypatch, tmp_path):
    taken = []
    monkeypatch.setattr(torch.cuda, "device_count", lambda: 2)
    monkeypatch.setattr(torch.cuda, "set_device", taken.append)
    launch = Launch(tmp_path, "submitit_local", slots=3)
    with launch.in_slot(devices=1):
        with launch.in_slot(devices=1), launch.in_slot(devices=1):
            pass
        with launch.in_slot(devices=1):
            pass
    assert taken == [0, 1, 0, 1]
