"""The metrics on answers, the message log, and explanations over HTTP."""

import asyncio
import json
import shutil
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest
from helpers import json_lines
from prometheus_client.parser import text_string_to_metric_families
from running_server import serving

import dietlite
from dietlite.evaluation.review.messages import Message, read_log
from dietlite.serving.message_log import MessageLog
from dietlite.serving.service import Service
from dietlite.serving.settings import EXPLAINED_CHARACTERS, Settings
from dietlite.serving.slot import Slot, open_model

TEXTS = ["thank you", "book a train to Bern", "thanks a lot", "xqzvk \ud800\u2028"]


def samples(text):
    found = (sample for family in text_string_to_metric_families(text) for sample in family.samples)
    return {(one.name.removeprefix("dietlite_"), *one.labels.values()): one.value for one in found}


def service_of(run, **flags):
    settings = Settings(str(run), **flags)
    return Service(settings, Slot(settings, open_model(run, settings)))


@pytest.mark.slow
def test_two_workers_share_their_metrics_and_log_and_both_have_the_examples(demo_run):
    shutil.copytree(demo_run, "run")
    with serving("run", "--workers", "2", "--message-log", "logs/all.jsonl", "--show-examples") as server:
        with ThreadPoolExecutor(8) as clients:
            replies = [reply for _, reply in clients.map(server.parse, TEXTS * 10)]
        server.ask("/model/parse/batch", {"texts": ["/made_up", ""]})
        server.ask("/model/parse", {"text": "a trial", "record": False})
        assert server.ask("/model/parse", {"text": "a trial", "record": "no"})[0] == 400
        metrics = samples(server.ask("/metrics")[1])
        shutil.rmtree("run")
        status, explanation = server.ask("/model/explain", {"text": TEXTS[1]})
        assert (status, explanation["nearest_examples"][0]["intent"]) == (200, "book_train")
        assert server.ask("/model/explain", {"text": "a" * (EXPLAINED_CHARACTERS + 1)})[0] == 413
        assert server.ask("/model/explain", {"text": "a", "expect": ["nothing"]})[0] == 400

    by_intent = {key[1]: count for key, count in metrics.items() if key[0] == "intents_total"}
    assert by_intent == {"thank": 20, "book_train": 10, "nlu_fallback": 10}
    assert metrics["fallback_rate",] == 0.25
    assert metrics["fallback_reasons_total", replies[3]["fallback_reason"]] == 10
    assert (metrics["confidence_bucket", "0.3"], metrics["confidence_count",]) == (10, 40)

    path = Path("logs/all.jsonl")
    assert sorted(message.text for message in read_log(path)) == sorted([*TEXTS * 10, ""])
    first = json_lines(path.read_text("utf-8"))[0]
    assert first.pop("time").endswith("+00:00") and first.pop("model_id")
    assert first in replies
    assert path.stat().st_mode & 0o077 == 0


def test_by_default_nothing_is_logged_and_no_example_is_quoted(demo_run):
    service = service_of(demo_run)
    asyncio.run(service.parse(TEXTS))
    explanation = asyncio.run(service.explain(TEXTS[1]))
    assert explanation["reply"] == dietlite.load(demo_run).parse(TEXTS[1]).to_dict()
    assert explanation["nearest_examples"] is None
    assert list(Path().iterdir()) == []


def test_a_log_that_cannot_be_written_is_counted_and_the_answer_comes(demo_run):
    service = service_of(demo_run, message_log="log.jsonl")
    asyncio.run(service.parse(["Bern"], ["city"]))
    assert list(read_log(Path("log.jsonl"))) == [Message("Bern", ("city",))]
    Path("log.jsonl").unlink()
    Path("log.jsonl").mkdir()
    assert len(asyncio.run(service.parse(TEXTS))) == 4
    assert samples(service.metrics.to_text().decode())["message_log_failures_total",] == 4


def test_the_log_keeps_its_newest_lines_within_its_size():
    def write(writer):
        log = MessageLog(Path("log"), megabytes=1)
        for start in range(0, 300, 3):
            log.append({"writer": writer, "number": start + step, "text": "é" * 1000} for step in range(3))

    with ThreadPoolExecutor(3) as writers:
        list(writers.map(write, range(3)))
    kept = Path("log.1").read_bytes() + Path("log").read_bytes()
    assert 500_000 < len(kept) <= 1_000_000
    rows = json_lines(kept)
    for writer in range(3):
        numbers = [row["number"] for row in rows if row["writer"] == writer]
        assert numbers == list(range(300 - len(numbers), 300))


def test_a_line_that_was_cut_short_spoils_no_other(caplog):
    row = {"time": "now", "model_id": "a", "text": "hello"}
    Path("log.1").write_text(json.dumps(row | {"text": "earlier"}) + "\n")
    Path("log").write_text(json.dumps(row)[:-5])
    MessageLog(Path("log"), megabytes=1).append([row])
    assert [message.text for message in read_log(Path("log"))] == ["earlier", "hello"]
    assert "damaged lines, which are left out: 1." in caplog.text


@pytest.mark.parametrize(
    ("flags", "complaint"),
    [
        (["--show-examples"], "has no training examples"),
        (["--message-log", "bare"], "is not a plain file"),
        (["--message-log", "bare/manifest.json/log"], "Choose another --message-log"),
        (["--message-log-megabytes", "5"], "needs --message-log"),
    ],
)
def test_a_flag_that_cannot_work_is_refused_at_the_start(flags, complaint, demo_run, cli):
    shutil.copytree(demo_run / "model", "bare")
    status, _, err = cli("serve", "bare", "--port", "0", *flags)
    assert status != 0 and complaint in err
