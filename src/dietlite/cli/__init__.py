"""The `dietlite` command. Each subcommand imports what it needs only when it runs."""

import sys
from collections.abc import Sequence
from importlib import import_module

from dietlite.cli import completion
from dietlite.console import ArgumentParser, friendly_exit
from dietlite.release import installed_version

_COMMANDS = {
    "train": ("dietlite.training.hydra_app.main", "train a model; takes Hydra overrides, such as dataset=atis"),
    "predict": ("dietlite.cli.predict", "parse texts with a trained model"),
    "evaluate": ("dietlite.cli.evaluate", "score a model or cross-validate, with a report on the mistakes"),
    "explain": ("dietlite.cli.explain", "tell why a model answers a text as it does"),
    "triage": ("dietlite.cli.triage", "choose the messages of a log that are most worth labelling"),
    "compare": ("dietlite.cli.compare", "show what changed between two models, and fail if the new one is worse"),
    "data": ("dietlite.cli.data", "check, convert or split examples, or add the labels of a review"),
    "serve": ("dietlite.cli.serve", "answer over HTTP, as Rasa's server does"),
    "export": ("dietlite.cli.export", "write a model as ONNX"),
    "report": ("dietlite.cli.report", "tables and a plot for the runs in a folder"),
    "bundle": ("dietlite.cli.bundle", "copy a model together with its encoder"),
    "cache": ("dietlite.cli.cache", "show or clear the cached vectors"),
}


def main(arguments: Sequence[str] | None = None) -> None:
    """Runs the subcommand that the arguments name. By default they are those of the process."""
    is_command = arguments is None
    if arguments is None:
        arguments = sys.argv[1:]
    if arguments and arguments[0] in completion.FLAGS:
        if not completion.is_for_hydra(arguments):
            completion.complete_command(_COMMANDS)
            return
        arguments = ["train", *arguments]
    with friendly_exit():
        command = _command_named(arguments[:1])
        module, _ = _COMMANDS[command]
        options = {"is_command": is_command} if command == "train" else {}
        # The rest of the line belongs to the subcommand's own parser, which for `train` is Hydra's.
        import_module(module).main(arguments[1:], **options)


def _command_named(first_word: Sequence[str]) -> str:
    parser = ArgumentParser(prog="dietlite", description="Learns intents and entities from example sentences.")
    version = ""
    if first_word and first_word[0].startswith("--v"):  # looking it up would slow every other command's start
        version = f"dietlite {installed_version()}"
    parser.add_argument("--version", action="version", version=version)
    commands = parser.add_subparsers(dest="command", required=True, metavar="COMMAND")
    for name, (_, summary) in _COMMANDS.items():
        commands.add_parser(name, help=summary)
    return parser.parse_args(first_word).command
