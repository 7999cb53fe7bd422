"""The metrics on answers, the message log, and explanations over HTTP."""

import asyncio
import json
import shutil
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest
from helpers import ROOT, json_lines
from prometheus_client.parser import text_string_to_metric_families
from running_server import serving

import dietlite
from dietlite.evaluation.review.messages import Message, read_log
from dietlite.serving import lanes
from dietlite.serving.message_log import MessageLog, masked
from dietlite.serving.metrics import Metrics
from dietlite.serving.service import Service
from dietlite.serving.settings import Settings
from dietlite.serving.slot import Slot, open_model

TEXTS = ["thank you", "book a train to Bern", "thanks a lot", "xqzvk \ud800\u2028"]


def samples(text):
    found = (sample for family in text_string_to_metric_families(text) for sample in family.samples)
    return {(one.name.removeprefix("dietlite_"), *one.labels.values()): one.value for one in found}


def service_of(run, **flags):
    settings = Settings(str(run), **flags)
    return Service(settings, Slot(settings, open_model(run, settings)), Metrics())


def parse(service, texts, **options):
    return asyncio.run(service.parse(service.slot.current(), [lanes.Message(text, options) for text in texts]))


@pytest.mark.slow
def test_two_workers_share_their_metrics_and_log_and_both_have_the_examples(demo_run):
    shutil.copytree(demo_run, "run")
    with serving("run", "--workers", "2", "--message-log", "logs/all.jsonl", "--show-examples") as server:
        with ThreadPoolExecutor(8) as clients:
            replies = [reply for _, reply in clients.map(server.parse, TEXTS * 10)]
        server.ask("/model/parse/batch", {"texts": ["/made_up", ""]})
        server.ask("/model/parse", {"text": "a trial", "record": False})
        metrics = samples(server.ask("/metrics")[1])
        shutil.rmtree("run")
        status, explanation = server.ask("/model/explain", {"text": TEXTS[1]})
        assert (status, explanation["nearest_examples"][0]["intent"]) == (200, "book_train")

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
    parse(service, TEXTS)
    explanation = asyncio.run(service.explain(service.slot.current(), lanes.Message(TEXTS[1])))
    assert explanation["reply"] == dietlite.load(demo_run).parse(TEXTS[1]).to_dict()
    assert explanation["nearest_examples"] is None
    assert list(Path().iterdir()) == []


def test_the_log_holds_no_piece_of_what_is_private_and_the_client_gets_it_as_typed(demo_run):
    text = "call +33 6 12 34 56 78 and then book a train to quorn.zed@wyvern.org for 4111111111111111 on 2031-05-17"
    service = service_of(demo_run, message_log="log.jsonl", builtin="all", split=True)
    [reply] = parse(service, [text])
    assert reply == dietlite.load(demo_run, builtin="all", split=True).parse(text).to_dict()
    [row] = json_lines(Path("log.jsonl").read_text())
    assert row["text"] == (
        "call +00 0 00 00 00 00 and then book a train to xxxxx.xxx@xxxxxx.xxx for 0000000000000000 on 2031-05-17"
    )
    for private in ("612345678", "34 56", "quorn", "wyvern", "4111111"):
        assert private in json.dumps(reply) and private not in json.dumps(row)
    assert '"value": "2031-05-17T00:00' in json.dumps(row["entities"])


def test_an_entity_in_a_part_and_a_resolved_value_are_masked_too():
    entity = {"entity": "card", "start": 5, "end": 14, "value": "4111 1111", "resolved": 41111111, "role": "from"}
    entity["additional_info"] = {"values": [{"value": 41111111}]}
    row = masked({"text": "from 4111 1111 1111 1111", "entities": [entity], "parts": [{"entities": [entity]}]})
    assert "1" not in json.dumps(row).replace('"end": 14', "")
    assert row["parts"][0]["entities"][0].items() >= {"value": "0000 0000", "role": "from"}.items()


@pytest.mark.slow
def test_no_mask_logs_a_text_as_it_was_typed():
    with serving(ROOT / "tests/saved/v2/diet", "--message-log", "log.jsonl", "--no-mask") as server:
        server.parse("jo@example.org")
    assert list(read_log(Path("log.jsonl"))) == [Message("jo@example.org", was_parsed=True)]


def test_a_log_that_cannot_be_written_is_counted_and_the_answer_comes(demo_run):
    service = service_of(demo_run, message_log="log.jsonl")
    parse(service, ["Bern"], expect=("city",))
    assert list(read_log(Path("log.jsonl"))) == [Message("Bern", ("city",), was_parsed=True)]
    Path("log.jsonl").unlink()
    Path("log.jsonl").mkdir()
    assert len(parse(service, TEXTS)) == 4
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
        (["--message-log", "bare/manifest.json"], "is no message log, and is kept"),
        (["--message-log", "notes"], "notes.1 is no message log"),
        (["--message-log-megabytes", "5"], "needs --message-log"),
        (["--no-mask"], "needs --message-log"),
    ],
)
def test_a_flag_that_cannot_work_is_refused_at_the_start(flags, complaint, demo_run, cli):
    shutil.copytree(demo_run / "model", "bare")
    Path("notes.1").write_text("mine")
    status, _, err = cli("serve", "bare", "--port", "0", *flags)
    assert status != 0 and complaint in err
