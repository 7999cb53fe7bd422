"""`dietlite report --latex`, its paired tests, and the learning curve."""

import json
import shutil
from math import sqrt
from pathlib import Path

import pytest
from matplotlib.figure import Figure
from scipy.stats import t

from dietlite.evaluation.reports.latex import escape_latex
from dietlite.evaluation.reports.learning_curve import draw_curves, find_curves
from dietlite.storage.groups import find_runs, group_runs

NLU = {
    "dataset._target_": "dietlite.data.corpora.nlu_benchmark",
    "dataset.fraction": None,
    "features.sparse": True,
    "model.intent_loss": True,
    "model.entity_loss": True,
    "model.mask_loss": False,
}


def write_runs(name, scores, changes=(), seed=0):
    """Writes a run for each fold's score. None stands for a fold that has not finished."""
    for fold, f1 in enumerate(scores, 1):
        folder = Path("runs", f"{name}{fold}")
        folder.mkdir(parents=True)
        settings = NLU | {"dataset.fold": fold, "seed": seed} | dict(changes)
        choices = {"dataset": "nlu_benchmark", "model": "diet", "features": "sparse"}
        (folder / "job.json").write_text(json.dumps({"settings": settings, "choices": choices, "data": f"{fold}"}))
        if f1 is not None:
            test = {"intent": {"micro": dict.fromkeys(("precision", "recall", "f1"), f1 / 100)}}
            examples = {"train": 1000 * (settings["dataset.fraction"] or 1)}
            metrics = {"features": ["sparse"], "seconds": 1, "valid": {}, "test": test, "examples": examples}
            (folder / "metrics.json").write_text(json.dumps(metrics))


@pytest.fixture
def latex(cli):
    def run():
        status, out, _ = cli("report", "runs", "--latex")
        assert status == 0
        assert Path("runs/report.tex").read_text("utf-8") == out
        return out

    return run


def test_the_published_figure_stands_beside_ours_and_folds_are_paired(latex):
    write_runs("a", [80, 90, 70, 99])
    write_runs("b", [79, 86, 68, None], {"model.mask_loss": True})
    write_runs("c", [79, 88, 68], {"model.mask_loss": True}, seed=1)
    out = latex()
    assert r"false & 4 & 84.75 $\pm$ 12.53 (87.10) \\" in out
    assert "% Not finished, and not counted: b4" in out
    # The three shared folds differ by 1, 3 and 2: a mean of 2, and a standard deviation of 1.
    chance = 2 * t.sf(2 * sqrt(3), df=2)
    assert rf"true & 3 folds & $-$2.00 (p = {chance:.3f}) \\" in out
    assert r"false & 3 folds & best \\" in out


def test_rows_on_other_data_or_with_one_shared_fold_are_not_paired(latex):
    write_runs("a", [80, 90])
    write_runs("b", [70, 71], {"dataset._target_": "mine.corpus"})
    write_runs("c", [60], {"model.mask_loss": True})
    assert latex().count(r"\begin{tabular}") == 1


def test_a_difference_that_never_varies_is_not_taken_for_certain(latex):
    write_runs("a", [80, 90])
    write_runs("b", [79, 89], {"model.mask_loss": True})
    assert "(p = 0.500)" in latex()


def test_runs_without_folds_are_paired_by_their_sentences(demo_run, latex):
    shutil.copytree(demo_run, "runs/good")
    worse = shutil.copytree(demo_run, Path("runs/worse"))
    job = json.loads((worse / "job.json").read_text())
    job["settings"]["model.layers"] = 7
    (worse / "job.json").write_text(json.dumps(job))
    rows = [json.loads(line) for line in (worse / "predictions.jsonl").read_text("utf-8").splitlines()]
    (worse / "predictions.jsonl").write_text("\n".join(json.dumps(row | {"entities": []}) for row in rows))
    line = latex().splitlines()[-5]
    assert line.startswith(f"7 & {len(rows)} sentences & best & $-$")
    assert line.endswith(r"(p \textless{} 0.001) \\")


def test_a_users_text_is_never_a_command(latex):
    write_runs("a", [80], {"dataset.train": "[a_b] 5% & $x^2$\n\\input{c} --"})
    write_runs("b", [80], {"dataset.train": "(plain)"})
    out = latex()
    assert r"{[}a\_b{]} 5\% \& \$x\textasciicircum{}2\$ \textbackslash{}input\{c\} -{}- & 1" in out
    assert "\n{}(plain) & 1" in out
    assert escape_latex("#~<|") == r"\#\textasciitilde{}\textless{}\textbar{}"


def test_each_setting_of_a_sweep_over_fractions_gets_a_curve(latex, cli, monkeypatch):
    for layers in (1, 2):
        for fraction, scores in {None: [90, 92], 0.1: [60, 64], 0.5: [80, 82]}.items():
            write_runs(f"{layers}-{fraction}-", scores, {"dataset.fraction": fraction, "model.layers": layers})
    write_runs("alone", [50], {"dataset.fraction": 0.1, "model.layers": 3})
    assert "learning_curve.png" in cli("report", "runs")[2]
    curves = find_curves(group_runs(find_runs(Path("runs"))))
    assert [curve.name for curve in curves] == ["model.layers=1", "model.layers=2"]

    figures = []
    monkeypatch.setattr(Figure, "savefig", lambda figure, *_, **__: figures.append(figure))
    draw_curves(curves, Path("curve.png"))
    assert figures[0].axes[0].lines[0].get_xydata().tolist() == [[100, 62], [500, 81], [1000, 91]]
    assert latex().count("(87.10)") == 2  # the paper trained on all the data
