"""The bookkeeping of population-based training (Jaderberg et al., 2017): who trains next, and who copies whom."""

import math
from dataclasses import dataclass, field, replace
from random import Random
from typing import Any, Self

from dietlite.training.config import SearchConfig

_FACTORS = (0.8, 1.25)


@dataclass(frozen=True)
class Member:
    epochs: int
    batch_size: int
    learning_rate: float
    done: int = 0  # epochs
    score: float | None = None
    checkpoint: str | None = None  # a copy shares its model's file until it has trained
    ancestry: tuple[int, ...] = ()  # the steps of the history that made its weights


@dataclass
class Population:
    """All that a search must remember. It depends on the seed and the scores alone."""

    members: list[Member]
    round: int = 0
    turn: int = 0  # the next member of this round
    best: Member | None = None  # at its best moment
    history: list[dict[str, Any]] = field(default_factory=list)

    @classmethod
    def draw(cls, settings: SearchConfig, seed: int) -> Self:
        random = Random(f"{seed}/population")
        rates = [
            math.exp(random.uniform(*map(math.log, settings.learning_rate))) for _ in range(settings.population or 0)
        ]
        return cls(
            [Member(random.randint(*settings.epochs), random.randint(*settings.batch_size), rate) for rate in rates]
        )

    @classmethod
    def from_dict(cls, state: dict[str, Any]) -> Self:
        def member(values: dict[str, Any]) -> Member:
            return replace(Member(**values), ancestry=tuple(values["ancestry"]))

        members, best = list(map(member, state["members"])), member(state["best"]) if state["best"] else None
        return cls(members, state["round"], state["turn"], best, state["history"])

    @property
    def checkpoints(self) -> set[str]:
        return {one.checkpoint for one in (*self.members, self.best) if one and one.checkpoint}

    def is_over(self, settings: SearchConfig) -> bool:
        is_spent = self.round * settings.interval >= settings.epochs[1]
        return is_spent or all(member.done >= member.epochs for member in self.members)

    def record(self, done: int, score: float, checkpoint: str) -> None:
        """Of the member whose turn it is."""
        before = self.members[self.turn]
        ancestry = (*before.ancestry, len(self.history))
        member = self.members[self.turn] = replace(
            before, done=done, score=score, checkpoint=checkpoint, ancestry=ancestry
        )
        settings = {"epochs": member.epochs, "batch_size": member.batch_size, "learning_rate": member.learning_rate}
        self.history.append({"member": self.turn, "from": before.done, "to": done, **settings, "score": score})
        if self.best is None or score > (self.best.score or 0):
            self.best = member

    def advance(self, settings: SearchConfig, seed: int) -> None:
        """After a round, each of the worst quarter takes the weights of one of the best, and settings near its."""
        self.turn += 1
        if self.turn < len(self.members):
            return
        self.round, self.turn = self.round + 1, 0
        if self.is_over(settings):
            return
        random, quarter = Random(f"{seed}/{self.round}/selection"), max(len(self.members) // 4, 1)
        ranked = sorted(range(len(self.members)), key=lambda index: -(self.members[index].score or 0))
        for loser in ranked[-quarter:]:
            self.members[loser] = _perturbed(self.members[random.choice(ranked[:quarter])], settings, random)


def _perturbed(member: Member, settings: SearchConfig, random: Random) -> Member:
    def near(value: float, ends: tuple[float, float]) -> float:
        return min(max(value * random.choice(_FACTORS), ends[0]), ends[1])

    return replace(
        member,
        epochs=min(max(round(near(member.epochs, settings.epochs)), member.done + 1), settings.epochs[1]),
        batch_size=round(near(member.batch_size, settings.batch_size)),
        learning_rate=near(member.learning_rate, settings.learning_rate),
    )
