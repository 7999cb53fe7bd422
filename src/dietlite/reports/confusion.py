"""The confusion matrix as a picture."""

from collections.abc import Mapping, Sequence

import numpy as np
from matplotlib.backends.backend_agg import FigureCanvasAgg
from matplotlib.figure import Figure
from numpy.typing import NDArray

from dietlite.reports.chart import any_script

_MOST_NAMED = 160
_MOST_COUNTED = 30
_LONGEST_NAME = 32


def draw_confusion(pairs: Mapping[tuple[str, str], int]) -> NDArray[np.uint8]:
    """`[height, width, RGB]`, from the count of each pair of a gold and a predicted intent."""
    labels = sorted({label for pair in pairs for label in pair})
    counts = np.array([[pairs.get((gold, name), 0) for name in labels] for gold in labels])
    with any_script():
        canvas = FigureCanvasAgg(_draw(counts, labels))
        canvas.draw()
    return np.asarray(canvas.buffer_rgba())[..., :3]


def _draw(counts: NDArray[np.int64], labels: Sequence[str]) -> Figure:
    side = 5 + 0.12 * min(len(labels), _MOST_NAMED)
    figure = Figure(figsize=(side, side), dpi=100, layout="constrained")
    axes = figure.add_subplot(xlabel="predicted intent", ylabel="gold intent", title="Shaded by share of the row")
    shares = counts / counts.sum(axis=1, keepdims=True).clip(min=1)
    axes.imshow(np.sqrt(shares), cmap="Blues", vmin=0, vmax=1)  # the root keeps rare mistakes visible
    if len(labels) <= _MOST_NAMED:
        names = [label if len(label) <= _LONGEST_NAME else f"{label[: _LONGEST_NAME - 1]}…" for label in labels]
        axes.set_xticks(range(len(names)), names, fontsize=7, parse_math=False, rotation=90)
        axes.set_yticks(range(len(names)), names, fontsize=7, parse_math=False)
    if len(labels) <= _MOST_COUNTED:
        for row, column in np.argwhere(counts).tolist():
            colour = "white" if shares[row, column] > 0.4 else "black"
            axes.text(column, row, str(int(counts[row, column])), color=colour, fontsize=7, ha="center", va="center")
    return figure
