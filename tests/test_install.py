"""Installs the package: in full with borrowed dependencies, and as dietlite-slim with its own."""

import json
import os
import shutil
import subprocess
import sys
import tomllib
import venv

import openpyxl
import pytest
from helpers import ROOT
from running_server import serving

ENVIRONMENT = dict(os.environ)  # from before the fixtures cut off the network, and with it the package index
RUN_COMMANDS = """
import json, sys
from dietlite.cli import main
for command in json.loads(sys.argv[1]):
    main(command)
print("All have run.")
"""


def run(*command, **options):
    return subprocess.run(command, check=True, stdout=subprocess.PIPE, text=True, **options).stdout


@pytest.fixture
def source(tmp_path):
    folder = tmp_path / "source"
    for name in ("src", "conf", "slim"):
        shutil.copytree(ROOT / name, folder / name, ignore=shutil.ignore_patterns("__pycache__"))
    for name in ("pyproject.toml", "README.md", ".gitignore"):
        shutil.copy(ROOT / name, folder)
    return folder


def as_wheel(source, project):
    run(sys.executable, "-m", "build", "--no-isolation", source / project)  # by way of the source distribution
    return next((source / project / "dist").glob("*.whl"))


def as_git_url(source, project):
    git = ["git", "-C", source, "-c", "user.name=test", "-c", "user.email=test@example.invalid"]
    for step in (["init", "-q"], ["add", "."], ["commit", "-qm", "All", "--no-gpg-sign"]):
        run(*git, *step)
    return f"git+{source.as_uri()}#subdirectory={project}"


def install_alone(package, site):
    """Without its dependencies, and without a package index."""
    offline = ["--no-deps", "--no-index", "--no-build-isolation", "--no-compile"]
    run(sys.executable, "-m", "pip", "install", *offline, "--target", site, package)


def files_in(folder):
    return {path.relative_to(folder): path.read_bytes() for path in folder.rglob("*") if path.is_file()}


@pytest.mark.slow
@pytest.mark.parametrize("project", [".", "slim"])
@pytest.mark.parametrize("package", [as_wheel, as_git_url])
def test_each_distribution_installs_all_of_the_code_and_the_settings(package, project, source, tmp_path):
    shutil.copytree(source / "src/dietlite", tmp_path / "expected")
    shutil.copytree(source / "conf", tmp_path / "expected/conf")
    install_alone(package(source, project), tmp_path / "site")
    assert files_in(tmp_path / "site/dietlite") == files_in(tmp_path / "expected")
    assert (tmp_path / "site/bin/dietlite").exists()


@pytest.mark.slow
def test_the_installed_package_trains_and_predicts(source, tmp_path):
    site = tmp_path / "site"
    install_alone(source, site)
    shutil.rmtree(source)
    env = os.environ | {"PYTHONPATH": str(site)}
    run(sys.executable, "-m", "dietlite.train", "trainer.max_epochs=15", "hydra.run.dir=run", env=env)
    assert str(site / "dietlite/conf") in (tmp_path / "run/.hydra/hydra.yaml").read_text()
    assert json.loads(run(site / "bin/dietlite", "predict", "run", "thank you", env=env))["intent"]["name"] == "thank"


@pytest.fixture
def slim(source, tmp_path, monkeypatch):
    """The `bin` folder of a new environment after `pip install ./slim`, with which `pip check` is content."""
    monkeypatch.delenv("PYTHONPATH", raising=False)
    venv.create(tmp_path / "venv", symlinks=True)
    pip = [sys.executable, "-m", "pip", "--python", tmp_path / "venv/bin/python", "--retries", "1"]
    environment = {name: value for name, value in ENVIRONMENT.items() if name != "PYTHONPATH"}
    command = [*pip, "install", "./slim", "--constraint", ROOT / "constraints.txt", "--no-compile"]
    done = subprocess.run(command, cwd=source, env=environment, capture_output=True, text=True)
    if "(from versions: none)" in done.stderr and "CI" not in os.environ:
        pytest.skip("needs a package index")
    assert done.returncode == 0, done.stderr
    run(*pip, "check")
    shutil.rmtree(source)
    return tmp_path / "venv/bin"


@pytest.mark.slow
def test_the_slim_install_has_no_torch_and_does_all_but_train_a_network(slim, tmp_path):
    assert not list(tmp_path.glob("venv/lib/*/site-packages/torch"))
    saved = ROOT / "tests/saved/v3"
    workbook = openpyxl.Workbook()
    for row in (["text", "intent"], ["hello", "greet"]):
        workbook.active.append(row)
    workbook.save("examples.xlsx")
    encoder = f"features.encoder={saved / 'diet_finetune/model/encoder'}"
    commands = [
        ["train", "-m", "model=linear", encoder, "seed=0,1", "hydra.sweep.dir=sweep"],
        ["evaluate", "--folds", "2", ROOT / "src/dietlite/data/demo/train.md", "model=linear", "--out", "folds"],
        ["predict", saved / "diet", "hello"],
        ["evaluate", saved / "diet", saved / "examples.yml", "--out", "report"],
        ["explain", saved / "diet", "hello"],
        ["triage", saved / "diet", saved / "examples.yml", "--out", "review"],
        ["compare", saved / "diet", saved / "diet", saved / "examples.yml", "--out", "comparison"],
        ["export", saved / "diet_finetune", "--out", "exported", "--int8"],
        ["bundle", saved / "diet_finetune", "--out", "bundled"],
        ["data", "check", "examples.xlsx"],
        ["cache"],
    ]
    assert "All have run." in run(slim / "python", "-c", RUN_COMMANDS, json.dumps(commands, default=str))
    assert run(slim / "dietlite", "--version").startswith("dietlite 0.")
    assert len(list(tmp_path.glob("sweep/**/metrics.json"))) == 2
    assert (tmp_path / "folds/report.html").exists()
    assert (tmp_path / "report/report.html").exists()
    with serving("exported", python=slim / "python") as server:
        assert server.parse("hello")[1]["intent"]["name"] == "greet"

    training = subprocess.run([slim / "dietlite", "train"], capture_output=True, text=True)
    assert "This needs torch, which dietlite-slim lacks" in training.stderr


def test_both_distributions_have_the_same_version_and_bounds():
    full, slim = (tomllib.loads((ROOT / one / "pyproject.toml").read_text("utf-8"))["project"] for one in (".", "slim"))
    assert set(slim["dependencies"]) < set(full["dependencies"])
    for key in ("version", "requires-python", "scripts"):
        assert slim[key] == full[key]
