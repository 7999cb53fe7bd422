"""`model.multi_intent`, from the examples to the replies and the scores."""

import json

import pytest
import torch
from helpers import ROOT, SMALL_RUN, write_files
from pipelines import Believer, fitted
from pipelines import run as run_pipeline
from sklearn.metrics import f1_score
from sklearn.preprocessing import MultiLabelBinarizer

import dietlite
from dietlite.data import corpora
from dietlite.evaluation.scores import confusion, score
from dietlite.labels import Labels
from dietlite.lightning import build
from dietlite.pipeline.fallback import Fallback
from dietlite.pipeline.intent_ranker import IntentRanker
from dietlite.pipeline.intent_sets import IntentSets
from dietlite.schema import Example, Intent, Prediction
from dietlite.text.tags import TagSet

LABELS = Labels(("card", "lost", "new"), TagSet((), "bilou"), multi_intent=True)
THINGS = {"card": "my card", "pin": "the pin", "cheque": "a cheque"}
EVENTS = {"lost": "i lost", "new": "please renew", "block": "now block"}


def examples():
    """Every pair but lost+pin."""
    rows = [{"text": f"about {words}", "intent": thing} for thing, words in THINGS.items()]
    for thing, object_words in THINGS.items():
        for event, verb in EVENTS.items():
            if (event, thing) != ("lost", "pin"):
                rows += [
                    {"text": f"{verb} {object_words}{end}", "intent": f"{event}+{thing}"} for end in ("", " today")
                ]
    return rows


@pytest.fixture(scope="module")
def run(tmp_path_factory):
    folder = tmp_path_factory.mktemp("several")
    small = {"model.width": 32, "model.feed_forward": 32, "model.layers": 1, "model.training.min_steps": 150}
    dietlite.fit(folder, {"model.multi_intent": True, **small}, train=examples(), test=examples())
    return folder


def choose(probabilities, threshold=0.4):
    components = (Believer(probabilities, multi_intent=True), IntentRanker(), Fallback(threshold), IntentSets())
    labelled = [Example("text", "card"), Example("text", "lost+card")]
    pipeline = fitted(*components, examples=labelled, intents=LABELS.intents, multi_intent=True)
    return run_pipeline(pipeline, "text").to_prediction()


def test_the_intent_is_the_fullest_label_of_the_examples_that_applies():
    assert choose([0.9, 0.8, 0.1]).intent == Intent("lost+card", 0.8)
    assert choose([0.9, 0.8, 0.7]).intent.name == "lost+card"
    assert choose([0.6, 0.1, 0.9]).intent.name == "card"
    assert choose([0.9, 0.35, 0.1]).intent.name == "card"
    assert choose([0.1, 0.6, 0.9]).intent.name == "new"  # the examples have no label for it, so it is the surest part

    choice = choose([0.6, 0.1, 0.9])
    assert choice.intents == (Intent("new", 0.9), Intent("card", 0.6))
    assert choice.guess == Intent("card+new", 0.6)
    assert choice.intent_ranking[0] == choice.intent


@pytest.mark.parametrize(("best", "reason"), [(0.02, "unfamiliar"), (0.25, "unsure"), (0.7, "unsure")])
def test_it_falls_back_if_no_intent_reaches_the_threshold(best, reason):
    choice = choose([best, 0.01, 0.01], threshold=0.8)
    assert (choice.intent.name, choice.intents, choice.fallback_reason) == ("nlu_fallback", (), reason)
    assert choose([best, 0.01, 0.01], threshold=0).intent.name == "card"


def test_sets_are_scored_as_scikit_learn_does():
    gold = ["lost+card", "card", None, "new+card", "lost"]
    guessed = ["card+lost", "card+new", "new", "lost+card", "nlu_fallback"]
    labelled = [Example("text", label) for label in gold]
    predictions = [Prediction("text", guess=Intent(label, 1.0), intents=()) for label in guessed]
    scores = score(labelled, predictions, LABELS)["intent"]

    binarizer = MultiLabelBinarizer(classes=LABELS.intents)
    true, found = (binarizer.fit_transform(map(LABELS.intents_in, labels)) for labels in (gold, guessed))
    for mean in ("micro", "macro"):
        assert scores[mean]["f1"] == pytest.approx(f1_score(true, found, average=mean))
    assert scores["accuracy"] == 1 / 5
    pairs = confusion(labelled, predictions)
    assert (pairs["card", "card"], pairs["new", "lost"], pairs["lost", "nlu_fallback"]) == (3, 1, 1)


@pytest.mark.slow
def test_a_pair_that_no_example_has_is_predicted(run):
    model = dietlite.load(run)
    assert set(model.intents) == {*THINGS, *EVENTS}
    reply = model.parse("i lost the pin").to_dict()
    assert {intent["name"] for intent in reply["intents"]} == {"lost", "pin"}
    assert reply["intent"]["name"] == "pin"
    assert model.parse("i lost my card").intent.name == "lost+card"
    assert model.parse("qzx wvvk").to_dict()["intents"] == []
    assert model.parse(" ").to_dict()["intents"] == []


@pytest.mark.slow
def test_evaluation_and_its_page_understand_sets(run, cli, tmp_path):
    rows = [
        {"text": "i lost the pin", "intent": ["pin", "lost"]},
        {"text": "i lost my card", "intent": "card + lost"},
        {"text": "now block my card", "intent": "block+cheque"},
    ]
    write_files(tmp_path, {"rows.jsonl": "".join(json.dumps(row) + "\n" for row in rows)})
    assert cli("evaluate", run, "rows.jsonl", "--out", "report")[0] == 0
    found = json.loads((tmp_path / "report/evaluation.json").read_text())
    assert found["scores"]["intent"]["micro"]["f1"] == pytest.approx(5 / 6)
    assert found["served"]["accuracy"] == pytest.approx(2 / 3)
    assert found["unknown_intents"] == []
    assert [case["text"] for case in found["mistakes"]] == ["now block my card"]


@pytest.mark.slow
@pytest.mark.parametrize("model", ["diet", "token_classifier"])
def test_the_graph_gives_the_networks_probabilities(model, tiny_bert):
    settings = {"model": model, "model.multi_intent": True, "features.encoder": tiny_bert, "model.width": 16}
    settings["inference.ridge"] = False
    if model == "diet":
        settings["model.probe_share"] = 0.5
    module, data = build(settings, train=examples())
    for weight in module.network.parameters():
        torch.nn.init.normal_(weight, std=0.2)
    module.eval().save("model")

    texts = ["i lost the pin", "block"]
    [batch] = data.predict_dataloader(texts)
    for expected, reply in zip(
        module(batch).intents, dietlite.load("model", threshold=0).parse_batch(texts), strict=True
    ):
        found = {intent.name: intent.confidence for intent in reply.intent_ranking}
        assert [found[name] for name in data.labels.intents] == pytest.approx(expected, abs=0.02)


@pytest.mark.slow
@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"model.negatives": 5}, "negatives=null"),
        ({"model.intent_loss": False}, "needs intent_loss"),
        ({"trainer.graph": True}, "trainer.graph does not go with"),
    ],
)
def test_what_cannot_work_with_sets_is_refused(settings, message):
    with pytest.raises(dietlite.ConfigError, match=message):
        dietlite.fit("run", {**SMALL_RUN, "model.multi_intent": True, **settings}, train=examples())


def test_retrieval_intents_are_refused():
    with pytest.raises(dietlite.ConfigError, match="chooses no responses"):
        dietlite.fit("run", {"model.multi_intent": True}, train=ROOT / "tests/saved/v2/examples.yml")


@pytest.mark.slow
def test_a_model_of_sets_does_not_go_on_with_single_intents(run):
    with pytest.raises(dietlite.ConfigError, match=r"was trained with model\.multi_intent=true"):
        dietlite.fit("run", {"init_from": run}, train=examples())


def test_nlupp_has_folds_of_two_files(data_folder):
    row = {"intents": ["pin", "new"], "slots": {"number": {"span": [5, 6]}}}
    files = {f"nlupp/hotels/fold{n}.json": json.dumps([{"text": f"file {n}", **row}]) for n in range(20)}
    with pytest.raises(dietlite.DietliteError, match="no checksum"):
        corpora.nlupp("hotels", 1, "rest")
    write_files(data_folder, files)

    splits = corpora.nlupp("hotels", 2, "rest")
    assert [example.text for example in splits.test] == ["file 2", "file 3"]
    assert (splits.test[0].intent, splits.test[0].entities[0].value) == ("new+pin", "2")
    assert corpora.nlupp("hotels", 2, "fold").train == splits.test
