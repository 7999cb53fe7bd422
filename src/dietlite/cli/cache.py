"""`dietlite cache`: shows or clears the vectors that were computed or parsed before."""

import shutil
from collections.abc import Sequence

from dietlite.console import ArgumentParser
from dietlite.features.encoders.cache import encodings_folder
from dietlite.features.vector_files import tables_folder
from dietlite.files import megabytes_in


def main(arguments: Sequence[str]) -> None:
    """Runs `dietlite cache`."""
    parser = ArgumentParser(prog="dietlite cache", description="Shows or clears the cached vectors.")
    parser.add_argument("action", nargs="?", choices=["show", "clear"], default="show")
    clearing = parser.parse_args(arguments).action == "clear"
    for folder in (encodings_folder(), tables_folder()):
        megabytes = megabytes_in(folder)
        if clearing and folder.exists():
            shutil.rmtree(folder)
        print(f"{'Cleared ' if clearing else ''}{megabytes:,.1f} MB in {folder}")
