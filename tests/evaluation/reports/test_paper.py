"""`dietlite report --latex`: its tests of significance, its tables by label, and the learning curve."""

import json
from math import sqrt
from pathlib import Path

import pytest
from helpers import small_rows, write_jsonl
from matplotlib.figure import Figure
from scipy.stats import t, ttest_ind

import dietlite
from dietlite.evaluation.reports.plots import draw_curves, find_curves
from dietlite.evaluation.reports.tables import escape_latex
from dietlite.evaluation.scores import score
from dietlite.labels import Labels
from dietlite.schema import Example, Intent, Prediction
from dietlite.storage.groups import find_runs, group_runs
from dietlite.text.tags import TagSet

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


def write_seeds(layers, rights, changes=()):
    """Writes a run for each seed, which has that many of 200 test sentences right. It gets the rarest intent first."""
    intents = ["rare"] * 10 + ["usual"] * 40 + ["common"] * 150
    for seed, right in enumerate(rights):
        folder = Path("runs", f"{layers}-{seed}")
        folder.mkdir(parents=True)
        settings = NLU | {"dataset._target_": "mine.corpus", "model.layers": layers, "seed": seed} | dict(changes)
        job = {"settings": settings, "choices": {"dataset": "mine"}, "data": "same"}
        (folder / "job.json").write_text(json.dumps(job))
        gold = [Example(f"text {index}", intent) for index, intent in enumerate(intents)]
        guesses = [Intent(name, 1.0) for name in intents[:right] + ["wrong"] * (200 - right)]
        found = [Prediction(one.text, guess, guess=guess) for one, guess in zip(gold, guesses, strict=True)]
        test = score(gold, found, Labels(tuple(set(intents)), TagSet((), "bio")))
        metrics = {"features": ["sparse"], "seconds": 1, "valid": {}, "test": test, "examples": {"train": 200}}
        (folder / "metrics.json").write_text(json.dumps(metrics))
        replies = [reply.to_dict() | {"gold": one.to_dict()} for one, reply in zip(gold, found, strict=True)]
        write_jsonl(folder / "predictions.jsonl", replies)
        write_jsonl(folder / "training_examples.jsonl", [one.to_dict() for one in gold])


def test_the_published_figure_stands_beside_ours_and_folds_are_paired(latex):
    write_runs("a", [80, 90, 70])
    write_runs("b", [79, 86, 68, None], {"model.mask_loss": True})
    write_runs("c", [79, 88, 68], {"model.mask_loss": True}, seed=1)
    out = latex()
    assert r"false & 3 & 80.00 $\pm$ 10.00 (87.10) \\" in out
    assert "% Not finished, and not counted: b4" in out
    # The folds differ by 1, 3 and 2: a mean of 2, and a standard deviation of 1.
    chance = 2 * t.sf(2 * sqrt(3), df=2)
    assert rf"true & folds & $-$2.00 (p = {chance:.3f}) \\" in out
    assert "paired t-test" in out and "randomization" not in out


def test_noise_between_seeds_is_not_significant_and_the_difference_is_the_tables(latex):
    write_seeds(1, [124, 0])
    write_seeds(2, [111, 112])
    out = latex()
    chance = ttest_ind([62, 0], [55.5, 56], equal_var=False).pvalue
    assert "1 & 2 & 31.00 " in out and "2 & 2 & 55.75 " in out
    assert f"1 & seeds and sentences & $-$24.75 (p = {chance:.3f})" in out
    assert "t-test on the runs' scores" in out


def test_seeds_that_agree_do_not_make_one_sentence_significant(latex):
    write_seeds(1, [150, 150, 150])
    write_seeds(2, [151, 151, 151])
    assert "$-$0.50 (p = 1.000)" in latex()


def test_one_run_is_held_against_the_spread_of_the_other_rows_seeds(latex):
    write_seeds(1, [100, 180, 140])
    write_seeds(2, [110])
    assert f"(p = {ttest_ind([50, 90, 70], [55]).pvalue:.3f})" in latex()


def test_p_values_are_corrected_for_all_pairs_of_rows(latex):
    write_seeds(1, [180, 190, 170])
    write_seeds(2, [140, 150, 160])
    write_seeds(3, [100, 110, 120])
    out = latex()
    near, far = (ttest_ind([90, 95, 85], other, equal_var=False).pvalue for other in ([70, 75, 80], [50, 55, 60]))
    assert f"$-$35.00 (p = {3 * far:.3f})" in out
    assert f"$-$15.00 (p = {2 * near:.3f})" in out
    assert "Holm" in out


def test_single_runs_are_paired_by_their_sentences_and_the_caption_says_so(latex):
    write_seeds(1, [150])
    write_seeds(2, [100], {"dataset.train": "other.csv"})
    out = latex()
    assert r"2 & sentences & $-$25.00 (p \textless{} 0.001)" in out
    assert "leaves out the noise between seeds" in out


def test_a_row_of_shots_has_no_published_figure(latex):
    write_seeds(1, [100, 120, 140], {"dataset._target_": "dietlite.data.corpora.snips", "dataset.shots": 5})
    assert "3 & 60.00 $\\pm$ 10.00 \\\\" in latex()


@pytest.mark.slow
def test_shots_that_each_seed_draws_are_one_row_unless_the_data_has_changed(latex):
    rows = small_rows()
    for seed, train in enumerate([rows, rows, rows[1:]]):
        dietlite.fit(f"runs/{seed}", {"model": "linear", "dataset.shots": 2, "seed": seed}, train=train, test=rows)
    assert len({Path(f"runs/{seed}/training_examples.jsonl").read_text() for seed in (0, 1)}) == 2
    assert sorted(len(group.runs) for group in group_runs(find_runs(Path("runs")))) == [1, 2]
    assert "CER" not in latex()  # which is for the French benchmark


def test_two_bands_of_labels_are_the_rare_and_the_frequent(latex):
    write_seeds(1, [10])
    write_seeds(2, [50])
    for path in Path("runs").glob("*/training_examples.jsonl"):
        write_jsonl(path, [{"text": "a", "intent": name} for name in ("usual", "common")])
    assert "1 rare (0), 2 frequent (1)" in latex()


def test_systems_are_compared_on_rare_and_frequent_labels(latex, cli):
    write_seeds(1, [10, 10])
    write_seeds(2, [50, 200])
    out = latex()
    assert r"model.layers & rare & middle & frequent \\" in out
    assert r"2 & 100.00 $\pm$ 0.00 & 100.00 $\pm$ 0.00 & 50.00 $\pm$ 70.71 \\" in out
    assert "1 rare (10), 1 middle (40), 1 frequent (150)" in out
    assert r"usual & 40 & 0.0 & 100.0 \\" in out
    assert cli("report", "runs")[0] == 0
    assert Path("runs/by_intent.csv").read_text().splitlines()[:2] == [
        "intent,support,model.layers=1,model.layers=2",
        "common,150,0.0,50.0",
    ]


def test_rows_on_other_data_or_other_folds_are_not_paired(latex):
    write_runs("a", [80, 90])
    write_runs("b", [70, 71], {"dataset._target_": "mine.corpus"})
    write_runs("c", [60], {"model.mask_loss": True})
    assert latex().count(r"\begin{tabular}") == 1


def test_a_difference_that_never_varies_is_not_taken_for_certain(latex):
    write_runs("a", [80, 90])
    write_runs("b", [79, 89], {"model.mask_loss": True})
    assert "(p = 0.500)" in latex()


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
