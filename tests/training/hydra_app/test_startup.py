"""What the command does where it has the process to itself."""

import os
import subprocess
import sys

import pytest
from helpers import TINY, TRAIN, overrides

from dietlite.training.hydra_app.startup import may_name_code

HEAVY = ("transformers", "scipy.signal", "matplotlib.pyplot")


def imported_by(*arguments):
    command = [sys.executable, "-X", "importtime", *TRAIN[1:], *arguments]
    lines = subprocess.run(command, capture_output=True, text=True).stderr.splitlines()
    return {line.rpartition("|")[2].strip() for line in lines if line.startswith("import time:")}


@pytest.mark.slow
def test_a_sparse_run_imports_nothing_for_encoders_audio_or_windows():
    imported = imported_by(*overrides(TINY), "hydra.run.dir=run")
    assert "dietlite.training.results" in imported
    assert imported.isdisjoint(HEAVY)


@pytest.mark.slow
@pytest.mark.parametrize("argument", ["--help", "model.layer=1"])
def test_help_and_a_mistyped_override_need_no_torch(argument):
    imported = imported_by(argument)
    assert "hydra" in imported
    assert not any(name.startswith("torch") for name in imported)


@pytest.mark.parametrize(
    ("argument", "names_code"),
    [("+callbacks.mine._target_=a.B", True), ("--config-dir=conf", True), ("-cd", True), ("callbacks=best", False)],
)
def test_a_users_code_gets_all_of_torchmetrics(argument, names_code):
    assert may_name_code(["dataset=atis", argument]) == names_code


@pytest.mark.slow
@pytest.mark.skipif((os.cpu_count() or 1) < 2, reason="needs two cores")
def test_a_sweep_runs_its_jobs_side_by_side(monkeypatch):
    monkeypatch.delenv("OMP_NUM_THREADS", raising=False)
    sweep = [*TRAIN, "-m", "model.dropout=2,3", "hydra.sweep.dir=sweep"]  # they fail at once, but in their process
    assert "[1] Job 1" in subprocess.run(sweep, capture_output=True, text=True).stderr
