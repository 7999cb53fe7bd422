"""dietlite. Its training is the whole of `dietlite train`, which also scores and plots a corpus's own splits."""

import sys
from pathlib import Path

from protocol import Parser, Spans, take_part

import dietlite


def train(data: Path, model: Path, *overrides: str) -> None:
    from dietlite.cli import main

    arguments = ["train", *overrides, "trainer.accelerator=cpu", f"hydra.run.dir='{model}'"]
    if "dataset=files" in overrides:
        arguments.append(f"dataset.train='{data / 'train.yml'}'")
    sys.argv[1:] = arguments  # as the command has them
    main()


def load(model: Path) -> Parser:
    loaded = dietlite.load(model)

    def parse(text: str) -> tuple[str, Spans]:
        prediction = loaded.parse(text)
        return prediction.guess.name, [(span.start, span.end, span.entity) for span in prediction.entities]

    return parse


if __name__ == "__main__":
    take_part(train, load)
