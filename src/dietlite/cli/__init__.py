"""The `dietlite` command. Each subcommand imports what it needs only when it runs."""

import argparse
import sys
from collections.abc import Sequence
from importlib import import_module

from dietlite.console import friendly_exit
from dietlite.release import installed_version

_COMMANDS = {
    "train": ("dietlite.hydra_app.main", "train a model; takes Hydra overrides, such as dataset=atis"),
    "predict": ("dietlite.cli.predict", "parse texts with a trained model"),
    "evaluate": ("dietlite.cli.evaluate", "score a model or cross-validate, with a report on the mistakes"),
    "data": ("dietlite.cli.data", "check, convert or split examples"),
    "serve": ("dietlite.cli.serve", "answer over HTTP, as Rasa's server does"),
    "export": ("dietlite.cli.export", "write a model as ONNX"),
    "report": ("dietlite.cli.report", "tables and a plot for the runs in a folder"),
    "bundle": ("dietlite.cli.bundle", "copy a model together with its encoder"),
    "cache": ("dietlite.cli.cache", "show or clear the cached vectors"),
}


def main(arguments: Sequence[str] | None = None) -> None:
    arguments = sys.argv[1:] if arguments is None else arguments
    parser = argparse.ArgumentParser(prog="dietlite", description="Learns intents and entities from example sentences.")
    version = f"dietlite {installed_version()}" if arguments and arguments[0].startswith("--v") else ""
    parser.add_argument("--version", action="version", version=version)
    commands = parser.add_subparsers(dest="command", required=True, metavar="COMMAND")
    for name, (_, summary) in _COMMANDS.items():
        commands.add_parser(name, help=summary)
    # The rest of the line belongs to the subcommand's own parser, which for `train` is Hydra's.
    module, _ = _COMMANDS[parser.parse_args(arguments[:1]).command]
    with friendly_exit():
        import_module(module).main(arguments[1:])
