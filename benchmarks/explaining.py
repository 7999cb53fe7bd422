"""Times the explanation of the costliest texts that a server allows. docs/benchmarks.md has the figures.

The model runs with all built-in values and with splitting. It exits with 1 if a text takes over a second.
"""

import argparse
import sys
import time
from pathlib import Path

from measuring import at_most

import dietlite
from dietlite.evaluation.review.explanation import Explainer
from dietlite.serving.settings import EXPLAINED_CHARACTERS

SECONDS = 1
PIECES = (
    "1,",
    "1 ",
    "1, ",
    "a, ",
    "a b, ",
    "1-",
    "1.1.",
    "$1 ",
    "at 1 ",
    "one ",
    "may ",
    "1 to ",
    "x then ",
    "play jazz and ",
    "don't ",
    "jazzz{} ",
    "{} ",
    "!?",
    "a\n",
    "東京、",
    "a@b.",
    "+1 ",
    "x",
)


def filled(piece: str) -> str:
    """As long a text as is allowed. `{}` stands for a running number."""
    return "".join(piece.format(number) for number in range(EXPLAINED_CHARACTERS))[:EXPLAINED_CHARACTERS]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("model", type=Path)
    explain = Explainer(dietlite.load(parser.parse_args().model, builtin="all", split=True))
    explain("play jaz at 7 and wake me")  # the first one loads the grammar and the word list

    seconds = {}
    for piece in PIECES:
        started = time.process_time()
        explain(filled(piece))
        seconds[piece] = time.process_time() - started
        print(f"{piece!r}: {seconds[piece]:.2f} s", flush=True)
    sys.exit(0 if at_most("the slowest, CPU seconds", max(seconds.values()), SECONDS) else 1)


if __name__ == "__main__":
    main()
