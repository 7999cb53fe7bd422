"""Where a new model's fallback comes from: an override, a Rasa project's config.yml, or an earlier model."""

import pytest
from helpers import write_files
from pipelines import Believer, fitted, run

from dietlite.formats import read_corpus
from dietlite.pipeline.fallback import Fallback
from dietlite.pipeline.intent_ranker import IntentRanker
from dietlite.schema import Example
from dietlite.training.hydra_app.compose import compose

ZERO_IN_RASA = "pipeline:\n- name: FallbackClassifier\n  threshold: 0\n"


def fallback_of(threshold=None, resources=None, previous=None):
    earlier = previous and fitted(intents="a").with_components(previous)
    return fitted(Fallback(threshold), intents="a", resources=resources, previous=earlier).require(Fallback)


def of_project(config, folder, threshold=None):
    write_files(folder, {"config.yml": config, "data/nlu.yml": "nlu:\n- intent: a\n  examples: |\n    - hi\n"})
    return fallback_of(threshold, read_corpus(folder).resources)


def answer(fallback, knows_gibberish=False, **probabilities):
    examples = [] if knows_gibberish else [Example("text", name) for name in probabilities]
    pipeline = fitted(Believer([*probabilities.values()]), IntentRanker(), examples=examples, intents=probabilities)
    doc = run(pipeline.with_components(fallback), "text")
    return doc.intent.name, doc.fallback_reason


def test_our_zero_never_falls_back_not_even_for_the_users_own_examples():
    assert answer(fallback_of(0), a=0.3, nlu_fallback=0.7) == ("a", None)
    assert answer(fallback_of(), a=0.3, nlu_fallback=0.7) == ("nlu_fallback", "unfamiliar")


def test_rasas_zero_still_heeds_ambiguity_unless_it_is_overridden(tmp_path):
    assert answer(of_project(ZERO_IN_RASA, tmp_path), a=0.52, b=0.48) == ("nlu_fallback", "ambiguous")
    assert answer(of_project(ZERO_IN_RASA, tmp_path, threshold=0), a=0.52, b=0.48) == ("a", None)


def test_going_on_from_a_model_keeps_its_zero_and_what_that_meant(tmp_path):
    for earlier in (fallback_of(0), of_project(ZERO_IN_RASA, tmp_path)):
        assert fallback_of(previous=earlier).state() == earlier.state() | {"given_threshold": None}
    assert fallback_of().threshold == 0.4


@pytest.mark.parametrize("config", ["pipeline:\n", "pipeline: null\n", "pipeline: []\n", "recipe: default.v1\n"])
def test_an_empty_pipeline_has_rasas_default_fallback(config, tmp_path):
    fallback = of_project(config, tmp_path)
    assert (fallback.threshold, fallback.ambiguity_threshold) == (0.3, 0.1)


def test_a_pipeline_without_a_fallback_is_told_that_it_gains_one(tmp_path, caplog):
    config = "pipeline:\n- name: DIETClassifier\n"
    assert of_project(config, tmp_path, threshold=0).never_falls_back
    assert "FallbackClassifier" not in caplog.text
    assert of_project(config, tmp_path).threshold == 0.4
    assert "Add inference.threshold=0" in caplog.text


def test_a_low_confidence_is_unsure_if_the_intents_share_it_and_unfamiliar_if_none_has_it():
    assert answer(fallback_of(), True, a=0.35, b=0.33, c=0.3, nlu_fallback=0.02) == ("nlu_fallback", "unsure")
    assert answer(fallback_of(), True, a=0.2, b=0.01, c=0.01, nlu_fallback=0.78) == ("nlu_fallback", "unfamiliar")


@pytest.mark.slow
@pytest.mark.parametrize(
    ("overrides", "is_on"),
    [
        ("dataset=hint3", True),
        ("dataset=restaurants8k", True),
        ("dataset=files dataset.train=a model=diet_paper", False),
        ("dataset=nlu_benchmark", False),
        ("dataset=atis features=sparse+minilm", False),
        ("dataset=clinc150", False),
    ],
)
def test_the_papers_model_and_corpora_go_without_the_help_for_real_messages(overrides, is_on):
    cfg = compose(overrides.split())
    switches = [cfg.features.spelling, cfg.features.expect, cfg.model.training.variants, cfg.model.training.restyled]
    switches += [cfg.inference.ridge, cfg.inference.lists, cfg.inference.entity_temperature != 1]
    assert set(map(bool, switches)) == {is_on}
