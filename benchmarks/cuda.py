"""Verifies `trainer.graph=true` on a GPU, and times it against its targets. It exits with 1 if anything falls short."""

import argparse
import subprocess
import sys
import tempfile
from itertools import pairwise
from pathlib import Path
from statistics import mean, median

from measuring import timed, verdict
from tensorboard.backend.event_processing.event_accumulator import EventAccumulator

from dietlite.runs.groups import find_runs, group_runs

TESTS = Path(__file__).parents[1] / "tests/test_fixed_shapes.py"
SPEED_UP, SECONDS, NOISE = 8, 60, 0.4
# The CPU's means of ten folds, as in docs/benchmarks.md.
ON_THE_CPU = {
    "sparse+glove": {"intent": 91.07, "entity_overlap": 86.83},
    "sparse+minilm": {"intent": 92.28, "entity_overlap": 87.29},
}


def step_milliseconds(train: list[str], run: Path) -> float:
    """Between the points of the loss's curve, each of which waits for the GPU. The first half is left to warm up."""
    timed([*train, "trainer.max_epochs=6", f"hydra.run.dir='{run}'"])
    points = EventAccumulator(str(run / "tensorboard")).Reload().Scalars("loss/total")
    later = points[len(points) // 2 :]
    pairs = pairwise(later)
    return median(1000 * (after.wall_time - before.wall_time) / (after.step - before.step) for before, after in pairs)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--features", choices=ON_THE_CPU, default="sparse+glove")
    parser.add_argument("--jobs", type=int, default=10, help="how many folds share the GPU")
    parser.add_argument("overrides", nargs="*", help="more settings for every run")
    options = parser.parse_args()
    train = [sys.executable, "-m", "dietlite.train", "dataset=nlu_benchmark", "trainer.accelerator=cuda"]
    train += [f"features={options.features}", *options.overrides]

    with tempfile.TemporaryDirectory() as folder:
        eager, graph = (
            step_milliseconds([*train, f"trainer.graph={on}"], Path(folder, on)) for on in ("false", "true")
        )
        met = [subprocess.run([sys.executable, "-m", "pytest", "-q", TESTS]).returncode == 0]
        print(f"A step takes {eager:.2f} ms eagerly, and {graph:.2f} ms as a graph.")
        met.append(verdict("speed-up", eager / graph, f"{SPEED_UP}", eager >= SPEED_UP * graph))

        sweep = ["dataset.fold=range(1,11)", f"hydra.sweep.dir='{folder}/folds'", "trainer.graph=true"]
        seconds, _ = timed([*train, *sweep, "hydra/launcher=joblib", f"hydra.launcher.n_jobs={options.jobs}", "-m"])
        met.append(verdict("ten folds, seconds", seconds, f"{SECONDS}", seconds <= SECONDS))
        (folds,) = group_runs(find_runs(Path(folder, "folds")))
        for task, expected in ON_THE_CPU[options.features].items():
            found = mean(folds.scores(task))
            met.append(verdict(task, found, f"{expected} ± {NOISE}", abs(found - expected) <= NOISE))
    sys.exit(0 if all(met) else 1)


if __name__ == "__main__":
    main()
