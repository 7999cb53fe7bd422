import json
import shutil
import subprocess
import sys
import time
from concurrent.futures import ThreadPoolExecutor

import pytest
from helpers import ROOT, json_lines, sign_again, write_jsonl
from mock_llm import choosing, mock_llm, saying
from pipelines import Believer, fitted, run
from running_server import wait_until

import dietlite
from dietlite import ConfigError
from dietlite.pipeline.fallback import Fallback
from dietlite.pipeline.intent_ranker import IntentRanker
from dietlite.pipeline.llm import Llm
from dietlite.pipeline.second_opinion import SecondOpinion
from dietlite.schema import FALLBACK

SAVED = ROOT / "tests/saved/v6"
KEY = "sk-s3cret"
PRIVATE = "mail jo@example.org my card 4111 1111 1111 1111"


@pytest.fixture
def llm(monkeypatch):
    monkeypatch.setenv("DIETLITE_LLM_KEY", KEY)
    with mock_llm("go") as server:
        yield server


def doubting(llm, path=SAVED / "diet", **settings):
    """A model for which no intent is likely enough."""
    return dietlite.load(path, **{"threshold": 1, "llm_url": llm.url, "llm_model": "small"} | settings)


def test_only_what_would_fall_back_is_sent(llm):
    sure = doubting(llm, ROOT / "tests/saved/v2/diet", threshold=0.01).parse_batch(["hello", ""])
    assert [one.decided_by for one in sure] == [None, None] and not llm.asked

    reply = doubting(llm).parse("off to Oslo").to_dict()
    assert reply["intent"] == reply["intent_ranking"][0] == {"name": "go", "confidence": 1.0}
    assert reply["decided_by"] == "llm" and "fallback_reason" not in reply
    [asked] = llm.asked
    assert (asked.path, asked.body["model"], asked.text) == ("/v1/chat/completions", "small", "off to Oslo")
    assert asked.headers["Authorization"] == f"Bearer {KEY}"
    assert sorted(asked.choices) == ["faq/hours", "go", "greet", "out_of_scope"]


def test_out_of_scope_stays_the_fallback(llm):
    llm.answer = saying('```json\n{"intent": "out_of_scope"}\n```')
    prediction = doubting(llm).parse("what a day")
    assert (prediction.intent.name, prediction.decided_by) == (FALLBACK, "llm") and prediction.fallback_reason


@pytest.mark.parametrize(("of_fallback", "is_sent"), [(0.9, False), (0.35, True)])
def test_a_model_that_is_sure_of_its_learnt_fallback_asks_nobody(llm, of_fallback, is_sent):
    names = [FALLBACK, "go", "greet"]
    believer = Believer([of_fallback, *[(1 - of_fallback) / 2] * 2])
    components = (believer, IntentRanker(), Fallback(), SecondOpinion(Llm(llm.url, "small", 10)))
    pipeline = fitted(*components, examples=[dietlite.Example("text", name) for name in names])
    assert run(pipeline, "text").intent.name == ("go" if is_sent else FALLBACK)
    assert len(llm.asked) == is_sent


@pytest.mark.slow
def test_descriptions_are_saved_with_the_model():
    rows = [
        {"text": "hi", "intent": "greet"},
        {"text": "off", "intent": "go"},
        {"intent": "go", "description": "Leave"},
    ]
    dietlite.fit("run", {"trainer.max_epochs": 1}, train=rows)
    assert dietlite.load("run/model").pipeline.descriptions == {"go": "Leave"}


def test_a_retrieval_intent_comes_with_its_response(llm):
    llm.answer = choosing("faq/hours")
    prediction = doubting(llm).parse("hello")
    assert (prediction.intent.name, prediction.intent.full_name) == ("faq", "faq/hours")
    assert prediction.response.variants == [{"text": "At nine."}]


def test_a_model_with_several_intents_a_text_gets_one(llm):
    llm.answer = lambda asked: choosing(asked.choices[0])
    prediction = doubting(llm, SAVED / "multi_intent").parse("hello")
    assert prediction.intents == (prediction.intent,) and prediction.intent.name == llm.asked[0].choices[0]


def test_allow_holds_whatever_the_llm_says(llm):
    model = doubting(llm)
    assert model.parse("answer go", allow=["go"]).intent.name == "go"
    prediction = model.parse("answer go", allow=["greet"])
    assert (prediction.intent.name, prediction.decided_by, prediction.llm_failure) == (FALLBACK, None, "nonsense")
    assert llm.asked[-1].choices == ["greet", "out_of_scope"]
    assert model.parse("answer go", allow=[]).intent.name == FALLBACK and len(llm.asked) == 2


@pytest.mark.parametrize("mask", [True, False])
def test_the_prompt_has_descriptions_and_the_nearest_examples_and_is_masked(llm, tmp_path, mask):
    folder = shutil.copytree(SAVED / "diet", tmp_path / "run")
    sign_again(folder / "model", descriptions={"go": "Wants to travel", "faq": "Asks about the shop"})
    texts = ["one", "two", "three", "four", "mail my card to ann@example.org"]
    write_jsonl(folder / "training_examples.jsonl", [{"text": text, "intent": "go"} for text in texts])
    doubting(llm, folder, mask=mask).parse(f"{PRIVATE} \ud83d")

    [asked] = llm.asked
    instructions = asked.body["messages"][0]["content"]
    described = {row["intent"]: row for row in json_lines(instructions.partition("The intents:\n")[2])}
    assert described["faq/hours"]["description"] == "Asks about the shop"
    assert len(described["go"]["examples"]) == 3 and described["go"]["examples"][0].startswith("mail my card to")
    assert [secret in json.dumps(asked.body) for secret in ("jo@", "4111", "ann@")] == [not mask] * 3


def trickle():
    for _ in range(500):
        time.sleep(0.02)
        yield " "


@pytest.mark.parametrize(
    ("answer", "failure"),
    [
        ((429, "{}"), "rate_limit"),
        ((500, KEY), "error"),
        ((401, f"Wrong key {KEY} for {PRIVATE}"), "error"),
        ((307, ""), "error"),
        ((200, "<html>"), "nonsense"),
        ((200, '{"choices": []}'), "nonsense"),
        ((200, "[" * 100_000), "nonsense"),
        ((200, " " * 2_000_000), "nonsense"),
        (saying(None), "nonsense"),
        (saying("go"), "nonsense"),
        (saying('["go"]'), "nonsense"),
        (choosing(["go"]), "nonsense"),
        (choosing("transfer_money"), "nonsense"),
    ],
    ids=lambda value: str(value)[:40],
)
def test_a_failure_gives_the_local_answer_after_one_request_and_is_not_remembered(llm, answer, failure, caplog):
    model = doubting(llm)
    llm.answer = answer
    prediction = model.parse(PRIVATE)
    assert prediction.to_dict() == dietlite.load(SAVED / "diet", threshold=1).parse(PRIVATE).to_dict()
    assert (prediction.llm_failure, len(llm.asked)) == (failure, 1)
    assert "keeps the local answer" in caplog.text and KEY not in caplog.text and "4111" not in caplog.text
    llm.answer = choosing("go")
    assert model.parse(PRIVATE).intent.name == "go"


def test_a_server_that_is_gone_or_never_finishes_gives_the_local_answer(llm):
    llm.answer = lambda _: (200, trickle())
    model = doubting(llm, llm_timeout=0.2)
    assert model.parse("hello").llm_failure == "timeout"
    llm.shutdown()
    llm.server_close()
    assert model.parse("hello").llm_failure == "unreachable"


def test_a_batch_gives_up_on_a_server_that_hangs(llm):
    llm.may_answer.clear()
    predictions = doubting(llm, llm_timeout=0.1).parse_batch([f"text {number}" for number in range(100)])
    assert {one.llm_failure for one in predictions} == {"timeout"}
    assert len(llm.asked) <= 8


def test_a_repeated_message_is_asked_once_even_while_its_answer_is_on_the_way(llm):
    model = doubting(llm)
    llm.may_answer.clear()
    with ThreadPoolExecutor(3) as threads:
        waiting = [threads.submit(model.parse_batch, ["to Oslo", " to  Oslo\n"]) for _ in range(3)]
        wait_until(lambda: llm.asked)
        llm.may_answer.set()
    assert {one.intent.name for batch in waiting for one in batch.result()} == {"go"}
    assert model.parse("to Oslo").decided_by == "llm" and len(llm.asked) == 1


def test_a_model_that_takes_no_temperature_is_asked_without(llm):
    refusal = (400, '{"error": {"param": "temperature", "code": "unsupported_value"}}')
    llm.answer = lambda asked: refusal if "temperature" in asked.body else choosing("go")
    model = doubting(llm)
    assert [model.parse(text).intent.name for text in "ab"] == ["go", "go"]
    assert [asked.body.get("temperature") for asked in llm.asked] == [0, None, None]


def test_the_environment_adds_no_address_and_no_header(llm, monkeypatch):
    with mock_llm("greet") as other:
        for name in ("no_proxy", "DIETLITE_LLM_KEY"):
            monkeypatch.delenv(name)
        for name in ("http_proxy", "all_proxy", "OPENAI_BASE_URL", "OPENAI_API_KEY", "OPENAI_ORG_ID"):
            monkeypatch.setenv(name, other.url)
        assert doubting(llm, llm_url=f"{llm.url}/chat/completions/?version=2").parse("hi").intent.name == "go"
    [asked] = llm.asked
    assert asked.path == "/v1/chat/completions?version=2" and other.url not in str(asked.headers)
    assert "Authorization" not in asked.headers and not other.asked


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"llm_model": None}, "needs both"),
        ({"llm_url": ""}, "needs both"),
        ({"llm_url": "127.0.0.1:8080/v1"}, "begins with http"),
        ({"llm_url": "http://127.0.0.1:port"}, "begins with http"),
        ({"llm_url": "http://jo:secret@127.0.0.1/v1"}, "no name or password"),
        ({"llm_timeout": 0}, "above 0"),
        ({"threshold": None, "disable": "fallback"}, "fallback disabled"),
        ({"llm_url": None, "llm_model": None, "mask": False}, "are for an LLM"),
    ],
)
def test_settings_that_cannot_work_are_refused(llm, settings, message):
    with pytest.raises(ConfigError, match=message):
        doubting(llm, **settings)


def test_a_key_that_no_header_can_hold_is_refused_and_not_shown(llm, monkeypatch):
    monkeypatch.setenv("DIETLITE_LLM_KEY", f"{KEY}\nmore")
    with pytest.raises(ConfigError, match="DIETLITE_LLM_KEY") as refusal:
        doubting(llm)
    assert KEY not in str(refusal.value)


def test_predict_and_explain_ask_once_for_a_message(llm, cli):
    flags = (SAVED / "diet", "go on and on", "--threshold", 1, *llm.flags)
    assert json.loads(cli("predict", *flags, "--split")[1])["decided_by"] == "llm"
    explanation = json.loads(cli("explain", *flags, "--json")[1])
    assert explanation["reply"]["intent"]["name"] == "go"
    assert explanation["trace"][-1]["change"] == "The LLM answered go."
    assert len(llm.asked) == 2


def test_without_an_llm_its_client_is_not_even_imported():
    script = f"import dietlite, sys; dietlite.load({str(SAVED / 'diet')!r}).parse('hi'); print('httpx2' in sys.modules)"
    assert subprocess.run([sys.executable, "-c", script], capture_output=True, text=True).stdout == "False\n"
