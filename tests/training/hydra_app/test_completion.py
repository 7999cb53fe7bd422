"""Tab completion, asked for as Hydra's script for bash asks."""

import os
import subprocess
import sys
from pathlib import Path

import pytest


@pytest.mark.parametrize(
    ("line", "expected"),
    [
        ("dietlite tr", "train triage"),
        ("dietlite train dataset=at", "dataset=atis dataset=atis_fr"),
        ("dietlite train -m dataset=atis model.lay", "model.layers="),
        ("dietlite train callbacks=", "callbacks=best"),
        ("dietlite predict out", ""),
    ],
)
def test_commands_and_overrides_are_completed(line, expected, cli, monkeypatch):
    monkeypatch.setenv("COMP_LINE", line)
    status, out, err = cli("-sc", "query=bash")
    assert (status or 0, out.strip(), err) == (0, expected, "")


@pytest.mark.slow
@pytest.mark.skipif(sys.platform == "win32", reason="needs bash")
def test_the_documented_line_installs_it_in_bash():
    script = """
        eval "$(dietlite train -sc install=bash)"
        COMP_LINE="dietlite train features=sparse+gl" COMP_CWORD=2 hydra_bash_completion
        complete -p dietlite; echo "${COMPREPLY[@]}"
    """
    path = os.pathsep.join([str(Path(sys.executable).parent), os.environ["PATH"]])
    out = subprocess.check_output(["bash", "-c", script], text=True, env=os.environ | {"PATH": path})
    assert out.splitlines() == [
        "complete -o default -o nospace -F hydra_bash_completion dietlite",
        "features=sparse+glove",
    ]
