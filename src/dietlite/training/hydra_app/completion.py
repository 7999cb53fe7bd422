"""Hydra's tab completion. It knows `program OVERRIDES`, so the word `train` is taken out of the line for it."""

import os
import re
import sys
from collections.abc import Callable, Sequence
from typing import Any

_FLAGS = ("-sc", "--shell-completion")
_COMMAND = re.compile(r"\s*(\S+\s+train|\S*python\S*\s+-m\s+dietlite\.train)(?=\s)")


def is_completion(arguments: Sequence[str]) -> bool:
    """Whether the shell or the user asks for completion, and not for a run."""
    return any(argument in _FLAGS for argument in arguments)


def complete(task: Callable[[], Any]) -> None:
    """Has Hydra print its script for the shell, or the completions of the line in `COMP_LINE`."""
    sys.argv[0] = "dietlite"  # the program that the script is installed for, and that it asks
    if "COMP_LINE" in os.environ:
        os.environ["COMP_LINE"] = _COMMAND.sub("dietlite", os.environ["COMP_LINE"], count=1)
    task()
