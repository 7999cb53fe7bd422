"""The lineage of a population search's best model: which members trained its weights, and with which settings."""

from collections.abc import Iterator, Mapping, Sequence
from itertools import groupby
from operator import itemgetter
from pathlib import Path
from typing import Any

from dietlite.errors import TrainingError
from dietlite.evaluation.reports.tables import escape
from dietlite.storage.groups import Group
from dietlite.storage.run_folder import RunFolder, read_json

_member_and_settings = itemgetter("member", "epochs", "batch_size", "learning_rate")


def describe_lineage(search: Mapping[str, Any]) -> Iterator[str]:
    """Yields a line for each stretch of epochs under one member and its settings. `search` is from search.json."""
    history = search["history"]
    ancestry = [history[index] for index in search["best"]["ancestry"]]
    for (member, epochs, batch_size, rate), stretch in groupby(ancestry, key=_member_and_settings):
        turns = list(stretch)
        first = turns[0]
        last = turns[-1]
        yield (
            f"epochs {first['from'] + 1} to {last['to']} of {epochs} as member {member}, with batches of {batch_size} "
            f"and a rate of {rate:.2g}: {100 * last['score']:.2f}"
        )
    total = sum(turn["to"] - turn["from"] for turn in history)
    yield f"the search took {total} epochs in all"


def sections(folder: Path, groups: Sequence[Group]) -> Iterator[str]:
    """Yields a Markdown list for each finished search below `folder`."""
    for group in groups:
        for run in group.runs:
            if not run.metrics:
                continue
            try:
                search = read_json(RunFolder(folder / run.name).search)
                items = [f"- {line}" for line in describe_lineage(search)]
            except (OSError, TrainingError, LookupError, TypeError):  # it was no search, or its record is damaged
                continue
            yield "\n".join([f"Lineage of {escape(run.name)}:\n", *items])
