import json

import pytest
from helpers import ROOT, json_lines, write_jsonl
from hypothesis import given
from hypothesis import strategies as st
from pipelines import Believer, fitted

import dietlite
from dietlite import DataError, Example, Model
from dietlite.corpus import Resources
from dietlite.pipeline.allowed_intents import AllowedIntents
from dietlite.pipeline.fallback import Fallback
from dietlite.pipeline.intent_ranker import IntentRanker
from dietlite.pipeline.intent_sets import IntentSets
from dietlite.pipeline.response_selector import ResponseSelector
from dietlite.schema import FALLBACK

SAVED = ROOT / "tests/saved/v6/diet"


def believing(probabilities, threshold=None, multi_intent=False, labels=None):
    """A model that gives every text these probabilities. An intent that `labels` lacks has no examples."""
    components = [IntentRanker(), ResponseSelector(), Fallback(threshold)]
    components += [Believer([*probabilities.values()], multi_intent=multi_intent), *[IntentSets()] * multi_intent]
    examples = [Example("text", name) for name in labels or probabilities]
    responses = {f"utter_{name}": [{"text": name}] for name in probabilities}
    resources = Resources(retrieval_intents=["faq"], responses=responses)
    settings = {"intents": probabilities, "multi_intent": multi_intent, "resources": resources}
    pipeline = fitted(*components, examples=examples, **settings).with_components(AllowedIntents())
    pipeline.initialize()
    return Model(pipeline)


def answer(model, allow):
    prediction = model.parse("text", allow=allow)
    return prediction.intent.full_name or prediction.intent.name, prediction.fallback_reason


def test_a_message_that_is_torn_goes_to_the_allowed_intent():
    model = believing({"order": 0.55, "yes": 0.35, "no": 0.1})
    prediction = model.parse("text", allow=["yes", "no"])
    assert [one.name for one in prediction.intent_ranking] == ["yes", "no"]
    assert prediction.intent.confidence == pytest.approx(0.35 / (0.45 + AllowedIntents.prior * 0.55), abs=1e-6)


@pytest.mark.parametrize("threshold", [None, 0])
def test_a_message_that_clearly_asks_for_something_else_falls_back(threshold):
    assert answer(believing({"order": 0.9, "yes": 0.1}, threshold), ["yes"]) == (FALLBACK, "not_allowed")


@pytest.mark.parametrize("labels", [["yes", "no"], ["yes", "no", FALLBACK]])
def test_what_is_out_of_scope_stays_so(labels):
    model = believing({FALLBACK: 0.7, "yes": 0.2, "no": 0.1}, labels=labels)
    assert answer(model, ["yes"]) == answer(model, ["yes", FALLBACK]) == (FALLBACK, "unfamiliar")


@pytest.mark.parametrize("threshold", [None, 0])
@pytest.mark.parametrize("multi_intent", [False, True])
def test_an_empty_list_allows_nothing(threshold, multi_intent):
    prediction = believing({"yes": 0.9, "no": 0.1}, threshold, multi_intent).parse("text", allow=[])
    assert [one.name for one in prediction.intent_ranking] == [FALLBACK]
    assert not prediction.intents


def test_the_likeliest_intent_is_kept_however_many_others_there_are():
    model = believing({"yes": 0.1} | {f"other{number}": 0.01 for number in range(90)}, threshold=0)
    assert answer(model, ["yes"]) == ("yes", None)


def test_a_part_that_is_not_allowed_falls_back_by_itself(demo_run):
    model = dietlite.load(demo_run, split=True)
    parts = model.parse("book a train to Bern and then play some jazz", allow=["book_train"]).parts
    assert [part.intent.name for part in parts] == ["book_train", FALLBACK]


def test_a_refusal_is_not_taken_for_the_only_allowed_intent(demo_run):
    assert dietlite.load(demo_run).parse("don't play jazz", allow=["play_music"]).intent.name == FALLBACK


def test_a_retrieval_intent_allows_all_its_labels_and_a_label_only_itself():
    model = believing({"faq/hours": 0.9, "faq/price": 0.06, "yes": 0.04})
    assert answer(model, ["faq"]) == answer(model, ["faq/hours", "yes"]) == ("faq/hours", None)
    assert answer(model, ["faq/price"]) == (FALLBACK, "not_allowed")
    assert model.parse("text", allow=["faq/price"]).response.key == "faq/price"
    assert model.parse("text", allow=["yes"]).response is None


def test_of_several_intents_the_allowed_ones_stay():
    model = believing({"card": 0.9, "lost": 0.8, "pin": 0.1}, multi_intent=True, labels=["card+lost", "lost", "pin"])
    assert answer(model, ["card+lost"]) == answer(model, ["card", "lost"]) == ("card+lost", None)
    assert [one.name for one in model.parse("text", allow=["lost", "pin"]).intents] == ["lost"]
    assert answer(model, ["pin"]) == (FALLBACK, "not_allowed")


NAMES = ["faq/hours", "faq/price", "yes", "no", FALLBACK]


@given(
    st.lists(st.floats(0, 1), min_size=5, max_size=5),
    st.sets(st.sampled_from(NAMES)),
    st.sampled_from([0, 0.1, 0.4, 0.9]),
)
def test_a_reply_names_no_other_intent_and_an_allowed_answer_is_never_lost(probabilities, allow, threshold):
    model = believing(dict(zip(NAMES, probabilities, strict=True)), threshold)
    name, _ = answer(model, allow)
    assert name in {*allow, FALLBACK}
    ranked = {one.name for one in model.parse("text", allow=allow).intent_ranking}
    assert ranked <= {FALLBACK, *(one.partition("/")[0] for one in allow)}
    assert model.parse("text", allow=NAMES) == model.parse("text")
    free = model.parse("text")
    if free.intent.name in {"yes", "no"} & allow and free.intent.confidence > 0.5:
        assert name == free.intent.name


def test_each_text_of_a_batch_may_have_its_own():
    model = believing({"order": 0.6, "yes": 0.4})
    names = [one.intent.name for one in model.parse_batch(["a", "b", "c", ""], allow=[["yes"], None, [], "yes"])]
    assert names == ["yes", "order", FALLBACK, None]
    assert [one.intent.name for one in model.parse_batch(["a", "b"], allow=["yes"])] == ["yes", "yes"]


@pytest.mark.parametrize(
    ("allow", "message"),
    [
        (["greeet"], "'greeet', which is not one .*: faq, faq/hours, go, greet"),
        ([1], "takes a list"),
        (True, "takes a"),
    ],
)
def test_an_unknown_name_is_refused(allow, message):
    with pytest.raises(DataError, match=message):
        dietlite.load(SAVED).parse("hello", allow=allow)


def test_it_is_refused_where_it_is_disabled():
    with pytest.raises(DataError, match="allowed_intents disabled"):
        dietlite.load(SAVED, disable=["allowed_intents"]).parse("hello", allow=["go"])


def test_a_rows_own_settings_go_before_the_flags(cli, tmp_path):
    rows = [{"text": "1.000"}, {"text": "1.000", "allow": ["go"], "locale": "de_DE"}, {"text": "1.000", "allow": []}]
    write_jsonl(tmp_path / "rows.jsonl", rows)
    _, out, _ = cli("predict", SAVED, "--input", "rows.jsonl", "--allow", "greet", "--builtin", "number")
    replies = json_lines(out)
    assert [{one["name"] for one in reply["intent_ranking"]} - {FALLBACK} for reply in replies] == [
        {"greet"},
        {"go"},
        set(),
    ]
    numbers = [one["value"] for reply in replies for one in reply["entities"] if one["entity"] == "number"]
    assert numbers == [1, 1000, 1]
    assert cli("predict", SAVED, "--input", "rows.jsonl")[0] == 0  # a model without built-in values needs no locale


def test_explain_says_what_was_not_allowed(cli):
    _, out, _ = cli("explain", ROOT / "tests/saved/v2/diet", "hello", "--allow", "go", "--json")
    changes = {entry["component"]: entry["change"] for entry in json.loads(out)["trace"]}
    assert changes["allowed_intents"].endswith("is not allowed now.")
