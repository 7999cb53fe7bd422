"""Makes `dietlite train` import torch and Lightning faster, where it has the process to itself."""

import os
import re
import sys
from collections.abc import Iterable, Sequence
from importlib import import_module
from importlib.machinery import ModuleSpec, PathFinder
from importlib.metadata import DistributionFinder, PathDistribution
from typing import Any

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
    """Imports torchmetrics as if its optional packages were not installed.

    Lightning imports it, and it would spend two fifths of the start-up on plots, audio and BERTScore. It has no switch
    for that.
    """
    import_module("torch")
    sys.meta_path[sys.meta_path.index(PathFinder)] = _FinderWithoutUnused
    try:
        import_module("torchmetrics")
    finally:
        sys.meta_path[sys.meta_path.index(_FinderWithoutUnused)] = PathFinder


class _FinderWithoutUnused(PathFinder):
    """Python's finder of installed packages, which hides those in `_UNUSED_BY_LIGHTNING`."""

    @classmethod
    def find_spec(cls, fullname: str, *others: Any, **keywords: Any) -> ModuleSpec | None:
        return None if fullname in _UNUSED_BY_LIGHTNING else super().find_spec(fullname, *others, **keywords)

    @staticmethod
    def find_distributions(context: DistributionFinder.Context | None = None) -> Iterable[PathDistribution]:
        context = context or DistributionFinder.Context()
        return () if context.name in _UNUSED_BY_LIGHTNING else PathFinder.find_distributions(context)
