"""Measures `model=diet` with its defaults against the project's targets, and prints the tables of docs/benchmarks.md.

Finished runs are kept, so the command can be stopped and repeated. It exits with 1 if a target is missed.
"""

import argparse
import json
import os
import subprocess
import sys
import tempfile
import time
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from pathlib import Path
from statistics import mean, median, stdev

TRAIN = [sys.executable, "-m", "dietlite.train", "trainer.accelerator=cpu"]
SECONDS, GIGABYTES, AT_GFLOPS = 120, 1.5, 130


@dataclass(frozen=True)
class Target:
    dataset: str
    features: str
    intent: float
    entity: float

    @property
    def rule(self) -> str:
        return "overlap" if self.dataset == "nlu_benchmark" else "exact"

    @property
    def repeats(self) -> list[str]:
        if self.dataset == "nlu_benchmark":
            return [f"dataset.fold={fold}" for fold in range(1, 11)]
        return [f"seed={seed}" for seed in range(3)]


TARGETS = {
    "nlu-sparse": Target("nlu_benchmark", "sparse", 89.3, 85.3),
    "nlu-glove": Target("nlu_benchmark", "sparse+glove", 90.2, 86.2),
    "atis": Target("atis", "sparse+glove", 96.5, 95.5),
    "snips": Target("snips", "sparse+glove", 97.6, 95.8),
}


def train(target: Target, repeat: str, folder: Path) -> dict:
    """On one thread: runs side by side use the cores better than threads do."""
    run = folder / repeat.replace("=", "-")
    command = [*TRAIN, f"dataset={target.dataset}", f"features={target.features}", repeat, f"hydra.run.dir='{run}'"]
    done = subprocess.run(command, env=os.environ | {"OMP_NUM_THREADS": "1"}, capture_output=True, text=True)
    if done.returncode:
        sys.exit(done.stderr)
    print(f"Finished {run}", file=sys.stderr)
    return json.loads((run / "metrics.json").read_text("utf-8"))


def measure_scores(target: Target, folder: Path, jobs: int) -> bool:
    with ThreadPoolExecutor(jobs) as pool:
        runs = list(pool.map(lambda repeat: train(target, repeat, folder), target.repeats))
    tasks = ("intent", "entity_overlap", "entity_exact")
    scores = {task: [100 * run["test"][task]["micro"]["f1"] for run in runs] for task in tasks}
    met = mean(scores["intent"]) >= target.intent and mean(scores[f"entity_{target.rule}"]) >= target.entity
    cells = [target.dataset, " + ".join(runs[0]["features"]), str(len(runs))]
    cells += [f"{mean(values):.2f} ± {stdev(values):.2f}" for values in scores.values()]
    cells += [f"{target.intent} / {target.entity} {target.rule}: {'met' if met else 'missed'}"]
    print(f"| {' | '.join(cells)} |", flush=True)
    return met


def time_one_fold() -> tuple[float, float]:
    """The seconds and peak gigabytes of the whole command."""
    with tempfile.TemporaryDirectory() as run:
        started = time.perf_counter()
        job = subprocess.Popen([*TRAIN, "dataset=nlu_benchmark", f"hydra.run.dir='{run}'"], stdout=subprocess.DEVNULL)
        _, status, usage = os.wait4(job.pid, 0)
        if status:
            sys.exit("The timed run failed.")
        return time.perf_counter() - started, usage.ru_maxrss * (1 if sys.platform == "darwin" else 1024) / 1e9


def matrix_product_gflops(size: int = 2048) -> float:
    import torch

    matrix, seconds = torch.randn(size, size), []
    for _ in range(20):
        started = time.perf_counter()
        matrix @ matrix
        seconds.append(time.perf_counter() - started)
    return 2 * size**3 / median(seconds) / 1e9


def measure_speed() -> bool:
    seconds, gigabytes = zip(*(time_one_fold() for _ in range(3)), strict=True)
    met = median(seconds) <= SECONDS and max(gigabytes) <= GIGABYTES
    print(
        f"\nOne sparse fold: {median(seconds):.0f} s (3 runs, {min(seconds):.0f} to {max(seconds):.0f}) and "
        f"{max(gigabytes):.2f} GB on {os.cpu_count()} cores at {matrix_product_gflops():.0f} GFLOP/s. "
        f"Target: {SECONDS} s and {GIGABYTES} GB at {AT_GFLOPS} GFLOP/s: {'met' if met else 'missed, unscaled'}."
    )
    return met


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--only", nargs="+", choices=[*TARGETS, "speed"], default=[*TARGETS, "speed"])
    parser.add_argument("--out", type=Path, default=Path("outputs/targets"), help="delete it after changing the code")
    parser.add_argument("--jobs", type=int, default=min(os.cpu_count() or 1, 10), help="runs side by side")
    options = parser.parse_args()

    met = []
    if names := [name for name in options.only if name in TARGETS]:
        print("| Corpus | Features | Runs | Intent | Entity, overlap | Entity, exact | Target |\n" + "| --- " * 7 + "|")
        met += [measure_scores(TARGETS[name], options.out / name, options.jobs) for name in names]
    if "speed" in options.only:
        met.append(measure_speed())
    sys.exit(0 if all(met) else 1)


if __name__ == "__main__":
    main()
