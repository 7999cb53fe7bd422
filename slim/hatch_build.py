"""Takes the code and the settings from the repository, so that both distributions have the same."""

from pathlib import Path
from typing import Any

from hatchling.builders.hooks.plugin.interface import BuildHookInterface

_PLACES_IN_A_WHEEL = {"src/dietlite": "dietlite", "conf": "dietlite/conf"}


class SharedFiles(BuildHookInterface):
    """A checkout has them in the folder above this one. A source distribution has its own copy."""

    def initialize(self, version: str, build_data: dict[str, Any]) -> None:
        root = Path(self.root)
        if not (root / "PKG-INFO").exists():
            root = root.parent
        for folder, place in _PLACES_IN_A_WHEEL.items():
            build_data["force_include"][str(root / folder)] = place if self.target_name == "wheel" else folder
