"""Built-in values that are saved with a model, and what files say of them."""

import pytest
from helpers import ROOT, TINY, json_lines, write_files, write_jsonl

import dietlite
from dietlite import ConfigError

MODEL = ROOT / "tests/saved/v3/diet"
NOW = "2022-03-15T09:00"
TOMORROW = "2022-03-16T00:00:00.000+01:00"
NLU = "nlu:\n- intent: hello\n  examples: |\n    - hello\n    - hi\n- intent: book\n  examples: |\n" + "".join(
    f"    - a room from [{day}](check_in)\n" for day in ("Friday", "tomorrow", "Monday", "today")
)
DUCKLING = """
language: fr
pipeline:
- name: DucklingEntityExtractor
  dimensions: [time, distance]
  timezone: Europe/Paris
"""


def built_in(model, text):
    return [entity.value for entity in model.parse(text, now=NOW).entities if entity.builtin_text]


def train(tmp_path, settings, config=None):
    write_files(tmp_path / "bot", {"data/nlu.yml": NLU} | ({"config.yml": config} if config else {}))
    project = {"dataset": "files", "dataset.train": str(tmp_path / "bot"), "model.training.min_steps": 0}
    dietlite.fit(tmp_path / "run", TINY | project | settings)
    return dietlite.load(tmp_path / "run")


@pytest.mark.slow
def test_a_learnt_entity_is_resolved(tmp_path):
    model = train(tmp_path, {"inference.types": {"check_in": "time"}, "inference.timezone": "Europe/Paris"})
    # A short, unknown answer to a question is that entity, however little the model has learnt.
    (entity,) = model.parse("3/16", expect="check_in", now=NOW).to_dict()["entities"][:1]
    assert (entity["entity"], entity["resolved"]) == ("check_in", TOMORROW)
    assert entity["additional_info"]["grain"] == "day"


@pytest.mark.slow
def test_a_rasa_projects_duckling_is_carried_over(tmp_path, caplog):
    model = train(tmp_path, {}, DUCKLING)
    assert "distance needs `dietlite serve --duckling-url`" in caplog.text
    assert built_in(model, "vire 20 euros demain") == [TOMORROW]
    assert not built_in(dietlite.load(tmp_path / "run", builtin=[]), "demain")


@pytest.mark.slow
def test_a_project_in_another_language_still_trains(tmp_path, caplog):
    model = train(tmp_path, {}, DUCKLING.replace("language: fr", "language: it"))
    assert "have no locale 'it'" in caplog.text
    assert not built_in(model, "2022-03-16")


@pytest.mark.slow
@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"inference.builtin": ["date"]}, "inference.builtin: 'date' is no built-in value"),
        ({"inference.types": {"check_in": "day"}}, "inference.types.check_in: 'day'"),
        ({"inference.types": {"checkin": "time"}}, "names checkin, but .* are: check_in"),
        ({"inference.locale": "fr_FR"}, "Add inference.builtin="),
    ],
)
def test_wrong_settings_are_refused_before_training(tmp_path, settings, message):
    with pytest.raises(ConfigError, match=message):
        train(tmp_path, settings)
    assert not list(tmp_path.glob("run/**/*.ckpt"))


def test_built_in_values_are_not_scored_against_labels():
    examples = [{"text": "go to Oslo tomorrow", "intent": "greet", "entities": [[6, 10, "city"]]}]
    scores = [dietlite.evaluate(dietlite.load(MODEL, builtin=names), examples)["scores"] for names in ("all", None)]
    assert scores[0] == scores[1]


def test_a_rows_own_reference_time_goes_first(cli, tmp_path):
    rows = [{"text": "tomorrow"}, {"text": "tomorrow", "reference_time": "2022-12-31T09:00"}]
    flags = ("--input", write_jsonl(tmp_path / "rows.jsonl", rows), "--builtin", "time", "--now", NOW)
    replies = json_lines(cli("predict", MODEL, *flags)[1])
    days = [one["value"][:10] for reply in replies for one in reply["entities"] if one["entity"] == "time"]
    assert days == ["2022-03-16", "2023-01-01"]

    write_jsonl(tmp_path / "rows.jsonl", [rows[0], {"text": "tomorrow", "reference_time": "soon"}])
    assert "line 2: reference_time must be a time" in cli("predict", MODEL, *flags)[2]
