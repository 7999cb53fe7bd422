"""The short table that ends a run."""

from collections.abc import Mapping
from pathlib import Path
from typing import Any

from dietlite.evaluation.scores import TASK_NAMES


def format_summary(metrics: Mapping[str, Any], folder: Path) -> str:
    """Shows the test scores, or failing those the validation scores."""
    lines = [f"{metrics['dataset']} with {' + '.join(metrics['features'])}: {metrics['epochs']} epochs"]
    split = next((split for split in ("test", "valid") if metrics[split]), None)
    if split:
        title = f"{split}, {metrics['examples'][split]:,} examples"
        lines.append(f"{title:<24}{'precision':>10}{'recall':>10}{'F1':>10}{'macro F1':>10}")
        for task, scores in metrics[split].items():
            figures = [*(scores["micro"][measure] for measure in ("precision", "recall", "f1")), scores["macro"]["f1"]]
            lines.append(f"{TASK_NAMES[task]:<24}" + "".join(f"{100 * figure:>10.2f}" for figure in figures))
    else:
        lines.append("There are no labelled test or validation examples, so there are no scores.")
    return "\n".join([*lines, f"Saved in {folder}"])
