"""Divides the groups' labels into what all share, which is said once, and what tells them apart."""

from collections.abc import Sequence

from dietlite.storage.groups import Group, Label


def shared_label(groups: Sequence[Group]) -> Label:
    """Returns the columns in which all groups have the same cell."""
    if not groups:
        return {}
    shared = {}
    for column, cell in groups[0].label.items():
        if all(group.label[column] == cell for group in groups):
            shared[column] = cell
    return shared


def distinct_labels(groups: Sequence[Group]) -> list[Label]:
    """Returns each group's label without the columns that all share."""
    shared = shared_label(groups)
    labels = []
    for group in groups:
        labels.append({column: cell for column, cell in group.label.items() if column not in shared})
    return labels
