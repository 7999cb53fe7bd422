"""dietlite. Its training is the whole of `dietlite train`, which also scores and plots a corpus's own splits."""

from pathlib import Path

from protocol import Parser, Spans, take_part

import dietlite


def train(data: Path, model: Path, *overrides: str) -> None:
    from dietlite.cli import main

    own = [f"dataset.train='{data / 'train.yml'}'"] if "dataset=files" in overrides else []
    main(["train", *overrides, *own, "trainer.accelerator=cpu", f"hydra.run.dir='{model}'"])


def load(model: Path) -> Parser:
    loaded = dietlite.load(model)

    def parse(text: str) -> tuple[str, Spans]:
        found = loaded.parse(text)
        return found.guess.name, [(one.start, one.end, one.entity) for one in found.entities]

    return parse


if __name__ == "__main__":
    take_part(train, load)
