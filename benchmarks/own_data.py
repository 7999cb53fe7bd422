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
from collections.abc import Iterable, Sequence
from pathlib import Path
from random import Random
from statistics import median

from measuring import TRAIN, Cost, at_most, loss_curve, matrix_product_gflops, timed

import dietlite
from dietlite import Example, Span
from dietlite.data.corpora import clinc150
from dietlite.evaluation.calibration import Answer, at_threshold, calibration_error

ASSISTANT_SECONDS = 20
SIZES = (25_000, 100_000)
INTENTS = 500
GIGABYTES = 4
PHRASES = 100_000


def save(path: Path, examples: Iterable[Example]) -> Path:
    """Writes the examples as JSONL, and returns the path."""
    path.write_text("".join(json.dumps(example.to_dict()) + "\n" for example in examples))
    return path


def train(data: Path, run: Path, *overrides: str) -> Cost:
    """Trains on a file or a project, and measures the whole command."""
    return timed([*TRAIN, "dataset=files", f"dataset.train='{data}'", f"hydra.run.dir='{run}'", *overrides])


def assistant(folder: Path, options: argparse.Namespace) -> list[bool]:
    """Times the training of a real assistant's project, with five seeds."""
    times = [train(options.project, folder / f"{seed}", f"seed={seed}").seconds for seed in range(5)]
    listed = ", ".join(f"{seconds:.1f} s" for seconds in times)
    print(f"assistant: {listed} at {matrix_product_gflops():.0f} GFLOP/s")
    return [at_most("assistant, seconds", median(times), ASSISTANT_SECONDS)]


def fallback(folder: Path, options: argparse.Namespace) -> list[bool]:
    """Trains on CLINC150's in-scope rows, all of them and ten of each intent, and scores the fallback's thresholds."""
    corpus = clinc150()
    in_scope = [example for example in corpus.train if example.intent != "oos"]
    shots = []
    for start in range(0, len(in_scope), 100):  # each intent has a hundred rows, one after another
        shots += Random(0).sample(in_scope[start : start + 100], 10)

    for name, examples in (("all", in_scope), ("ten shots", shots)):
        data = save(folder / "train.jsonl", examples)
        for seed in range(options.seeds):
            run = folder / f"{name}-{seed}"
            train(data, run, f"seed={seed}", f"features={options.features}")
            print(f"{name}, seed {seed}: {describe_fallback(run, corpus.test)}", flush=True)
    return []


def describe_fallback(run: Path, test: Sequence[Example]) -> str:
    """Returns the calibration error, and the in-scope accuracy and out-of-scope recall at each threshold."""
    predictions = dietlite.load(run).parse_batch(example.text for example in test)
    answers = []
    for gold, predicted in zip(test, predictions, strict=True):
        answers.append(Answer(predicted.guess.confidence, predicted.guess.name == gold.intent, gold.intent != "oos"))
    error = calibration_error([answer for answer in answers if answer.in_scope])
    parts = [f"calibration error {100 * error:.1f}; accuracy / recall at"]
    for threshold in (0, 0.2, 0.4, 0.6, 0.8):
        scores = at_threshold(answers, threshold)
        parts.append(f"{threshold}: {100 * scores['accuracy']:.1f} / {100 * scores['out_of_scope_recall']:.1f}")
    return " ".join(parts)


def made_up_words(count: int, random: Random) -> list[str]:
    """Returns random strings of three to nine letters."""
    return ["".join(random.choices(string.ascii_lowercase, k=random.randint(3, 9))) for _ in range(count)]


def made_up_examples(count: int) -> list[Example]:
    """Returns examples of nine words: six common ones by Zipf's law, two of the intent's own, and an entity."""
    random = Random(0)
    common_words = made_up_words(20_000, random)
    intent_words = made_up_words(10 * INTENTS, random)
    names = made_up_words(20_000, random)
    zipf_weights = [1 / rank for rank in range(1, len(common_words) + 1)]
    fillers = random.choices(common_words, zipf_weights, k=6 * count)

    examples = []
    for index in range(count):
        intent = index % INTENTS
        name_index = random.randrange(len(names))
        own_words = random.sample(intent_words[10 * intent : 10 * intent + 10], 2)
        opening = " ".join(fillers[6 * index : 6 * index + 6] + own_words)
        text = f"{opening} {names[name_index]}"
        span = Span(len(opening) + 1, len(text), f"type{name_index % 20}")
        examples.append(Example(text, f"intent{intent}", (span,)))
    return examples


def scale(folder: Path, options: argparse.Namespace) -> list[bool]:
    """Checks that time and memory grow no faster than the number of examples."""
    epoch_seconds = []
    gigabytes = []
    for size in SIZES:
        run = folder / f"{size}"
        data = save(folder / "train.jsonl", made_up_examples(size))
        cost = train(data, run, "trainer.max_epochs=1")
        first, *_, last = loss_curve(run)
        epoch = last.step * (last.wall_time - first.wall_time) / (last.step - first.step)
        summary = f"{epoch:.0f} s an epoch, {cost.seconds:.0f} s in all, {cost.gigabytes:.2f} GB"
        print(f"{size:,} examples: {summary}", flush=True)
        epoch_seconds.append(epoch)
        gigabytes.append(cost.gigabytes)
    growth = SIZES[-1] / SIZES[0]
    return [
        at_most("scale, growth of an epoch", epoch_seconds[-1] / epoch_seconds[0], growth),
        at_most("scale, growth of memory", gigabytes[-1] / gigabytes[0], growth),
        at_most("scale, gigabytes", gigabytes[-1], GIGABYTES),
    ]


def lookup(folder: Path, options: argparse.Namespace) -> list[bool]:
    """Times training, loading and parsing with a small lookup table and with a large one."""
    words = made_up_words(2 * PHRASES, Random(0))
    for count in (10, PHRASES):
        phrases = [" ".join(words[2 * index : 2 * index + 1 + index % 2]) for index in range(count)]  # 1 or 2 words
        data = folder / "train.md"
        data.write_text(with_lookup_table(phrases))
        run = folder / f"{count}"
        training = train(data, run, "inference.extract=true").seconds

        dietlite.load(run)  # the first load also pays for imports
        started = time.perf_counter()
        model = dietlite.load(run)
        loading = time.perf_counter() - started

        texts = [f"buy some {phrase} today" for phrase in phrases[-10:]] * 20
        started = time.perf_counter()
        for text in texts:
            model.parse(text)
        parsing = (time.perf_counter() - started) / len(texts)
        print(f"{count:,} phrases: {training:.1f} s to train, {loading:.2f} s to load, {1000 * parsing:.1f} ms a text")
    return []


def with_lookup_table(phrases: Sequence[str]) -> str:
    """Returns a few training examples and a lookup table of these phrases, in Rasa's Markdown."""
    lines = ["## intent:buy"]
    lines += [f"- buy some [{phrase}](thing) today" for phrase in phrases[:10]]
    lines += ["## intent:greet", "- hello", "- good morning", "## lookup:thing"]
    lines += [f"- {phrase}" for phrase in phrases]
    return "\n".join(lines)


def main() -> None:
    checks = {check.__name__: check for check in (assistant, fallback, scale, lookup)}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--only", nargs="+", choices=checks, default=list(checks))
    parser.add_argument(
        "--project", type=Path, default=Path(os.environ.get("DIETLITE_DATA", ""), "assistants/financial-demo")
    )
    parser.add_argument("--features", default="sparse", help="for fallback")
    parser.add_argument("--seeds", type=int, default=2, help="for fallback")
    options = parser.parse_args()

    met = []
    for name in options.only:
        with tempfile.TemporaryDirectory() as folder:
            met += checks[name](Path(folder), options)
    sys.exit(0 if all(met) else 1)


if __name__ == "__main__":
    main()
