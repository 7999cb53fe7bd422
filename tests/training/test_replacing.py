"""What a run may replace in its folder: `overwrite=true`, `--force`, and the user's own files."""

import shutil
from pathlib import Path

import pytest
from helpers import ROOT, SMALL_RUN, overrides, small_rows, weights, write_files, write_jsonl

import dietlite
from dietlite.storage import run_files
from dietlite.storage.groups import find_runs
from dietlite.training.module import DietModule

pytestmark = pytest.mark.slow

SETTINGS = SMALL_RUN | {"dataset": "files", "dataset.train": "rows.jsonl", "assistant": "none"}
TRAIN = ("train", *overrides(SETTINGS))
EDITED = SETTINGS | {"seed": 1, "overwrite": True}


def contents(folder):
    files = (path for path in Path(folder).rglob("*") if path.is_file() and ".dietlite-" not in str(path))
    return {path.relative_to(folder).as_posix(): path.read_bytes() for path in files}


@pytest.fixture(autouse=True)
def _rows(tmp_path):
    write_jsonl(tmp_path / "rows.jsonl", small_rows())


@pytest.fixture(scope="module")
def finished(tmp_path_factory):
    folder = tmp_path_factory.mktemp("finished")
    dietlite.fit(folder / "run", SETTINGS | {"dataset.train": write_jsonl(folder / "rows.jsonl", small_rows())})
    return folder / "run"


@pytest.fixture
def run(finished, tmp_path):
    return Path(shutil.copytree(finished, tmp_path / "run"))


@pytest.mark.parametrize(
    "name",
    [
        *("job.json", "error.txt", "training_examples.jsonl", "predictions.jsonl", "metrics.json"),
        *(".hydra/config.yaml", "model/net.py", "checkpoints/last.ckpt", "checkpoints/best/best.ckpt", "tensorboard"),
    ],
)
def test_a_strangers_file_is_kept_whatever_its_name(name):
    write_files(Path("run"), {name: '{"mine": 1}'})
    with pytest.raises(dietlite.DietliteError, match="kept"):
        dietlite.fit("run", SETTINGS | {"overwrite": True, "callbacks": "best", "dataset.valid": "rows.jsonl"})
    assert contents("run") == {name: b'{"mine": 1}'}


def test_force_replaces_a_strangers_files_and_no_others(cli):
    write_files(Path("run"), dict.fromkeys(["job.json", "metrics.json", "error.txt", "notes.txt", ".lock"], "mine"))
    assert cli(*TRAIN, "hydra.run.dir=run", "--force")[0] == 0
    assert [name for name, text in sorted(contents("run").items()) if text == b"mine"] == [".lock", "notes.txt"]
    assert "already finished" in cli(*TRAIN, "hydra.run.dir=run")[2]


@pytest.mark.parametrize("source", ["run/training_examples.jsonl", "link.jsonl", "[rows.jsonl,link.jsonl]"])
def test_an_input_is_never_replaced(source, run, cli):
    Path("link.jsonl").symlink_to(run / "training_examples.jsonl")
    before = contents(run)
    status, _, err = cli(*TRAIN, f"dataset.train={source}", "seed=1", "hydra.run.dir=run", "overwrite=true", "--force")
    assert (status, contents(run)) == (1, before)
    assert "is an input" in err


@pytest.mark.parametrize("source", ["bot", "bot/training_examples.jsonl"])
def test_fit_never_replaces_its_input(source):
    path = write_jsonl(write_files(Path("bot"), {"notes": ""}) / "training_examples.jsonl", small_rows())
    with pytest.raises(dietlite.DataError, match="is an input"):
        dietlite.fit("bot", SMALL_RUN, train=source, force=True)
    assert dietlite.read(path) == dietlite.read("rows.jsonl")


@pytest.mark.parametrize("name", ["multirun.yaml", "report.csv", "seed=0/error.txt", "seed=0/job.json"])
def test_a_sweep_keeps_a_strangers_file(name, cli):
    write_files(Path("sweep"), {name: "mine"})
    status, _, err = cli("train", "-m", "seed=0", "hydra.sweep.dir=sweep")
    assert (status, Path("sweep", name).read_text()) == (1, "mine")
    assert "--force" in err
    assert "Training on" not in err


def test_overwrite_gives_the_run_that_a_new_folder_would_have(run):
    write_files(run, {"notes.txt": "mine", "checkpoints/kept.ckpt": "mine"})
    with pytest.raises(dietlite.TrainingError, match="overwrite=true"):
        dietlite.fit(run, EDITED | {"overwrite": False})
    metrics = dietlite.fit(run, EDITED)
    dietlite.fit("new", EDITED)

    assert weights(run) == weights("new")
    assert contents(run)["job.json"] == contents("new")["job.json"]
    assert len(contents(run)) == len(contents("new")) + 2
    assert not (run / ".dietlite-replacement").exists()
    assert "overwrite" not in (run / ".hydra/config.yaml").read_text()
    for overwrite in (True, False):  # it is the same job either way, and has finished
        assert dietlite.fit(run, EDITED | {"overwrite": overwrite}) == metrics


@pytest.mark.parametrize("name", ["predictions.jsonl", "model/README.md"])
def test_overwrite_keeps_what_the_user_has_put_into_a_run(name, run):
    before = contents(write_files(run, {name: "mine"}))
    with pytest.raises(dietlite.DataError, match=name):
        dietlite.fit(run, EDITED)
    assert contents(run) == before


def test_a_failure_leaves_the_old_run_and_the_new_one_resumes_from_it(run, monkeypatch, caplog):
    before = contents(run)
    settings = EDITED | {"init_from": run}
    with monkeypatch.context() as patch, pytest.raises(ZeroDivisionError):
        patch.setattr(DietModule, "on_train_batch_start", lambda module, *_: 1 / (module.current_epoch - 1))
        dietlite.fit(run, settings)
    assert contents(run) == before
    assert len(find_runs(run)) == 1

    with caplog.at_level("INFO", "dietlite"):
        dietlite.fit(run, settings)
    assert "Resuming after epoch 1" in caplog.text
    assert weights(run) != before["model/weights.safetensors"]


def test_a_stop_while_the_files_are_moved_leaves_a_model_and_is_made_good(run, monkeypatch):
    with monkeypatch.context() as patch, pytest.raises(ZeroDivisionError):
        patch.setattr(run_files, "staged_output", lambda _: 1 / 0)
        dietlite.fit(run, EDITED)
    assert dietlite.load(run).intents == ["greet", "travel"]

    monkeypatch.setattr(DietModule, "training_step", None)
    assert dietlite.fit(run, EDITED | {"overwrite": False})["seed"] == 1


@pytest.mark.parametrize("stored", ["v1/diet", "v5/diet_finetune", "v5/stopped"])
def test_overwrite_replaces_a_run_of_an_earlier_release(stored):
    shutil.copytree(ROOT / "tests/saved" / stored, "old")
    dietlite.fit("old", EDITED)
    assert dietlite.load("old").intents == ["greet", "travel"]
