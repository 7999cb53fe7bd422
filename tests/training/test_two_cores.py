"""The step on two cores, held to the plain one."""

import signal
from pathlib import Path

import psutil
import pytest
import torch
from helpers import TINY, TRAIN, WITHOUT_CHANCE, assert_nearly_the_same_weights, overrides, started, weights
from pytorch_lightning import Callback

import dietlite
from dietlite.lightning import DietModule, build
from dietlite.training.batches import LabelledBatch
from dietlite.training.config import parse_config
from dietlite.training.fast import can_fork, choose_execution
from dietlite.training.fast.two_cores import TwoCoreModule
from dietlite.training.hydra_app.compose import compose, to_job
from dietlite.training.hydra_app.overrides import to_overrides

pytestmark = [pytest.mark.slow, pytest.mark.skipif(not can_fork(), reason="needs Linux without a GPU")]


@pytest.fixture
def threads(monkeypatch):
    """Sets the count of torch's threads until the test ends, even on a machine with one core."""
    monkeypatch.setattr("joblib.cpu_count", lambda: 2)
    before = torch.get_num_threads()
    yield torch.set_num_threads
    torch.set_num_threads(before)


@pytest.fixture
def halves(monkeypatch):
    """The size of each half that this process has computed."""
    sizes = []
    compute = TwoCoreModule._compute
    monkeypatch.setattr(TwoCoreModule, "_compute", lambda *given: sizes.append(len(given[1])) or compute(*given))
    return sizes


def test_the_default_run_on_two_cores_learns_the_demo(threads, halves):
    threads(2)
    scores = dietlite.fit("run", {"trainer.accelerator": "cpu"})["test"]
    assert halves
    assert scores["intent"]["accuracy"] > 0.9
    assert scores["entity_exact"]["micro"]["f1"] > 0.85


@pytest.mark.parametrize("trainer", [{}, {"trainer.accumulate_grad_batches": 2, "trainer.gradient_clip_val": 1.0}])
def test_a_run_ends_with_the_weights_of_one_thread(trainer, threads, halves):
    settings = {**TINY, **WITHOUT_CHANCE, "trainer.max_epochs": 2, "trainer.precision": 32, **trainer}
    threads(1)
    one = dietlite.fit("one", settings)
    assert not halves
    threads(2)
    two = dietlite.fit("two", settings)
    assert halves
    assert torch.get_num_threads() == 2
    assert_nearly_the_same_weights("one", "two")
    assert [(run["precision"], run["processes"]) for run in (one, two)] == [("32-true", 1), ("32-true", 2)]
    assert two["logged"] == pytest.approx(one["logged"], rel=1e-3)


def test_bfloat16_is_used_where_it_is_fast_and_changes_the_losses_only_by_rounding(threads, monkeypatch):
    monkeypatch.setattr("dietlite.training.fast.has_bfloat16", lambda device: True)
    settings = {**TINY, **WITHOUT_CHANCE, "trainer.max_epochs": 1}
    threads(2)
    metrics = dietlite.fit("rounded", settings)
    assert metrics["precision"] == "bf16-mixed"
    rounded = metrics["logged"]["loss/total"]
    exact = dietlite.fit("exact", {**settings, "trainer.precision": 32})["logged"]["loss/total"]
    assert rounded != exact
    assert rounded == pytest.approx(exact, rel=0.01)


def test_a_run_is_repeatable_and_resumes_to_the_same_weights(threads, halves, monkeypatch):
    settings = {**TINY, "trainer.max_epochs": 2, "model.mask_loss": True}
    threads(2)
    dietlite.fit("whole", settings)
    assert halves

    def interrupt(callback, trainer, *_):
        if trainer.global_step == trainer.num_training_batches + 1:
            signal.raise_signal(signal.SIGTERM)

    with monkeypatch.context() as patched, pytest.raises(SystemExit):
        patched.setattr(Callback, "on_train_batch_end", interrupt)
        dietlite.fit("stopped", settings)
    dietlite.fit("stopped", settings)
    assert weights("stopped") == weights("whole")


def test_a_partner_that_dies_ends_the_run_with_a_message(threads, monkeypatch):
    threads(2)
    monkeypatch.setattr(TwoCoreModule, "_compute_request", lambda *_: signal.raise_signal(signal.SIGKILL))
    with pytest.raises(dietlite.TrainingError, match="half of each batch has ended"):
        dietlite.fit("run", TINY)


def test_the_partner_ends_when_the_run_is_killed(monkeypatch):
    monkeypatch.setenv("OMP_NUM_THREADS", "2")
    command = [*TRAIN, *overrides({**TINY, "trainer.max_epochs": 100_000}), "hydra.run.dir=run"]
    with started(command, until=Path("run/checkpoints/last.ckpt").exists) as process:
        assert psutil.Process(process.pid).children()
        process.kill()
        process.communicate(
            timeout=30
        )  # it would time out, since the partner holds stderr open for as long as it lives


@pytest.mark.parametrize(
    ("settings", "forks", "expected"),
    [
        ({}, True, (2, 1)),
        ({}, False, (1, 1)),
        ({"callbacks": "best"}, True, (1, 1)),
        ({"callbacks": "best", "model.width": 256}, True, (1, 2)),
        ({"model": "diet_paper"}, True, (1, 2)),
        ({"model.transformer._target_": "own_parts.Attention"}, True, (1, 2)),
    ],
)
def test_only_large_networks_get_torchs_threads(settings, forks, expected, threads, monkeypatch):
    monkeypatch.setattr("dietlite.training.fast.can_fork", lambda: forks)
    threads(2)
    cfg = compose(to_overrides(settings))
    execution = choose_execution(parse_config(to_job(cfg, cfg.hydra)[0]))
    assert (execution.processes, execution.threads) == expected


def test_a_run_that_cannot_fork_trains_on_one_thread(threads, monkeypatch):
    seen = set()
    monkeypatch.setattr("dietlite.training.fast.can_fork", lambda: False)
    monkeypatch.setattr(DietModule, "on_train_batch_start", lambda *_: seen.add(torch.get_num_threads()))
    threads(2)
    assert dietlite.fit("run", TINY)["threads"] == 1
    assert (seen, torch.get_num_threads()) == ({1}, 2)


def test_a_run_keeps_to_the_cpu_quota_and_gives_torch_its_threads_back(threads, halves, monkeypatch):
    monkeypatch.delenv("OMP_NUM_THREADS", raising=False)
    monkeypatch.setattr("joblib.cpu_count", lambda: 1)
    threads(2)
    dietlite.fit("run", TINY)
    assert not halves
    assert torch.get_num_threads() == 2


def test_halves_hold_each_row_once_and_about_as_many_tokens():
    _, data = build({"dataset": "demo"})
    short, long = LabelledBatch(data.rows.train[:64]).halves()
    assert sorted(map(id, [*short.rows, *long.rows])) == sorted(map(id, data.rows.train[:64]))
    assert max(short.inputs.lengths) <= min(long.inputs.lengths)
    assert len(short.inputs.words) + len(short) == pytest.approx(len(long.inputs.words) + len(long), rel=0.1)
    assert [len(half) for half in LabelledBatch(data.rows.train[:2]).halves()] == [1, 1]
