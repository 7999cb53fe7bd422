"""Tab completion. Hydra's script asks `dietlite -sc query=SHELL`, with the line so far in `COMP_LINE`."""

import os
from collections.abc import Collection, Sequence

FLAGS = ("-sc", "--shell-completion")


def is_for_hydra(arguments: Sequence[str]) -> bool:
    """Hydra writes the scripts for the shells, and completes the overrides of `train`."""
    is_query = any(argument.startswith("query=") for argument in arguments)
    words = _words()
    return not is_query or (len(words) > 2 and words[1] == "train")


def complete_command(commands: Collection[str]) -> None:
    """Prints the commands that fit. After a command it prints nothing, so the shell offers files."""
    words = _words()
    if len(words) == 2:
        print(*(command for command in commands if command.startswith(words[1])))


def _words() -> list[str]:
    """The last one is being typed, and may be empty."""
    line = os.environ.get("COMP_LINE", "")
    return line.split() + ([""] if line.endswith(" ") else [])
