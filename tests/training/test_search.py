"""Population-based training."""

import json
from pathlib import Path

import pytest
from helpers import TINY

import dietlite
from dietlite.papers.search import Population
from dietlite.training import search as rounds
from dietlite.training.config.run import SearchConfig
from dietlite.training.module import DietModule

SEARCH = {
    **TINY,
    "trainer.max_epochs": None,
    "search.population": 3,
    "search.epochs": [2, 3],
    "search.batch_size": [40, 90],
}


def test_the_worst_copies_the_best_and_settings_stay_in_their_ranges():
    settings = SearchConfig(8, 1, (5, 100), (8, 32), (1e-5, 5e-5))
    population = Population.draw(settings, seed=0)
    first = list(population.members)
    for index in range(8):
        population.record(1, index / 10, f"of {index}")
        population.advance(settings, seed=0)
    for copy in population.members[:2]:
        source = first[int(copy.checkpoint[-1])]
        assert copy.checkpoint in ("of 6", "of 7")
        assert copy.learning_rate in [
            pytest.approx(one) for one in (0.8 * source.learning_rate, 1.25 * source.learning_rate, 1e-5, 5e-5)
        ]
    while not population.is_over(settings):
        member = population.members[population.turn]
        assert 5 <= member.epochs <= 100 and 8 <= member.batch_size <= 32 and 1e-5 <= member.learning_rate <= 5e-5
        if member.done < member.epochs:
            population.record(member.done + 1, 1 + member.learning_rate, f"{len(population.history)}")
        population.advance(settings, seed=0)
        assert len(population.checkpoints) <= 9
    assert population.best.learning_rate == 5e-5


@pytest.mark.slow
def test_members_train_on_with_copied_weights_and_their_own_settings(monkeypatch, cli):
    turns, fit = [], rounds.fit

    def fingerprint(module):
        return sum(weight.sum().item() for weight in module.parameters())

    def note_turn(trainer, module, data, *arguments):
        turns.append({"sizes": data.batch_size})
        fit(trainer, module, data, *arguments)
        turns[-1] |= {"end": fingerprint(module), "files": len(list(Path("run/checkpoints/search").iterdir()))}

    def note_step(module, *_):
        turns[-1].setdefault("start", fingerprint(module))
        turns[-1]["rate"] = module.trainer.optimizers[0].param_groups[0]["lr"]

    monkeypatch.setattr(rounds, "fit", note_turn)
    monkeypatch.setattr(DietModule, "on_train_batch_start", note_step)
    metrics = dietlite.fit("run", {**SEARCH, "model.training.cosine_decay": False})
    search = json.loads(Path("run/search.json").read_text())
    history = search["history"]
    assert [(turn["sizes"], turn["rate"]) for turn in turns] == [
        (step["batch_size"], step["learning_rate"]) for step in history
    ]
    assert len({turn["start"] for turn in turns[:3]}) == 1
    best, _, worst = sorted(range(3), key=lambda index: -history[index]["score"])
    assert turns[3 + worst]["start"] == turns[best]["end"]
    assert history[3 + worst]["learning_rate"] != history[best]["learning_rate"]
    assert max(turn["files"] for turn in turns) <= 5
    assert len(list(Path("run/checkpoints/search").iterdir())) == 1
    found = [metrics["valid"][task]["micro"]["f1"] for task in ("intent", "entity_overlap", "entity_exact")]
    assert sum(found) / len(found) == pytest.approx(max(step["score"] for step in history))
    assert "- epochs 1 to " in cli("report", "run")[1]


@pytest.mark.slow
def test_a_killed_search_resumes_to_the_same_model(monkeypatch):
    settings, fit = {**SEARCH, "search.population": 2, "search.epochs": [2, 2]}, rounds.fit
    dietlite.fit("whole", settings)

    def die_before_the_record(*arguments):
        fit(*arguments)
        if Path("broken/checkpoints/search/round-2-member-1.ckpt").exists():
            raise KeyboardInterrupt

    with monkeypatch.context() as patch, pytest.raises(KeyboardInterrupt):
        patch.setattr(rounds, "fit", die_before_the_record)
        dietlite.fit("broken", settings)
    with pytest.raises(dietlite.TrainingError, match="seed was 0"):
        dietlite.fit("broken", settings | {"seed": 1})
    dietlite.fit("broken", settings)
    for name in ("search.json", "model/manifest.json"):
        assert Path("broken", name).read_text() == Path("whole", name).read_text()


@pytest.mark.parametrize(
    ("change", "message"),
    [({"dataset.hold_out": 0}, "selects on validation data"), ({"search.epochs": [3, 2]}, "lowest,highest")],
)
def test_a_search_that_cannot_work_is_refused(change, message):
    with pytest.raises(dietlite.ConfigError, match=message):
        dietlite.fit("run", SEARCH | change)
