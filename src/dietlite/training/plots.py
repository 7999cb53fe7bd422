"""The confusion matrix as a picture."""

from collections.abc import Sequence

import numpy as np
from matplotlib.backends.backend_agg import FigureCanvasAgg
from matplotlib.figure import Figure
from torch import Tensor
from torch.utils.tensorboard import SummaryWriter

from dietlite.evaluation.chart import any_script

_MOST_NAMED = 160
_MOST_COUNTED = 30
_LONGEST_NAME = 32


def log_confusion(writer: SummaryWriter, tag: str, counts: Tensor, labels: Sequence[str], step: int) -> None:
    with any_script():
        canvas = FigureCanvasAgg(_draw(counts.cpu(), labels))
        canvas.draw()
    writer.add_image(tag, np.asarray(canvas.buffer_rgba())[..., :3], step, dataformats="HWC")


def _draw(counts: Tensor, labels: Sequence[str]) -> Figure:
    side = 5 + 0.12 * min(len(labels), _MOST_NAMED)
    figure = Figure(figsize=(side, side), dpi=100, layout="constrained")
    axes = figure.add_subplot(xlabel="predicted intent", ylabel="gold intent", title="Shaded by share of the row")
    shares = counts / counts.sum(dim=1, keepdim=True).clamp(min=1)
    axes.imshow(shares.sqrt().numpy(), cmap="Blues", vmin=0, vmax=1)  # the root keeps rare mistakes visible
    if len(labels) <= _MOST_NAMED:
        names = [label if len(label) <= _LONGEST_NAME else f"{label[: _LONGEST_NAME - 1]}…" for label in labels]
        axes.set_xticks(range(len(names)), names, fontsize=7, parse_math=False, rotation=90)
        axes.set_yticks(range(len(names)), names, fontsize=7, parse_math=False)
    if len(labels) <= _MOST_COUNTED:
        for row, column in counts.nonzero().tolist():
            colour = "white" if shares[row, column] > 0.4 else "black"
            axes.text(column, row, str(int(counts[row, column])), color=colour, fontsize=7, ha="center", va="center")
    return figure
