import json
import re
from collections import Counter
from pathlib import Path

import pytest
from helpers import ROOT, TINY, only_check_jobs, overrides
from omegaconf import OmegaConf
from tensorboard.backend.event_processing.data_provider import MultiplexerDataProvider
from tensorboard.backend.event_processing.plugin_event_multiplexer import EventMultiplexer
from tensorboard.context import RequestContext
from tensorboard.plugins.base_plugin import TBContext
from tensorboard.plugins.hparams.backend_context import Context

import dietlite
from dietlite.papers.diet import ENTITIES_ALONE, INTENTS_ALONE, published_for
from dietlite.storage.groups import find_runs
from dietlite.training import run
from dietlite.training.hydra_app.overrides import folder_name

pytestmark = pytest.mark.slow

SWEEP = ("train", "-m", *overrides(TINY), "hydra.sweep.dir=sweep")


def states():
    runs = find_runs(Path("sweep"))
    return {one.job.settings["seed"]: "done" if one.metrics else "failed" if one.error else "missing" for one in runs}


def test_a_failed_job_loses_no_other_and_a_second_sweep_does_only_what_is_left(cli, monkeypatch):
    trained, real = [], run._train

    def fail_once(config, *others):
        trained.append(config.seed)
        if trained == [0, 1]:
            raise RuntimeError("out of memory")
        return real(config, *others)

    monkeypatch.setattr(run, "_train", fail_once)
    status, out, err = cli(*SWEEP, "seed=0,1,2")
    assert status == 1
    assert re.search(r"sweep failed:\n  job 1: .*seed=1\n$", err)
    assert "2, 1 failed" in out
    assert "RuntimeError: out of memory" in out
    assert states() == {0: "done", 1: "failed", 2: "done"}

    assert cli(*SWEEP, "seed=3,2,1,0")[0] == 0
    assert trained == [0, 1, 2, 3, 1]
    assert not list(Path("sweep").rglob("error.txt"))


def test_a_wrong_value_fails_its_own_job_only(cli):
    status, out, _ = cli(*SWEEP, "model.dropout=nan,0.1,2")
    assert status == 1
    assert sorted(bool(one.metrics) for one in find_runs(Path("sweep"))) == [False, False, True]
    assert out.count("Wrong settings") == 2


def test_an_unknown_option_stops_a_sweep_before_anything_is_planned(cli):
    status, _, err = cli(*SWEEP, "features=sparse,nope")
    assert status == 1
    assert "There is no features=nope" in err
    assert not list(Path().rglob("job.json"))


def test_jobs_that_never_started_are_missing(cli, monkeypatch):
    def interrupt(*_):
        raise KeyboardInterrupt

    monkeypatch.setattr(run, "_train", interrupt)
    status, _, err = cli(*SWEEP, "seed=range(3)", "model.label_width=${model.width}")
    assert status == 130
    assert "repeat the command with hydra.sweep.dir=" in err
    assert states() == dict.fromkeys(range(3), "missing")
    assert len(list(Path("sweep").glob("*seed=*"))) == 3
    assert "0, 3 missing" in cli("report", "sweep")[1]


def test_a_jobs_folder_depends_on_its_overrides_alone_and_stays_inside_the_sweep():
    assert folder_name(["seed=1", "trainer.accelerator=cpu", "features=sparse+glove"]) == "features=sparse+glove,seed=1"
    names = {folder_name([f"dataset.train={path}"]) for path in ("../a/b", "../a_b", "é", "è", "x" * 300, "x" * 301)}
    assert len(names) == 6
    assert all(len(name) < 200 and "/" not in name for name in names)


def test_tensorboard_compares_runs_that_have_different_tasks(cli):
    assert cli(*SWEEP, "row=intents_alone,entities_alone")[0] == 0
    events = EventMultiplexer().AddRunsFromDirectory("sweep").Reload()
    view, request = Context(TBContext(data_provider=MultiplexerDataProvider(events, "sweep"))), RequestContext()
    metadata = view.hparams_metadata(request, ""), view.hparams_from_data_provider(request, "", None)
    experiment = view.experiment_from_metadata(request, "", True, *metadata)
    assert [info.name for info in experiment.hparam_infos] == ["row"]
    assert {"test/intent_micro_f1", "test/entity_exact_micro_f1"} < {info.name.tag for info in experiment.metric_infos}
    shown_by_default = {info.name.tag for info in experiment.metric_infos[:3]}
    assert {"final/test/intent_micro_f1", "final/test/entity_exact_micro_f1"} < shown_by_default


@pytest.mark.parametrize(
    ("table", "more", "expected"),
    [
        (1, [], {"DIET, sparse + ConveRT": 10}),
        (2, ["dataset.fold=1"], {"DIET, sparse + ConveRT": 1, None: 2}),
        (
            2,
            ["dataset.fold=1", "model=diet_paper"],
            dict.fromkeys(["DIET, sparse + ConveRT", INTENTS_ALONE.name, ENTITIES_ALONE.name], 1),
        ),
        (
            3,
            ["dataset.fold=1", "model.mask_loss=false", "features.convert=c.npz"],
            {
                f"DIET, {name}": 1
                for dense in ("GloVe", "BERT", "ConveRT")
                for name in ("sparse", dense, f"sparse + {dense}")
            },
        ),
        (4, ["dataset.fold=1"], {"DIET, sparse + ConveRT": 1, "DIET, fine-tuned BERT": 1}),
        (5, ["features=sparse"], {"Joint BERT": 10}),
    ],
)
def test_each_experiment_plans_the_rows_of_its_table(table, more, expected, cli, monkeypatch):
    only_check_jobs(monkeypatch)
    assert cli("train", f"experiment=diet_table{table}", *more)[0] == 0
    runs = find_runs(Path(f"outputs/diet_table{table}"))
    assert Counter(getattr(published_for(one.job.settings), "name", None) for one in runs) == expected


@pytest.mark.parametrize(
    ("overrides", "expected"),
    [
        ("experiment=diet_table1", {"model.mask_loss": False, "dataset.tagging": "bare", "dataset.hold_out": 0}),
        ("experiment=diet_table2 row=both_tasks", {"model.mask_loss": False, "features.sparse": True}),
        ("experiment=diet_table2 row=intents_alone", {"model.layers": 0, "features.sparse": False}),
        ("experiment=diet_table2 row=entities_alone", {"model.mask_loss": True, "dataset.tagging": "bare"}),
        ("experiment=diet_table3", {"dataset.tagging": "bilou", "dataset.hold_out": 0}),
        ("experiment=diet_table4 row=frozen_convert", {"model.training.encoder_learning_rate": None}),
        ("experiment=diet_table4 row=finetuned_bert", {"model.training.encoder_learning_rate": 5e-5}),
        ("experiment=diet_table5 dataset=atis features=sparse+glove", {"model.mask_loss": True}),
        ("experiment=diet_table5 dataset=snips features=sparse+convert", {"model.mask_loss": False}),
    ],
)
def test_the_paper_model_gets_the_authors_config_for_each_row(overrides, expected, cli):
    config = OmegaConf.create(cli("train", "model=diet_paper", *overrides.split(), "--cfg", "job", "--resolve")[1])
    assert {key: OmegaConf.select(config, key) for key in expected} == expected
    assert config.model.training.l2_everywhere


@pytest.mark.parametrize("experiment", sorted(path.stem for path in (ROOT / "conf/experiment").glob("diet_*")))
def test_each_experiment_runs(experiment, corpora_in_miniature, tiny_bert, cli):
    stand_in = f"features.stand_in={tiny_bert}"
    more, shown = {
        "diet_table1": (
            [stand_in],
            r"HERMIT \(published\) +\| 87.41 +\| 87.70 +\| 87.55 +\| 87.65 +\| 82.04 +\| 84.74",
        ),
        "diet_table2": ([stand_in, "model.layers=0"], r"(?s)a stand-in for ConveRT.*90\.90.*82\.57"),
        "diet_table3": (["features=glove"], r"(?s)89\.20.*88\.78"),
        "diet_table4": ([f"features.encoder={tiny_bert}"], "tiny-bert, fine-tuned"),
        "diet_table5": (["features=sparse"], r"(?s)atis .*97\.50.*snips .*98\.60"),
    }[experiment]
    once = ["seed=0"] if experiment == "diet_table5" else ["dataset.fold=1", "dataset.hold_out=0"]
    status, out, _ = cli("train", f"experiment={experiment}", *overrides(TINY), *once, *more, "hydra.run.dir=table")
    assert status == 0
    assert re.search(shown, out)
    assert not any(
        "ConveRT" in json.loads(path.read_text())["features"] for path in Path("table").rglob("metrics.json")
    )


def test_fit_refuses_an_experiment():
    with pytest.raises(dietlite.ConfigError, match="is a sweep"):
        dietlite.fit("run", {"experiment": "diet_table1"})
