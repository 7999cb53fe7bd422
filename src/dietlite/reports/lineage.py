"""Where the winner of a search got its weights."""

from collections.abc import Iterator, Mapping
from itertools import groupby
from typing import Any

_SETTINGS = ("member", "epochs", "batch_size", "learning_rate")


def describe_lineage(search: Mapping[str, Any]) -> Iterator[str]:
    """`search` is the content of search.json. A line for each stretch under one member and its settings."""
    steps = [search["history"][index] for index in search["best"]["ancestry"]]
    for (member, epochs, size, rate), stretch in groupby(steps, key=lambda step: [step[key] for key in _SETTINGS]):
        own = list(stretch)
        yield (
            f"epochs {own[0]['from'] + 1} to {own[-1]['to']} of {epochs} as member {member}, with batches of {size} "
            f"and a rate of {rate:.2g}: {100 * own[-1]['score']:.2f}"
        )
    yield f"the search took {sum(step['to'] - step['from'] for step in search['history'])} epochs in all"
