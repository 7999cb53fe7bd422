"""A server on loopback that speaks OpenAI's chat protocol, and answers as a test tells it to."""

import http.server
import json
import threading
from contextlib import contextmanager, suppress
from typing import NamedTuple


class Asked(NamedTuple):
    path: str
    headers: dict
    body: dict

    @property
    def text(self):
        return json.loads(self.body["messages"][-1]["content"])["message"]

    @property
    def choices(self):
        return self.body["response_format"]["json_schema"]["schema"]["properties"]["intent"]["enum"]


def saying(content):
    return 200, json.dumps({"choices": [{"message": {"role": "assistant", "content": content}}]})


def choosing(intent):
    return saying(json.dumps({"intent": intent}))


class _Handler(http.server.BaseHTTPRequestHandler):
    def do_POST(self):
        llm = self.server
        asked = Asked(self.path, dict(self.headers), json.loads(self.rfile.read(int(self.headers["Content-Length"]))))
        llm.asked.append(asked)
        llm.may_answer.wait()
        status, body = llm.answer(asked) if callable(llm.answer) else llm.answer
        with suppress(ConnectionError):  # the client has given up
            self.send_response(status)
            self.send_header("Location", "/elsewhere")
            self.end_headers()
            for piece in [body] if isinstance(body, str) else body:
                self.wfile.write(piece.encode())

    def log_message(self, *_):
        pass


class _Server(http.server.ThreadingHTTPServer):
    daemon_threads = False  # so that closing the server waits for its handlers
    request_queue_size = 128


@contextmanager
def mock_llm(intent):
    """`answer` is a status and a body, or a function from what was asked to those. Without `may_answer`, it hangs."""
    with _Server(("127.0.0.1", 0), _Handler) as llm:
        llm.url = f"http://127.0.0.1:{llm.server_port}/v1"
        llm.flags = ("--llm-url", llm.url, "--llm-model", "small")
        llm.asked = []
        llm.answer = choosing(intent)
        llm.may_answer = threading.Event()
        llm.may_answer.set()
        threading.Thread(target=llm.serve_forever, args=(0.01,), daemon=True).start()
        try:
            yield llm
        finally:
            llm.may_answer.set()
            llm.shutdown()
