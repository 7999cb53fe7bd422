"""What earlier releases wrote. The folders in saved/ are never made anew."""

import shutil

import pytest
from conftest import ROOT, assert_answers_as_recorded, json_lines
from omegaconf import OmegaConf

import dietlite
from dietlite.inference.saved import FORMAT_VERSION

VERSIONS = range(1, FORMAT_VERSION + 1)


@pytest.mark.parametrize("version", VERSIONS)
@pytest.mark.parametrize("name", ["diet", "diet_paper", "diet_finetune"])
def test_models_of_every_format_version_still_give_their_answers(version, name):
    folder = ROOT / f"tests/saved/v{version}/{name}"
    assert any(row["entities"] for row in json_lines((folder / "predictions.jsonl").read_text("utf-8")))
    assert_answers_as_recorded(dietlite.load(folder), folder)


@pytest.mark.parametrize("version", VERSIONS)
def test_run_folders_of_every_format_version_are_reported_and_resumed(version, cli, tmp_path):
    shutil.copytree(ROOT / f"tests/saved/v{version}", tmp_path, dirs_exist_ok=True)
    status, out, _ = cli("report", tmp_path)
    assert status == 0
    assert "1 missing" in out
    assert "| diet_paper " in out

    status, _, err = cli("train", *OmegaConf.load("stopped/.hydra/overrides.yaml"), "hydra.run.dir=stopped")
    assert status == 0
    assert "Resuming after epoch 1" in err
    assert dietlite.load("stopped").parse("hello").intent.name
