"""Verifies `trainer.graph=true` on a GPU, and times it against its targets. It exits with 1 if anything falls short."""

import argparse
import subprocess
import sys
import tempfile
from itertools import pairwise
from pathlib import Path
from statistics import mean, median

from measuring import at_least, at_most, loss_curve, timed, verdict

from dietlite.storage.groups import find_runs, group_runs

TESTS = Path(__file__).parents[1] / "tests/training/test_fixed_shapes.py"
SPEED_UP = 8
SECONDS = 60  # for all ten folds
NOISE = 0.4  # points of F1
# The CPU's means of ten folds, as in docs/benchmarks.md.
ON_THE_CPU = {
    "sparse+glove": {"intent": 91.07, "entity_overlap": 86.83},
    "sparse+minilm": {"intent": 92.28, "entity_overlap": 87.29},
}


def step_milliseconds(train: list[str], run: Path) -> float:
    """Trains, and times a step between the points of the loss curve, each of which waits for the GPU."""
    timed([*train, "trainer.max_epochs=6", f"hydra.run.dir='{run}'"])
    points = loss_curve(run)
    warmed_up = points[len(points) // 2 :]
    seconds = [(end.wall_time - start.wall_time) / (end.step - start.step) for start, end in pairwise(warmed_up)]
    return 1000 * median(seconds)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--features", choices=ON_THE_CPU, default="sparse+glove")
    parser.add_argument("--jobs", type=int, default=10, help="how many folds share the GPU")
    parser.add_argument("overrides", nargs="*", help="more settings for every run")
    options = parser.parse_args()
    train = [sys.executable, "-m", "dietlite.train", "dataset=nlu_benchmark", "trainer.accelerator=cuda"]
    train += [f"features={options.features}", *options.overrides]

    with tempfile.TemporaryDirectory() as folder:
        eager = step_milliseconds([*train, "trainer.graph=false"], Path(folder, "eager"))
        graph = step_milliseconds([*train, "trainer.graph=true"], Path(folder, "graph"))
        met = [subprocess.run([sys.executable, "-m", "pytest", "-q", TESTS]).returncode == 0]
        print(f"A step takes {eager:.2f} ms eagerly, and {graph:.2f} ms as a graph.")
        met.append(at_least("speed-up", eager / graph, SPEED_UP))

        sweep = ["dataset.fold=range(1,11)", f"hydra.sweep.dir='{folder}/folds'", "trainer.graph=true"]
        cost = timed([*train, *sweep, "hydra/launcher=joblib", f"hydra.launcher.n_jobs={options.jobs}", "-m"])
        met.append(at_most("ten folds, seconds", cost.seconds, SECONDS))
        (folds,) = group_runs(find_runs(Path(folder, "folds")))
        for task, expected in ON_THE_CPU[options.features].items():
            found = mean(folds.scores(task))
            met.append(verdict(task, found, f"{expected} ± {NOISE}", abs(found - expected) <= NOISE))
    sys.exit(0 if all(met) else 1)


if __name__ == "__main__":
    main()
