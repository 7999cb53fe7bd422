"""Small files as users write them, with the right answers."""

import json

import pytest
from helpers import ROOT, json_lines


@pytest.mark.parametrize("case", sorted((ROOT / "tests/cases/readers").iterdir()), ids=lambda case: case.name)
def test_a_file_gives_its_examples_or_names_its_fault(case, cli):
    expected = json.loads((case / "expected.json").read_text("utf-8"))
    status, out, err = cli("data", "convert", next(case.glob("input*")), "--to", "jsonl")
    if "error_mentions" in expected:
        assert (status, out) == (1, "")
        assert [word for word in expected["error_mentions"] if word not in err] == []
    else:  # a case's `or_tells` would let a warning pass for the right answer
        assert (status, json_lines(out)) == (0, expected["examples"])
