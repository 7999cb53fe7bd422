"""Every command, with a hostile name, a stream that is closed, or a folder that cannot be written."""

import errno
import json
import os
import subprocess
import sys
from pathlib import Path

import pytest
from helpers import ROOT, write_jsonl

from dietlite.cli import _COMMANDS

MODEL = ROOT / "tests/saved/v3/diet"
DIETLITE = [sys.executable, "-c", "from dietlite.cli import main; main()"]
CLEAR_SCREEN = "\x1b[2J\x9b2J\r"


@pytest.mark.parametrize(
    "arguments",
    [
        ["predict", CLEAR_SCREEN, "hi"],
        ["data", "check", CLEAR_SCREEN],
        ["evaluate", MODEL, "a.csv", "--out", "report", f"--{CLEAR_SCREEN}"],
        ["export", CLEAR_SCREEN, "--out", "new"],
    ],
    ids=range(4),
)
def test_an_error_spells_out_the_escape_codes_that_it_quotes(arguments, cli):
    status, _, err = cli(*arguments)
    assert status != 0
    assert r"\x1b[2J\x9b2J\r" in err
    assert not set(err) & set("\x1b\x9b\r")


@pytest.mark.parametrize(
    "command",
    [
        "predict MODEL TEXT",
        "predict MODEL --input DATA",
        "explain MODEL TEXT --json",
        "triage MODEL DATA --out OUT",
        "triage MODEL DATA --out OUT --json",
        "compare MODEL MODEL DATA --json",
        "evaluate MODEL DATA --out OUT",
        "data convert DATA",
        "data split DATA --out OUT",
        "export MODEL --out OUT",
        "bundle MODEL --out OUT",
    ],
)
def test_no_command_prints_what_a_terminal_would_obey(command, cli):
    text = "a\u202eb\x9b2J\x7f"
    data = write_jsonl(Path("a.jsonl"), [{"text": f"{text} {end}", "intent": text} for end in "vwxyz"])
    words = {"MODEL": MODEL, "TEXT": text, "DATA": data, "OUT": text}
    status, out, err = cli(*(words.get(word, word) for word in command.split()))
    assert status == 0
    assert "\\u202e" in out
    assert not set(out + err) & set("\u202e\x9b\x7f")
    if command.startswith(("predict", "data convert")):
        assert json.loads(out.splitlines()[0])["text"].startswith(text)


def test_every_command_has_the_parser_that_escapes():
    for module, _ in _COMMANDS.values():
        source = (ROOT / "src" / module.replace(".", "/")).with_suffix(".py").read_text("utf-8")
        assert "argparse.ArgumentParser(" not in source, module


@pytest.mark.slow
@pytest.mark.parametrize(
    ("arguments", "redirection", "status", "message"),
    [
        (["predict", MODEL, "hi"], ">&-", 1, "Standard output is closed"),
        (["cache"], ">&- <&- 2>&-", 0, ""),
        (["cache"], ">/dev/full", 1, "No space left"),
    ],
    ids=["data", "summary", "full"],
)
def test_a_closed_or_full_stdout_ends_without_a_traceback(arguments, redirection, status, message):
    if "/dev/full" in redirection and not Path("/dev/full").exists():
        pytest.skip("needs /dev/full")
    command = ["sh", "-c", f'"$@" {redirection}', "sh", *DIETLITE, *arguments]
    done = subprocess.run(command, stderr=subprocess.PIPE, text=True)
    assert done.returncode == status
    assert message in done.stderr
    assert done.stderr.count("\n") == status


@pytest.mark.slow
def test_a_reader_that_has_left_ends_the_command_in_silence():
    reading, writing = os.pipe()
    os.close(reading)
    buffered = os.environ | {"PYTHONUNBUFFERED": ""}
    done = subprocess.run([*DIETLITE, "cache"], stdout=writing, stderr=subprocess.PIPE, env=buffered)
    os.close(writing)
    assert (done.returncode, done.stderr) == (141, b"")


@pytest.mark.parametrize(
    "arguments",
    [
        ["evaluate", "missing.csv", "--folds", 2],
        ["evaluate", "missing", "missing.csv"],
        ["export", "missing"],
        ["bundle", "missing"],
        ["data", "convert", "missing.csv"],
        ["data", "split", "missing.csv"],
    ],
    ids=range(6),
)
def test_an_out_that_cannot_be_written_is_refused_before_anything_is_read(arguments, cli, tmp_path, monkeypatch):
    def refuse(*_):
        raise OSError(errno.EROFS, os.strerror(errno.EROFS))

    Path("file").touch()
    status, _, err = cli(*arguments, "--out", "file/below/out")
    assert status == 1
    assert "file: Not a directory. Choose another --out." in err

    with monkeypatch.context() as read_only:
        read_only.setattr(os, "mkdir", refuse)  # permissions would not stop root
        assert "Read-only file system. Choose another --out." in cli(*arguments, "--out", "new/out")[2]

    assert "missing" in cli(*arguments, "--out", "new/out")[2]
    assert [path.name for path in tmp_path.iterdir()] == ["file"]
