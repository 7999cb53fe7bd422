"""`dietlite serve` in a process of its own."""

import http.client
import json
import re
import subprocess
import sys
import time
from contextlib import closing, contextmanager

TOKEN = "s3cret"


class Server:
    def __init__(self, process):
        self.process = process
        lines = []
        while not (announcement := re.search(r"Serving on .*:(\d+),", "".join(lines))):
            lines.append(process.stderr.readline())
            assert lines[-1], "".join(lines)
        self.port = int(announcement[1])

    def ask(self, path, body=None, method=None, headers=None):
        """The status, and the reply as JSON where it is that."""
        response, text = self.request(path, body, method, headers)
        is_json = text and response.getheader("content-type") == "application/json"
        return response.status, json.loads(text) if is_json else text

    def request(self, path, body=None, method=None, headers=None):
        """The response, and its text."""
        content = json.dumps(body).encode() if isinstance(body, dict | list) else body
        with closing(http.client.HTTPConnection("127.0.0.1", self.port, timeout=60)) as connection:
            connection.request(method or ("GET" if body is None else "POST"), path, content, headers or {})
            response = connection.getresponse()
            return response, response.read().decode()

    def parse(self, text):
        return self.ask("/model/parse", {"text": text, "token": TOKEN})


@contextmanager
def serving(*arguments, python=sys.executable, **options):
    command = [python, "-c", "from dietlite.cli import main; main()", "serve", *arguments, "--port", "0"]
    with subprocess.Popen(command, stderr=subprocess.PIPE, stdout=subprocess.PIPE, text=True, **options) as process:
        try:
            yield Server(process)
        finally:
            process.terminate()


def wait_until(condition, seconds=30):
    deadline = time.monotonic() + seconds
    while not condition():
        assert time.monotonic() < deadline, "It did not happen in time."
        time.sleep(0.02)
