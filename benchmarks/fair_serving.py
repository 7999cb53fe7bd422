"""Times short requests to a server that another client keeps busy with batches of long texts.

It starts the server itself, on 127.0.0.1, and exits with 1 if the target is missed. docs/benchmarks.md has the figures.
"""

import argparse
import http.client
import json
import re
import subprocess
import sys
import time
from collections.abc import Iterable
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from statistics import median, quantiles

from inference import DIETLITE
from measuring import at_most

TARGET_MILLISECONDS = 250
PAUSE_SECONDS = 0.02  # between short requests
SENTENCE = "play some music by the beatles and wake me up at seven tomorrow "
LONG_TEXTS = [f"{number} {SENTENCE * 60}" for number in range(256)]  # 781 tokens each, and nearly 1 MB in all


def post(port: int, path: str, body: dict, timeout: float) -> None:
    connection = http.client.HTTPConnection("127.0.0.1", port, timeout=timeout)
    try:
        connection.request("POST", path, json.dumps(body))
        reply = connection.getresponse()
        content = reply.read()
    finally:
        connection.close()
    if reply.status != 200:
        sys.exit(f"A request failed: {content[:200]!r}")


def send_batches(port: int, until: float) -> int:
    """Sends one batch after another, and hangs up on the last. Returns how many were answered."""
    answered = 0
    while (seconds_left := until - time.perf_counter()) > 0:
        try:
            post(port, "/model/parse/batch", {"texts": LONG_TEXTS}, timeout=seconds_left)
        except TimeoutError:
            break
        answered += 1
    return answered


def time_short_requests(port: int, until: float) -> list[float]:
    milliseconds = []
    while (started := time.perf_counter()) < until:
        post(port, "/model/parse", {"text": "wake me up at seven tomorrow"}, timeout=600)
        milliseconds.append(1000 * (time.perf_counter() - started))
        time.sleep(PAUSE_SECONDS)
    return milliseconds


def announced_port(log: Iterable[str]) -> int:
    """Waits until the server names its port. Exits with the server's own message if it ends first."""
    lines = []
    for line in log:
        if announcement := re.search(r"Serving on .*:(\d+),", line):
            return int(announcement[1])
        lines.append(line)
    sys.exit("".join(lines))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("model", type=Path, help="a run's folder")
    parser.add_argument("--seconds", type=float, default=30)
    options = parser.parse_args()
    command = [*DIETLITE, "serve", options.model, "--port", "0"]
    with subprocess.Popen(command, stderr=subprocess.PIPE, text=True) as server, ThreadPoolExecutor(1) as other_client:
        try:
            port = announced_port(server.stderr)
            until = time.perf_counter() + options.seconds
            batches = other_client.submit(send_batches, port, until)
            milliseconds = time_short_requests(port, until)
            print(f"Batches answered: {batches.result()}. Short requests: {len(milliseconds)}.")
        finally:
            server.terminate()
    print(f"Median: {median(milliseconds):.1f} ms. Longest: {max(milliseconds):.1f} ms.")
    percentile = quantiles(milliseconds, n=100, method="inclusive")[-1]
    sys.exit(0 if at_most("99th percentile, ms", percentile, TARGET_MILLISECONDS) else 1)


if __name__ == "__main__":
    main()
