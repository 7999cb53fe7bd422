"""`dietlite cache`: shows or clears the vectors that were computed or parsed before."""

import argparse
import shutil
from collections.abc import Sequence

from dietlite.features.cache import encodings_folder
from dietlite.features.vector_files import tables_folder


def main(arguments: Sequence[str]) -> None:
    parser = argparse.ArgumentParser(prog="dietlite cache", description="Shows or clears the cached vectors.")
    parser.add_argument("action", nargs="?", choices=["show", "clear"], default="show")
    clearing = parser.parse_args(arguments).action == "clear"
    for folder in (encodings_folder(), tables_folder()):
        megabytes = sum(path.stat().st_size for path in folder.rglob("*") if path.is_file()) / 1e6
        if clearing and folder.exists():
            shutil.rmtree(folder)
        print(f"{'Cleared ' if clearing else ''}{megabytes:,.1f} MB in {folder}")
