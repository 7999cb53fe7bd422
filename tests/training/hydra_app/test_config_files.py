"""A config means what it says, under any name; and a run's record can be replayed."""

import json
import re
import shutil
from pathlib import Path

import pytest
from helpers import ROOT, SMALL_RUN, small_rows, weights, write_files, write_jsonl
from omegaconf import OmegaConf

import dietlite
from dietlite.storage.job import flatten
from dietlite.training.config import parse_config
from dietlite.training.hydra_app.compose import compose, to_job
from dietlite.training.hydra_app.config_files import CONF

ASSISTANT = {"features.spelling": True, "inference.ridge": True, "model.training.min_steps": 200}
PLAIN = {"features.spelling": False, "inference.ridge": False, "model.training.restyled": 0}
# Some choices of files, and settings that they give only together.
CASES = {
    "dataset=demo model=diet features=sparse+mpnet": ASSISTANT | {"model.probe_share": 0.5},
    "dataset=files model=diet_finetune features=sparse+minilm": ASSISTANT | {"model.probe_share": 0},
    "model=diet_finetune features=bert": {"features.frozen_layers": "half", "model.training.epochs": 10},
    "dataset=atis model=diet features=minilm": PLAIN | {"model.training.min_steps": 400, "model.probe_share": 0},
    "dataset=hint3 model=diet_paper features=sparse+minilm": PLAIN | {"model.probe_share": 0},
    "dataset=restaurants8k model=token_classifier features=sparse+minilm": PLAIN | {"model.probe_share": None},
    "dataset=nlupp model=diet_paper": {"model.multi_intent": True, "model.negatives": None},
    "model=diet_paper experiment=diet_table2 row=intents_alone": {"dataset.tagging": "bare", "model.layers": 0},
    "model=diet experiment=diet_table2 row=intents_alone": {"dataset.tagging": "bilou", "model.layers": 2},
    "model=diet_paper experiment=diet_table4 row=finetuned_bert": {
        "model.training.encoder_learning_rate": 5e-5,
        "features.frozen_layers": None,
    },
}


@pytest.fixture
def shown(cli):
    """The settings that `--cfg job` prints, by dotted key."""

    def show(*arguments):
        status, out, err = cli("train", *arguments, "--cfg", "job")
        assert not status, err
        return dict(flatten(OmegaConf.to_container(OmegaConf.create(out))))

    return show


@pytest.mark.parametrize("choices", CASES)
def test_a_copy_or_an_extension_of_a_file_gives_the_same_settings(choices, shown):
    chosen = dict(choice.split("=") for choice in choices.split())
    for group, name in chosen.items():
        text = (CONF / group / f"{name}.yaml").read_text()
        write_files(Path("mine", group), {"copy.yaml": text, "extension.yaml": f"defaults:\n  - {name}\n"})

    ours = shown(*choices.split())
    assert {key: ours.get(key) for key in CASES[choices]} == CASES[choices]
    for name in ("copy", "extension"):
        assert shown("--config-dir", "mine", *(f"{group}={name}" for group in chosen)) == ours


def test_no_file_is_chosen_by_the_name_of_another():
    by_name = re.compile(r"\$\{(dataset|features|model|experiment|row)\}")
    assert [path.name for path in CONF.rglob("*.yaml") if by_name.search(path.read_text())] == []


@pytest.mark.parametrize("preset", ["assistant/messages", "probe/sentence_encoder"])
def test_the_default_model_overrules_nothing_of_a_preset(preset, shown):
    wanted = dict(flatten(OmegaConf.to_container(OmegaConf.load(CONF / f"{preset}.yaml"))))
    assert wanted.items() <= shown("dataset=atis", preset.replace("/", "=")).items()


def test_a_users_value_overrules_a_preset_and_the_authors_config(shown):
    files = {
        "model/short.yaml": "defaults: [diet]\ntraining: {min_steps: 7}\n",
        "features/plain.yaml": "defaults: [sparse]\nspelling: false\n",
        "experiment/held.yaml": "# @package _global_\ndefaults: [diet_table1]\ndataset: {hold_out: 9}\n",
    }
    write_files(Path("mine"), files)
    settings = shown("--config-dir", "mine", "model=short", "features=plain")
    assert [settings[key] for key in ASSISTANT] == [False, True, 7]
    assert shown("--config-dir", "mine", "model=diet_paper", "experiment=held")["dataset.hold_out"] == 9


@pytest.mark.parametrize("model", ["diet", "diet_paper", "diet_finetune", "token_classifier"])
def test_nlupp_has_several_intents_with_any_model(model):
    cfg = compose(["dataset=nlupp", f"model={model}", "features=minilm"])
    assert parse_config(to_job(cfg, cfg.hydra)[0]).model.architecture.multi_intent


@pytest.mark.parametrize("flag", ["--config-dir", "--config-path"])
def test_a_file_of_the_users_can_extend_the_whole_config(flag, shown):
    write_files(Path("mine"), {"bot.yaml": "defaults: [config, _self_, {override dataset: hint3}]\nseed: 3\n"})
    assert shown("model.layers=1", flag, "mine", "--config-name", "bot", "model.heads=2") == shown(
        "dataset=hint3", "seed=3", "model.layers=1", "model.heads=2"
    )


@pytest.mark.parametrize(
    ("text", "message"),
    [("seed: 1", "only some settings"), ("seed: [", "not valid YAML"), ("- 1", "holds a list"), (None, "not exist")],
)
def test_a_file_that_cannot_be_the_config_is_named(text, message, cli):
    write_files(Path("mine"), {"config.yaml" if text else "other.yaml": text or ""})
    status, _, err = cli("train", "--config-path", "mine")
    assert status == 1
    assert "config.yaml" in err and message in err


@pytest.mark.slow
def test_a_replayed_run_is_the_same_job_with_the_same_weights(cli):
    train = write_jsonl(Path("a ${b}.jsonl"), small_rows())
    dietlite.fit("first", SMALL_RUN | {"dataset": "files", "dataset.train": train, "model": "diet_paper"})
    assert "dietlite.if" not in Path("first/.hydra/config.yaml").read_text()

    assert cli("train", "--config-path", "first/.hydra", "hydra.run.dir=second")[0] == 0
    assert weights("second") == weights("first")
    assert Path("second/job.json").read_text() == Path("first/job.json").read_text()

    assert cli("train", "--config-dir", "first/.hydra", "-m", "seed=4", "hydra.sweep.dir=sweep")[0] == 0
    assert json.loads(Path("sweep/seed=4/job.json").read_text())["settings"]["model.width"] == 16


@pytest.mark.slow
@pytest.mark.parametrize("version", [1, 5])
def test_a_stored_run_resumes_from_its_own_record(version, cli, tmp_path):
    shutil.copytree(ROOT / f"tests/saved/v{version}", tmp_path, dirs_exist_ok=True)
    record = Path("stopped/.hydra/overrides.yaml").read_text()
    status, _, err = cli("train", "--config-path", "stopped/.hydra", "hydra.run.dir=stopped")
    assert status == 0, err
    assert "Resuming" in err
    assert Path("stopped/.hydra/overrides.yaml").read_text() == record
