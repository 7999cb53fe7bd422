"""The `dietlite` command. Each subcommand imports what it needs only when it runs."""

import argparse
import sys
from collections.abc import Sequence
from importlib import import_module
from importlib.metadata import version

from dietlite.console import friendly_exit

_COMMANDS = {
    "train": ("dietlite.train", "train a model; takes Hydra overrides, such as dataset=atis"),
    "predict": ("dietlite.cli.predict", "parse texts with a trained model"),
    "evaluate": ("dietlite.cli.evaluate", "score a model or cross-validate, with a report on the mistakes"),
    "data": ("dietlite.cli.data", "check, convert or split examples"),
    "report": ("dietlite.cli.report", "tables and a plot for the runs in a folder"),
    "bundle": ("dietlite.cli.bundle", "copy a model together with its encoder"),
    "cache": ("dietlite.cli.cache", "show or clear the cached vectors"),
}


def main(arguments: Sequence[str] | None = None) -> None:
    arguments = sys.argv[1:] if arguments is None else arguments
    parser = argparse.ArgumentParser(prog="dietlite", description="Learns intents and entities from example sentences.")
    parser.add_argument("--version", action="version", version=f"dietlite {version('dietlite')}")
    commands = parser.add_subparsers(dest="command", required=True, metavar="COMMAND")
    for name, (_, summary) in _COMMANDS.items():
        commands.add_parser(name, help=summary)
    # The rest of the line belongs to the subcommand's own parser, which for `train` is Hydra's.
    module, _ = _COMMANDS[parser.parse_args(arguments[:1]).command]
    with friendly_exit():
        import_module(module).main(arguments[1:])
