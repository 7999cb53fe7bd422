import json
import shutil
import sys
from itertools import product

import pytest
from helpers import json_lines, weights, write_jsonl
from tensorboard.backend.event_processing.event_accumulator import EventAccumulator

import dietlite
from dietlite.data import corpora

pytestmark = pytest.mark.slow

QUICK = {"trainer.max_epochs": 2, "trainer.accelerator": "cpu", "model.training.variants": 0.0}
PAPER = {**QUICK, "model": "diet_paper", "model.width": 32, "model.feed_forward": 32}


def events(run):
    return EventAccumulator(str(run / "tensorboard")).Reload()


def losses(run):
    return {tag.removeprefix("loss/") for tag in events(run).Tags()["scalars"] if tag.startswith("loss/")}


def own_data(folder, change):
    """Settings that train and test on the demo's examples, each passed through `change`."""
    splits = corpora.demo()
    rows = {split: [change(example.to_dict()) for example in getattr(splits, split)] for split in ("train", "test")}
    paths = {f"dataset.{split}": write_jsonl(folder / f"{split}.jsonl", rows[split]) for split in rows}
    return {**QUICK, "dataset": "files", **paths}


def test_the_default_run_learns_the_demo(demo_run):
    metrics = json.loads((demo_run / "metrics.json").read_text())
    assert metrics["test"]["intent"]["accuracy"] > 0.85
    assert metrics["test"]["entity_exact"]["micro"]["f1"] > 0.75
    assert metrics["test"]["intent"]["labels"]["get_weather"]["support"] == 5
    assert metrics["examples"] == {"train": 164, "valid": 20, "test": 42}
    for name in ("predictions.jsonl", "checkpoints/last.ckpt", ".hydra/config.yaml", ".hydra/overrides.yaml"):
        assert (demo_run / name).stat().st_size


def test_training_leaves_the_callers_arithmetic_as_it_was(demo_run):
    assert sys.float_info.min / 2 > 0


def test_tensorboard_has_curves_a_confusion_matrix_and_hyperparameters(demo_run):
    logged = events(demo_run)
    assert {"valid/intent_micro_f1", "valid/entity_exact_micro_f1", "test/entity_overlap_macro_f1"} < {
        *logged.Tags()["scalars"]
    }
    assert logged.Tags()["images"] == ["valid/confusion", "test/confusion"]
    assert b"seed" in logged.PluginTagToContent("hparams")["_hparams_/session_start_info"]
    assert b"model.layers: 2" in logged.Tensors("settings/text_summary")[0].tensor_proto.string_val[0]
    rates, totals = ([point.value for point in logged.Scalars(tag)] for tag in ("train/learning_rate", "loss/total"))
    assert rates[0] < 0.75 * max(rates) > rates[-1]  # the first logged step is within the warm-up
    assert totals[-1] < totals[0] / 2


def test_the_paper_model_learns_with_growing_batches_and_validates_as_it_goes(tmp_path):
    metrics = dietlite.fit(tmp_path, {**QUICK, "model": "diet_paper", "trainer.max_epochs": 17})
    assert [point.value for point in events(tmp_path).Scalars("train/batch_size")][:2] == [64, 68]
    assert events(tmp_path).Scalars("train/batch_size")[-1].value == 128
    assert len({point.step for point in events(tmp_path).Scalars("valid/intent_micro_f1")}) == 9  # even epochs, the end
    assert metrics["test"]["intent"]["accuracy"] > 0.6


@pytest.mark.parametrize(("min_batches", "size"), [(1, 82), (3, 41), (75, 41)])
def test_small_data_gets_smaller_batches(min_batches, size, tmp_path):
    recipe = {"batch_size": 82, "min_batches": min_batches, "restyled": 0.0, "gibberish": 0.0}
    settings = {f"model.training.{key}": value for key, value in recipe.items()}
    dietlite.fit(tmp_path, QUICK | settings | {"dataset.names": False})
    assert {point.value for point in events(tmp_path).Scalars("train/batch_size")} == {size}


@pytest.mark.parametrize(("features", "settings"), list(product(["sparse", "glove", "sparse+glove"], [QUICK, PAPER])))
def test_each_kind_of_feature_trains_and_the_model_keeps_its_vectors(features, settings, data_folder, tmp_path):
    metrics = dietlite.fit(tmp_path / "run", {**settings, "features": features})
    names = {"sparse": "sparse", "glove": "GloVe 6B 3d, an excerpt of 5 words"}
    assert metrics["features"] == [names[part] for part in features.split("+")]
    shutil.rmtree(data_folder)
    model = dietlite.load((tmp_path / "run/model").rename(tmp_path / "moved"), threshold=0)
    for row in json_lines((tmp_path / "run/predictions.jsonl").read_text()):
        assert model.parse(row["text"]).to_dict() | {"gold": row["gold"]} == row


@pytest.mark.parametrize(("intent", "entity", "mask"), [on for on in product([True, False], repeat=3) if any(on[:2])])
def test_each_loss_can_be_switched_off(intent, entity, mask, tmp_path):
    switches = {"intent": intent, "entity": entity, "mask": mask}
    metrics = dietlite.fit(tmp_path, PAPER | {f"model.{name}_loss": on for name, on in switches.items()})
    assert losses(tmp_path) == {"total", *(name for name, on in switches.items() if on)}
    assert ("intent" in metrics["test"], "entity_exact" in metrics["test"]) == (intent, entity)


@pytest.mark.parametrize(
    "settings",
    [{"model.layers": 0}, {"dataset.tagging": "bio"}, {"model.crf": "pytorch-crf"}, {"model.mask_loss": True}],
)
def test_variants_of_the_model_learn(settings, tmp_path):
    scores = dietlite.fit(tmp_path, {**QUICK, "trainer.max_epochs": 15, **settings})["test"]
    assert scores["intent"]["accuracy"] > 0.7
    assert scores["entity_overlap"]["micro"]["f1"] > 0.5


@pytest.mark.parametrize("base", [QUICK, PAPER])
def test_data_without_entities_just_works(base, tmp_path):
    metrics = dietlite.fit(tmp_path, own_data(tmp_path, lambda row: row | {"entities": []}) | base)
    assert list(metrics["test"]) == ["intent"]
    assert dietlite.load(tmp_path).parse("weather in Oslo").entities == ()


@pytest.mark.parametrize("base", [QUICK, PAPER])
def test_data_without_intents_just_works(base, tmp_path):
    metrics = dietlite.fit(tmp_path, own_data(tmp_path, lambda row: row | {"intent": None}) | base)
    assert list(metrics["test"]) == ["entity_overlap", "entity_exact"]
    assert dietlite.load(tmp_path).parse("hello").to_dict()["intent"] == {"name": None, "confidence": 0.0}


def test_batches_without_any_label_are_passed_over(tmp_path):
    train = write_jsonl(tmp_path / "a.jsonl", [{"text": "hi", "intent": "greet"}, *[{"text": "hm"}] * 5])
    dietlite.fit(tmp_path, {**QUICK, "dataset": "files", "dataset.train": train, "model.training.batch_size": 1})
    assert dietlite.load(tmp_path).parse("hi").guess.name == "greet"


def test_data_without_any_label_is_refused(tmp_path):
    with pytest.raises(dietlite.DataError, match="no intents or entities"):
        dietlite.fit(tmp_path, own_data(tmp_path, lambda row: {"text": row["text"]}))


def test_the_test_split_has_no_say_in_the_model(tmp_path):
    settings = own_data(tmp_path, dict)
    dietlite.fit(tmp_path / "with", settings)
    dietlite.fit(tmp_path / "without", settings | {"dataset.test": None})
    assert weights(tmp_path / "with") == weights(tmp_path / "without")


@pytest.mark.parametrize("settings", [QUICK, PAPER])
def test_the_seed_decides_the_result(settings, tmp_path):
    for name, seed in (("a", 1), ("b", 1), ("c", 2)):
        dietlite.fit(tmp_path / name, {**settings, "seed": seed})
    assert weights(tmp_path / "a") == weights(tmp_path / "b") != weights(tmp_path / "c")


def test_a_finished_job_is_not_repeated_and_another_may_not_take_its_folder(tmp_path):
    settings, run = own_data(tmp_path, dict), tmp_path / "run"
    metrics = dietlite.fit(run, settings)
    before = {path: path.stat().st_mtime_ns for path in run.rglob("*")}
    assert dietlite.fit(run, settings) == metrics
    with pytest.raises(dietlite.TrainingError, match="seed was 0, and is now 5"):
        dietlite.fit(run, settings | {"seed": 5})
    with pytest.raises(dietlite.TrainingError, match="examples or the pretrained vectors have changed"):
        dietlite.fit(run, own_data(tmp_path, lambda row: row | {"intent": "other"}))
    assert {path: path.stat().st_mtime_ns for path in run.rglob("*")} == before


def test_a_folder_with_someone_elses_model_is_left_alone(tmp_path):
    (tmp_path / "model").mkdir()
    with pytest.raises(dietlite.TrainingError, match="holds other work"):
        dietlite.fit(tmp_path, QUICK)
