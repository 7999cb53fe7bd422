"""Training on an assistant's own data, from the start and from a saved model."""

import json

import numpy as np
import pytest
from helpers import TINY, json_lines, write_files, write_jsonl
from safetensors.numpy import load_file

import dietlite
from dietlite.training.module import DietModule
from dietlite.training.sampling import count_epochs

SMALL = {"dataset": "files", "trainer.accelerator": "cpu", "model.width": 32, "model.feed_forward": 32}
SIZES, DRINKS = ("big", "small", "tiny"), ("tea", "mocha", "chai")


def pair(size, drink, group):
    return f'[{size}]{{"entity": "size", "group": "{group}"}} [{drink}]{{"entity": "drink", "group": "{group}"}}'


def intent(name, *examples):
    return f"- intent: {name}\n  examples: |\n" + "".join(f"    - {example}\n" for example in examples)


ORDERS = [
    f"a {pair(SIZES[n % 3], DRINKS[n // 3], 1)} and a {pair(SIZES[n // 3], DRINKS[(n + 1) % 3], 2)}" for n in range(9)
]
NLU = "nlu:\n" + "".join(
    [
        intent("order", *ORDERS),
        intent("faq/hours", "when do you open", "opening hours", "are you open on [Sunday](day)s"),
        intent("faq/price", "how much is it", "what is the price"),
        intent("greet+order", "hello, the usual", "hi, my usual please"),
        intent("visit", 'I live in [Monaco][{"entity": "city"}, {"entity": "country"}]', "I live in [Bern](city)"),
        "- synonym: large\n  examples: |\n    - big\n- lookup: city\n  examples: |\n    - Bern\n    - Novi Sad\n",
        "- regex: zip\n  examples: |\n    - \\b\\d{5}\\b\n",
    ]
)
PROJECT = {
    "data/nlu.yml": NLU,
    "domain.yml": "responses:\n  utter_faq/hours:\n  - text: At nine.\n",
    "config.yml": "pipeline:\n- name: RegexEntityExtractor\n- name: FallbackClassifier\n  threshold: 0.55\n",
}


@pytest.fixture(scope="module")
def run(tmp_path_factory):
    project = write_files(tmp_path_factory.mktemp("project"), PROJECT)
    dietlite.fit(
        project / "run", {**SMALL, "dataset.train": project, "dataset.test": project, "trainer.max_epochs": 200}
    )
    return project / "run"


def entities(model, text):
    return [(one.entity, one.value, one.group) for one in model.parse(text).entities]


@pytest.mark.slow
def test_groups_synonyms_and_multi_intents(run):
    model = dietlite.load(run)
    assert entities(model, "a tiny tea and a big chai") == [
        ("size", "tiny", "1"),
        ("drink", "tea", "1"),
        ("size", "large", "2"),
        ("drink", "chai", "2"),
    ]
    big = model.parse("a tiny tea and a big chai").to_dict()["entities"][2]
    assert {"confidence_group", "processors"} < set(big) and "role" not in big
    assert model.parse("hello, the usual").intent.name == "greet+order"
    assert json.loads((run / "metrics.json").read_text())["test"]["entity_group"]["labels"]["size.2"]["support"] == 9


def test_an_entity_inside_a_word_and_the_first_of_two_types_are_learnt(run):
    model = dietlite.load(run)
    assert entities(model, "are you open on Sundays") == [("day", "Sunday", None)]
    assert entities(model, "I live in Monaco") == [("city", "Monaco", None)]


def test_a_retrieval_intent_answers_with_the_domains_response(run):
    found = dietlite.load(run).parse("when do you open?")
    assert (found.intent.name, found.intent.full_name) == ("faq", "faq/hours")
    assert found.response.variants == [{"text": "At nine."}]


def test_the_projects_config_sets_threshold_and_extraction(run, cli):
    assert dietlite.load(run).parse("qzxv").intent == dietlite.Intent("nlu_fallback", 0.55)
    assert dietlite.load(run, threshold=0).parse("qzxv").intent.name != "nlu_fallback"
    assert json.loads(cli("predict", run, "hours", "--threshold", 1)[1])["intent"]["name"] == "nlu_fallback"
    assert cli("predict", run, "hi", "--threshold", 7)[0] == 2
    with pytest.raises(dietlite.ConfigError, match="from 0 to 1"):
        dietlite.load(run, threshold=-1)
    found = entities(dietlite.load(run), "how much is it to novi sad 21000")
    assert ("city", "novi sad", None) in found
    assert "zip" not in [entity for entity, *_ in found]  # no example marks one


@pytest.mark.slow
def test_overrides_outrank_the_config_and_what_is_not_learnt_is_told(run, tmp_path, caplog):
    overrides = {"inference.extract": True, "inference.threshold": 0.99}
    dietlite.fit(tmp_path, {**SMALL, **TINY, "dataset.train": run.parent, **overrides})
    found = dietlite.load(tmp_path).parse("21000")
    assert (found.intent.confidence, found.entities[0].value) == (0.99, "21000")
    assert "such as 'I live in Monaco', a span has two types" in caplog.text
    assert "There is no response utter_faq/price" in caplog.text


@pytest.mark.slow
def test_a_changed_lookup_is_another_job(tmp_path):
    settings = {**SMALL, **TINY, "dataset.train": "a.yml"}
    write_files(tmp_path, {"a.yml": NLU})
    dietlite.fit("run", settings)
    write_files(tmp_path, {"a.yml": NLU.replace("Novi Sad", "Split")})
    with pytest.raises(dietlite.TrainingError, match="have changed"):
        dietlite.fit("run", settings)


@pytest.mark.slow
def test_training_goes_on_with_new_words_intents_and_entity_types(run, tmp_path):
    more = intent("cancel", "scrap booking [K9](code)", "scrap booking [Z4](code)", "withdraw [J7](code)")
    write_files(tmp_path, {"a.yml": NLU + more})
    settings = {"dataset": "files", "dataset.train": "a.yml", "init_from": run, "trainer.max_epochs": 50}
    dietlite.fit("more", settings)  # the sizes come from the model
    model = dietlite.load("more")
    assert model.parse("scrap booking K9").intent.name == "cancel"
    assert entities(model, "scrap booking K9") == [("code", "K9", None)]
    assert model.parse("when do you open").response.variants == [{"text": "At nine."}]


@pytest.mark.slow
def test_going_on_starts_from_the_earlier_answers_and_warns_of_absent_labels(run, tmp_path, caplog):
    write_jsonl(tmp_path / "a.jsonl", [{"text": "xylophone", "intent": "aaa"}])
    still = {"model.training.learning_rate": 1e-9, "model.training.sparse_learning_rate": 1e-9, "trainer.max_epochs": 1}
    dietlite.fit("more", {"dataset": "files", "dataset.train": "a.jsonl", "init_from": run, **still})
    before, after = dietlite.load(run, threshold=0), dietlite.load("more", threshold=0)
    for row in json_lines((run / "predictions.jsonl").read_text()):
        assert after.parse(row["text"]).guess.name == before.parse(row["text"]).guess.name
        assert entities(after, row["text"]) == entities(before, row["text"])
    assert "The data has no example of city, country" in caplog.text
    with pytest.raises(dietlite.ConfigError, match=r"trained without features\.vectors"):
        dietlite.fit("other", {"init_from": run, "features": "sparse+glove"})
    with pytest.raises(dietlite.ModelError, match="does not exist"):
        dietlite.fit("other", {"init_from": "nowhere"})


@pytest.mark.slow
def test_going_on_keeps_a_fine_tuned_encoder(tiny_bert, tmp_path):
    dietlite.fit("first", {**TINY, "model": "diet_finetune", "features.encoder": tiny_bert})
    assert dietlite.fit("second", {**TINY, "init_from": "first"})["features"] == ["sparse", "tiny-bert"]
    first, second = (load_file(f"{name}/model/encoder/model.safetensors") for name in ("first", "second"))
    assert all(np.array_equal(first[name], second[name]) for name in first)


@pytest.mark.parametrize(("steps_per_epoch", "epochs"), [(1, 300), (13, 24), (80, 18), (400, 10), (9000, 1)])
def test_epochs_follow_the_count_of_steps(steps_per_epoch, epochs):
    assert count_epochs(steps_per_epoch, usual=18, min_steps=300, max_steps=4000) == epochs


@pytest.mark.slow
def test_training_stops_when_validation_stalls_also_after_an_interruption(tmp_path, monkeypatch):
    write_jsonl(tmp_path / "a.jsonl", [{"text": "yes", "intent": "a"}, {"text": "no", "intent": "b"}] * 20)
    recipe = {"epochs": 10, "min_steps": 0, "batch_size": 1, "patience": 2}
    settings = {**SMALL, "model.layers": 0, "dataset.train": "a.jsonl", "dataset.valid": "a.jsonl"}
    settings |= {f"model.training.{key}": value for key, value in recipe.items()}
    assert dietlite.fit("whole", settings)["epochs"] == 4

    def interrupt(module, *_):
        if module.current_epoch == 3:
            raise KeyboardInterrupt

    with monkeypatch.context() as patch, pytest.raises(KeyboardInterrupt):
        patch.setattr(DietModule, "on_train_batch_start", interrupt)
        dietlite.fit("broken", settings)
    for _ in range(2):  # the second time, from a checkpoint after the last epoch
        assert dietlite.fit("broken", settings)["epochs"] == 4
        assert dietlite.load("broken").parse("yes") == dietlite.load("whole").parse("yes")
        (tmp_path / "broken/metrics.json").unlink()


@pytest.mark.slow
def test_validation_rows_calibrate_the_model(tmp_path):
    rows = [{"text": text, "intent": text} for text in ("yes", "no")]
    write_jsonl(tmp_path / "a.jsonl", rows * 10)
    write_jsonl(
        tmp_path / "b.jsonl", rows * 70 + [{"text": "yes", "intent": "no"}, {"text": "no", "intent": "yes"}] * 30
    )
    settings = {**SMALL, "dataset.train": "a.jsonl", "dataset.valid": "b.jsonl", "model.training.gibberish": 0.0}
    dietlite.fit("run", {**settings, "trainer.max_epochs": 30})
    assert dietlite.load("run").parse("yes").intent.confidence == pytest.approx(0.7, abs=0.05)
