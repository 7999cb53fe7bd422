"""Times whole training commands with an empty cache, each beside another checkout. docs/benchmarks.md has the figures.

The checkouts take turns, as a shared machine's speed drifts. Each result is saved at once, so the command can be
stopped and repeated.
"""

import argparse
import json
import os
import subprocess
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from statistics import mean, median
from tempfile import TemporaryDirectory
from typing import Any, NamedTuple

from measuring import TRAIN, timed

from dietlite import read
from dietlite.data.download import cache_folder

DATA = Path(os.environ.get("DIETLITE_DATA", cache_folder())).resolve()
ASSISTANT = DATA / "assistants/financial-demo"
THIS_CHECKOUT = Path(__file__).resolve().parents[1]
SHORT = "dataset=nlu_benchmark trainer.max_epochs=4"


class Case(NamedTuple):
    """A command, and the conditions in which it runs."""

    overrides: str
    threads: int | None = None  # None leaves it to dietlite
    beside_busy_process: bool = False
    after_an_edit: bool = False  # then the cache holds the vectors of all examples but one


CASES = {
    "fold": Case("dataset=nlu_benchmark"),
    "fold-one-thread": Case("dataset=nlu_benchmark", threads=1),
    "atis": Case("dataset=atis"),
    "assistant": Case(f"dataset=files dataset.train={ASSISTANT}"),
    "short": Case(SHORT),
    "short-one-thread": Case(SHORT, threads=1),
    "short-busy": Case(SHORT, beside_busy_process=True),
    "minilm": Case("dataset=files dataset.train=examples.jsonl features=sparse+minilm"),
    "minilm-edited": Case("dataset=files dataset.train=examples.jsonl features=sparse+minilm", after_an_edit=True),
    "tenth": Case("dataset=nlu_benchmark dataset.fraction=0.1 model.training.min_steps=0"),
}


@contextmanager
def busy_process(is_wanted: bool) -> Iterator[None]:
    """Keeps one core busy during the block."""
    if not is_wanted:
        yield
        return
    with subprocess.Popen([sys.executable, "-c", "while True: pass"]) as process:
        try:
            yield
        finally:
            process.kill()


def write_examples(path: Path, is_edited: bool) -> None:
    """Writes the assistant's examples. An edit adds a word to the last one."""
    rows = [example.to_dict() for example in read(ASSISTANT)]
    if is_edited:
        rows[-1]["text"] += " please"
    path.write_text("".join(json.dumps(row) + "\n" for row in rows))


def run_once(case: Case, checkout: Path, seed: int) -> dict[str, Any]:
    """Returns the seconds, the memory and the test scores of one run."""
    with TemporaryDirectory() as name:
        folder = Path(name)
        env = {key: value for key, value in os.environ.items() if key != "OMP_NUM_THREADS"}
        env |= {"PYTHONPATH": str(checkout / "src"), "DIETLITE_DATA": str(DATA), "DIETLITE_CACHE": name}
        if case.threads:
            env["OMP_NUM_THREADS"] = str(case.threads)
        examples = folder / "examples.jsonl"
        command = [*TRAIN, *case.overrides.replace(examples.name, str(examples)).split(), f"seed={seed}"]

        write_examples(examples, is_edited=False)
        if case.after_an_edit:
            timed([*command, "trainer.max_epochs=1", f"hydra.run.dir={folder / 'before'}"], env)
            write_examples(examples, is_edited=True)
        with busy_process(case.beside_busy_process):
            cost = timed([*command, f"hydra.run.dir={folder / 'run'}"], env)
        test = json.loads((folder / "run/metrics.json").read_bytes())["test"]
    return cost._asdict() | {"scores": {task: 100 * scores["micro"]["f1"] for task, scores in test.items()}}


def describe(runs: list[dict[str, Any]]) -> str:
    """One line for the runs of one case and checkout."""
    seconds = sorted(run["seconds"] for run in runs)
    scores = ", ".join(f"{task} {mean(run['scores'][task] for run in runs):.2f}" for task in runs[0]["scores"])
    gigabytes = max(run["gigabytes"] for run in runs)
    return f"{median(seconds):.1f} s ({seconds[0]:.1f} to {seconds[-1]:.1f}), {gigabytes:.2f} GB; {scores}"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--only", nargs="+", choices=CASES, default=list(CASES))
    parser.add_argument("--beside", type=Path, help="another checkout of dietlite, which this environment can run")
    parser.add_argument("--runs", type=int, default=3, help="each has another seed")
    parser.add_argument("--out", type=Path, default=Path("outputs/speed"), help="delete it after changing the code")
    options = parser.parse_args()

    checkouts = {"this": THIS_CHECKOUT}
    if options.beside:
        checkouts["beside"] = options.beside.resolve()
    options.out.mkdir(parents=True, exist_ok=True)
    for name in options.only:
        runs: dict[str, list[dict[str, Any]]] = {side: [] for side in checkouts}
        for seed in range(options.runs):
            for side, checkout in checkouts.items():
                path = options.out / f"{name}-{side}-{seed}.json"
                if not path.exists():
                    path.write_text(json.dumps(run_once(CASES[name], checkout, seed)))
                runs[side].append(json.loads(path.read_bytes()))
        for side in checkouts:
            print(f"{name}, {side}: {describe(runs[side])}", flush=True)


if __name__ == "__main__":
    main()
