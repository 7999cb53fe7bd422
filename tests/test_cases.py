"""Small files as users write them, with the right answers."""

import json

import pytest
from helpers import ROOT, json_lines

import dietlite

CASES = ROOT / "tests/cases"


def cases(kind):
    return pytest.mark.parametrize("case", sorted((CASES / kind).iterdir()), ids=lambda case: case.name)


@cases("readers")
def test_a_file_gives_its_examples_or_names_its_fault(case, cli):
    expected = json.loads((case / "expected.json").read_text("utf-8"))
    status, out, err = cli("data", "convert", next(case.glob("input*")), "--to", "jsonl")
    if "error_mentions" in expected:
        assert (status, out) == (1, "")
        assert [word for word in expected["error_mentions"] if word not in err] == []
    else:
        assert (status, json_lines(out)) == (0, expected["examples"])


@pytest.mark.slow
@cases("behaviour")
def test_a_model_with_the_defaults_answers_as_expected(case, tmp_path):
    dietlite.fit(tmp_path, {"dataset": "files", "dataset.train": case / "train.yml", "trainer.accelerator": "cpu"})
    model = dietlite.load(tmp_path)
    for probe in json.loads((case / "probes.json").read_text("utf-8")):
        reply = model.parse(text := probe["text"])
        assert reply.intent.name == probe.get("intent", "nlu_fallback"), text
        if "entities" in probe:
            found = [(one.entity, text[one.start : one.end], one.role) for one in reply.entities]
            assert found == [(one["entity"], one["text"], one.get("role")) for one in probe["entities"]], text
