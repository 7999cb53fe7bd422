"""Installs the package apart from the checkout. Its dependencies are borrowed from the running environment."""

import json
import os
import shutil
import subprocess
import sys

import pytest
from helpers import ROOT


def run(*command, **options):
    return subprocess.run(command, check=True, stdout=subprocess.PIPE, text=True, **options).stdout


@pytest.fixture
def source(tmp_path):
    folder = tmp_path / "source"
    for name in ("src", "conf"):
        shutil.copytree(ROOT / name, folder / name)
    for name in ("pyproject.toml", "README.md", ".gitignore"):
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
