"""Real servers, on loopback."""

import json
import shutil
import socket
import time
from concurrent.futures import ThreadPoolExecutor
from urllib.parse import unquote

import pytest
from helpers import ROOT
from hypothesis import given
from hypothesis import settings as hypothesis_settings
from hypothesis import strategies as st
from running_server import TOKEN, serving, wait_until

import dietlite
from dietlite.serving import bodies, settings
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
        ("/model/parse/batch", {"texts": ["hi"], "expect": [[], []]}, None, 400),
        ("/model/explain", {"text": "a" * (settings.EXPLAINED_CHARACTERS + 1)}, None, 413),
        ("/model/explain", {"text": "a", "expect": ["nothing"]}, None, 400),
        ("/model", {"model_file": "."}, "PUT", 403),
        ("/model", None, "DELETE", 403),
        ("/%00%ff", None, None, 404),
    ],
    ids=range(22),
)
def test_a_bad_request_gets_rasas_error_body(api, path, body, method, status):
    found, reply = api.ask(path, body, method)
    assert (found, reply["code"], reply["status"]) == (status, status, "failure")
    assert set(reply) == {"version", "status", "message", "reason", "details", "help", "code"}


@pytest.mark.parametrize(
    ("route", "body", "message"),
    [
        ("parse", b"{", 'Expected a JSON object in the body, such as {"text": "hello"}.'),
        ("parse", {"txt": "a"}, '"text": Field required.'),
        ("parse", {"text": "a", "record": "no"}, '"record": Input should be a valid boolean.'),
        ("parse", {"text": "a", "expect": [1]}, '"expect": Input should be a name or a list of names'),
        ("parse/batch", {"texts": ["a", 1]}, '"texts"[1]: Input should be a valid string.'),
        ("parse/batch", {"texts": ["a"], "expect": 7}, '"expect": Input should be a name or a list of names'),
        ("parse/batch", {"texts": ["a", "b"], "expect": [[], 7]}, '"expect"[1]: Input should be a name'),
        ("parse/batch", {"texts": ["a"], "reference_time": "soon"}, '"reference_time": Input must be a time such as'),
    ],
)
def test_a_mistake_in_a_body_is_named(api, route, body, message):
    status, reply = api.ask(f"/model/{route}", body)
    assert (status, reply["message"][: len(message)]) == (400, message)


@pytest.mark.parametrize("content_type", ["application/json", "application/x-www-form-urlencoded", "text/plain"])
def test_a_body_is_json_whatever_type_it_claims(api, content_type):
    assert api.ask("/model/parse", {"text": "hi"}, headers={"Content-Type": content_type}) == api.parse("hi")


def test_an_option_of_a_batch_holds_for_all_texts_or_has_a_value_for_each():
    def options(**given):
        return [message.options for message in bodies.BatchRequest(texts=["a", "b"], **given).messages()]

    assert [one["expect"] for one in options(expect=["city", "day"])] == [("city", "day")] * 2
    assert [one["expect"] for one in options(expect=[["city"], None])] == [("city",), None]
    assert [one["now"].year for one in options(reference_time="2020-01-01")] == [2020, 2020]
    assert [one["now"].year for one in options(reference_time=["2020-01-01", 1647331200000])] == [2020, 2022]


def test_openapi_describes_the_bodies_that_are_taken_and_given(api):
    document = api.ask("/openapi.json")[1]
    schemas = document["components"]["schemas"]
    assert set(schemas["ParseRequest"]["properties"]) >= {"text", "expect", "reference_time", "record", "token"}
    assert schemas["BatchRequest"]["properties"]["texts"]["maxItems"] == settings.BATCH_TEXTS
    assert set(document["paths"]["/model/parse"]["post"]["responses"]) == {"200", "4XX", "5XX"}
    explanation = api.ask("/model/explain", {"text": "book a train to Bern"})[1]
    assert bodies.Explanation(**explanation).model_dump(exclude_unset=True) == explanation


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
@hypothesis_settings(max_examples=40)
@given(st.text(st.sampled_from('/{}[]@":,.1e9aN \ud800')) | st.text())
def test_any_text_is_answered(api, text):
    status, reply = api.parse(f"/{text}")
    assert (status, reply["text"]) == (200, f"/{text}")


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
        assert {server.ask(path)[0] for path in ("/", "/version", "/health", "/playground")} == {200}
        for path in ("/status", "/metrics"):
            refusal, _ = server.request(path)
            assert (refusal.status, refusal.getheader("X-Dietlite-Model")) == (401, None)
            assert server.ask(f"{path}?token={TOKEN}")[0] == 200
            assert server.ask(path, headers={"Authorization": f"Bearer {TOKEN}"})[0] == 200
        server.process.terminate()
        assert server.process.communicate() == ("", "")


@pytest.mark.slow
def test_a_reply_names_its_model_in_headers_that_a_page_may_read(models):
    name = "modèle 2\r\nSet-Cookie: a=%41"
    (models / "v2").rename(models / name)
    page = {"Origin": "https://example.org", "Authorization": f"Bearer {TOKEN}"}
    with serving(models / "v1", "--token", TOKEN, "--model-dir", models, "--cors", "https://Example.org/") as server:
        for wanted in ("v1", name):
            assert server.ask("/model", {"model_file": wanted}, "PUT", page)[0] == 204
            model_id = server.ask("/status", headers=page)[1]["model_id"]
            for route in ("parse", "parse/batch", "explain"):
                response, _ = server.request(f"/model/{route}", {"text": "hi", "texts": ["/stop"]}, headers=page)
                assert unquote(response.getheader("X-Dietlite-Model")) == wanted
                assert response.getheader("X-Dietlite-Model-Id") == model_id
                assert response.getheader("Access-Control-Allow-Origin") == page["Origin"]
                assert "X-Dietlite-Model" in response.getheader("Access-Control-Expose-Headers")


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
        assert "dietlite_texts_total 280.0" in server.ask(f"/metrics?token={TOKEN}")[1]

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


def test_a_foreign_host_or_origin_and_huge_headers_are_refused(api):
    for headers, status in (
        ({"Host": f"rebound.example:{api.port}"}, 403),
        ({"Origin": "https://foreign.example"}, 403),
        ({"Cookie": "a" * 5_000_000}, 431),
    ):
        assert api.ask("/model/parse", {"text": "hi"}, headers=headers)[1]["code"] == status
    assert api.ask("/model/parse", {"text": "hi"}, headers={"Cookie": "a" * 60_000})[0] == 200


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
        ([SAVED / "v2/diet", "--cors", "example.org"], "such as https://example.org"),
        ([SAVED / "v2/diet", "--allow-host", "https://example.org"], "such as bot.example.org"),
        ([SAVED / "v2/diet", "--duckling-url", "http://127.0.0.1:9", "--duckling-locale", "french"], "such as fr_FR"),
    ):
        status, _, err = cli("serve", *arguments)
        assert status != 0
        assert message in err
