"""Installs the package: in full with borrowed dependencies, and for inference as the docs say."""

import json
import os
import re
import shlex
import shutil
import subprocess
import sys
import tomllib
import venv

import openpyxl
import pytest
from helpers import ROOT
from running_server import serving

SERVING_PAGE = (ROOT / "docs/serving.md").read_text("utf-8")
ENVIRONMENT = dict(os.environ)  # from before the fixtures cut off the network, and with it the package index


def run(*command, **options):
    return subprocess.run(command, check=True, stdout=subprocess.PIPE, text=True, **options).stdout


@pytest.fixture
def source(tmp_path):
    folder = tmp_path / "source"
    for name in ("src", "conf"):
        shutil.copytree(ROOT / name, folder / name)
    for name in ("pyproject.toml", "README.md", ".gitignore", "requirements-inference.txt"):
        shutil.copy(ROOT / name, folder)
    return folder


def as_wheel(source):
    run(sys.executable, "-m", "build", "--no-isolation", source)  # by way of the source distribution
    return next((source / "dist").glob("*.whl"))


def as_git_url(source):
    git = ["git", "-C", source, "-c", "user.name=test", "-c", "user.email=test@example.invalid"]
    for step in (["init", "-q"], ["add", "."], ["commit", "-qm", "All", "--no-gpg-sign"]):
        run(*git, *step)
    return f"git+{source.as_uri()}"


@pytest.mark.slow
@pytest.mark.parametrize("package", [as_wheel, as_git_url])
def test_an_installed_package_trains_and_predicts(package, source, tmp_path):
    site = tmp_path / "site"
    offline = ["--no-deps", "--no-index", "--no-build-isolation"]
    run(sys.executable, "-m", "pip", "install", *offline, "--target", site, package(source))
    shutil.rmtree(source)
    env = os.environ | {"PYTHONPATH": str(site)}
    run(sys.executable, "-m", "dietlite.train", "trainer.max_epochs=15", "hydra.run.dir=run", env=env)
    assert str(site / "dietlite/conf") in (tmp_path / "run/.hydra/hydra.yaml").read_text()
    assert json.loads(run(site / "bin/dietlite", "predict", "run", "thank you", env=env))["intent"]["name"] == "thank"


@pytest.fixture
def inference_install(source, tmp_path, monkeypatch):
    """The `bin` folder of a new environment, in which the page's own pip commands have run."""
    monkeypatch.delenv("PYTHONPATH", raising=False)
    venv.create(tmp_path / "venv", symlinks=True)
    pip = [sys.executable, "-m", "pip", "--python", tmp_path / "venv/bin/python", "--retries", "1"]
    environment = {name: value for name, value in ENVIRONMENT.items() if name != "PYTHONPATH"}
    pinned = ["--constraint", ROOT / "constraints.txt", "--no-compile"]
    for line in re.findall(r"(?m)^pip (install .*)", SERVING_PAGE):
        command = [*pip, *shlex.split(line), *pinned]
        done = subprocess.run(command, cwd=source, env=environment, capture_output=True, text=True)
        if "(from versions: none)" in done.stderr and "CI" not in os.environ:
            pytest.skip("needs a package index")
        assert done.returncode == 0, done.stderr
    shutil.rmtree(source)
    return tmp_path / "venv/bin"


@pytest.mark.slow
def test_the_install_without_torch_runs_every_command_that_the_docs_promise(inference_install, tmp_path):
    saved = ROOT / "tests/saved/v3"
    workbook = openpyxl.Workbook()
    for row in (["text", "intent"], ["hello", "greet"]):
        workbook.active.append(row)
    workbook.save("examples.xlsx")
    arguments = {
        "predict": [saved / "diet", "hello"],
        "evaluate": [saved / "diet", saved / "examples.yml", "--out", "report"],
        "explain": [saved / "diet", "hello"],
        "triage": [saved / "diet", saved / "examples.yml", "--out", "review"],
        "compare": [saved / "diet", saved / "diet", saved / "examples.yml", "--out", "comparison"],
        "export": [saved / "diet_finetune", "--out", "exported", "--int8"],
        "bundle": [saved / "diet_finetune", "--out", "bundled"],
        "data": ["check", "examples.xlsx"],
        "cache": [],
    }
    promise = re.search(r"(?s)That install has .*? the commands (.*?)\.", SERVING_PAGE)[1]
    assert set(re.findall(r"`(\w+)`", promise)) == {"serve", *arguments}

    for command, rest in arguments.items():
        assert run(inference_install / "dietlite", command, *rest)
    assert (tmp_path / "report/report.html").exists()
    with serving("exported", python=inference_install / "python") as server:
        assert server.parse("hello")[1]["intent"]["name"] == "greet"

    assert not list(tmp_path.glob("venv/lib/*/site-packages/torch"))
    training = subprocess.run([inference_install / "dietlite", "train"], capture_output=True, text=True)
    assert "which an install for inference lacks" in training.stderr


def test_both_lists_of_dependencies_have_the_same_bounds():
    in_full = tomllib.loads((ROOT / "pyproject.toml").read_text("utf-8"))["project"]["dependencies"]
    for_inference = re.findall(r"(?m)^\w\S+", (ROOT / "requirements-inference.txt").read_text("utf-8"))
    assert set(for_inference) - set(in_full) == set()
