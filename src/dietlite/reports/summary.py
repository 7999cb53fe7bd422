"""The short table that ends a run."""

from collections.abc import Mapping
from pathlib import Path
from typing import Any

from dietlite.evaluation.scores import format_scores


def format_summary(metrics: Mapping[str, Any], folder: Path) -> str:
    """Shows the test scores, or failing those the validation scores."""
    lines = [f"{metrics['dataset']} with {' + '.join(metrics['features'])}: {metrics['epochs']} epochs"]
    split = next((split for split in ("test", "valid") if metrics[split]), None)
    if split:
        errors = metrics.get("concept_errors", {}).get(split)  # an earlier release's run has none
        lines += format_scores(f"{split}, {metrics['examples'][split]:,} examples", metrics[split], errors)
    else:
        lines.append("There are no labelled test or validation examples, so there are no scores.")
        lines.append("`dietlite evaluate DATA --folds 5 --out DIR` cross-validates.")
    return "\n".join([*lines, f"Saved in {folder}"])
