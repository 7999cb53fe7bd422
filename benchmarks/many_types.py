"""Times training and parsing with 500 entity types. docs/benchmarks.md has the figures.

To get that many, it divides NLU-Benchmark's types by intent, and the commonest also by their values' initial letter.
It trains in the run's folder unless that holds a model, and exits with 1 if a target is missed.
"""

import argparse
import json
import sys
import time
from collections import Counter
from collections.abc import Callable, Sequence
from pathlib import Path
from statistics import median

from measuring import TRAIN, at_most, timed

import dietlite
from dietlite.data.corpora import nlu_benchmark
from dietlite.text.tokenizer import tokenize

TYPES = 500
TARGET_MILLISECONDS = {8: 2, 2000: 1000}  # by tokens


def divide_types(examples: Sequence[dietlite.Example]) -> dict[tuple[str, str, str], str]:
    """Names for the commonest triples of intent, type and initial letter: as many as it takes to reach `TYPES`."""
    counts = Counter()
    for example in examples:
        counts.update((example.intent, span.entity, example.text[span.start]) for span in example.entities)
    letters_left = Counter((intent, entity) for intent, entity, _ in counts)
    names = {}
    for (intent, entity, letter), _ in counts.most_common():
        if len(letters_left) + len(names) < TYPES and letters_left[intent, entity] > 1:
            letters_left[intent, entity] -= 1
            names[intent, entity, letter] = f"{intent}.{entity}.{letter}"
    return names


def write_corpus(folder: Path) -> None:
    """The sentences of fold 1 that have entities, as train.jsonl and test.jsonl."""
    splits = nlu_benchmark(1)
    names = divide_types(splits.train)
    folder.mkdir(parents=True, exist_ok=True)
    for part, examples in {"train": splits.train, "test": splits.test}.items():
        rows = [to_row(example, names) for example in examples if example.entities]
        (folder / f"{part}.jsonl").write_text("".join(json.dumps(row) + "\n" for row in rows))


def to_row(example: dietlite.Example, names: dict[tuple[str, str, str], str]) -> dict:
    entities = []
    for span in example.entities:
        name = names.get((example.intent, span.entity, example.text[span.start]), f"{example.intent}.{span.entity}")
        entities.append({"start": span.start, "end": span.end, "entity": name})
    return {"text": example.text, "intent": example.intent, "entities": entities}


def cpu_milliseconds(parse: Callable[[str], object], text: str) -> float:
    started = time.process_time()
    parse(text)
    return 1000 * (time.process_time() - started)


def texts_of(length: int, test_file: Path) -> list[str]:
    """The test sentences with that many tokens or, if none is so long, five runs of sentences cut to that length."""
    sentences = [json.loads(line)["text"] for line in test_file.read_text().splitlines()]
    exact = [sentence for sentence in sentences if len(tokenize(sentence)) == length]
    if exact:
        return exact
    runs = [" ".join(sentences[start:]) for start in range(0, 250, 50)]
    return [run[: tokenize(run)[length - 1].end] for run in runs]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--data", type=Path, default=Path("outputs/many_types/data"))
    parser.add_argument("--run", type=Path, default=Path("outputs/many_types/run"))
    options = parser.parse_args()
    write_corpus(options.data)
    if not (options.run / "metrics.json").exists():
        files = [f"dataset.{part}='{options.data / part}.jsonl'" for part in ("train", "test")]
        seconds, _ = timed([*TRAIN, "dataset=files", *files, "trainer.max_epochs=10", f"hydra.run.dir='{options.run}'"])
        print(f"Training: {seconds:.0f} s")

    model = dietlite.load(options.run)
    met = []
    for length, target in TARGET_MILLISECONDS.items():
        times = [cpu_milliseconds(model.parse, text) for text in texts_of(length, options.data / "test.jsonl")]
        name = f"{length} tokens, ms of CPU ({len(times)} texts, {min(times):.2f} to {max(times):.2f})"
        met.append(at_most(name, median(times), target))
    sys.exit(0 if all(met) else 1)


if __name__ == "__main__":
    main()
