"""What a job returns to a sweeper, and Optuna's sweeps."""

import json
from pathlib import Path

import pytest
from helpers import SMALL_RUN, overrides, small_rows, write_jsonl
from omegaconf import OmegaConf
from optuna import logging as optuna_logging

from dietlite.evaluation.scores import logged_scores

pytestmark = [pytest.mark.slow, pytest.mark.filterwarnings("ignore")]


@pytest.fixture
def optuna(cli):
    optuna_logging.disable_default_handler()  # it would keep writing to the first test's stderr
    write_jsonl(Path("a.jsonl"), small_rows())
    data = ("dataset=files", "dataset.train=a.jsonl", "dataset.valid=a.jsonl")
    grid = ("hydra/sweeper=optuna", "hydra/sweeper/sampler=grid", "hydra.sweeper.n_jobs=1", "hydra.sweep.dir=sweep")
    fixed = [one for one in overrides(SMALL_RUN) if "max_epochs" not in one]  # it would outrank a swept value
    return lambda *more: cli("train", "-m", *grid, *fixed, *data, *more)


def result():
    return OmegaConf.load("sweep/optimization_results.yaml")


def test_optuna_maximizes_the_validation_score_and_outlives_a_failed_trial(optuna):
    status, _, err = optuna("trainer.max_epochs=2", "model.training.learning_rate=choice(0.000001,0.03,-1.0)")
    runs = [json.loads(path.read_text()) for path in Path("sweep").rglob("metrics.json")]
    worst, best = sorted(logged_scores("valid", run["valid"])["valid/mean_f1"] for run in runs)
    assert worst < best == result().best_value
    assert (status, len(list(Path("sweep").rglob("error.txt")))) == (1, 1)
    assert "best_params" in err


def test_a_figure_of_the_users_callback_can_be_minimized(optuna):
    mine = ("+callbacks.watch._target_=own_parts.Watch", "optimized_metric=mine")
    assert optuna(*mine, "trainer.max_epochs=choice(1,2)")[0] == 0
    assert result().best_value == 10


def test_a_sweep_with_nothing_to_go_by_trains_nothing(optuna):
    status, _, err = optuna("dataset.valid=null", "model.layers=choice(0,1)")
    assert status == 1
    assert "there is no validation data" in err
    assert "Traceback" not in err
    assert not list(Path("sweep").rglob("*.ckpt"))
