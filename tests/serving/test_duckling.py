import asyncio
import http.server
import json
import threading
from urllib.parse import parse_qs

import pytest
from helpers import ROOT
from running_server import serving

from dietlite.errors import ConfigError
from dietlite.serving import duckling
from dietlite.serving.duckling import duckling_options

SAVED = ROOT / "tests/saved"
NOTHING_GIVEN = {"url": "http://127.0.0.1:8000", "locale": None, "timezone": None, "dimensions": None}


@pytest.mark.parametrize(
    ("given", "field", "sent"),
    [
        ({}, "locale", "en_US"),
        ({"locale": "fr-fr"}, "locale", "fr_FR"),
        ({"locale": "de"}, "locale", "de_XX"),
        ({"timezone": "europe/paris"}, "tz", "Europe/Paris"),
        ({"dimensions": "Time, number,"}, "dims", '["time", "number"]'),
    ],
)
def test_options_are_spelt_as_duckling_reads_them(given, field, sent):
    assert duckling_options(**NOTHING_GIVEN | given)[field] == sent


@pytest.mark.parametrize(
    ("given", "message"),
    [
        ({"url": "127.0.0.1:8000"}, "begins with http"),
        ({"url": "http://127.0.0.1:port"}, "begins with http"),
        ({"url": None, "locale": "fr_FR"}, "no effect without --duckling-url"),
        ({"locale": "french"}, "such as fr_FR"),
        ({"locale": "xx_XX"}, "no language 'xx'"),
        ({"timezone": "Europe/Pariss"}, "Did you mean Europe/Paris"),
        ({"timezone": "+01:00"}, "no time zone"),
        ({"dimensions": "time,numbers"}, "Did you mean number"),
    ],
)
def test_what_duckling_would_ignore_is_refused(given, message):
    with pytest.raises(ConfigError, match=message):
        duckling_options(**NOTHING_GIVEN | given)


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
        server.ask("/model/parse", {"text": "due", "locale": "it-it", "timezone": "europe/rome"})
        assert server.ask("/model/parse", {"text": "due", "locale": "italian"})[0] == 400
    assert [one["value"] for one in reply["entities"] if one["entity"] == "number"] == [7]
    wanted = {"locale": "fr_FR", "tz": "UTC", "dims": '["number"]', "reftime": "1647331200000", "text": "2 ou 3"}
    usual, italian = mock_duckling.forms
    assert usual == {key: [value] for key, value in wanted.items()}
    assert (italian["locale"], italian["tz"]) == (["it_IT"], ["Europe/Rome"])


@pytest.mark.slow
def test_a_duckling_that_hangs_is_left_alone_for_a_while(mock_duckling, monkeypatch):
    monkeypatch.setattr(duckling, "_WAIT_SECONDS", 0.3)
    mock_duckling.hangs = True
    client = duckling.Duckling(mock_duckling.url, {})
    assert [asyncio.run(client.entities("today", {})) for _ in range(3)] == [None] * 3
    assert len(mock_duckling.forms) <= 1
