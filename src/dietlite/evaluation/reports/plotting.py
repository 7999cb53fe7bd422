"""What the plots share."""

import textwrap
import warnings
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from typing import Any

from matplotlib.artist import Artist
from matplotlib.axes import Axes

from dietlite.evaluation.reports.tables import printable
from dietlite.storage.groups import Label

_COLOURS = 10  # in matplotlib's cycle
_MARKERS = "osD^v"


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


def line_style(index: int) -> dict[str, Any]:
    """Returns the colour and the marker of one of several lines. When the colours run out, the marker changes."""
    return {"color": f"C{index % _COLOURS}", "marker": _MARKERS[index // _COLOURS % len(_MARKERS)]}


def legend_name(label: Label) -> str:
    """Returns a label as text that a legend shows literally."""
    name = textwrap.shorten(printable(describe_label(label)), 130)
    # matplotlib reads text between dollars as a formula, and hides an entry that begins with an underscore.
    return name.replace("$", r"\$").lstrip("_") or "the run"


def describe_label(label: Label) -> str:
    """Returns a label as one line, such as `atis; model.layers=2`."""
    parts = []
    for column, cell in label.items():
        if column in ("dataset", "model", "features"):
            parts.append(cell)
        else:
            parts.append(f"{column}={cell}")
    return "; ".join(parts)
