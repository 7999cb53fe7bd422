"""What `dietlite train` does only where it has the process to itself, and runs no code of the user's."""

import os
import re
import sys
from collections.abc import Sequence
from importlib import import_module

_NAMES_CODE = re.compile(r"_target_|hydra\.searchpath|^--config-|^-c[dpn]\b")
_UNUSED_BY_LIGHTNING = ("matplotlib", "scipy", "transformers")
_SPINS = "2000"  # about 20 microseconds; the default of milliseconds takes the core from the thread that is waited for


def may_name_code(arguments: Sequence[str]) -> bool:
    """Whether the command line names a class, or a config that could."""
    return any(_NAMES_CODE.search(argument) for argument in arguments)


def limit_spinning() -> None:
    """Keeps torch's idle threads from spinning. It reads that setting on import."""
    if "OMP_WAIT_POLICY" not in os.environ:
        os.environ.setdefault("GOMP_SPINCOUNT", _SPINS)


def import_torchmetrics_alone() -> None:
    """Imports it as if its optional packages were not installed.

    Lightning imports torchmetrics, which would spend two fifths of the start-up on plots, audio and BERTScore.
    """
    if "torchmetrics" in sys.modules:
        return
    from unittest.mock import patch

    from lightning_utilities.core import imports

    is_installed = imports.package_available
    is_met = imports.RequirementCache.__bool__

    def is_wanted_and_installed(name: str) -> bool:
        return name not in _UNUSED_BY_LIGHTNING and is_installed(name)

    def is_wanted_and_met(cache: imports.RequirementCache) -> bool:
        return not str(cache.requirement).startswith(_UNUSED_BY_LIGHTNING) and is_met(cache)

    with (
        patch.object(imports, "package_available", is_wanted_and_installed),
        patch.object(imports.RequirementCache, "__bool__", is_wanted_and_met),
    ):
        import_module("torchmetrics")
