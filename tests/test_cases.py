"""Small files as users write them, with the right answers."""

import json

import pytest
from helpers import ROOT

import dietlite

CASES = ROOT / "tests/cases"


def cases(kind):
    return pytest.mark.parametrize("case", sorted((CASES / kind).iterdir()), ids=lambda case: case.name)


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
