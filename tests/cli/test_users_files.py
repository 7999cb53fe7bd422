"""Every command replaces only what dietlite wrote, and never its own input."""

import shutil
from pathlib import Path

import pytest
from helpers import ROOT, write_files

import dietlite
from dietlite.outputs import LEDGER, files_below

EXAMPLES = "text,intent\n" + "".join(f"{word} {n},{word}\n" for word in ("greet", "go") for n in "abcde")
COMMANDS = {  # each with one of the files that it writes
    "evaluate bot a.csv --out out": "out/mistakes.csv",
    "compare bot bot a.csv --out out": "out/comparison.html",
    "triage bot a.csv --out out": "out/review.csv",
    "export bot --out out": "out/network.onnx",
    "bundle bot --out out": "out/manifest.json",
    "data convert a.csv --out out/b.csv": "out/b.csv",
    "data split a.csv --out out": "out/test.csv",
    "report bot": "bot/report.csv",
    "report bot --latex": "bot/report.tex",
}


@pytest.fixture(autouse=True)
def _a_run_and_examples(_own_folders):
    shutil.copytree(ROOT / "tests/saved/v5/diet", "bot")
    Path("a.csv").write_text(EXAMPLES)


def snapshot():
    return {path: path.read_bytes() for path in Path().rglob("*") if path.is_file()}


@pytest.mark.parametrize("command", COMMANDS)
def test_a_command_can_be_repeated_until_its_result_is_edited(command, cli):
    for _ in range(2):
        status, _, err = cli(*command.split())
        assert status == 0, err
    result = Path(COMMANDS[command])
    result.write_bytes(result.read_bytes() + b"mine")
    before = snapshot()
    status, out, err = cli(*command.split())
    assert (status, out, snapshot()) == (1, "", before)
    assert f"{result} exists already, and is kept" in err
    assert cli(*command.split(), "--force")[0] == 0
    assert not result.read_bytes().endswith(b"mine")


@pytest.mark.parametrize(
    "command",
    [
        "evaluate bot site/mistakes.csv --out site",
        "evaluate bot site --out site",
        "evaluate site/mistakes.csv --folds 2 --out site",
        "triage bot site/review.csv --out site",
        "data convert site/train.csv --out site/train.csv",
        "data convert site --out site/train.csv",
        "data split site/train.csv --out site",
        "export bot --out bot/model",
        "export bot --out .",
        "export bot --data site/train.csv --out site",
        "bundle bundled --out bundled",
    ],
)
def test_an_input_is_kept_even_with_force(command, cli):
    write_files(Path("site"), dict.fromkeys(("mistakes.csv", "review.csv", "train.csv"), EXAMPLES))
    cli("bundle", "bot", "--out", "bundled")
    before = snapshot()
    status, _, err = cli(*command.split(), "--force")
    assert (status, snapshot()) == (1, before)
    assert "is an input of this command" in err


def test_a_split_within_its_project_can_be_made_anew(cli):
    write_files(Path("project"), {"a.csv": EXAMPLES})
    for flags in ([], ["--seed", 1, "--force"]):
        assert cli("data", "split", "project", "--out", "project/train_test_split", *flags)[0] == 0


def test_a_forced_export_keeps_the_other_files_of_the_folder(cli):
    write_files(Path("out"), {"notes.txt": "mine"})
    assert "notes.txt exists already" in cli("export", "bot", "--out", "out")[2]
    assert cli("export", "bot", "--out", "out", "--force")[0] == 0
    assert Path("out/notes.txt").read_text() == "mine"
    assert dietlite.load("out").parse("hello").intent.name == "greet"


def test_an_export_does_not_replace_a_trained_model(cli):
    shutil.copytree("bot/model", "trained")
    assert "are kept" in cli("export", "bot", "--out", "trained")[2]


def test_results_of_a_release_without_a_ledger_are_replaced(cli):
    shutil.copytree(ROOT / "tests/saved/results", "out")
    for command in list(COMMANDS)[:3]:
        assert cli(*command.split())[0] == 0
    for command in ("report bot", "export bot --out exported"):
        cli(*command.split())
        Path(command.split()[-1], LEDGER).unlink()
        assert cli(*command.split())[0] == 0


def test_clearing_the_cache_keeps_the_users_files(cli):
    table = "0" * 64 + "-0"
    ours = ["encodings/v1.sqlite", f"vectors/{table}.json", f"vectors/.{table}.float16.abcd1234/new"]
    mine = ["encodings/mine.sqlite", "vectors/glove.txt", "vectors/mine.json", f"vectors/sub/{table}.json"]
    cache = write_files(Path("cache"), dict.fromkeys(ours + mine, "x"))
    assert cli("cache", "clear")[0] == 0
    assert [path.relative_to(cache).as_posix() for path in files_below(cache)] == mine
