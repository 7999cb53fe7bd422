"""What earlier releases wrote. The folders in saved/ are never made anew."""

import shutil

import pytest
import torch
from helpers import ROOT, assert_answers_as_recorded, json_lines, roughly
from omegaconf import OmegaConf

import dietlite
from dietlite.lightning import build
from dietlite.storage.job import Job
from dietlite.storage.migrations import as_first_begun
from dietlite.storage.run_folder import RunFolder
from dietlite.storage.saved_model import FORMAT_VERSION, read_model
from dietlite.training.config.data import FeaturesConfig
from dietlite.training.hydra_app.compose import compose, to_job
from dietlite.training.hydra_app.overrides import overridden_keys

VERSIONS = range(1, FORMAT_VERSION + 1)


@pytest.mark.parametrize("version", VERSIONS)
@pytest.mark.parametrize("name", ["diet", "diet_paper", "diet_finetune"])
def test_models_of_every_format_version_still_give_their_answers(version, name):
    folder = ROOT / f"tests/saved/v{version}/{name}"
    assert any(row["entities"] for row in json_lines((folder / "predictions.jsonl").read_text("utf-8")))
    assert_answers_as_recorded(dietlite.load(folder, threshold=0), folder)


@pytest.mark.parametrize("version", range(4, FORMAT_VERSION + 1))
def test_models_of_several_intents_still_give_their_answers(version):
    folder = ROOT / f"tests/saved/v{version}/multi_intent"
    model = dietlite.load(folder, threshold=0)
    assert_answers_as_recorded(model, folder)
    for row in json_lines((folder / "predictions.jsonl").read_text("utf-8")):
        assert [intent.to_dict() for intent in model.parse(row["text"]).intents] == list(map(roughly, row["intents"]))


@pytest.mark.parametrize("version", range(6, FORMAT_VERSION + 1))
def test_linear_models_still_give_their_answers(version):
    folder = ROOT / f"tests/saved/v{version}/linear"
    assert_answers_as_recorded(dietlite.load(folder, threshold=0), folder)
    [city] = dietlite.load(folder, disable=["entity_ruler"]).parse("go to Oslo").entities
    assert (city.value, city.role) == ("Oslo", "to")


@pytest.mark.parametrize("version", [3, 4])
def test_a_run_of_the_papers_model_keeps_the_settings_that_it_began_with(version):
    earlier = RunFolder(ROOT / f"tests/saved/v{version}/diet_paper").read_job()
    changed = {"model.max_offset": 2, "model.sparse_relu": True, "model.training.l2": 0.001}
    today = Job(earlier.settings | changed, earlier.choices)
    assert as_first_begun(today, earlier, overridden=()).settings == earlier.settings
    assert as_first_begun(today, earlier, overridden={"model.max_offset"}).settings["model.max_offset"] == 2


@pytest.mark.parametrize("version", range(1, 6))
def test_an_earlier_model_or_run_gets_no_prompt_and_no_modules(version):
    folder = ROOT / f"tests/saved/v{version}/diet_finetune"
    pooling = read_model(folder).featurizer.encoder.pooling
    assert (pooling.prompt, pooling.modules) == ("", ())

    earlier = RunFolder(folder).read_job()
    later = {"features.prompt": None, "features.modules": True, "model.training.encoder_learning_rate": 0.00015}
    today = Job(earlier.settings | later | {"features.frozen_layers": "half"}, earlier.choices)
    assert as_first_begun(today, earlier, overridden=()).settings == earlier.settings
    assert (FeaturesConfig.prompt, FeaturesConfig.modules) == ("", False)


def test_a_command_of_the_first_release_still_names_the_run_that_it_began():
    """If this fails, a default has changed. Add it to those in migrations.py."""
    differences = []
    for row in json_lines((ROOT / "tests/saved/v5_default_jobs.jsonl").read_text("utf-8")):
        earlier = Job(**row["job"])
        config = compose(row["overrides"])
        _, today = to_job(config, config.hydra)
        begun = as_first_begun(today, earlier, overridden_keys(row["overrides"]))
        differences += [f"{' '.join(row['overrides'])}: {one}" for one in begun.differences_from(earlier)]
    assert not differences, "\n".join(differences)


def test_a_model_from_before_the_sparse_layers_relu_trains_on_without_it():
    module, _ = build({"model": "diet_paper", "init_from": ROOT / "tests/saved/v4/diet_paper"})
    assert not module.network.architecture.sparse_relu


@pytest.mark.slow
@pytest.mark.parametrize("version", VERSIONS)
def test_run_folders_of_every_format_version_are_reported_and_resumed(version, cli, tmp_path):
    shutil.copytree(ROOT / f"tests/saved/v{version}", tmp_path, dirs_exist_ok=True)
    status, out, _ = cli("report", tmp_path)
    assert status == 0
    assert "1 missing" in out
    assert "| diet_paper " in out

    status, _, err = cli("train", *OmegaConf.load("stopped/.hydra/overrides.yaml"), "hydra.run.dir=stopped")
    assert status == 0
    assert "Resuming after epoch 1" in err
    assert dietlite.load("stopped").parse("hello").intent.name

    # The steps go on counting, and each weight keeps its own state in the optimizer.
    checkpoint = torch.load("stopped/checkpoints/last.ckpt")
    states = checkpoint["optimizer_states"][0]["state"].values()
    assert {int(state["step"]) for state in states if "step" in state} == {checkpoint["global_step"]}
    assert checkpoint["global_step"] % 2 == 0


def test_a_model_from_before_the_fallback_has_none_unless_it_is_asked_for():
    folder = ROOT / "tests/saved/v1/diet"
    assert dietlite.load(folder).parse("qzx").intent.name != "nlu_fallback"
    assert dietlite.load(folder, threshold=1).parse("qzx").intent.name == "nlu_fallback"


@pytest.mark.slow
@pytest.mark.parametrize("version", VERSIONS)
def test_training_goes_on_from_models_of_every_format_version(version, tmp_path):
    dietlite.fit(tmp_path, {"init_from": ROOT / f"tests/saved/v{version}/diet", "trainer.max_epochs": 1})
    assert dietlite.load(tmp_path).parse("hello").guess.name


def test_a_later_setting_makes_an_earlier_run_another_job(cli, tmp_path):
    shutil.copytree(ROOT / "tests/saved/v1", tmp_path, dirs_exist_ok=True)
    command = ("train", *OmegaConf.load("stopped/.hydra/overrides.yaml"), "hydra.run.dir=stopped")
    assert "features.shapes was null, and is now true" in cli(*command, "features.shapes=true")[2]
