"""The bookkeeping of population-based training (Jaderberg et al., 2017): who trains next, and who copies whom."""

import math
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field, replace
from itertools import groupby
from operator import itemgetter
from random import Random
from typing import Any, Protocol, Self

_FACTORS = (0.8, 1.25)  # by which a copy's settings differ from its model's
_member_and_settings = itemgetter("member", "epochs", "batch_size", "learning_rate")


class SearchSpace(Protocol):
    """The settings under `search`. Each pair is the lowest and the highest value that a member may have."""

    @property
    def population(self) -> int | None: ...
    @property
    def interval(self) -> int: ...
    @property
    def epochs(self) -> tuple[int, int]: ...
    @property
    def batch_size(self) -> tuple[int, int]: ...
    @property
    def learning_rate(self) -> tuple[float, float]: ...


@dataclass(frozen=True)
class Member:
    """One model of the population, with its settings and its progress."""

    epochs: int
    batch_size: int
    learning_rate: float
    done: int = 0  # epochs
    score: float | None = None
    checkpoint: str | None = None  # a copy shares its model's file until it has trained
    ancestry: tuple[int, ...] = ()  # the steps of the history that made its weights

    @classmethod
    def from_dict(cls, state: dict[str, Any]) -> Self:
        """The reverse of `asdict`, after JSON."""
        return replace(cls(**state), ancestry=tuple(state["ancestry"]))


@dataclass
class Population:
    """All that a search must remember. It depends on the seed and the scores alone."""

    members: list[Member]
    round: int = 0
    turn: int = 0  # the next member of this round
    best: Member | None = None  # at its best moment
    history: list[dict[str, Any]] = field(default_factory=list)

    @classmethod
    def draw(cls, settings: SearchSpace, seed: int) -> Self:
        """A new population with random settings. The rates are drawn on a log scale."""
        random = Random(f"{seed}/population")
        lowest, highest = map(math.log, settings.learning_rate)
        rates = [math.exp(random.uniform(lowest, highest)) for _ in range(settings.population or 0)]
        members = []
        for rate in rates:
            members.append(Member(random.randint(*settings.epochs), random.randint(*settings.batch_size), rate))
        return cls(members)

    @classmethod
    def from_dict(cls, state: dict[str, Any]) -> Self:
        """From the contents of `search.json`."""
        members = [Member.from_dict(member) for member in state["members"]]
        best = Member.from_dict(state["best"]) if state["best"] else None
        return cls(members, state["round"], state["turn"], best, state["history"])

    @property
    def checkpoints(self) -> set[str]:
        """The names of the files that are still needed."""
        return {member.checkpoint for member in (*self.members, self.best) if member and member.checkpoint}

    def is_over(self, settings: SearchSpace) -> bool:
        """Whether every member has had all its epochs, or the rounds have reached the most that one may have."""
        is_spent = self.round * settings.interval >= settings.epochs[1]
        return is_spent or all(member.done >= member.epochs for member in self.members)

    def record(self, done: int, score: float, checkpoint: str) -> None:
        """Notes the result of the member whose turn it is."""
        before = self.members[self.turn]
        ancestry = (*before.ancestry, len(self.history))
        member = replace(before, done=done, score=score, checkpoint=checkpoint, ancestry=ancestry)
        self.members[self.turn] = member
        settings = {"epochs": member.epochs, "batch_size": member.batch_size, "learning_rate": member.learning_rate}
        self.history.append({"member": self.turn, "from": before.done, "to": done, **settings, "score": score})
        if self.best is None or score > (self.best.score or 0):
            self.best = member

    def advance(self, settings: SearchSpace, seed: int) -> None:
        """Goes to the next turn. After a round, each of the worst quarter becomes a varied copy of one of the best."""
        self.turn += 1
        if self.turn < len(self.members):
            return
        self.round += 1
        self.turn = 0
        if self.is_over(settings):
            return
        random = Random(f"{seed}/{self.round}/selection")
        quarter = max(len(self.members) // 4, 1)
        ranked = sorted(range(len(self.members)), key=lambda index: -(self.members[index].score or 0))
        for loser in ranked[-quarter:]:
            winner = random.choice(ranked[:quarter])
            self.members[loser] = _perturbed(self.members[winner], settings, random)


def _perturbed(member: Member, settings: SearchSpace, random: Random) -> Member:
    def near(value: float, ends: tuple[float, float]) -> float:
        return min(max(value * random.choice(_FACTORS), ends[0]), ends[1])

    epochs = max(round(near(member.epochs, settings.epochs)), member.done + 1)  # a copy has something left to do
    return replace(
        member,
        epochs=min(epochs, settings.epochs[1]),
        batch_size=round(near(member.batch_size, settings.batch_size)),
        learning_rate=near(member.learning_rate, settings.learning_rate),
    )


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
