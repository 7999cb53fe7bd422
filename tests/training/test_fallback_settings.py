"""Where a new model's fallback comes from: an override, a Rasa project's config.yml, or an earlier model."""

import numpy as np
import pytest
from helpers import write_files

from dietlite.formats import read_corpus
from dietlite.formats.corpus import Resources
from dietlite.inference.intents import IntentChooser
from dietlite.inference.policy import Policy
from dietlite.training.hydra_app.compose import compose
from dietlite.training.prepare.policy import choose_fallback

ZERO_IN_RASA = "pipeline:\n- name: FallbackClassifier\n  threshold: 0\n"


def of_project(config, folder, threshold=None):
    write_files(folder, {"config.yml": config, "data/nlu.yml": "nlu:\n- intent: a\n  examples: |\n    - hi\n"})
    return choose_fallback(threshold, read_corpus(folder).resources, None)


def answer(policy, **probabilities):
    [choice] = IntentChooser(list(probabilities), policy)(np.array([list(probabilities.values())]))
    return choice.intent.name, choice.fallback_reason


def test_our_zero_never_falls_back_not_even_for_the_users_own_examples():
    assert answer(choose_fallback(0, Resources(), None), a=0.3, nlu_fallback=0.7) == ("a", None)
    assert answer(Policy(threshold=0.4).with_threshold(0), a=0.3, nlu_fallback=0.7) == ("a", None)
    assert answer(Policy(threshold=0.4), a=0.3, nlu_fallback=0.7) == ("nlu_fallback", "unfamiliar")


def test_rasas_zero_still_heeds_ambiguity_unless_it_is_overridden(tmp_path):
    assert answer(of_project(ZERO_IN_RASA, tmp_path), a=0.52, b=0.48) == ("nlu_fallback", "ambiguous")
    assert answer(of_project(ZERO_IN_RASA, tmp_path, threshold=0), a=0.52, b=0.48) == ("a", None)


def test_going_on_from_a_model_keeps_its_zero_and_what_that_meant(tmp_path):
    for earlier in (choose_fallback(0, Resources(), None), of_project(ZERO_IN_RASA, tmp_path)):
        assert choose_fallback(None, Resources(), earlier) == earlier
    assert choose_fallback(None, Resources(), Policy()).threshold == 0
    assert choose_fallback(None, Resources(), None).threshold == 0.4


@pytest.mark.parametrize("config", ["pipeline:\n", "pipeline: null\n", "pipeline: []\n", "recipe: default.v1\n"])
def test_an_empty_pipeline_has_rasas_default_fallback(config, tmp_path):
    policy = of_project(config, tmp_path)
    assert (policy.threshold, policy.ambiguity_threshold) == (0.3, 0.1)


def test_a_pipeline_without_a_fallback_is_told_that_it_gains_one(tmp_path, caplog):
    config = "pipeline:\n- name: DIETClassifier\n"
    assert of_project(config, tmp_path, threshold=0).never_falls_back
    assert "FallbackClassifier" not in caplog.text
    assert of_project(config, tmp_path).threshold == 0.4
    assert "Add inference.threshold=0" in caplog.text


def test_a_low_confidence_is_unsure_if_the_intents_share_it_and_unfamiliar_if_none_has_it():
    policy = Policy(threshold=0.4, knows_gibberish=True)
    assert answer(policy, a=0.35, b=0.33, c=0.3, nlu_fallback=0.02) == ("nlu_fallback", "unsure")
    assert answer(policy, a=0.2, b=0.01, c=0.01, nlu_fallback=0.78) == ("nlu_fallback", "unfamiliar")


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
