"""Measures parsing and serving against their targets. docs/benchmarks.md has the figures.

It trains fold 1 of NLU-Benchmark unless it is given runs, and exits with 1 if a target is missed.
"""

import argparse
import asyncio
import json
import re
import subprocess
import sys
import time
from collections.abc import Callable
from itertools import cycle
from pathlib import Path
from statistics import median
from typing import Any

from measuring import TRAIN, at_least, at_most, timed

import dietlite

DIETLITE = [sys.executable, "-c", "from dietlite.cli import main; main()"]
CONNECTIONS = 32
LOAD_SECONDS = 10
REPEATS = 5


TARGETS = {
    "sparse": {"milliseconds": 1, "sentences": 5000, "start": 0.6, "megabytes": 150, "requests": 700},
    "sparse+minilm": {"milliseconds": 6, "sentences": 500, "start": 2, "megabytes": 400, "requests": 150},
}
RATES = ("sentences", "requests")  # a second, so that more is better
# Linux hands a parent's peak on to its child, so the child reads its own.
PEAK = """
import sys, dietlite
dietlite.load(sys.argv[1]).parse_batch(sys.stdin.read().splitlines())
print(next(line.split()[1] for line in open("/proc/self/status") if line.startswith("VmHWM")))
"""


def seconds(work: Callable[[Any], object], argument: Any) -> float:
    """Times one call."""
    started = time.perf_counter()
    work(argument)
    return time.perf_counter() - started


def latency(run: Path, texts: list[str]) -> float:
    """Returns the median milliseconds of `parse`. The model is newly loaded, so it has cached none of the words."""
    model = dietlite.load(run)
    return 1000 * median(seconds(model.parse, text) for text in texts)


def throughput(run: Path, texts: list[str]) -> float:
    """Returns the sentences a second of `parse_batch`, with a newly loaded model."""
    model = dietlite.load(run)
    return len(texts) / seconds(model.parse_batch, texts)


async def ask_repeatedly(port: int, texts: list[str], until: float) -> int:
    """Sends requests over one connection until that time, and returns how many were answered."""
    reader, writer = await asyncio.open_connection("127.0.0.1", port)
    for count, text in enumerate(cycle(texts)):
        if time.perf_counter() > until:
            writer.close()
            return count
        body = json.dumps({"text": text}).encode()
        writer.write(
            b"POST /model/parse HTTP/1.1\r\nHost: localhost\r\nContent-Length: %d\r\n\r\n%s" % (len(body), body)
        )
        head = await reader.readuntil(b"\r\n\r\n")
        length = int(re.search(rb"content-length: (\d+)", head)[1])
        reply = await reader.readexactly(length)
        if not head.startswith(b"HTTP/1.1 200") or json.loads(reply)["text"] != text:
            sys.exit(f"A request failed: {head + reply}")
    return 0


def over_http(run: Path, texts: list[str]) -> list[float]:
    """Returns the requests a second of one worker, for three runs. The client runs on the same cores."""

    async def load(port: int) -> float:
        started = time.perf_counter()
        until = started + LOAD_SECONDS
        clients = [ask_repeatedly(port, texts[first::CONNECTIONS], until) for first in range(CONNECTIONS)]
        answered = await asyncio.gather(*clients)
        return sum(answered) / (time.perf_counter() - started)

    with subprocess.Popen([*DIETLITE, "serve", run, "--port", "0"], stderr=subprocess.PIPE, text=True) as server:
        try:
            port = int(re.search(r":(\d+),", server.stderr.readline())[1])
            return [asyncio.run(load(port)) for _ in range(3)]
        finally:
            server.terminate()


def measure(features: str, run: Path) -> list[bool]:
    """Measures a run's model on its own test texts, and compares each median with its target."""
    texts = [json.loads(line)["text"] for line in (run / "predictions.jsonl").read_bytes().splitlines()]
    peak_kibibytes = subprocess.check_output([sys.executable, "-c", PEAK, run], input="\n".join(texts), text=True)
    figures = {
        "start": [timed([*DIETLITE, "predict", str(run), texts[0]]).seconds for _ in range(REPEATS)],
        "milliseconds": [latency(run, texts) for _ in range(REPEATS)],
        "sentences": [throughput(run, texts) for _ in range(REPEATS)],
        "megabytes": [int(peak_kibibytes) * 1024 / 1e6],
        "requests": over_http(run, texts),
    }
    met = []
    for name, target in TARGETS[features].items():
        runs = figures[name]
        check = at_least if name in RATES else at_most
        met.append(check(f"{features}, {name} ({min(runs):.2f} to {max(runs):.2f})", median(runs), target))
    return met


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--only", nargs="+", choices=TARGETS, default=list(TARGETS))
    parser.add_argument("--runs", type=Path, default=Path("outputs/inference"), help="has a run named after each")
    options = parser.parse_args()

    met = []
    for features in options.only:
        run = options.runs / features
        if not (run / "metrics.json").exists():
            timed([*TRAIN, "dataset=nlu_benchmark", f"features={features}", f"hydra.run.dir='{run}'"])
        met += measure(features, run)
    sys.exit(0 if all(met) else 1)


if __name__ == "__main__":
    main()
