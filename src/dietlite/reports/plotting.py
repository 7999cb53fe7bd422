"""What the plots share."""

import warnings
from collections.abc import Iterable, Iterator
from contextlib import contextmanager

from matplotlib.artist import Artist
from matplotlib.axes import Axes


@contextmanager
def without_font_warnings() -> Iterator[None]:
    """Lets a label in a script that the font lacks be drawn as boxes, without a warning for each character."""
    with warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Glyph .* missing|Matplotlib currently does not support")
        yield


def legend_entries(panels: Iterable[Axes]) -> dict[str, Artist]:
    """Returns one marker for each distinct label in these panels."""
    entries: dict[str, Artist] = {}
    for axes in panels:
        markers, labels = axes.get_legend_handles_labels()
        entries |= dict(zip(labels, markers, strict=True))
    return entries
