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
from itertools import cycle
from pathlib import Path
from statistics import median
from typing import NamedTuple

from measuring import TRAIN, timed, verdict

import dietlite

DIETLITE = [sys.executable, "-c", "from dietlite.cli import main; main()"]
CONNECTIONS, LOAD_SECONDS, REPEATS = 32, 10, 5


class Targets(NamedTuple):
    milliseconds: float
    sentences: float
    start: float
    megabytes: float
    requests: float


TARGETS = {"sparse": Targets(1, 5000, 0.6, 150, 700), "sparse+minilm": Targets(6, 500, 2, 400, 150)}
# Linux hands a parent's peak on to its child, so the child reads its own.
PEAK = """
import sys, dietlite
dietlite.load(sys.argv[1]).parse_batch(sys.stdin.read().splitlines())
print(next(line.split()[1] for line in open("/proc/self/status") if line.startswith("VmHWM")))
"""


def seconds(work, *arguments) -> float:
    started = time.perf_counter()
    work(*arguments)
    return time.perf_counter() - started


def in_process(run: Path, texts: list[str]) -> tuple[list[float], list[float]]:
    """Each time with a newly loaded model, which has seen none of the words."""
    singly = [
        1000 * median(seconds(model.parse, text) for text in texts) for model in map(dietlite.load, [run] * REPEATS)
    ]
    together = [len(texts) / seconds(model.parse_batch, texts) for model in map(dietlite.load, [run] * REPEATS)]
    return singly, together


async def ask_repeatedly(port: int, texts: list[str], until: float) -> int:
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
        reply = await reader.readexactly(int(re.search(rb"content-length: (\d+)", head)[1]))
        if not head.startswith(b"HTTP/1.1 200") or json.loads(reply)["text"] != text:
            sys.exit(f"A request failed: {head + reply}")
    return 0


def over_http(run: Path, texts: list[str]) -> list[float]:
    """One worker. The client runs on the same cores."""

    async def load(port: int) -> float:
        started = time.perf_counter()
        clients = (ask_repeatedly(port, texts[at::CONNECTIONS], started + LOAD_SECONDS) for at in range(CONNECTIONS))
        return sum(await asyncio.gather(*clients)) / (time.perf_counter() - started)

    with subprocess.Popen([*DIETLITE, "serve", run, "--port", "0"], stderr=subprocess.PIPE, text=True) as server:
        try:
            port = int(re.search(r":(\d+),", server.stderr.readline())[1])
            return [asyncio.run(load(port)) for _ in range(3)]
        finally:
            server.terminate()


def measure(features: str, run: Path) -> list[bool]:
    texts = [json.loads(line)["text"] for line in (run / "predictions.jsonl").read_bytes().splitlines()]
    peak = subprocess.check_output([sys.executable, "-c", PEAK, run], input="\n".join(texts), text=True)
    starts = [timed([*DIETLITE, "predict", str(run), texts[0]])[0] for _ in range(REPEATS)]
    figures = Targets(*in_process(run, texts), starts, [int(peak) * 1024 / 1e6], over_http(run, texts))
    met = []
    for name, runs, target in zip(Targets._fields, figures, TARGETS[features], strict=True):
        is_met = median(runs) >= target if name in ("sentences", "requests") else median(runs) <= target
        met.append(
            verdict(f"{features}, {name} ({min(runs):.2f} to {max(runs):.2f})", median(runs), f"{target}", is_met)
        )
    return met


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--only", nargs="+", choices=TARGETS, default=list(TARGETS))
    parser.add_argument("--runs", type=Path, default=Path("outputs/inference"), help="has a run named after each")
    options, met = parser.parse_args(), []
    for features in options.only:
        if not ((run := options.runs / features) / "metrics.json").exists():
            timed([*TRAIN, "dataset=nlu_benchmark", f"features={features}", f"hydra.run.dir='{run}'"])
        met += measure(features, run)
    sys.exit(0 if all(met) else 1)


if __name__ == "__main__":
    main()
