"""`+trainer.NAME`, callbacks, loggers, and a user's own optimizer, schedule, transformer and loss, in a run."""

import csv
import inspect
import json
import re
from pathlib import Path

import own_parts
import pytest
import torch
from helpers import SMALL_RUN, assert_answers_as_recorded, sign_again, small_rows, weights
from pytorch_lightning import Trainer
from safetensors.torch import load_file

import dietlite
from dietlite.training.config.trainer import REFUSED

pytestmark = pytest.mark.slow

STOCK = "pytorch_lightning.callbacks"


def fit(settings, folder="run"):
    """Four steps an epoch, and two epochs."""
    rows = small_rows()
    return dietlite.fit(folder, SMALL_RUN | settings, train=rows, valid=rows, test=rows)


def watch(settings):
    own_parts.seen.clear()
    fit({"callbacks.watch._target_": "own_parts.Watch", **settings})
    return own_parts.seen


def test_stock_callbacks_and_a_csv_logger_work_together():
    metrics = fit(
        {
            "trainer.max_epochs": 9,
            "logger": "csv",
            "trainer.log_every_n_steps": 3,
            "callbacks.rates._target_": f"{STOCK}.LearningRateMonitor",
            "callbacks.keep": {"_target_": f"{STOCK}.ModelCheckpoint", "monitor": "valid/mean_f1", "save_last": True},
            "callbacks.stop": {"_target_": f"{STOCK}.EarlyStopping", "monitor": "loss/total", "min_delta": 1e6},
            "callbacks.stop.patience": 1,
        }
    )
    assert metrics["epochs"] == 2
    assert len(list(Path("run/checkpoints/keep").glob("epoch=*-step=*.ckpt"))) == 1
    assert torch.load("run/checkpoints/last.ckpt")["global_step"] == 8
    with Path("run/csv/version_0/metrics.csv").open() as file:
        rows = list(csv.DictReader(file))
    assert [row["step"] for row in rows if row["loss/total"]] == ["2", "3", "5", "7"]
    for name in ("valid/intent_micro_f1", "test/mean_f1", "lr-JointOptimizer/dense", "lr-JointOptimizer/sparse"):
        assert any(row[name] for row in rows)


def test_the_progress_lines_give_the_mean_loss_that_is_logged(caplog):
    with caplog.at_level("INFO", logger="dietlite"):
        fit({"trainer.max_epochs": 2, "logger": "csv"})
    with Path("run/csv/version_0/metrics.csv").open() as file:
        logged = [float(row["loss/total"]) for row in csv.DictReader(file) if row["loss/total"]]
    assert re.findall(r"epoch \d/2: loss ([\d.]+)", caplog.text) == [f"{loss:.2f}" for loss in logged]
    assert len(logged) == 2


def test_a_run_that_stopped_early_does_not_go_on_when_it_is_resumed():
    stop = {"_target_": f"{STOCK}.EarlyStopping", "monitor": "loss/total", "min_delta": 1e6, "patience": 1}
    settings = {"trainer.max_epochs": 9, "callbacks.stop": stop}
    fit(settings)
    Path("run/metrics.json").unlink()
    assert fit(settings)["epochs"] == 2


def test_best_saves_the_weights_of_the_best_epoch():
    fit({"callbacks": "best", "callbacks.best.monitor": "loss/total", "trainer.max_epochs": 3})  # highest at first
    best, last = (torch.load(f"run/checkpoints/{name}.ckpt") for name in ("best/best", "last"))
    assert (best["epoch"], last["epoch"]) == (0, 2)
    saved = load_file("run/model/weights.safetensors")["tag_head.weight"]
    assert saved.equal(best["state_dict"]["network.tag_head.weight"])


@pytest.mark.parametrize(
    ("arguments", "steps"),
    [
        ({"fast_dev_run": True}, [1]),
        ({"limit_train_batches": 0.5}, [1, 2, 3, 4]),
        ({"accumulate_grad_batches": 3}, [0, 0, 1, 2, 2, 2, 3, 4]),
    ],
)
def test_steps_count(arguments, steps):
    assert [seen["step"] for seen in watch({"trainer": arguments})] == steps


def test_max_steps_sets_the_length_and_the_rate_decays_over_it():
    recipe = {"model.training.epochs": 1, "model.training.min_steps": 0}
    seen = watch({**recipe, "trainer.max_epochs": None, "trainer.max_steps": 10})
    rates = [step["rates"]["dense"] for step in seen]
    assert len(rates) == 10
    assert rates[-1] < max(rates) / 50


def test_overfitting_repeats_its_batches():
    first, second = watch({"trainer.overfit_batches": 1})
    assert first["texts"] == second["texts"]


@pytest.mark.parametrize(("algorithm", "measure"), [("norm", "norm"), ("value", "largest")])
def test_clipping_reaches_the_sparse_gradients_too(algorithm, measure):
    seen = watch({"trainer.gradient_clip_val": 0.001, "trainer.gradient_clip_algorithm": algorithm})
    assert [step[measure] for step in seen] == pytest.approx([0.001] * 8, rel=1e-3)


@pytest.mark.parametrize(("precision", "dtype"), [("bf16-mixed", torch.bfloat16), (64, torch.float64)])
@pytest.mark.parametrize("model", ["diet", "diet_paper"])
def test_the_precision_is_that_of_the_arithmetic_and_not_of_the_saved_model(precision, dtype, model):
    assert {step["dtype"] for step in watch({"trainer.precision": precision, "model": model})} == {dtype}
    assert {weight.dtype for weight in load_file("run/model/weights.safetensors").values()} == {torch.float32}


def test_what_lightning_was_asked_to_print_is_shown(caplog, capsys):
    with caplog.at_level("INFO"):
        fit({"trainer.profiler": "simple", "trainer.enable_model_summary": True, "trainer.enable_checkpointing": False})
    shown = caplog.text + "".join(capsys.readouterr())
    assert "run_training_batch" in shown
    assert "Trainable params" in shown
    assert "GPU available" not in shown
    assert not Path("run/checkpoints").exists()


def test_the_docs_list_each_refused_argument():
    page = (Path(__file__).parents[2] / "docs/research.md").read_text()
    assert set(REFUSED) < set(inspect.signature(Trainer).parameters)
    assert [name for name in REFUSED if f"`{name}`" not in page] == []


def test_an_optimizer_and_a_scheduler_take_the_dense_weights_only():
    scheduler = {"_target_": "torch.optim.lr_scheduler.StepLR", "step_size": 1, "gamma": 0.5}
    optimizer = {"_target_": "torch.optim.SGD", "momentum": 0.9}
    seen = watch({"model.training": {"optimizer": optimizer, "scheduler": scheduler, "learning_rate": 0.02}})
    assert [step["rates"]["dense"] for step in seen] == [0.02] * 4 + [0.01] * 4
    assert 0.25 < max(step["rates"]["sparse"] for step in seen) <= 0.3
    assert "momentum_buffer" in torch.load("run/checkpoints/last.ckpt")["optimizer_states"][0]["state"][0]


def test_a_plateau_scheduler_steps_on_the_validation_score():
    scheduler = {"_target_": "torch.optim.lr_scheduler.ReduceLROnPlateau", "patience": 0, "threshold": 1e6}
    seen = watch({"model.training.scheduler": scheduler, "trainer.max_epochs": 3})
    assert seen[-1]["rates"]["dense"] == pytest.approx(seen[0]["rates"]["dense"] / 10)


def test_a_run_with_all_parts_of_its_own_resumes_to_the_same_weights(monkeypatch):
    settings = {
        "trainer.max_epochs": 3,
        "trainer.accumulate_grad_batches": 2,
        "callbacks.stop._target_": "own_parts.StopAt",
        "model.transformer._target_": "own_parts.Attention",
        "model.extra_heads.length": {"_target_": "own_parts.Length", "weight": 0.1},
        "model.training.optimizer._target_": "torch.optim.Adagrad",
        "model.training.scheduler": {"_target_": "torch.optim.lr_scheduler.CosineAnnealingLR"},
        "model.training.scheduler_interval": "step",
    }
    fit(settings, "whole")
    with monkeypatch.context() as patch, pytest.raises(KeyboardInterrupt):
        patch.setattr(own_parts.StopAt, "epoch", 1)
        fit(settings)
    fit(settings)
    assert weights("run") == weights("whole")


def test_a_further_loss_shapes_the_model_and_is_not_saved_with_it():
    metrics = {}
    for weight in (0.0, 1.0):
        metrics = fit({"model.extra_heads.length": {"_target_": "own_parts.Length", "weight": weight}}, f"{weight}")
    assert metrics["logged"]["loss/length"] > 0
    assert weights("0.0") != weights("1.0")
    assert "own_parts" not in Path("1.0/model/manifest.json").read_text()
    assert dietlite.load("1.0").parse("hello").guess.name


def test_a_model_with_its_own_transformer_loads_only_on_trust(cli):
    fit({"model.transformer._target_": "own_parts.Attention"})
    model = dietlite.load("run", trust_code=True, threshold=0)
    assert_answers_as_recorded(model, Path("run"))
    assert model.embed(["hello"]).shape == (1, 16)
    assert json.loads(cli("predict", "run", "hello", "--trust-code")[1])["intent"]
    assert "--trust-code" in cli("predict", "run", "hello")[2]
    assert "no ONNX graph" in cli("export", "run", "--out", "exported", "--trust-code")[2]
    with pytest.raises(dietlite.ConfigError, match="Give the same"):
        fit({"init_from": "run"}, "further")

    Path("trap.py").write_text("raise SystemExit('imported')")
    network = Path("run/model/components/diet.json")
    network.write_text(network.read_text().replace("own_parts", "trap"))
    sign_again(Path("run/model"))
    with pytest.raises(dietlite.ModelError, match=r"trap\.Attention.*trust_code=True"):
        dietlite.load("run")
    with pytest.raises(dietlite.ModelError, match="PYTHONPATH"):
        dietlite.load("run", trust_code=True)


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"model.transformer._target_": "own_parts.Pooled"}, r"return the shape of states\. For \[.*it returned"),
        ({"callbacks.stop": {"_target_": f"{STOCK}.EarlyStopping", "monitor": "val_loss"}}, "valid/mean_f1"),
    ],
)
def test_a_part_that_fails_in_training_is_explained(settings, message):
    with pytest.raises(dietlite.ConfigError, match=message):
        fit(settings)


@pytest.mark.parametrize(("given", "frozen"), [({"features.frozen_layers": 0}, 0), ({}, 1)])
def test_frozen_layers_stay_as_they_are(given, frozen, two_layer_bert):
    fit({"model": "diet_finetune", "features.encoder": two_layer_bert, **given})
    before, after = (load_file(Path(folder, "model.safetensors")) for folder in (two_layer_bert, "run/model/encoder"))
    changed = {".".join(name.split(".")[:3]) for name in before if not before[name].equal(after[name])}
    assert changed == {f"encoder.layer.{layer}" for layer in range(frozen, 2)}
