"""The rule on users' files."""

import os
import shutil
from pathlib import Path

import pytest
from helpers import ROOT, write_files

from dietlite import DataError
from dietlite.outputs import (
    LEDGER,
    files_below,
    is_output,
    record_outputs,
    require_replaceable,
    staged_output_folder,
    write_output,
)

RELEASED = ROOT / "tests/saved/results"


def test_a_file_is_ours_until_it_is_edited():
    path = Path("out/a.csv")
    for text in ("one", "two"):
        require_replaceable([path])
        write_output(path, text)
    shutil.copytree("out", "copy")
    assert is_output(Path("copy/a.csv"))
    path.write_text("two, and mine")
    with pytest.raises(DataError, match=r"a\.csv exists already, and is kept.*--force"):
        require_replaceable([path])
    require_replaceable([path], force=True)


def test_a_copy_under_another_name_and_a_link_are_the_users():
    write_output(Path("a"), "one")
    shutil.copy("a", "b")
    Path("c").symlink_to("a")
    Path("d").symlink_to("nowhere")
    for name in "bcd":
        with pytest.raises(DataError, match="is kept"):
            require_replaceable([Path(name)])


@pytest.mark.parametrize("given", ["out/a.csv", "out/../out/a.csv", "soft", "hard", "alias/a.csv", "out", ".", "bot"])
def test_an_input_is_refused_even_by_force(given):
    write_files(Path(), {"out/a.csv": "mine", "bot/b.csv": ""})
    Path("soft").symlink_to("out/a.csv")
    os.link("out/a.csv", "hard")
    Path("alias").symlink_to("out")
    Path("bot/loop").symlink_to(".")
    Path("bot/more").symlink_to("../out")
    with pytest.raises(DataError, match="is an input"):
        require_replaceable([Path("out/a.csv")], [Path(given)], force=True)


def test_our_result_is_an_input_only_if_it_is_named():
    path = Path("bot/mistakes.csv")
    write_output(path, "one")
    require_replaceable([path], [Path("bot")])
    with pytest.raises(DataError, match="is an input"):
        require_replaceable([path], [path])


def test_force_does_not_put_a_file_in_the_place_of_a_folder():
    Path("report.html").mkdir()
    Path("link").symlink_to("report.html")
    for name in ("report.html", "link"):
        with pytest.raises(DataError, match="not a plain file"):
            require_replaceable([Path(name)], force=True)


def test_the_ledger_is_not_written_through_a_link():
    Path("mine").write_text("kept")
    Path(LEDGER).symlink_to("mine")
    with pytest.raises(DataError, match="is a link"):
        write_output(Path("a"), "one")
    assert Path("mine").read_text() == "kept"


def test_files_at_any_depth_can_be_recorded():
    run = write_files(Path("run"), {"model/a": "1", "model/deep/b": "2", "notes": "3"})
    record_outputs(run, files_below(run / "model"))
    assert [path.name for path in files_below(run) if is_output(path)] == ["a", "b"]


@pytest.mark.parametrize("mine", [{}, {"notes": "mine", "sub/more": "mine"}])
def test_a_new_folder_replaces_our_files_and_keeps_the_users(mine):
    out = write_files(Path("out"), mine)
    for contents in ({"a": "old", "sub/b": "old"}, {"a": "new", "sub/c": "new"}):
        with staged_output_folder(out) as draft:
            write_files(draft, contents)
    assert {path.relative_to(out).as_posix(): path.read_text() for path in files_below(out)} == contents | mine
    assert [path.name for path in files_below(out) if is_output(path)] == ["a", "c"]


def test_results_without_a_ledger_are_told_by_content_and_stay_ours():
    folder = shutil.copytree(RELEASED, Path("results"))
    assert len(files_below(folder)) == 8
    assert all(map(is_output, files_below(folder)))
    write_output(folder / "other", "now there is a ledger")
    assert all(map(is_output, files_below(folder)))
    for name in ("job.json", "metrics.json", "predictions.jsonl"):
        assert is_output(ROOT / "tests/saved/v1/diet" / name)


@pytest.mark.parametrize(
    ("name", "old", "new"),
    [
        ("review.csv", '",""', '","greet"'),
        ("review.csv", "city", "town"),
        ("mistakes.csv", "town: Oslo", "city: Oslo"),
        ("mistakes.csv", "predicted_entities", "predicted_entities,notes\n1,2"),
        ("report.html", "dietlite: ", "My "),
        ("report.html", "</html>", "</html>My notes"),
        ("evaluation.json", '"folds"', '"mine"'),
    ],
)
def test_such_a_result_is_the_users_once_it_is_edited(name, old, new):
    path = shutil.copytree(RELEASED, Path("results")) / name
    path.write_bytes(path.read_bytes().replace(old.encode(), new.encode(), 1))
    assert not is_output(path)
