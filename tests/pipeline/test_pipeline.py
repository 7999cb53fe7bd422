"""The pipeline as users meet it: its names, its trace, `disable=`, and a component of their own."""

from dataclasses import dataclass, field

import numpy as np
import pytest
from helpers import ROOT, SMALL_RUN, json_lines, small_rows

import dietlite
from dietlite.evaluation.review.explanation import Explainer

SAVED = ROOT / "tests/saved/v5/diet"


@dataclass
class Lengths(dietlite.Component):
    """Marks the whole of a text that is as long as one of the examples."""

    before = "entity_synonyms"

    entity: str = "usual"
    lengths: np.ndarray = field(default_factory=lambda: np.empty(0, int))
    generation: int = 0
    validated_on: int = 0

    def fit(self, data, previous):
        self.lengths = np.array([len(example.text) for example in data.examples])
        self.generation = previous.generation + 1 if previous else 1

    def calibrate(self, docs, examples):
        self.validated_on = sum(doc.intent.name is not None for doc in docs)

    def __call__(self, docs):
        for doc in docs:
            if len(doc.text) in self.lengths:
                doc.note("an example is as long")
                doc.entities.append(dietlite.Entity(0, len(doc.text), self.entity, doc.text, confidence=1.0))


class Forgetful(dietlite.Component):
    def fit(self, data, previous):
        self.count = len(data.examples)

    def __call__(self, docs):
        raise NotImplementedError


@dataclass
class Unsaveable(Forgetful):
    count: object = None

    def fit(self, data, previous):
        self.count = {1, 2}


def with_component(kind, name="mine"):
    return {**SMALL_RUN, f"inference.components.{name}._target_": f"{__name__}.{kind.__name__}"}


def test_a_component_can_be_left_out_without_training(cli):
    model = dietlite.load(SAVED)
    assert model.components[:5] == ["tokenizer", "speller", "answer_check", "featurizer", "diet"]
    assert [entity.value for entity in model.parse("from NYC").entities] == ["New York"]
    status, out, _ = cli("predict", SAVED, "from NYC", "--disable", "entity_synonyms,negation")
    assert (status, [entity["value"] for entity in json_lines(out)[0]["entities"]]) == (0, ["NYC"])


def test_each_component_is_needed_or_can_be_disabled():
    needed = []
    for name in dietlite.load(SAVED).components:
        try:
            model = dietlite.load(SAVED, disable=[name])
        except dietlite.ConfigError:
            needed.append(name)
        else:
            assert name not in model.components
            assert model.parse("don't go to Olso 12345", expect="city").intent.name
    assert needed == ["tokenizer", "featurizer", "intent_ranker"]


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ({"disable": "spellr"}, "no component 'spellr' to disable. The model has: speller, answer_check, diet"),
        ({"disable": ["fallback"], "threshold": 0.5}, "A threshold is for the fallback"),
    ],
)
def test_what_could_have_no_effect_is_refused(arguments, message):
    with pytest.raises(dietlite.ConfigError, match=message):
        dietlite.load(SAVED, **arguments)


def test_the_trace_names_each_component_that_changed_something_and_no_other():
    model = dietlite.load(SAVED, builtin="number")
    explanation = Explainer(model)("frmo NYC 12345")
    assert explanation["reply"] == model.parse("frmo NYC 12345").to_dict()
    trace = {entry["component"]: entry for entry in explanation["trace"]}
    assert trace["speller"]["change"] == 'Read "frmo" as "from".'
    assert trace["entity_synonyms"]["added_entities"][0]["value"] == "New York"
    assert trace["builtin_entities"]["added_entities"][0]["value"] == 12345
    assert trace.keys().isdisjoint({"tokenizer", "featurizer", "negation", "expected_slot"})
    assert Explainer(model)(" ")["trace"] == []


@pytest.mark.slow
def test_a_users_component_is_fitted_calibrated_saved_traced_and_warm_started():
    settings = with_component(Lengths) | {"inference.components.mine.entity": "short"}
    dietlite.fit("run", settings, train=small_rows(), valid=small_rows()[:3])
    with pytest.raises(dietlite.ModelError, match=r"a component of its own, mine.*trust_code"):
        dietlite.load("run")
    assert "mine" not in dietlite.load("run", disable="mine").components

    model = dietlite.load("run", trust_code=True, builtin="number")
    assert model.components[-2:] == ["mine", "builtin_entities"]
    assert model.pipeline.components["mine"].validated_on == 3
    assert Explainer(model)("hi")["trace"][-1]["change"] == 'Found short "hi" at 0, as an example is as long.'

    dietlite.fit("again", settings | {"init_from": "run"}, train=small_rows())
    assert dietlite.load("again", trust_code=True).pipeline.components["mine"].generation == 2
    dietlite.fit("without", SMALL_RUN | {"init_from": "run"}, train=small_rows())
    assert "mine" not in dietlite.load("without").components


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        (with_component(Forgetful), "would lose its attribute count"),
        (with_component(Unsaveable), "cannot be saved"),
        (with_component(Lengths, "speller"), "that name is taken"),
    ],
)
def test_a_component_that_could_not_be_read_again_is_refused_before_training(settings, message, tmp_path):
    with pytest.raises(dietlite.ConfigError, match=message):
        dietlite.fit("run", settings, train=small_rows())
    assert not (tmp_path / "run").exists()


def test_each_message_may_have_a_locale_and_a_time_zone_of_its_own():
    model = dietlite.load(SAVED, builtin="amount-of-money,time", locale="en_US", timezone="UTC")
    replies = model.parse_batch(["1.000 Euro"] * 2, locale=["de_DE", None])
    assert [reply.entities[-1].value for reply in replies] == [1000, 1]
    reply = model.parse("demain", locale="fr", timezone="Asia/Tokyo", now="2022-03-15T20:00Z")
    assert reply.entities[-1].value == "2022-03-17T00:00:00.000+09:00"
    with pytest.raises(dietlite.DataError, match="no locale 'xx'"):
        model.parse("hi", locale="xx")
    with pytest.raises(dietlite.DataError, match="are for built-in values"):
        dietlite.load(SAVED).parse("hi", locale="de_DE")
