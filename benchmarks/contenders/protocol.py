"""How `peers.py` talks to a contender in its own environment. It must run on Python 3.10, without dietlite.

A contender has two functions. `train(data, model, *options)` saves into the folder `model`. `load(model)` returns a
function from a text to its intent and its spans.

CONTENDER.py train DATA MODEL [OPTION...]    DATA is a folder with train.jsonl and train.yml
CONTENDER.py parse MODEL TEXTS ANSWERS       both are JSON files
"""

import json
import sys
import time
from collections.abc import Callable
from pathlib import Path
from typing import Any

Spans = list[tuple[int, int, str]]
Parser = Callable[[str], tuple[str, Spans]]


def read_examples(data: Path) -> list[dict[str, Any]]:
    """Returns the training examples, each with its `text`, `intent` and `entities`."""
    return [json.loads(line) for line in (data / "train.jsonl").read_bytes().splitlines()]


def take_part(train: Callable[..., None], load: Callable[[Path], Parser]) -> None:
    """Runs the command line above with a contender's two functions."""
    command, *arguments = sys.argv[1:]
    if command == "train":
        data, model, *options = arguments
        train(Path(data), Path(model), *options)
        return

    model, texts_file, answers_file = arguments
    parse = load(Path(model))
    answers = []
    for text in json.loads(Path(texts_file).read_bytes()):
        started = time.perf_counter()
        intent, spans = parse(text)
        answers.append({"intent": intent, "spans": spans, "seconds": time.perf_counter() - started, "at": time.time()})
    Path(answers_file).write_text(json.dumps(answers))
