"""The `dietlite` command. Each subcommand imports what it needs only when it runs."""

import argparse
import sys
from collections.abc import Sequence
from importlib.metadata import version

from dietlite.console import friendly_exit


def main(arguments: Sequence[str] | None = None) -> None:
    arguments = sys.argv[1:] if arguments is None else arguments
    parser = argparse.ArgumentParser(prog="dietlite", description="Learns intents and entities from example sentences.")
    parser.add_argument("--version", action="version", version=f"dietlite {version('dietlite')}")
    commands = parser.add_subparsers(dest="command", required=True, metavar="COMMAND")
    commands.add_parser("train", help="train a model; takes Hydra overrides, such as dataset=atis")
    commands.add_parser("predict", help="parse texts with a trained model")
    # The rest of the line belongs to the subcommand's own parser, which for `train` is Hydra's.
    command = parser.parse_args(arguments[:1]).command

    with friendly_exit():
        if command == "train":
            from dietlite.train import main as run
        else:
            from dietlite.cli.predict import main as run
        run(arguments[1:])
