"""What a request says about its message, and the second opinion, over HTTP."""

import asyncio
import json
import shutil
from concurrent.futures import ThreadPoolExecutor

import pytest
from helpers import ROOT, json_lines, write_jsonl
from mock_llm import mock_llm
from running_server import serving, wait_until

import dietlite
from dietlite.schema import FALLBACK
from dietlite.serving import lanes

SAVED = ROOT / "tests/saved/v6/diet"


@pytest.fixture(scope="module")
def server(tmp_path_factory):
    log = tmp_path_factory.mktemp("log") / "messages.jsonl"
    flags = ("--builtin", "number,time", "--disable", "speller", "--allow", "go,greet", "--message-log", log)
    with serving(SAVED, *flags) as running:
        running.log = log
        yield running


def ranked(reply):
    return {one["name"] for one in reply["intent_ranking"]} - {FALLBACK}


def values(reply):
    return [one["value"] for one in reply["entities"] if one.get("extractor") == "builtin"]


def test_a_messages_options_reach_the_model_the_explanation_and_the_log(server):
    options = {"allow": ["faq"], "locale": "de_DE", "timezone": "Asia/Tokyo"}
    body = {"text": "1.000 Stück morgen", "reference_time": "2022-03-15T09:00", **options}
    _, reply = server.ask("/model/parse", body)
    assert (ranked(reply), values(reply)) == ({"faq"}, [1000, "2022-03-16T00:00:00.000+09:00"])
    assert server.ask("/model/explain", body)[1]["reply"] == reply
    assert json_lines(server.log.read_text("utf-8"))[-1].items() >= options.items()


def test_each_text_of_a_batch_has_its_own_and_else_the_servers(server):
    body = {"texts": ["1.000"] * 3, "allow": [["faq/hours"], None, []], "locale": [None, "de", "en"]}
    _, replies = server.ask("/model/parse/batch", body)
    assert list(map(ranked, replies)) == [{"faq"}, {"go", "greet"}, set()]
    assert list(map(values, replies)) == [[1], [1000], [1]]


@pytest.mark.parametrize("option", [{"allow": ["fly"]}, {"allow": 3}, {"locale": "xx"}, {"timezone": "Mars"}])
@pytest.mark.parametrize("route", ["parse", "explain"])
def test_a_name_that_the_model_lacks_is_refused(server, route, option):
    status, reply = server.ask(f"/model/{route}", {"text": "hello", **option})
    assert status == 400 and next(iter(option)) in reply["message"]


def test_allow_holds_for_a_shortcut(server):
    def answer(text, allow):
        status, reply = server.ask("/model/parse", {"text": text, "allow": allow})
        return (reply["intent"]["name"], reply.get("fallback_reason")) if status == 200 else status

    assert answer("/go", ["go"]) == ("go", None)
    assert answer("/faq", ["faq"]) == ("faq", None)
    assert answer("/go", ["greet"]) == (FALLBACK, "not_allowed")
    assert answer("/go", ["fly"]) == 400


def test_half_an_emoji_is_answered_and_a_disabled_component_does_nothing(server):
    assert server.ask("/model/parse", b'{"text": "thanks \\ud83d"}')[0] == 200
    assert "speller" in [one["component"] for one in dietlite.load(SAVED).parse_locally(["helllo"], True)[0].trace]
    assert "speller" not in [one["component"] for one in server.ask("/model/explain", {"text": "helllo"})[1]["trace"]]


@pytest.mark.slow
@pytest.mark.parametrize("workers", ["1", "2"])
def test_a_slow_llm_holds_up_no_other_request_and_all_is_counted(tmp_path, workers):
    run = shutil.copytree(SAVED, tmp_path / "run")
    write_jsonl(run / "training_examples.jsonl", [{"text": "take me away", "intent": "go"}])
    flags = ("--threshold", "1", "--llm-timeout", "60", "--message-log", "log.jsonl", "--workers", workers)
    with mock_llm("go") as llm, serving(run, *llm.flags, *flags) as server, ThreadPoolExecutor(11) as clients:
        llm.may_answer.clear()
        waiting = [clients.submit(server.parse, f"trip {number}") for number in range(10)]
        explained = clients.submit(server.ask, "/model/explain", {"text": "a trip"})
        wait_until(lambda: len(llm.asked) == 11)
        for route in ("parse", "explain"):
            assert server.ask(f"/model/{route}", {"text": "hello", "llm": False})[0] == 200
        assert not any(one.done() for one in waiting)

        llm.may_answer.set()
        assert {one.result()[1]["decided_by"] for one in waiting} == {"llm"}
        assert explained.result()[1]["reply"]["intent"]["name"] == "go"
        llm.answer = (429, "")
        assert server.parse("one more")[1]["intent"]["name"] == FALLBACK
        _, metrics = server.ask("/metrics")
    assert "take me away" in json.dumps(llm.asked[0].body)
    assert "dietlite_llm_answers_total 11.0" in metrics
    assert 'dietlite_llm_failures_total{reason="rate_limit"} 1.0' in metrics
    logged = [row.get("decided_by") for row in json_lines((tmp_path / "log.jsonl").read_text())]
    assert logged == [None, *["llm"] * 10, None]


def test_beyond_the_limit_a_request_goes_without_and_one_that_was_left_asks_no_more(monkeypatch):
    monkeypatch.setattr(lanes, "LLM_REQUESTS", 1)

    async def run():
        own = lanes.Lanes()
        left = asyncio.create_task(own.ask_llm(model, batch))
        await asyncio.to_thread(wait_until, lambda: len(llm.asked) == 4)
        await own.ask_llm(model, [other])
        left.cancel()
        await asyncio.wait([left])
        llm.may_answer.set()
        while other.decided_by is None:
            failures.add(other.llm_failure)
            await asyncio.sleep(0.01)
            await own.ask_llm(model, [other])

    with mock_llm("go") as llm:
        llm.may_answer.clear()
        model = dietlite.load(SAVED, threshold=1, llm_url=llm.url, llm_model="small")
        other, *batch = model.parse_locally([f"trip {number}" for number in range(20)])
        failures = set()
        asyncio.run(run())
    assert (failures, len(llm.asked)) == ({"busy"}, 5)
