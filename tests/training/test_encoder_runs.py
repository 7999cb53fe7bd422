import json
import shutil
from pathlib import Path

import huggingface_hub
import pytest
import torch
from helpers import SMALL_RUN, TINY, assert_answers_as_recorded, overrides, save_tiny_bert, small_rows, weights
from pipelines import features_of
from safetensors.torch import load_file

import dietlite
from dietlite import Model, ModelError
from dietlite.models.pretrained import Pretrained
from dietlite.pipeline.network import Network
from dietlite.storage.saved_model import read_model
from dietlite.training.callbacks.progress import Progress

pytestmark = pytest.mark.slow

OLD, NEW = "a" * 40, "b" * 40


@pytest.fixture
def hub(tiny_bert, tmp_path, monkeypatch):
    """The hub's local cache, which holds `someone/tiny`, and no network."""
    monkeypatch.setattr(huggingface_hub.constants, "HF_HUB_CACHE", str(tmp_path / "hub"))
    monkeypatch.setattr(huggingface_hub.constants, "HF_HUB_OFFLINE", True)
    repository = tmp_path / "hub/models--someone--tiny"
    shutil.copytree(tiny_bert, repository / "snapshots" / OLD)
    (repository / "refs").mkdir()
    (repository / "refs/main").write_text(OLD)
    return repository


def test_a_model_keeps_to_its_revision_and_can_bundle_it(hub, cli):
    assert dietlite.fit("run", {**TINY, "features.encoder": "someone/tiny"})["encoder_revision"] == OLD
    assert not Path("run/model/encoder").exists()
    save_tiny_bert(hub / "snapshots" / NEW, seed=1)
    (hub / "refs/main").write_text(NEW)
    assert_answers_as_recorded(dietlite.load("run"), Path("run"))

    assert cli("bundle", "run", "--out", "bundled")[0] == 0
    assert "is an input" in cli("bundle", "run", "--out", "run")[2]
    shutil.move(hub / "snapshots" / OLD, "copy")
    assert_answers_as_recorded(dietlite.load("bundled"), Path("run"))
    assert_answers_as_recorded(dietlite.load("run", encoder="copy"), Path("run"))
    with pytest.raises(ModelError, match=f"Cannot get the encoder someone/tiny at {OLD}"):
        dietlite.load("run")


def test_a_bundle_needs_no_hub_and_is_checked(hub):
    dietlite.fit("run", {**TINY, "features": "bert", "features.encoder": "someone/tiny", "features.bundle": True})
    shutil.rmtree(hub)
    model = dietlite.load("run")
    assert_answers_as_recorded(model, Path("run"))
    assert [found.intent.name is None for found in model.parse_batch(["", "a " * 500, " "])] == [True, False, True]
    assert {path.suffix for path in Path("run/model/encoder").iterdir()} == {".json", ".safetensors"}
    Path("run/model/encoder/config.json").write_text("{}")
    with pytest.raises(ModelError, match=r"encoder/config\.json does not match its checksum"):
        dietlite.load("run")


def test_the_choice_of_layers_reaches_the_cache_the_saved_model_and_its_export(cli, tmp_path):
    settings = {**TINY, "features.encoder": save_tiny_bert(tmp_path / "deep", layers=2)}
    for layers in ("last", "all"):
        dietlite.fit(layers, settings | {"features.layers": layers})
    assert weights("last") != weights("all")
    assert cli("export", "all", "--out", "exported")[0] == 0
    for folder in ("all", "exported"):
        assert_answers_as_recorded(dietlite.load(folder), Path("all"))


def test_the_probe_learns_by_itself_and_comes_with_a_sentence_encoder_and_few_examples(tiny_bert):
    settings = {**TINY, "features": "sparse+mpnet", "features.encoder": tiny_bert, "inference.ridge": False}
    dietlite.fit("enough", settings | {"model.training.probe_below": 10})
    assert "probe.labels" not in read_model(Path("enough")).require(Network).weights
    dietlite.fit("run", settings)
    saved = read_model(Path("run"))
    network = saved.require(Network)
    assert network.architecture["probe_share"] > 0
    texts, labels = ["play the music", "what is the weather"], network.weights["probe.labels"]
    assert labels.any()
    network.architecture["probe_share"] = 1.0
    saved.initialize()
    for found, sentence in zip(Model(saved).parse_batch(texts), features_of(saved, texts), strict=True):
        scores = labels @ (sentence.sentence_vector - sentence.sentence_vector.mean())
        assert found.guess.name == saved.labels.intents[scores[:-1].argmax()]  # the last is nlu_fallback


def test_an_encoder_that_cannot_be_had_stops_the_run_before_it_starts(hub, cli):
    status, _, err = cli("train", "features.encoder=someone/else", "hydra.run.dir=run")
    assert status == 1
    assert "Cannot get the encoder someone/else" in err
    assert not Path("run").exists()


def test_a_local_encoder_is_bundled_unless_that_is_switched_off(tiny_bert, cli):
    settings = {**TINY, "features.encoder": shutil.copytree(tiny_bert, "mine")}
    assert dietlite.fit("held", settings)["features"] == ["sparse", "mine"]
    dietlite.fit("pinned", {**settings, "features.bundle": False})
    shutil.move("mine", "moved")
    assert_answers_as_recorded(dietlite.load("held"), Path("held"))
    assert "--encoder" in cli("predict", "pinned", "hi")[2]
    assert json.loads(cli("predict", "pinned", "hi", "--encoder", "moved")[1])["intent"]["name"]
    save_tiny_bert("mine", seed=1)
    with pytest.raises(ModelError, match="has changed"):
        dietlite.load("pinned")
    with pytest.raises(dietlite.TrainingError, match="pretrained vectors have changed"):
        dietlite.fit("held", settings)


def test_a_second_job_encodes_nothing(tiny_bert, data_folder, monkeypatch):
    settings = {**TINY, "features.encoder": tiny_bert}
    dietlite.fit("first", settings)
    with monkeypatch.context() as patch:
        patch.setattr(Pretrained, "encode", None)
        dietlite.fit("second", {**settings, "features": "sparse+glove", "model": "diet_paper"})
    assert_answers_as_recorded(dietlite.load("second"), Path("second"))


@pytest.mark.parametrize("rate", [1e-2, 1e-5])
def test_fine_tuning_moves_the_encoder_at_its_own_rate(rate, tiny_bert):
    settings = {**TINY, "model": "diet_finetune", "features": "bert", "features.encoder": tiny_bert}
    metrics = dietlite.fit("run", {**settings, "model.training.encoder_learning_rate": rate})
    assert metrics["features"] == ["tiny-bert, fine-tuned"]
    before, after = (load_file(Path(folder, "model.safetensors")) for folder in (tiny_bert, "run/model/encoder"))
    assert rate / 2 < max((after[name] - before[name]).abs().max() for name in before) < 6 * rate
    assert_answers_as_recorded(dietlite.load(shutil.move("run/model", "moved")), Path("run"))


def test_fine_tuning_has_dropout_and_resumes_to_the_same_weights(tiny_bert, monkeypatch):
    settings = {**TINY, "model": "diet_finetune", "features.encoder": tiny_bert, "trainer.max_epochs": 3}
    dietlite.fit("whole", settings)

    def stop_in_the_last_epoch(self, trainer, module, *_):
        assert module.tuned.model.training
        if trainer.current_epoch == 2:
            raise KeyboardInterrupt

    with monkeypatch.context() as patch, pytest.raises(KeyboardInterrupt):
        patch.setattr(Progress, "on_train_batch_end", stop_in_the_last_epoch)
        dietlite.fit("broken", settings)
    dietlite.fit("broken", settings)
    assert Path("broken/model/manifest.json").read_text() == Path("whole/model/manifest.json").read_text()


def test_fine_tuning_without_an_encoder_says_what_to_add(cli):
    assert "Add features=bert" in cli("train", "model=diet_finetune", *overrides(TINY))[2]


@pytest.mark.parametrize(("given", "expected"), [({}, torch.bfloat16), ({"trainer.precision": 32}, torch.float32)])
def test_an_encoder_is_tuned_in_bfloat16_where_that_is_fast(given, expected, tiny_bert, monkeypatch):
    monkeypatch.setattr("dietlite.training.fast.has_bfloat16", lambda device: True)
    seen = set()

    def note(module, _, output):
        if isinstance(module, torch.nn.Linear) and module.weight.shape == (16, 16) and module.training:
            seen.add(output.dtype)

    settings = {**SMALL_RUN, "model": "diet_finetune", "model.width": 8, "features.encoder": tiny_bert, **given}
    with torch.nn.modules.module.register_module_forward_hook(note):
        dietlite.fit("run", settings, train=small_rows())
    assert seen == {expected}
