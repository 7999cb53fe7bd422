"""The confusion matrix as a picture."""

from collections.abc import Mapping, Sequence
from itertools import chain

import numpy as np
from matplotlib.backends.backend_agg import FigureCanvasAgg
from matplotlib.figure import Figure
from numpy.typing import NDArray

from dietlite.evaluation.reports.plotting import without_font_warnings

_MOST_NAMED = 160  # with more intents, the axes have no names
_MOST_COUNTED = 30  # with more intents, the cells have no counts
_LONGEST_NAME = 32


def draw_confusion(pairs: Mapping[tuple[str, str], int]) -> NDArray[np.uint8]:
    """Returns an image, `[height, width, RGB]`, from the count of each pair of a gold and a predicted intent."""
    intents = sorted(set(chain.from_iterable(pairs)))
    index = {intent: position for position, intent in enumerate(intents)}
    counts = np.zeros((len(intents), len(intents)), np.int64)
    for (gold, predicted), count in pairs.items():
        counts[index[gold], index[predicted]] = count
    with without_font_warnings():
        canvas = FigureCanvasAgg(_draw(counts, intents))
        canvas.draw()
    return np.asarray(canvas.buffer_rgba())[..., :3]


def _draw(counts: NDArray[np.int64], intents: Sequence[str]) -> Figure:
    side = 5 + 0.12 * min(len(intents), _MOST_NAMED)
    figure = Figure(figsize=(side, side), dpi=100)
    margin = (0.5 + 0.065 * max(len(_shortened(intent)) for intent in intents)) / side  # measuring takes far longer
    figure.subplots_adjust(left=margin, bottom=margin, right=1 - 0.2 / side, top=1 - 0.4 / side)
    axes = figure.add_subplot(xlabel="predicted intent", ylabel="gold intent", title="Shaded by share of the row")
    shares = counts / counts.sum(axis=1, keepdims=True).clip(min=1)
    axes.imshow(np.sqrt(shares), cmap="Blues", vmin=0, vmax=1)  # the root keeps rare mistakes visible
    if len(intents) <= _MOST_NAMED:
        names = [_shortened(intent) for intent in intents]
        axes.set_xticks(range(len(names)), names, fontsize=7, parse_math=False, rotation=90)
        axes.set_yticks(range(len(names)), names, fontsize=7, parse_math=False)
    if len(intents) <= _MOST_COUNTED:
        for row, column in np.argwhere(counts).tolist():
            colour = "white" if shares[row, column] > 0.4 else "black"
            axes.text(column, row, str(int(counts[row, column])), color=colour, fontsize=7, ha="center", va="center")
    return figure


def _shortened(name: str) -> str:
    if len(name) <= _LONGEST_NAME:
        return name
    return f"{name[: _LONGEST_NAME - 1]}…"
