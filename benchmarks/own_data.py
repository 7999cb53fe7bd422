"""Measures `dataset=files` with its defaults. docs/benchmarks.md has the figures.

It exits with 1 if a target is missed.
`assistant` needs RasaHQ/financial-demo in `assistants/financial-demo` below DIETLITE_DATA, or `--project`.
"""

import argparse
import json
import os
import string
import sys
import tempfile
import time
from collections.abc import Iterable
from pathlib import Path
from random import Random
from statistics import median

from measuring import TRAIN, matrix_product_gflops, timed, verdict
from tensorboard.backend.event_processing.event_accumulator import EventAccumulator

import dietlite
from dietlite import Example, Span
from dietlite.data.corpora import clinc150
from dietlite.evaluation.calibration import Answer, at_threshold, calibration_error

ASSISTANT_SECONDS = 20
SIZES, INTENTS, GIGABYTES = (25_000, 100_000), 500, 4
PHRASES = 100_000


def save(path: Path, examples: Iterable[Example]) -> Path:
    path.write_text("".join(json.dumps(example.to_dict()) + "\n" for example in examples))
    return path


def train(data: Path, run: Path, *overrides: str) -> tuple[float, float]:
    return timed([*TRAIN, "dataset=files", f"dataset.train='{data}'", f"hydra.run.dir='{run}'", *overrides])


def assistant(folder: Path, options: argparse.Namespace) -> list[bool]:
    seconds = [train(options.project, folder / f"{seed}", f"seed={seed}")[0] for seed in range(5)]
    print("assistant:", ", ".join(f"{one:.1f} s" for one in seconds), f"at {matrix_product_gflops():.0f} GFLOP/s")
    middle = median(seconds)
    return [verdict("assistant, seconds", middle, f"{ASSISTANT_SECONDS}", middle <= ASSISTANT_SECONDS)]


def fallback(folder: Path, options: argparse.Namespace) -> list[bool]:
    """CLINC150 without its out-of-scope rows: all of the rest, and ten examples of each intent with no validation."""
    corpus = clinc150()
    in_scope = [example for example in corpus.train if example.intent != "oos"]
    shots = [
        example
        for start in range(0, len(in_scope), 100)
        for example in Random(0).sample(in_scope[start : start + 100], 10)
    ]
    for name, examples in (("all", in_scope), ("ten shots", shots)):
        data = save(folder / "train.jsonl", examples)
        for seed in range(options.seeds):
            train(data, run := folder / f"{name}-{seed}", f"seed={seed}", f"features={options.features}")
            predictions = dietlite.load(run).parse_batch(example.text for example in corpus.test)
            answers = [
                Answer(found.guess.confidence, found.guess.name == gold.intent, gold.intent != "oos")
                for gold, found in zip(corpus.test, predictions, strict=True)
            ]
            error = calibration_error([answer for answer in answers if answer.in_scope])
            rows = [at_threshold(answers, threshold) for threshold in (0, 0.2, 0.4, 0.6, 0.8)]
            cells = (
                f"{row['threshold']}: {100 * row['accuracy']:.1f} / {100 * row['out_of_scope_recall']:.1f}"
                for row in rows
            )
            print(f"{name}, seed {seed}: calibration error {100 * error:.1f}; accuracy / recall at", *cells, flush=True)
    return []


def made_up_words(count: int, random: Random) -> list[str]:
    return ["".join(random.choices(string.ascii_lowercase, k=random.randint(3, 9))) for _ in range(count)]


def made_up_examples(count: int) -> list[Example]:
    """Nine words each: common ones by Zipf's law, two of the intent's own, and a name of one of 20 types."""
    random = Random(0)
    common, own, names = (made_up_words(size, random) for size in (20_000, 10 * INTENTS, 20_000))
    fillers = iter(random.choices(common, [1 / rank for rank in range(1, len(common) + 1)], k=6 * count))
    examples = []
    for index in range(count):
        intent, name = index % INTENTS, random.randrange(len(names))
        text = " ".join([*(next(fillers) for _ in range(6)), *random.sample(own[10 * intent : 10 * intent + 10], 2)])
        span = Span(len(text) + 1, len(text) + 1 + len(names[name]), f"type{name % 20}")
        examples.append(Example(f"{text} {names[name]}", f"intent{intent}", (span,)))
    return examples


def scale(folder: Path, options: argparse.Namespace) -> list[bool]:
    epochs, memories = [], []
    for size in SIZES:
        run = folder / f"{size}"
        seconds, gigabytes = train(save(folder / "train.jsonl", made_up_examples(size)), run, "trainer.max_epochs=1")
        points = EventAccumulator(str(run / "tensorboard")).Reload().Scalars("loss/total")
        epoch = (points[-1].wall_time - points[0].wall_time) * points[-1].step / (points[-1].step - points[0].step)
        print(f"{size:,} examples: {epoch:.0f} s an epoch, {seconds:.0f} s in all, {gigabytes:.2f} GB", flush=True)
        epochs.append(epoch)
        memories.append(gigabytes)
    growth = SIZES[-1] / SIZES[0]
    return [
        verdict("scale, growth of an epoch", epochs[-1] / epochs[0], f"{growth:g}", epochs[-1] <= growth * epochs[0]),
        verdict(
            "scale, growth of memory", memories[-1] / memories[0], f"{growth:g}", memories[-1] <= growth * memories[0]
        ),
        verdict("scale, gigabytes", memories[-1], f"{GIGABYTES}", memories[-1] <= GIGABYTES),
    ]


def lookup(folder: Path, options: argparse.Namespace) -> list[bool]:
    words = made_up_words(2 * PHRASES, Random(0))
    for count in (10, PHRASES):
        phrases = [" ".join(words[2 * index : 2 * index + 1 + index % 2]) for index in range(count)]
        lines = ["## intent:buy", *(f"- buy some [{phrase}](thing) today" for phrase in phrases[:10])]
        lines += ["## intent:greet", "- hello", "- good morning", "## lookup:thing", *(f"- {one}" for one in phrases)]
        (data := folder / "train.md").write_text("\n".join(lines))
        seconds, _ = train(data, run := folder / f"{count}", "inference.extract=true")
        dietlite.load(run)  # the first imports torch
        started = time.perf_counter()
        model = dietlite.load(run)
        loaded = time.perf_counter()
        for phrase in phrases[-10:] * 20:
            model.parse(f"buy some {phrase} today")
        loading, parse = loaded - started, (time.perf_counter() - loaded) / 200
        print(f"{count:,} phrases: {seconds:.1f} s to train, {loading:.2f} s to load, {1000 * parse:.1f} ms a text")
    return []


def main() -> None:
    checks = {check.__name__: check for check in (assistant, fallback, scale, lookup)}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--only", nargs="+", choices=checks, default=list(checks))
    parser.add_argument(
        "--project", type=Path, default=Path(os.environ.get("DIETLITE_DATA", ""), "assistants/financial-demo")
    )
    parser.add_argument("--features", default="sparse", help="for fallback")
    parser.add_argument("--seeds", type=int, default=2, help="for fallback")
    options, met = parser.parse_args(), []
    for name in options.only:
        with tempfile.TemporaryDirectory() as folder:
            met += checks[name](Path(folder), options)
    sys.exit(0 if all(met) else 1)


if __name__ == "__main__":
    main()
