"""How `peers.py` talks to a contender in its own environment. It must run on Python 3.10, without dietlite.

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
    return [json.loads(line) for line in (data / "train.jsonl").read_bytes().splitlines()]


def take_part(train: Callable[..., None], load: Callable[[Path], Parser]) -> None:
    command, first, second, *rest = sys.argv[1:]
    if command == "train":
        train(Path(first), Path(second), *rest)
        return
    parse, answers = load(Path(first)), []
    for text in json.loads(Path(second).read_bytes()):
        started = time.perf_counter()
        intent, spans = parse(text)
        answers.append({"intent": intent, "spans": spans, "seconds": time.perf_counter() - started, "at": time.time()})
    Path(rest[0]).write_text(json.dumps(answers))
