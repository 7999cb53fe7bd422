"""Real servers, on loopback."""

import asyncio
import http.client
import http.server
import json
import shutil
import socket
import threading
import time
from concurrent.futures import ThreadPoolExecutor
from urllib.parse import parse_qs

import pytest
from helpers import ROOT
from hypothesis import given
from hypothesis import strategies as st
from running_server import TOKEN, serving, wait_until

import dietlite
from dietlite.serving import duckling, settings
from dietlite.serving.shortcuts import read_shortcut

SAVED = ROOT / "tests/saved"


@pytest.fixture(scope="module")
def api(demo_run):
    with serving(demo_run) as server:
        yield server


@pytest.fixture
def models(tmp_path):
    for name in ("v1", "v2"):
        shutil.copytree(SAVED / name / "diet", tmp_path / "models" / name)
    return tmp_path / "models"


def test_replies_are_the_librarys_and_text_is_not_trimmed(api, demo_run):
    texts = ["  👋 book a train to Bern ", "", "xqzvk", "\x00\ud800"]
    expected = [found.to_dict() for found in dietlite.load(demo_run).parse_batch(texts)]
    assert [api.parse(text) for text in texts] == [(200, reply) for reply in expected]
    assert api.ask("/model/parse/batch", {"texts": ["/stop", *texts]}) == (200, [read_shortcut("/stop"), *expected])
    assert api.ask("/model/parse", {"text": texts, "message_id": "x"}) == (200, expected[0])


def test_expect_means_what_it_does_in_the_library(api, demo_run):
    model = dietlite.load(demo_run)
    expect = model.entity_types[:1]
    asked = model.parse("Quorn", expect=expect).to_dict()
    assert [one["entity"] for one in asked["entities"]] == expect
    assert api.ask("/model/parse", {"text": "Quorn", "expect": expect}) == (200, asked)
    assert api.ask("/model/parse/batch", {"texts": ["Quorn"], "expect": expect}) == (200, [asked])
    _, replies = api.ask("/model/parse/batch", {"texts": ["/stop", "Quorn", "Quorn"], "expect": [[], expect, []]})
    assert replies[1:] == [asked, model.parse("Quorn").to_dict()]
    assert [api.ask("/model/parse", {"text": "a", "expect": wrong})[0] for wrong in (["nothing"], 7)] == [400, 400]


def test_rasas_other_routes_and_ours(api):
    assert api.ask("/")[1].startswith("Hello from Rasa: 3.6")
    assert {"version", "minimum_compatible_version"} < set(api.ask("/version")[1])
    assert set(api.ask("/status")[1]) == {"model_file", "model_id", "num_active_training_jobs"}
    assert api.ask("/health") == (200, {"status": "ok"})
    assert "text" in str(api.ask("/openapi.json")[1]["paths"]["/model/parse"]["post"]["requestBody"])
    api.ask("/private-words")
    metrics = api.ask("/metrics")[1]
    assert 'dietlite_requests_total{route="/health",status="200"} 1.0' in metrics
    assert "private" not in metrics


@pytest.mark.parametrize(
    ("path", "body", "method", "status"),
    [
        ("/model/parse", b"", None, 400),
        ("/model/parse", b'{"text": ', None, 400),
        ("/model/parse", b"\xff\xfe\x00", None, 400),
        ("/model/parse", b"[" * 100_000, None, 400),
        ("/model/parse", b'{"text": ' + b"9" * 5000 + b"}", None, 400),
        ("/model/parse", ["hello"], None, 400),
        ("/model/parse", {"text": None}, None, 400),
        ("/model/parse", {"text": []}, None, 400),
        ("/model/parse", {"text": "a " * 3000}, None, 400),
        ("/model/parse", {"text": "a" * (settings.TEXT_CHARACTERS + 1)}, None, 413),
        ("/model/parse?emulation_mode=wit", {"text": "hi"}, None, 400),
        ("/model/parse", None, None, 405),
        ("/model/parse/batch", {"texts": "hi"}, None, 400),
        ("/model/parse/batch", {"texts": ["hi", 1]}, None, 400),
        ("/model/parse/batch", {"texts": ["hi"] * (settings.BATCH_TEXTS + 1)}, None, 413),
        ("/model/parse/batch", {"texts": ["hi", "a " * 3000]}, None, 400),
        ("/model", {"model_file": "."}, "PUT", 403),
        ("/model", None, "DELETE", 403),
        ("/%00%ff", None, None, 404),
    ],
    ids=range(19),
)
def test_a_bad_request_gets_rasas_error_body(api, path, body, method, status):
    found, reply = api.ask(path, body, method)
    assert (found, reply["code"], reply["status"]) == (status, status, "failure")
    assert set(reply) == {"version", "status", "message", "reason", "details", "help", "code"}


@pytest.mark.parametrize(
    "rest",
    [
        b"Content-Length: 999999999\r\n\r\n",
        b"Transfer-Encoding: chunked\r\n\r\n200000\r\n" + b"a" * (settings.BODY_BYTES + 1),
    ],
    ids=["declared", "chunked"],
)
def test_a_large_body_is_refused_before_it_has_arrived(api, rest):
    with socket.create_connection(("127.0.0.1", api.port), timeout=30) as client:
        client.sendall(b"POST /model/parse HTTP/1.1\r\nHost: x\r\n" + rest)
        assert client.recv(12) == b"HTTP/1.1 413"


@pytest.mark.slow
@given(st.text(st.sampled_from('/{}[]@":,.1e9aN \ud800')) | st.text())
def test_any_text_is_answered(api, text):
    status, reply = api.parse(f"/{text}")
    assert (status, reply["text"]) == (200, f"/{text}")


@pytest.mark.parametrize(
    ("text", "name", "confidence", "entities"),
    [
        ("/restart", "restart", 1, []),
        (
            ' /order @0.8{"drink": ["tea", "cola"], "n": 2} ok',
            "order",
            0.8,
            [("drink", "tea"), ("drink", "cola"), ("n", 2)],
        ),
        ("/a@7", "a", 1, []),
        ("/a@0.1.2", "a", 0, []),
        ('/a{"b": }', "a", 1, []),
        ('/a{"b": 1e999}', "a", 1, []),
    ],
)
def test_shortcuts(text, name, confidence, entities):
    reply = read_shortcut(text)
    assert reply["intent_ranking"] == [reply["intent"]] == [{"name": name, "confidence": confidence}]
    assert [(one["entity"], one["value"]) for one in reply["entities"]] == entities
    assert all(json.loads(text[one["start"] : one["end"]]) for one in reply["entities"])
    assert read_shortcut("/ ") is read_shortcut("a/b") is None


@pytest.mark.slow
def test_the_token_comes_in_the_query_or_the_body_and_stays_out_of_the_log():
    with serving(SAVED / "v2/diet", "--auth-token", TOKEN) as server:
        assert server.ask(f"/model/parse?token={TOKEN}", {"text": "open on Sundays", "token": None})[0] == 200
        assert (
            server.parse("open on Sundays")[1]["response_selector"]["faq"]["response"]["utter_action"]
            == "utter_faq/hours"
        )
        for body in ({"text": "hi"}, {"text": "hi", "token": "é\ud800"}, {"text": "hi", "token": [TOKEN]}, b"{"):
            assert server.ask("/model/parse", body)[1]["reason"] == "NotAuthenticated"
        assert server.parse("Sundays " * 1100 + "!" * 1100)[0] == 400
        assert [server.ask(path)[0] for path in ("/", "/version", "/status", f"/status?token={TOKEN}")] == [
            200,
            200,
            401,
            200,
        ]
        server.process.terminate()
        assert server.process.communicate() == ("", "")


@pytest.mark.slow
@pytest.mark.parametrize("workers", ["1", "2"])
def test_a_swap_reaches_every_worker_and_drops_no_request(workers, models):
    def swap(path):
        return server.ask(f"/model?token={TOKEN}", {"model_file": str(path)}, "PUT")[0]

    def has_responses():
        return {"response_selector" in reply for _, reply in pool.map(server.parse, ["hello"] * 40)}

    arguments = (models / "v1", "--token", TOKEN, "--model-dir", models, "--workers", workers)
    with serving(*arguments) as server, ThreadPoolExecutor(4) as pool:
        meanwhile = pool.map(server.parse, ["hello"] * 200)
        assert [swap("v2"), swap("models/v1"), swap(models / "v2")] == [204] * 3
        assert {status for status, _ in meanwhile} == {200}
        assert has_responses() == {True}

        (models / "v1/model/weights.safetensors").write_bytes(b"cut")
        (models / "link").symlink_to(SAVED / "v1/diet")
        assert [swap(path) for path in ("v1", "none", "\0", "link", "../..", SAVED / "v1/diet")] == [400] * 3 + [
            403
        ] * 3
        assert server.ask("/model", {"model_file": "v2"}, "PUT")[0] == 401
        assert has_responses() == {True}
        assert "dietlite_texts_total 280.0" in server.ask("/metrics")[1]

        assert server.ask("/model", {"token": "wrong"}, "DELETE")[0] == 401
        assert server.ask("/model", {"token": TOKEN}, "DELETE")[0] == 204
        assert server.ask(f"/model?token={TOKEN}", method="DELETE")[0] == 204
        assert {status for status, _ in pool.map(server.parse, ["hello"] * 20)} == {409}
        assert server.ask("/health")[0] == 503


@pytest.mark.slow
@pytest.mark.parametrize("workers", ["1", "2"])
def test_sigterm_finishes_a_request_in_flight(workers):
    with serving(SAVED / "v2/diet", "--workers", workers) as server:
        with socket.create_connection(("127.0.0.1", server.port), timeout=60) as client:
            client.sendall(
                b"POST /model/parse HTTP/1.1\r\nHost: x\r\nExpect: 100-continue\r\nContent-Length: 14\r\n\r\n"
            )
            assert client.recv(100).startswith(b"HTTP/1.1 100")
            server.process.terminate()
            time.sleep(1)
            client.sendall(b'{"text": "hi"}')
            assert client.recv(12) == b"HTTP/1.1 200"
        assert server.process.wait(60) == 0


def test_a_batch_is_dropped_when_its_client_hangs_up(api):
    body = json.dumps({"texts": [f"{number} " + "a " * 1900 for number in range(settings.BATCH_TEXTS)]}).encode()
    with socket.create_connection(("127.0.0.1", api.port), timeout=30) as client:
        client.sendall(
            b"POST /model/parse/batch HTTP/1.1\r\nHost: x\r\nContent-Length: %d\r\n\r\n%s" % (len(body), body)
        )
    wait_until(lambda: 'route="/model/parse/batch",status="499"' in api.ask("/metrics")[1])


def test_mistakes_at_the_start_are_explained(cli, api):
    for arguments, message in (
        (["nowhere", "--port", 0], "nowhere does not exist"),
        (["nowhere", "--port", 0, "--workers", 2], "nowhere does not exist"),
        ([SAVED / "v2/diet", "--port", api.port], "Choose another --port"),
        ([SAVED / "v2/diet", "--model-dir", "."], "and a token"),
        ([SAVED / "v2/diet", "--duckling-url", "http://127.0.0.1:9", "--duckling-locale", "french"], "such as fr_FR"),
    ):
        status, _, err = cli("serve", *arguments)
        assert status != 0
        assert message in err


@pytest.fixture
def mock_duckling():
    test_is_over = threading.Event()

    class Handler(http.server.BaseHTTPRequestHandler):
        def do_POST(self):
            httpd.forms.append(parse_qs(self.rfile.read(int(self.headers["Content-Length"])).decode()))
            if httpd.hangs:
                test_is_over.wait()
                return
            self.send_response(200)
            self.end_headers()
            self.wfile.write(json.dumps(httpd.reply).encode())

        def log_message(self, *_):
            pass

    with http.server.ThreadingHTTPServer(("127.0.0.1", 0), Handler) as httpd:
        httpd.url = f"http://127.0.0.1:{httpd.server_port}"
        httpd.forms, httpd.reply, httpd.hangs = [], [], False
        httpd.daemon_threads = False  # so that closing the server waits for its handlers
        threading.Thread(target=httpd.serve_forever, args=(0.01,), daemon=True).start()
        yield httpd
        test_is_over.set()
        httpd.shutdown()


@pytest.mark.slow
def test_ducklings_entities_join_the_models_and_its_failure_loses_only_them(mock_duckling):
    def entities():
        status, reply = server.parse("go to Oslo 2 May")
        assert status == 200
        return [(one["entity"], one["value"]) for one in reply["entities"] if one["entity"] != "zip"]

    mock_duckling.reply = [
        {"dim": "number", "start": 11, "end": 12, "value": {"type": "value", "value": 2}},
        {"dim": "time", "start": 11, "end": 16, "value": {"type": "interval", "from": {"value": "2030-05-02"}}},
        {"dim": "email", "start": 0, "end": 2, "value": {"value": "x"}},
    ]
    options = (
        "--duckling-url",
        mock_duckling.url,
        "--duckling-dimensions",
        "time,number",
        "--duckling-locale",
        "de_DE",
    )
    with serving(SAVED / "v2/diet", *options) as server:
        with_duckling = entities()
        assert mock_duckling.forms == [
            {"locale": ["de_DE"], "dims": ['["time", "number"]'], "text": ["go to Oslo 2 May"]}
        ]
        mock_duckling.reply = {"not": "a list"}
        own = entities()
        assert ("city", "Oslo") in own
        assert [one for one in with_duckling if one not in own] == [
            ("number", 2),
            ("time", {"to": None, "from": "2030-05-02"}),
        ]
        mock_duckling.shutdown()
        mock_duckling.server_close()
        assert entities() == own


@pytest.mark.slow
def test_duckling_outranks_the_built_in_values_and_gets_their_settings(mock_duckling):
    mock_duckling.reply = [{"dim": "number", "start": 0, "end": 1, "value": {"type": "value", "value": 7}}]
    flags = ("--builtin", "number", "--locale", "fr", "--timezone", "UTC")
    with serving(SAVED / "v2/diet", "--duckling-url", mock_duckling.url, *flags) as server:
        _, reply = server.ask("/model/parse", {"text": "2 ou 3", "reference_time": "2022-03-15T08:00"})
    assert [one["value"] for one in reply["entities"] if one["entity"] == "number"] == [7]
    wanted = {"locale": "fr_FR", "tz": "UTC", "dims": '["number"]', "reftime": "1647331200000", "text": "2 ou 3"}
    assert mock_duckling.forms == [{key: [value] for key, value in wanted.items()}]


@pytest.mark.slow
def test_a_duckling_that_hangs_is_left_alone_for_a_while(mock_duckling, monkeypatch):
    monkeypatch.setattr(duckling, "_WAIT_SECONDS", 0.3)
    mock_duckling.hangs = True
    client = duckling.Duckling(mock_duckling.url, {})
    assert [asyncio.run(client.entities("today")) for _ in range(3)] == [None] * 3
    assert len(mock_duckling.forms) <= 1
