import json
import os
import shutil
import subprocess
import sys
from contextlib import suppress
from pathlib import Path

import pytest
import torch
from helpers import ROOT, TRAIN
from omegaconf import OmegaConf

import dietlite

pytestmark = pytest.mark.slow

QUICK = ("trainer.max_epochs=1", "trainer.accelerator=cpu")
MARKDOWN = "## intent:greet\n- hi\n- hello\n## intent:go\n- to [Bern](city)\n"


@pytest.mark.parametrize(
    ("overrides", "messages"),
    [
        ("dataset=atiss", ["There is no dataset=atiss", "atis_fr, banking77"]),
        ("features=glove+sparse", ["sparse+glove"]),
        ("model.layerz=1", ["no setting model.layerz. Did you mean layers?"]),
        ("dataset.fold=2", ["no setting dataset.fold"]),
        ("epochs=2", ["no setting epochs"]),
        ("+trainer.speed=2", ["trainer.speed: there is no such setting"]),
        ("+trainer.max_step=2 +trainer.strategy=ddp", ["The nearest is max_steps", "strategy: this cannot be set"]),
        ("+trainer.precision=bf16-true +trainer.detect_anomaly=maybe", ["small steps", "anomaly: expected bool"]),
        ("+trainer.accumulate_grad_batches=0 +trainer.gradient_clip_val=-1", ["more than 0", "0 or more"]),
        ("+trainer.profiler=slow", ["Trainer refuses these settings", "profiler"]),
        ("+trainer.accelerator=mps", ["expected auto, cpu, gpu or cuda"]),
        ("+trainer.fast_dev_run=true +trainer.max_steps=5", ["would ignore max_steps"]),
        ("+trainer.gradient_clip_algorithm=value", ["needs a gradient_clip_val"]),
        ("trainer.graph=true +trainer.precision=64", ["precision cannot change it"]),
        ("dataset.hold_out=0 +trainer.val_check_interval=2", ["has nothing to validate"]),
        ("dataset.hold_out=0 callbacks=best", ["monitors valid/mean_f1, and nothing is validated"]),
        ("search.population=2 callbacks=best", ["does not go with", "callbacks.best"]),
        ("optimized_metric=accuracy", ["nothing logs accuracy"]),
        ("+callbacks.mine._target_=own_parts.Pooled", ["callbacks.mine: expected a pytorch_lightning"]),
        ("+logger.mine._target_=own_parts.Lost", ["logger.mine: cannot import"]),
        ("+model.transformer._target_=own_parts.Attention +model.transformer.size=2", ["It takes: width, heads"]),
        ("+model.transformer._target_=torch.nn.ReLU", ["forward(states, mask) must take"]),
        ("+model.extra_heads.intent._target_=own_parts.Length", ["loss/intent is one of dietlite's own"]),
        ("+model.extra_heads.mine._target_=own_parts.Length", ["could not be made", "weight"]),
        ("+model.training.optimizer._target_=torch.optim.SGD model.training.weight_decay=0.2", ["default optimizer's"]),
        ("model.training.scheduler_interval=step", ["there is none"]),
        ("features.frozen_layers=1", ["is for fine-tuning"]),
        ("dataset.fraction=0", ["dataset.fraction: should be greater than 0"]),
        ("+dataset.size=2", ["dataset.size: there is no such setting"]),
        ("atis", ["Write it as key=value"]),
        ("dataset=atis,snips", ["--multirun"]),
        ("seed=${nothing}", ["nothing"]),
        ("dataset=files", ["dataset.train: this is required"]),
        ("dataset=files dataset.train=lost.md", ["lost.md does not exist"]),
        ("dataset=files dataset.train=.", ["holds no examples"]),
        ("dataset=atis", ["Cannot download atis/train/seq.in", "save it as", "DIETLITE_DATA"]),
        ("features=glove", ["Cannot download glove/glove.6B.zip"]),
        ("dataset._target_=no.such.corpus", ["cannot import the _target_ no.such.corpus"]),
        ("model.intent_loss=false model.entity_loss=false", ["nothing to predict"]),
        ("trainer.graph=true model.crf=pytorch-crf", ["trainer.graph is for DIET with frozen features"]),
        ("trainer.graph=true trainer.devices=2 trainer.accelerator=cpu", ["on one device"]),
        ("trainer.devices=0", ["trainer.devices: should be greater than or equal to 1"]),
        ("model.width=30", ["multiple of heads"]),
        (
            "dataset=nlu_benchmark dataset.fold=11 dataset.tagging=iob model.mask_loss=maybe "
            "seed=-1 trainer.max_epochs=0",
            ["dataset.fold:", "but is 11", "'bio', 'bilou'", "model.mask_loss:", "seed:", "trainer.max_epochs:"],
        ),
        pytest.param(
            "trainer.accelerator=cuda",
            ["finds no GPU"],
            marks=pytest.mark.skipif(torch.cuda.is_available(), reason="there is a GPU"),
        ),
    ],
)
def test_a_mistake_stops_the_run_before_any_work(overrides, messages, cli, tmp_path):
    status, out, err = cli("train", *overrides.split(), "hydra.run.dir=run")
    assert (status, out) == (1, "")
    assert [message for message in messages if message not in err] == []
    assert "Traceback" not in err
    assert not (tmp_path / "run").exists()


def test_the_module_prints_a_table_and_none_of_lightnings_noise(tmp_path):
    done = subprocess.run([*TRAIN, *QUICK], capture_output=True, text=True, check=True)
    (run,) = (tmp_path / "outputs").iterdir()
    accuracy = json.loads((run / "metrics.json").read_text())["test"]["intent"]["accuracy"]
    assert done.stdout.splitlines()[2].split()[:2] == ["intent", f"{100 * accuracy:.2f}"]
    assert done.stdout.splitlines()[-1] == f"Saved in {run}"
    assert [line.split()[0] for line in done.stderr.splitlines()] == ["Training", "epoch"]


@pytest.mark.skipif(sys.platform == "win32", reason="needs a pseudo-terminal")
def test_a_terminal_shows_a_progress_bar():
    import termios

    screen, terminal = os.openpty()
    termios.tcsetwinsize(terminal, (24, 100))
    shown = b""
    with subprocess.Popen([*TRAIN, *QUICK], stderr=terminal, stdout=subprocess.DEVNULL):
        os.close(terminal)
        with suppress(OSError):
            while chunk := os.read(screen, 4096):
                shown += chunk
    os.close(screen)
    assert b"100%|" in shown


def test_repeating_a_command_says_that_it_has_finished(cli):
    first, second = (cli("train", *QUICK, "hydra.run.dir=run") for _ in range(2))
    assert first[:2] == second[:2]
    assert "already finished" in second[2]


def test_paths_need_no_inner_quotes(cli, tmp_path):
    (tmp_path / "données (v=2).md").write_text(MARKDOWN)
    assert cli("train", *QUICK, "dataset=files", "dataset.train=données (v=2).md", "hydra.run.dir=l'été")[0] == 0
    assert (tmp_path / "l'été/model").is_dir()


def test_paths_and_folders_may_have_commas_and_dollars(cli, tmp_path, monkeypatch):
    (tmp_path / "${x}").mkdir()
    monkeypatch.chdir(tmp_path / "${x}")
    for name in ("a,b ${c}.md", "é.md"):
        Path(name).write_text(MARKDOWN * 2)
    files = (*QUICK, "dataset=files", "dataset.train=a,b ${c}.md", "dataset.test=[é.md,é.md]")
    assert cli("train", *files, "hydra.run.dir=run,1")[0] == 0
    assert cli("evaluate", "a,b ${c}.md", "--folds", "2", "--out", "a,b", *QUICK, "init_from=run,1")[0] == 0
    assert cli("train", "-m", *files, "seed=0", "hydra.sweep.dir=sweep,1")[0] == 0
    assert len(list(Path().rglob("metrics.json"))) == 2


def test_a_finished_run_whose_model_is_damaged_is_rebuilt(cli):
    command = ("train", *QUICK, "hydra.run.dir=run")
    cli(*command)
    path = Path("run/model/weights.safetensors")
    whole = path.read_bytes()
    path.write_bytes(whole[:-1] + bytes([whole[-1] ^ 1]))
    status, _, err = cli(*command)
    assert (status, path.read_bytes() == whole) == (0, True)
    assert "does not match its checksum. It is rebuilt from the checkpoint" in err


@pytest.mark.parametrize("version", [1, 4])
def test_a_checkpoint_with_one_changed_bit_is_named(version, cli, tmp_path):
    shutil.copytree(ROOT / f"tests/saved/v{version}", tmp_path, dirs_exist_ok=True)
    path = Path("stopped/checkpoints/last.ckpt")
    content = bytearray(path.read_bytes())
    weight = torch.load(path)["state_dict"]["network.encoder.project.weight"]
    content[content.index(weight.numpy().tobytes())] ^= 1
    path.write_bytes(content)
    status, _, err = cli("train", *OmegaConf.load("stopped/.hydra/overrides.yaml"), "hydra.run.dir=stopped")
    assert status == 1
    assert f"{path} is damaged. Delete it" in err


def test_fit_takes_any_path_as_it_is(tmp_path):
    path = tmp_path / "a,b '${c}'.md"
    path.write_text(MARKDOWN)
    settings = {"dataset": "files", "dataset.train": path, "trainer.max_epochs": 1}
    assert dietlite.fit(tmp_path / "run", settings)["examples"]["train"] == 3


def test_fit_explains_a_wrong_key(tmp_path):
    with pytest.raises(dietlite.ConfigError, match="Did you mean layers"):
        dietlite.fit(tmp_path, {"model.layer": 1})


@pytest.mark.parametrize(
    ("overrides", "tagging"),
    [
        ("dataset=nlu_benchmark", "bilou"),
        ("dataset=atis", "bilou"),
        ("dataset=nlu_benchmark dataset.tagging=bio", "bio"),
    ],
)
def test_the_paper_model_tags_each_corpus_as_the_paper_did(overrides, tagging, cli):
    config = OmegaConf.create(cli("train", "model=diet_paper", *overrides.split(), "--cfg", "job")[1])
    assert config.dataset.tagging == tagging


def test_a_users_own_corpus_and_vectors_plug_in(cli, tmp_path, monkeypatch):
    files = {
        "mine.py": (
            "from dietlite import Example, Splits, WordVectors\n"
            "def corpus(copies: int): return Splits([Example('yes', 'agree'), Example('no', 'deny')] * copies)\n"
            "def vectors(): return WordVectors('mine', ['yes', 'no', 'yep'], [[1, 0], [0, 1], [1, 0]])\n"
        ),
        "conf/dataset/mine.yaml": "_target_: mine.corpus\ncopies: 3\n",
        "conf/features/mine.yaml": "vectors:\n  _target_: mine.vectors\n",
    }
    for name, text in files.items():
        (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / name).write_text(text)
    monkeypatch.syspath_prepend(tmp_path)
    overrides = ["dataset=mine", "features=mine", "trainer.max_epochs=20", "hydra.run.dir=run"]
    assert cli("train", "--config-dir", "conf", *overrides)[0] == 0
    assert [found.intent.name for found in dietlite.load("run").parse_batch(["yep", "no"])] == ["agree", "deny"]
