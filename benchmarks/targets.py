"""Measures the defaults against the project's targets. docs/benchmarks.md has the figures.

Finished runs are kept, so the command can be stopped and repeated. It exits with 1 if a target is missed.
"""

import argparse
import os
import shutil
import subprocess
import sys
import tempfile
import time
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from pathlib import Path
from statistics import mean, median
from unittest.mock import patch

from measuring import TRAIN, Cost, at_least, at_most, matrix_product_gflops, timed

from dietlite.data.corpora import nlu_benchmark
from dietlite.data.download import cache_folder
from dietlite.reports.report import report
from dietlite.runs.groups import find_runs, group_runs

MINILM = "sentence-transformers/all-MiniLM-L6-v2"
MPNET = "features.encoder=sentence-transformers/all-mpnet-base-v2"
BEST = "features=sparse+mpnet"
FOLDS = "dataset=nlu_benchmark dataset.fold=range(1,11)"
SEEDS = "seed=0,1,2"


@dataclass(frozen=True)
class Score:
    """A sweep, and the least mean F1 that it should reach."""

    sweep: str
    least: dict[str, float]  # by task


@dataclass(frozen=True)
class Speed:
    """Folds of NLU-Benchmark, and the most that one of them should take."""

    features: str
    folds: tuple[int, ...]
    seconds: float
    gigabytes: float = float("inf")


SCORES = {
    "nlu-sparse": Score(f"{FOLDS} features=sparse", {"intent": 89.3, "entity_overlap": 85.3}),
    "nlu-glove": Score(f"{FOLDS} features=sparse+glove", {"intent": 90.2, "entity_overlap": 86.2}),
    "nlu-minilm": Score(f"{FOLDS} features=sparse+minilm", {"intent": 92.0, "entity_overlap": 87.2}),
    "atis": Score(f"dataset=atis features=sparse+glove {SEEDS}", {"intent": 96.5, "entity_exact": 95.5}),
    "snips": Score(f"dataset=snips features=sparse+glove {SEEDS}", {"intent": 97.6, "entity_exact": 95.8}),
    "nlu-best": Score(f"{FOLDS} {BEST}", {"intent": 92.5, "entity_overlap": 88.0}),
    "atis-best": Score(f"dataset=atis {BEST} {SEEDS}", {"intent": 97.5, "entity_exact": 96.1}),
    "snips-best": Score(f"dataset=snips {BEST} {SEEDS}", {"intent": 98.6, "entity_exact": 97.0}),
    "banking77": Score("dataset=banking77 features=sparse+minilm seed=0", {"intent": 93.0}),
    "banking77-10": Score(f"dataset=banking77 dataset.shots=10 {MPNET} seed=0,1", {"intent": 83.0}),
}
SPEEDS = {"speed-sparse": Speed("sparse", (8, 9), 120, 1.5), "speed-minilm": Speed("sparse+minilm", (4, 5), 150)}
ENCODING_SECONDS = 30
PERCENT_OF_RATE = 35


def sweep(name: str, out: Path) -> None:
    """Trains the sweep of that name on one thread: sweeps side by side use the cores better than threads do."""
    command = [*TRAIN, "-m", *SCORES[name].sweep.split(), f"hydra.sweep.dir='{out / name}'"]
    subprocess.run(command, env=os.environ | {"OMP_NUM_THREADS": "1"}, stdout=subprocess.DEVNULL, check=True)


def check_scores(name: str, out: Path) -> list[bool]:
    """Prints a finished sweep's report, and compares its mean scores with their targets."""
    report(out / name)
    [group] = group_runs(find_runs(out / name))
    return [at_least(f"{name}, {task}", mean(group.scores(task)), least) for task, least in SCORES[name].least.items()]


def time_fold(features: str, fold: int, run: Path) -> Cost:
    """Measures the whole training command, with an empty cache."""
    shutil.rmtree(run, ignore_errors=True)
    command = [
        *TRAIN,
        "dataset=nlu_benchmark",
        f"dataset.fold={fold}",
        f"features={features}",
        f"hydra.run.dir='{run}'",
    ]
    nlu_benchmark(fold)  # downloads are not timed
    with tempfile.TemporaryDirectory() as cache:
        env = {"DIETLITE_DATA": str(cache_folder())} | os.environ | {"DIETLITE_CACHE": cache}
        return timed(command, env)


def check_speed(name: str, out: Path) -> list[bool]:
    """Times each of the target's folds."""
    target = SPEEDS[name]
    costs = [time_fold(target.features, fold, out / name / f"{fold}") for fold in target.folds]
    print(f"{name}:", ", ".join(f"{cost.seconds:.0f} s and {cost.gigabytes:.2f} GB" for cost in costs))
    return [
        at_most(f"{name}, seconds", median(cost.seconds for cost in costs), target.seconds),
        at_most(f"{name}, gigabytes", max(cost.gigabytes for cost in costs), target.gigabytes),
    ]


def check_encoding() -> list[bool]:
    """Times MiniLM on all texts of a fold, with an empty cache."""
    from dietlite.features.encoders.cache import CachedEncoder
    from dietlite.features.encoders.hub import locate
    from dietlite.features.encoders.protocol import Pooling
    from dietlite.features.featurizer import Featurizer
    from dietlite.models.pretrained import Pretrained

    fold = nlu_benchmark(1)
    texts = [example.text for example in (*fold.train, *fold.valid, *fold.test)]
    encoder = Pretrained(locate(MINILM, None), Pooling())
    with tempfile.TemporaryDirectory() as cache, patch.dict(os.environ, DIETLITE_CACHE=cache):
        started = time.perf_counter()
        Featurizer(None, None, CachedEncoder(encoder, gigabytes=1))(texts)
        seconds = time.perf_counter() - started
    return [at_most("encoding, seconds", seconds, ENCODING_SECONDS)]


def check_epoch() -> list[bool]:
    """Compares an epoch's rate of matrix products, as torch counts them, with this machine's on a large one."""
    from torch.utils.flop_counter import FlopCounterMode

    from dietlite import fit

    settings = {"dataset": "nlu_benchmark", "dataset.hold_out": 0, "trainer.accelerator": "cpu"}
    with tempfile.TemporaryDirectory() as folder:
        with FlopCounterMode(display=False) as counter:
            fit(Path(folder, "counted"), settings | {"trainer.max_epochs": 1})
        rate_before = matrix_product_gflops()
        metrics = fit(Path(folder, "timed"), settings | {"trainer.max_epochs": 5, "costs.energy": True})
    epoch = metrics["costs"]["epoch"]
    work = counter.get_total_flops() / 1e9
    rate = mean([rate_before, matrix_product_gflops()])
    print(f"epoch: {work:.0f} GFLOP in {epoch['seconds']:.1f} ± {epoch['seconds_sd']:.1f} s, at {rate:.0f} GFLOP/s")
    percent = 100 * work / epoch["seconds"] / rate
    return [at_least("epoch, percent of that rate", percent, PERCENT_OF_RATE)]


def main() -> None:
    names = [*SCORES, *SPEEDS, "encoding", "epoch"]
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--only", nargs="+", choices=names, default=names)
    parser.add_argument("--out", type=Path, default=Path("outputs/targets"), help="delete it after changing the code")
    parser.add_argument("--jobs", type=int, default=os.cpu_count(), help="sweeps side by side")
    options = parser.parse_args()

    scores = [name for name in options.only if name in SCORES]
    with ThreadPoolExecutor(options.jobs) as pool:
        list(pool.map(lambda name: sweep(name, options.out), scores))
    met = []
    for name in scores:
        met += check_scores(name, options.out)
    for name in options.only:
        if name in SPEEDS:
            met += check_speed(name, options.out)
    if "encoding" in options.only:
        met += check_encoding()
    if "epoch" in options.only:
        met += check_epoch()
    if len(scores) < len(options.only):
        print(f"{os.cpu_count()} cores at {matrix_product_gflops():.0f} GFLOP/s. The targets are set for 2 at 130.")
    sys.exit(0 if all(met) else 1)


if __name__ == "__main__":
    main()
