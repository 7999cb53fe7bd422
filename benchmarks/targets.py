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

from measuring import TRAIN, matrix_product_gflops, timed, verdict

from dietlite.data.corpora import nlu_benchmark
from dietlite.data.download import cache_folder
from dietlite.reports.report import report
from dietlite.runs.groups import find_runs, group_runs

MINILM = "sentence-transformers/all-MiniLM-L6-v2"
MPNET = "features.encoder=sentence-transformers/all-mpnet-base-v2"
BEST = "features=sparse+mpnet"
FOLDS, SEEDS = "dataset=nlu_benchmark dataset.fold=range(1,11)", "seed=0,1,2"


@dataclass(frozen=True)
class Score:
    sweep: str
    least: dict[str, float]  # by task


@dataclass(frozen=True)
class Speed:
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
    """On one thread: sweeps side by side use the cores better than threads do."""
    command = [*TRAIN, "-m", *SCORES[name].sweep.split(), f"hydra.sweep.dir='{out / name}'"]
    subprocess.run(command, env=os.environ | {"OMP_NUM_THREADS": "1"}, stdout=subprocess.DEVNULL, check=True)


def check_scores(name: str, out: Path) -> list[bool]:
    report(out / name)
    [group] = group_runs(find_runs(out / name))
    means = {task: mean(group.scores(task)) for task in SCORES[name].least}
    return [
        verdict(f"{name}, {task}", means[task], f"{least}", means[task] >= least)
        for task, least in SCORES[name].least.items()
    ]


def time_fold(features: str, fold: int, run: Path) -> tuple[float, float]:
    """The seconds and peak gigabytes of the whole command, with an empty cache."""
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
    target = SPEEDS[name]
    runs = [time_fold(target.features, fold, out / name / f"{fold}") for fold in target.folds]
    print(f"{name}:", ", ".join(f"{seconds:.0f} s and {gigabytes:.2f} GB" for seconds, gigabytes in runs))
    seconds, gigabytes = median(run[0] for run in runs), max(run[1] for run in runs)
    return [
        verdict(f"{name}, seconds", seconds, f"{target.seconds}", seconds <= target.seconds),
        verdict(f"{name}, gigabytes", gigabytes, f"{target.gigabytes}", gigabytes <= target.gigabytes),
    ]


def check_encoding() -> list[bool]:
    """All texts of a fold into an empty cache."""
    from dietlite.features.encoders.cache import CachedEncoder
    from dietlite.features.encoders.hub import locate
    from dietlite.features.encoders.protocol import Pooling
    from dietlite.features.featurizer import Featurizer
    from dietlite.models.pretrained import Pretrained

    texts = [example.text for examples in vars(nlu_benchmark(1)).values() for example in examples]
    encoder = Pretrained(locate(MINILM, None), Pooling())
    with tempfile.TemporaryDirectory() as cache, patch.dict(os.environ, DIETLITE_CACHE=cache):
        started = time.perf_counter()
        Featurizer(None, None, CachedEncoder(encoder, gigabytes=1))(texts)
        seconds = time.perf_counter() - started
    return [verdict("encoding, seconds", seconds, f"{ENCODING_SECONDS}", seconds <= ENCODING_SECONDS)]


def check_epoch() -> list[bool]:
    """An epoch's matrix products, as torch counts them, against this machine's rate on a large one."""
    from torch.utils.flop_counter import FlopCounterMode

    from dietlite import fit

    settings = {"dataset": "nlu_benchmark", "dataset.hold_out": 0, "trainer.accelerator": "cpu"}
    with tempfile.TemporaryDirectory() as folder:
        with FlopCounterMode(display=False) as counter:
            fit(Path(folder, "counted"), settings | {"trainer.max_epochs": 1})
        before = matrix_product_gflops()
        epoch = fit(Path(folder, "timed"), settings | {"trainer.max_epochs": 5, "costs.energy": True})["costs"]["epoch"]
    work, rate = counter.get_total_flops() / 1e9, mean([before, matrix_product_gflops()])
    print(f"epoch: {work:.0f} GFLOP in {epoch['seconds']:.1f} ± {epoch['seconds_sd']:.1f} s, at {rate:.0f} GFLOP/s")
    percent = 100 * work / epoch["seconds"] / rate
    return [verdict("epoch, percent of that rate", percent, f"{PERCENT_OF_RATE}", percent >= PERCENT_OF_RATE)]


def main() -> None:
    parser, names = argparse.ArgumentParser(description=__doc__), [*SCORES, *SPEEDS, "encoding", "epoch"]
    parser.add_argument("--only", nargs="+", choices=names, default=names)
    parser.add_argument("--out", type=Path, default=Path("outputs/targets"), help="delete it after changing the code")
    parser.add_argument("--jobs", type=int, default=os.cpu_count(), help="sweeps side by side")
    options = parser.parse_args()

    scores = [name for name in options.only if name in SCORES]
    with ThreadPoolExecutor(options.jobs) as pool:
        list(pool.map(lambda name: sweep(name, options.out), scores))
    met = [result for name in scores for result in check_scores(name, options.out)]
    met += [result for name in options.only if name in SPEEDS for result in check_speed(name, options.out)]
    met += check_encoding() if "encoding" in options.only else []
    met += check_epoch() if "epoch" in options.only else []
    if len(scores) < len(options.only):
        print(f"{os.cpu_count()} cores at {matrix_product_gflops():.0f} GFLOP/s. The targets are set for 2 at 130.")
    sys.exit(0 if all(met) else 1)


if __name__ == "__main__":
    main()
