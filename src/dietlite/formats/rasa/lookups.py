"""A lookup table that Rasa's Markdown or JSON keeps in a file of its own."""

import os
from pathlib import Path

from dietlite.formats.collector import Collector


def read_lookup_file(name: str, written: str, beside: Path, collector: Collector) -> None:
    """Reads a phrase from each line. Rasa counts the path from the project's root, so folders above are tried too."""
    relative = Path(written.replace("\\", "/"))
    # The phrases go into the model, so a file from someone else must not pull in whatever it likes.
    folders = [] if relative.is_absolute() or ".." in relative.parts else beside.absolute().parents[:3]
    path = next((folder / relative for folder in folders if os.path.isfile(folder / relative)), None)  # noqa: PTH113
    if path is None:
        collector.warn(f"the lookup {name} is not used: there is no file {written[:80]!r} in the project")
        return
    with collector.file(path):
        for phrase in filter(None, map(str.strip, collector.lines(path))):
            collector.add_to_list("lookup", name, phrase)
