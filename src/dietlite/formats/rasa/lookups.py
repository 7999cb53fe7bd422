"""A lookup table that Rasa's Markdown or JSON keeps in a file of its own."""

import os
from pathlib import Path

from dietlite.formats.collector import Collector


def read_lookup_file(name: str, written: str, beside: Path, collector: Collector) -> None:
    """Reads a phrase from each line. Rasa counts the path from the project's root, so folders above are tried too."""
    relative = written.replace("\\", "/").replace("\0", "")
    candidates = (Path(os.path.realpath(folder / relative)) for folder in beside.absolute().parents)
    # The phrases go into the model, so a file from someone else must not pull in whatever it likes.
    root = collector.root.resolve()
    inside = (path for path in candidates if path.is_relative_to(root) and "/." not in f"/{path.relative_to(root)}")
    path = next(filter(os.path.isfile, inside), None)
    if path is None:
        advice = "If it is in a folder above, name that folder"
        collector.warn(f"the lookup {name} is not used: there is no file {written[:80]!r} in the project. {advice}")
        return
    with collector.file(path):
        for phrase in filter(None, map(str.strip, collector.lines(path))):
            collector.add_to_list("lookup", name, phrase)
