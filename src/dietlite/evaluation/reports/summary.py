"""The short table that is printed at the end of a run."""

from collections.abc import Mapping
from pathlib import Path
from typing import Any

from dietlite.evaluation.scores import format_scores


def format_summary(metrics: Mapping[str, Any], folder: Path) -> str:
    """Returns a run's test scores as text, or its validation scores if it has no test split."""
    features = " + ".join(metrics["features"])
    lines = [f"{metrics['dataset']} with {features}: {metrics['epochs']} epochs"]
    split = "test" if metrics["test"] else "valid"
    if metrics[split]:
        title = f"{split}, {metrics['examples'][split]:,} examples"
        errors = metrics.get("concept_errors", {}).get(split)  # an earlier release's run has none
        lines += format_scores(title, metrics[split], errors)
    else:
        lines.append("There are no labelled test or validation examples, so there are no scores.")
        lines.append("`dietlite evaluate DATA --folds 5 --out DIR` cross-validates.")
    lines.append(f"Saved in {folder}")
    return "\n".join(lines)
