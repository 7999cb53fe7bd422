"""The commands and Python of the README and the quick docs, as written: for one epoch, on small stand-ins."""

import re
import shlex
import shutil
import subprocess
from contextlib import ExitStack
from pathlib import Path

import pytest
from helpers import ROOT, write_files
from running_server import serving

import dietlite
import dietlite.lightning
from dietlite.features.encoders.hub import locate
from dietlite.training import datamodule, encoders

pytestmark = pytest.mark.slow

NLU = "nlu:\n" + "".join(
    f"- intent: {intent}\n  examples: |\n" + "".join(f"    - {intent} my [{one}](thing)\n" for one in "abcde")
    for intent in ("pay", "block")
)
PROJECT = {"data/nlu.yml": NLU, "config.yml": "pipeline: null\n"}
# This suite itself; and what test_install.py, test_completion.py and test_sweeps.py cover.
NOT_RUN = ("make test", "pip install", "tensorboard")
HEREDOC = re.compile(r"(?s)cat > (\S+) <<'EOF'\n(.*?)EOF\n")


class Reader:
    """Follows a page from top to bottom."""

    def __init__(self, cli, monkeypatch, cleanup):
        self.cli, self.monkeypatch, self.cleanup = cli, monkeypatch, cleanup
        self.port, self.commands = None, 0

    def follow(self, page):
        text = (ROOT / page).read_text("utf-8")
        for language, block, cell in re.findall(r"(?s)```(sh|python|yaml)\n(.*?)```|\| `(dietlite [^`]*)` \|\n", text):
            if language == "yaml":
                if name := re.search(r"(?m)^# ([\w/]+\.yaml)$", block):
                    write_files(Path(), {name[1]: block})
            elif language == "python" and (name := re.match(r"# (\w+\.py)\n", block)):
                write_files(Path(), {name[1]: block})
                self.monkeypatch.syspath_prepend(Path.cwd())
            elif language == "python":
                exec(block, {})
            else:
                write_files(Path(), dict(HEREDOC.findall(block)))
                for line in HEREDOC.sub("", block or cell).replace("\\\n", "").splitlines():
                    self.run(line)

    def run(self, line):
        if line.startswith(NOT_RUN):
            return
        words = shlex.split(line, comments=True)
        while "=" in words[0]:
            self.monkeypatch.setenv(*words.pop(0).split("="))
        getattr(self, Path(words[0]).name)(*words[1:])
        self.commands += 1

    def make(self, target):
        dry_run = ["make", "--dry-run", "--silent", "--old-file=setup", "-C", ROOT, target]
        for line in subprocess.check_output(dry_run, text=True).replace("\\\n", "").splitlines():
            self.run(line)

    def mkdir(self, folder):
        Path(folder).mkdir(exist_ok=True)

    def rm(self, _flags, folder):
        shutil.rmtree(folder, ignore_errors=True)

    def dietlite(self, command, *arguments):
        if command == "serve":
            self.port = self.cleanup.enter_context(serving(*arguments)).port
            return
        is_table = any(one.startswith("experiment=diet_table") for one in arguments)
        status, _, err = self.cli(command, *arguments, *["dataset.fold=1"] * is_table)
        assert status == 0 or "Below --min-score" in err, err  # one epoch does not reach it

    def curl(self, *arguments):
        own = [one.replace("127.0.0.1:5005", f"127.0.0.1:{self.port}") for one in arguments]
        subprocess.run(["curl", "--fail", "--silent", "--show-error", *own], check=True)


@pytest.fixture
def reader(cli, corpora_in_miniature, tiny_bert, monkeypatch, tmp_path):
    monkeypatch.setattr(datamodule, "count_epochs", lambda *_: 1)
    monkeypatch.setattr(encoders, "locate", lambda *_: locate(str(tiny_bert), None))
    monkeypatch.setattr("sys.stdin", (tmp_path / "data/atis/test/seq.in").open())
    for name in ("my-bot", "PATH"):
        write_files(tmp_path / "page" / name, PROJECT)
    monkeypatch.chdir(write_files(tmp_path / "page", {**PROJECT, "test.yml": NLU}))
    with ExitStack() as cleanup:
        yield Reader(cli, monkeypatch, cleanup)


@pytest.mark.parametrize(
    "page",
    [
        "README.md",
        "docs/own-data.md",
        "docs/real-messages.md",
        "docs/configuration.md",
        "docs/research.md",
        "docs/pipeline.md",
        "docs/dialogue.md",
        "docs/from-rasa.md",
        "docs/linear.md",
    ],
)
def test_a_pages_commands_run(page, reader):
    reader.follow(page)
    assert reader.commands


def test_the_tutorial_runs(reader):
    write_files(Path(), {"labelled.jsonl": '{"text": "do you sell helmets", "intent": "buy_gear"}'})
    reader.follow("docs/tutorial.md")
    assert {"opening_hours", "buy_gear"} <= set(dietlite.load("outputs/bot").intents)
    assert "can I hire a bike" in Path("messages.jsonl").read_text()


def test_the_python_reference_has_every_public_name():
    documented = re.findall(r"\.\. auto\w+:: (\w+)", (ROOT / "docs/python.md").read_text("utf-8"))
    assert sorted(documented) == sorted([*dietlite.__all__, *dietlite.lightning.__all__])


def test_the_example_of_several_intents_prints_a_pair_that_it_never_saw(capsys):
    exec(re.search(r"(?s)```python\n(.*?)```", (ROOT / "docs/several-intents.md").read_text("utf-8"))[1], {})
    assert sorted(re.findall(r"\w+", capsys.readouterr().out)) == ["lost", "pin"]


def test_the_commands_for_converting_run(reader):
    shutil.make_archive("agent", "zip", ROOT / "tests/cases/readers/dialogflow-agent/input")
    reader.follow("docs/converting.md")
    assert "- lookup: size" in Path("nlu.yml").read_text()


def test_the_weekly_loop_runs(reader):
    reader.run("dietlite train dataset=files dataset.train=my-bot hydra.run.dir=outputs/bot")
    message = '{"time": "", "model_id": "", "text": "hello"}\n'
    write_files(Path(), {"messages.jsonl": message, "labelled.jsonl": '{"text": "hi", "intent": "pay"}'})
    reader.follow("docs/improving.md")
    assert Path("my-bot/data/labelled.jsonl").exists() and "pay" in dietlite.load("outputs/next").intents
    assert Path("review/review.html").exists() and Path("comparison/comparison.html").exists()


@pytest.mark.parametrize("page", ["docs/serving.md", "docs/values.md", "docs/splitting.md"])
def test_the_commands_for_a_trained_model_run(page, reader):
    for place in ("outputs/bot", "models/monday", "models/tuesday"):
        shutil.copytree(ROOT / "tests/saved/v2/diet", place)
    reader.follow(page)
    assert reader.commands


@pytest.mark.parametrize("page", [ROOT / "README.md", *sorted(ROOT.glob("docs/*.md"))], ids=lambda page: page.name)
def test_links_within_the_docs_lead_somewhere(page):
    prose = re.sub(r"(?s)```.*?```|`[^`\n]*`", "x", page.read_text("utf-8"))
    for name, anchor in re.findall(r"\]\((?!http)([^)#]*)#?([^)]*)\)", prose):
        target = page.parent / name if name else page
        assert target.is_file()
        if anchor:
            headings = re.findall(r"(?m)^#+ (.*)", target.read_text("utf-8"))
            assert anchor in {re.sub(r"[^\w -]", "", one.lower()).replace(" ", "-") for one in headings}
