"""Names the files of examples as briefly as still tells them apart."""

import os
from collections.abc import Callable, Sequence
from pathlib import PurePath


def shortener(data: str, files: Sequence[str]) -> Callable[[str], str]:
    """A function from each of `files` to its path within `data`. If `data` is that very file, it gives its name."""
    root = PurePath(data)
    if any(PurePath(file) == root for file in files):
        root = root.parent

    def shorten(file: str) -> str:
        if PurePath(file).is_relative_to(root):
            return os.fspath(PurePath(file).relative_to(root))
        return file

    return shorten
