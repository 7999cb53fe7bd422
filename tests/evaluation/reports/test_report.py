import csv
import io
import json
import sys
from itertools import combinations
from pathlib import Path

import pytest
from matplotlib.figure import Figure
from matplotlib.image import imread

from dietlite.cli import main
from dietlite.papers.diet import published_for

NLU = {
    "dataset._target_": "dietlite.data.corpora.nlu_benchmark",
    "features.sparse": True,
    "model.intent_loss": True,
    "model.entity_loss": True,
    "model.mask_loss": False,
}


def write_run(name, f1=None, changes=(), fold=1, seed=0, model="diet", features=("sparse",), data=None, split="test"):
    folder = Path("runs", name)
    folder.mkdir(parents=True)
    settings = NLU | {"dataset.fold": fold, "dataset.name": f"fold {fold}", "seed": seed} | dict(changes)
    choices = {"dataset": "nlu_benchmark", "model": model, "features": "sparse"}
    (folder / "job.json").write_text(json.dumps({"settings": settings, "choices": choices, "data": data or f"{fold}"}))
    if f1 is not None:
        scores = {"intent": {"micro": dict.fromkeys(("precision", "recall", "f1"), f1)}}
        metrics = {"features": features, "seconds": 10 * fold, "valid": {}, "test": {}, split: scores}
        (folder / "metrics.json").write_text(json.dumps(metrics))
    return folder


@pytest.fixture
def report(cli):
    """The Markdown, and the rows of the CSV."""

    def run():
        status, out, _ = cli("report", "runs")
        assert status == 0
        return out, list(csv.DictReader(Path("runs/report.csv").read_text("utf-8").splitlines()))

    return run


def test_folds_and_seeds_are_averaged_beside_the_papers_figure(report):
    write_run("a", 0.8)
    write_run("b", 0.9, fold=2)
    write_run("deep/c", 1.0, fold=3, seed=1)
    write_run("d", 0.5, {"model.mask_loss": True})
    out, rows = report()
    cells = [[cell.strip() for cell in line.split("|")[1:-1]] for line in out.splitlines() if line.startswith("|")]
    assert cells[0] == ["model.mask_loss", "runs", "intent", "time", "published intent", "published entity", "for"]
    assert cells[2] == ["false", "3", "90.00 ± 10.00", "20 s", "87.10", "83.88", "DIET, sparse"]
    assert cells[3] == ["true", "1", "50.00", "10 s", "88.19", "85.12", "DIET, sparse, mask loss"]
    assert [(row["intent_f1"], row["intent_f1_sd"]) for row in rows] == [("90.0", "10.0"), ("50.0", "")]
    assert imread("runs/report.png").std() > 0


def test_a_setting_is_a_column_only_if_nothing_before_it_tells_the_groups_apart(report):
    write_run("a", 0.8, {"model.width": 128, "model.layers": 10})
    write_run("b", 0.8, {"model.width": 128, "model.layers": 2})
    write_run("c", 0.8, {"model.width": 256, "model.layers": 2}, model="diet_paper")
    _, rows = report()
    assert [(row["model"], row["model.layers"]) for row in rows] == [("diet", "2"), ("diet", "10"), ("diet_paper", "2")]
    assert "model.width" not in rows[0]


def test_a_job_in_two_folders_counts_once_and_other_data_is_not_averaged_in(report):
    write_run("a", 0.8)
    write_run("again", 0.8, {"trainer.accelerator": "cuda"})
    write_run("planned")
    write_run("edited", 0.6, data="other")
    write_run("excerpt", 0.4, fold=2, features=["an excerpt"])
    out, rows = report()
    assert sorted((row["intent_f1"], row["finished"], row["missing"]) for row in rows) == [
        (f1, "1", "0") for f1 in ("40.0", "60.0", "80.0")
    ]
    assert "Missing" not in out


def test_missing_failed_and_damaged_runs_are_named_and_not_averaged(report):
    write_run("done", 0.8)
    write_run("waiting", fold=2)
    (write_run("broke", fold=3) / "error.txt").write_text("no luck\n\nTraceback")
    (write_run("cut", 0.1, fold=4) / "metrics.json").write_text("{")
    (write_run("unknown", 0.1, fold=5) / "job.json").write_text("{}")
    out, [row] = report()
    assert (row["intent_f1"], row["finished"], row["failed"], row["missing"]) == ("80.0", "1", "2", "1")
    assert all(line in out for line in ("- broke: no luck\n", "- cut: ", "- unknown: ", "running):\n\n- waiting"))


def test_a_folder_of_nothing_but_damage_is_still_reported(report):
    (write_run("unknown") / "job.json").write_text("[")
    assert "- unknown: " in report()[0]


def test_validation_scores_are_marked_as_such(report):
    write_run("a", 0.8, split="valid")
    assert "| validation " in report()[0]


def test_a_users_text_stays_text(report):
    write_run("a", 0.8, {"dataset.train": "=1+1|<b>$\\x$\n日本"})
    write_run("b", 0.8, {"dataset.train": "plain"})
    out, rows = report()
    assert r"| =1+1\|\<b\>\$\\x\$ 日本 " in out
    assert rows[0]["dataset.train"].startswith("'=1+1")


def test_a_terminal_that_lacks_a_script_still_gets_the_report(monkeypatch):
    write_run("a", 0.8, features=["日本"])
    monkeypatch.setattr(sys, "stdout", io.TextIOWrapper(io.BytesIO(), "ascii"))
    main(["report", "runs"])
    assert rb"\u65e5" in sys.stdout.buffer.getvalue()


def test_a_folder_without_runs_is_an_error(cli):
    assert cli("report", ".")[0] == 1
    assert "nowhere is not a folder" in cli("report", "nowhere")[2]


@pytest.mark.parametrize(
    "changes",
    [
        {"features.encoder": "sentence-transformers/all-MiniLM-L6-v2"},
        {"features.encoder._target_": "mine.encoder"},
        {"features.vectors": "mine.vec"},
        {"model.entity_loss": False},
        {"dataset._target_": "mine.nlu_benchmark"},
    ],
)
def test_what_the_paper_did_not_try_has_no_published_figure(changes):
    assert published_for(NLU).name == "DIET, sparse"
    assert published_for(NLU | changes) is None


@pytest.mark.slow
@pytest.mark.parametrize("energies", [(1.4, 1.5), (1.4, 19.4), (0.008, 300)])
def test_the_energy_axis_is_readable_whatever_its_range(report, monkeypatch, energies):
    for layers, energy in enumerate(energies):
        path = write_run(f"{layers}", 0.9, {"model.layers": layers}) / "metrics.json"
        steps = {key: {"seconds": 1, "watt_hours": energy, "grams": 1} for key in ("epoch", "inference", "training")}
        costs = {"parameters": 1, "megabytes": 1, "sources": {"cpu": "estimated"}, **steps}
        path.write_text(json.dumps(json.loads(path.read_text()) | {"costs": costs}))
    figures, save = [], Figure.savefig
    monkeypatch.setattr(
        Figure, "savefig", lambda figure, path, **how: (figures.append(figure), save(figure, path, **how))
    )
    report()
    (panels,) = [figure.axes for figure in figures if "energy" in figure.axes[0].get_xlabel()]
    for axes in panels:
        low, high = axes.get_xlim()
        shown = [
            one for one in axes.get_xticklabels(which="both") if one.get_text() and low <= one.get_position()[0] <= high
        ]
        boxes = [label.get_window_extent() for label in shown]
        assert low < min(energies) < max(energies) < high
        assert len(boxes) >= 2
        assert not any(one.overlaps(other) for one, other in combinations(boxes, 2))
