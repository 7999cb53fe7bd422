"""Names, descriptions and unlabelled messages teach, and what is private stays out of the model."""

import json

import numpy as np
import pytest
from helpers import TINY, write_jsonl
from pipelines import fitted, run

import dietlite
from dietlite import Example, Span
from dietlite.data.descriptions import examples_from_names, names_in_words
from dietlite.data.privacy import find_private_words
from dietlite.data.splits import draw_shots
from dietlite.errors import ConfigError
from dietlite.evaluation.review.explanation import Explainer
from dietlite.pipeline.linear_classifier import LinearClassifier
from dietlite.training.encoders import suggest_encoder

DESCRIPTIONS = {
    "block_card": "The customer has lost a card and wants it blocked",
    "opening_hours": "Asks when a branch opens or closes",
    "order_pizza": "Wants a pizza delivered",
}


def train(folder, rows, **settings):
    data = write_jsonl(folder / "examples.jsonl", rows)
    files = {"dataset": "files", "dataset.train": data, "dataset.test": None}
    dietlite.fit(folder / "run", TINY | files | settings)
    return dietlite.load(folder / "run")


def test_a_name_becomes_its_words_unless_it_says_nothing():
    names = ["block_card", "OpeningHours", "faq/PINReset", "intent_17", "q_1", "topic_a1", "topic_a2"]
    assert names_in_words(names) == {
        "block_card": "block card",
        "OpeningHours": "opening hours",
        "faq/PINReset": "pin reset",
    }


def test_names_in_another_language_than_the_examples_are_not_learnt():
    english = [Example("please block my card", "block_card"), Example("when are you open", "opening_hours")]
    german = [Example("bitte Konto sperren", "block_card"), Example("wann habt ihr auf", "opening_hours")]
    assert [one.text for one in examples_from_names(english, multi_intent=False)] == ["block card", "opening hours"]
    assert examples_from_names(german, multi_intent=False) == []


def test_descriptions_alone_make_a_model(tmp_path, caplog):
    model = train(tmp_path, [{"intent": name, "description": text} for name, text in DESCRIPTIONS.items()])
    assert model.parse("block my lost card").intent.name == "block_card"
    assert model.parse("what are your opening hours").intent.name == "opening_hours"
    assert model.parse("volcanoes erupt in Iceland").intent.name == "nlu_fallback"
    assert "features=sparse+minilm overwrite=true" in caplog.text


@pytest.mark.parametrize(("count", "advice"), [(3, "sparse+multilingual"), (10, None)])
def test_small_data_is_told_of_the_encoder_for_its_language(count, advice, caplog):
    suggest_encoder([Example("ich habe die Karte nicht", intent) for intent in "ab" * count])
    assert advice in caplog.text if advice else not caplog.text


def test_an_unlabelled_message_lends_its_new_words_to_its_intent_and_one_off_topic_does_not():
    examples = [Example(text, name) for name, text in DESCRIPTIONS.items()]
    log = ["lost a card, blocked plastic", "wants a pizza margherita delivered", "volcanoes erupt in Iceland"]

    def scores(text, unlabelled):
        pipeline = fitted(classifier := LinearClassifier(), examples=examples, unlabelled=unlabelled)
        return classifier.score(run(pipeline, text))

    assert scores("margherita", log)[2] > scores("margherita", [])[2] + 0.03
    assert np.abs(scores("volcanoes", log)).max() <= np.abs(scores("volcanoes", [])).max() + 0.01


def test_unlabelled_messages_are_refused_where_nothing_would_learn_from_them(tmp_path):
    (log := tmp_path / "log.txt").write_text("hello\n")
    with pytest.raises(ConfigError, match=r"dataset\.unlabelled .* inference\.ridge=true"):
        dietlite.fit(tmp_path / "run", {"dataset.unlabelled": log, "inference.ridge": False})


def test_shots_are_drawn_by_the_seed_from_each_intent():
    examples = [Example(f"{intent} {number}", intent) for intent in "ab" for number in range(20)] + [Example("c", "c")]
    drawn = draw_shots(examples, 3, seed=0)
    assert sorted(one.intent for one in drawn) == [*"aaabbbc"]
    assert drawn == draw_shots(examples, 3, seed=0) != draw_shots(examples, 3, seed=1)


def test_only_what_one_example_has_and_no_list_is_private():
    examples = [
        Example("my card 4929173645 is gone", "lost"),
        Example("write to ottokar@lindqvist.example", "mail"),
        Example("call Brzezinski", "call", (Span(5, 15, "person"),)),
        Example("fly to Ouagadougou", "fly", (Span(7, 18, "city"),)),
        Example("is Zanzibar far", "fly"),
        Example("fly to Zanzibar", "fly"),
    ]
    privacy = find_private_words(examples, listed=["Ouagadougou"])
    assert privacy.secret >= {"4929173645", "ottokar", "lindqvist", "brzezinski"}
    assert privacy.rare.isdisjoint({"ouagadougou", "zanzibar", "gone", "card"})


def test_no_file_of_a_model_has_a_number_a_name_or_the_order_of_words(tmp_path):
    texts = ["my card 4929173645018273 with PIN 7731 belongs to Mrs Brzezinski", "window violin garden"]
    rows = [{"text": text, "intent": "private"} for text in texts]
    rows += [{"text": text, "intent": name} for name, text in DESCRIPTIONS.items()]
    model = train(tmp_path, rows)
    stored = b"".join(file.read_bytes() for file in (tmp_path / "run/model").rglob("*") if file.is_file()).lower()
    for secret in (b"4929173645018273", b'"7731"', b"brzezinski", b"rzezi"):
        assert secret not in stored
    places = [stored.index(word) for word in (b'"garden', b'"violin', b'"window')]
    assert places == sorted(places)  # alphabetical, and not as in the sentence
    assert "brzezinski" not in json.dumps(Explainer(model)("Brzezinsky")).lower()
