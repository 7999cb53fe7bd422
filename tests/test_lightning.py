"""`dietlite.lightning`, with a Trainer of the user's own."""

from pathlib import Path

import pytest
import torch
from helpers import ROOT, SMALL_RUN, small_rows, weights
from pytorch_lightning import Trainer
from pytorch_lightning.callbacks import ModelCheckpoint, WeightAveraging

import dietlite
from dietlite.evaluation.scores import logged_scores
from dietlite.lightning import DietModule, build

pytestmark = [pytest.mark.slow, pytest.mark.filterwarnings("ignore")]


def built(settings=None):
    rows = small_rows()
    return build(SMALL_RUN | (settings or {}), train=rows, valid=rows * 7, test=rows)


def trainer(**arguments):
    quiet = {"logger": False, "enable_progress_bar": False, "enable_model_summary": False, "accelerator": "cpu"}
    return Trainer(**{"max_epochs": 2, **quiet, **arguments})


@pytest.mark.parametrize("settings", [{}, {"model": "diet_paper", "model.training.last_batch_size": 9}])
def test_an_own_trainer_gives_the_model_and_the_scores_of_a_run(settings, one_thread):
    rows = small_rows()
    metrics = dietlite.fit("run", SMALL_RUN | settings, train=rows, valid=rows * 7, test=rows)
    module, data = built(settings)
    own = trainer(max_epochs=data.epochs)
    own.fit(module, data)
    module.save("own/model")
    assert weights("own") == weights("run")
    assert Path("own/model/manifest.json").read_text() == Path("run/model/manifest.json").read_text()
    assert own.validate(module, data, verbose=False) == [pytest.approx(logged_scores("valid", metrics["valid"]))]
    assert own.test(module, data, verbose=False) == [pytest.approx(logged_scores("test", metrics["test"]))]

    found = [prediction for batch in own.predict(module, data) for prediction in batch]
    expected = dietlite.load("own").parse_batch(row["text"] for row in rows)
    assert [(one.text, one.guess.name) for one in found] == [(one.text, one.guess.name) for one in expected]


@pytest.mark.parametrize("features", ["sparse+glove", "fine-tuned"])
def test_a_checkpoint_opens_without_the_data(features, data_folder, tiny_bert):
    tuned = {"model": "diet_finetune", "features.encoder": tiny_bert}
    module, data = built(tuned if features == "fine-tuned" else {"features": features})
    checkpoints = ModelCheckpoint("checkpoints", every_n_train_steps=8)
    trainer(callbacks=[checkpoints]).fit(module, data)
    module.save("direct")
    (data_folder / "glove/glove.6B.100d.txt").unlink()
    DietModule.load_from_checkpoint(checkpoints.best_model_path).save("reopened", data)
    assert Path("reopened/manifest.json").read_text() == Path("direct/manifest.json").read_text()


def test_an_own_trainer_resumes_to_the_same_weights():
    whole, data = built()
    trainer(callbacks=[ModelCheckpoint("kept", "{epoch}", save_top_k=-1)], max_epochs=3).fit(whole, data)
    resumed = DietModule(data.blueprint)
    trainer(max_epochs=3).fit(resumed, data, ckpt_path="kept/epoch=0.ckpt")
    torch.testing.assert_close(resumed.state_dict(), whole.state_dict(), rtol=0, atol=0)


def test_weights_can_be_averaged():
    plain, data = built()
    averaged = DietModule(data.blueprint)
    trainer().fit(plain, data)
    trainer(callbacks=[WeightAveraging()]).fit(averaged, data)
    assert not averaged.network.tag_head.weight.equal(plain.network.tag_head.weight)


def test_weights_in_half_precision_are_refused():
    with pytest.raises(dietlite.ConfigError, match="Use bf16-mixed"):
        trainer(precision="bf16-true").fit(*built())


def test_a_checkpoint_that_names_code_needs_trust():
    module, data = built({"model.transformer._target_": "own_parts.Attention"})
    own = trainer(fast_dev_run=True)
    own.fit(module, data)
    own.save_checkpoint("own.ckpt")
    with pytest.raises(dietlite.ModelError, match=r"own_parts\.Attention.*trust_code=True"):
        DietModule.load_from_checkpoint("own.ckpt")
    reopened = DietModule.load_from_checkpoint("own.ckpt", trust_code=True)
    torch.testing.assert_close(reopened.state_dict(), module.state_dict())


def test_an_earlier_releases_checkpoint_says_how_to_open_it():
    with pytest.raises(dietlite.ModelError, match="ckpt_path="):
        DietModule.load_from_checkpoint(ROOT / "tests/saved/v3/stopped/checkpoints/last.ckpt")


def test_saving_replaces_a_model_and_nothing_else():
    module, _ = built()
    for _ in range(2):
        module.save("model")
    Path("model/notes.txt").write_text("mine")
    for path in ("model", "model/notes.txt", "."):
        with pytest.raises(dietlite.ModelError, match="so it is kept"):
            module.save(path)
    assert Path("model/notes.txt").read_text() == "mine"


@pytest.mark.parametrize("setting", [{"trainer.precision": 64}, {"callbacks": "best"}, {"search.population": 2}])
def test_build_refuses_what_only_a_run_would_carry_out(setting):
    with pytest.raises(dietlite.ConfigError, match="build makes no Trainer"):
        build(setting)
