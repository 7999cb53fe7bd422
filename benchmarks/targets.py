"""Measures the defaults against the project's targets. docs/benchmarks.md has the figures.

Finished runs are kept, so the command can be stopped and repeated. It exits with 1 if a target is missed.
"""

import argparse
import os
import subprocess
import sys
import tempfile
import time
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from pathlib import Path
from statistics import mean
from unittest.mock import patch

from measuring import TRAIN, at_least, at_most, matrix_product_gflops

from dietlite.data.corpora import nlu_benchmark
from dietlite.evaluation.reports.report import report
from dietlite.storage.groups import find_runs, group_runs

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


SCORES = {
    "nlu-sparse": Score(f"{FOLDS} features=sparse", {"intent": 89.3, "entity_overlap": 85.3}),
    "nlu-glove": Score(f"{FOLDS} features=sparse+glove", {"intent": 90.2, "entity_overlap": 86.2}),
    "nlu-minilm": Score(f"{FOLDS} features=sparse+minilm", {"intent": 92.0, "entity_overlap": 87.2}),
    "atis": Score(f"dataset=atis features=sparse+glove {SEEDS}", {"intent": 96.5, "entity_exact": 95.5}),
    "snips": Score(f"dataset=snips features=sparse+glove {SEEDS}", {"intent": 97.6, "entity_exact": 95.8}),
    "nlu-best": Score(f"{FOLDS} {BEST}", {"intent": 92.5, "entity_overlap": 88.0}),
    "atis-best": Score(f"dataset=atis {BEST} {SEEDS}", {"intent": 97.5, "entity_exact": 96.1}),
    "snips-best": Score(f"dataset=snips {BEST} {SEEDS}", {"intent": 98.6, "entity_exact": 97.0}),
    "nlupp-few": Score(f"dataset=nlupp dataset.train_on=fold features=sparse+minilm {SEEDS}", {"intent": 77.0}),
    "nlupp": Score(f"dataset=nlupp features=sparse+minilm {SEEDS}", {"intent": 92.0}),
    "banking77": Score("dataset=banking77 features=sparse+minilm seed=0", {"intent": 93.0}),
    "banking77-10": Score(f"dataset=banking77 dataset.shots=10 {MPNET} seed=0,1", {"intent": 83.0}),
}
ENCODING_SECONDS = 30


def sweep(name: str, out: Path) -> None:
    """Trains the sweep of that name on one thread: sweeps side by side use the cores better than threads do."""
    command = [*TRAIN, "-m", *SCORES[name].sweep.split(), f"hydra.sweep.dir='{out / name}'"]
    subprocess.run(command, env=os.environ | {"OMP_NUM_THREADS": "1"}, stdout=subprocess.DEVNULL, check=True)


def check_scores(name: str, out: Path) -> list[bool]:
    """Prints a finished sweep's report, and compares its mean scores with their targets."""
    report(out / name)
    [group] = group_runs(find_runs(out / name))
    return [at_least(f"{name}, {task}", mean(group.scores(task)), least) for task, least in SCORES[name].least.items()]


def check_encoding() -> list[bool]:
    """Times MiniLM on all texts of a fold, with an empty cache."""
    from dietlite.features.encoders.cache import CachedEncoder
    from dietlite.features.encoders.hub import locate
    from dietlite.features.encoders.protocol import Pooling
    from dietlite.models.pretrained import Pretrained
    from dietlite.text.tokenizer import tokenize

    fold = nlu_benchmark(1)
    texts = [example.text for example in (*fold.train, *fold.valid, *fold.test)]
    encoder = Pretrained(locate(MINILM, None), Pooling())
    with tempfile.TemporaryDirectory() as cache, patch.dict(os.environ, DIETLITE_CACHE=cache):
        started = time.perf_counter()
        CachedEncoder(encoder, gigabytes=1).encode(texts, list(map(tokenize, texts)))
        seconds = time.perf_counter() - started
    return [at_most("encoding, seconds", seconds, ENCODING_SECONDS)]


def main() -> None:
    names = [*SCORES, "encoding"]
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
    if "encoding" in options.only:
        met += check_encoding()
        print(f"{os.cpu_count()} cores at {matrix_product_gflops():.0f} GFLOP/s. The targets are set for 2 at 130.")
    sys.exit(0 if all(met) else 1)


if __name__ == "__main__":
    main()
