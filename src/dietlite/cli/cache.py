"""`dietlite cache`: shows or clears the vectors that were computed or parsed before."""

import re
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path

from dietlite.console import ArgumentParser, show
from dietlite.features.encoders.cache import ENCODINGS_FILES, encodings_folder
from dietlite.features.vector_files import TABLES_FILES, tables_folder


def main(arguments: Sequence[str]) -> None:
    """Runs `dietlite cache`."""
    parser = ArgumentParser(prog="dietlite cache", description="Shows or clears the cached vectors.")
    parser.add_argument("action", nargs="?", choices=["show", "clear"], default="show", help="the default is show")
    clearing = parser.parse_args(arguments).action == "clear"
    for folder, names in ((encodings_folder(), ENCODINGS_FILES), (tables_folder(), TABLES_FILES)):
        files = _cached_files(folder, names)
        megabytes = sum(path.stat().st_size for path in files) / 1e6
        if clearing:
            _remove(files, folder)
        show(f"{'Cleared ' if clearing else ''}{megabytes:,.1f} MB in {folder}")


def _cached_files(folder: Path, names: str) -> list[Path]:
    """The files whose names match this pattern, and their drafts that a killed process left. Others are the user's."""
    pattern = re.compile(rf"(?:{names})|\.(?:{names})\.\w{{8}}/new")
    paths = [*folder.glob("*"), *folder.glob(".*/new")]
    named = [path for path in paths if pattern.fullmatch(path.relative_to(folder).as_posix())]
    return [path for path in named if path.is_file() and not path.is_symlink()]


def _remove(files: Sequence[Path], folder: Path) -> None:
    for path in files:
        path.unlink(missing_ok=True)
    for emptied in [*(path.parent for path in files if path.parent != folder), folder]:
        with suppress(OSError):  # it holds something else
            emptied.rmdir()
