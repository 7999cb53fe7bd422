"""A Sphinx extension that generates the reference of the commands and of the settings."""

import inspect
import io
import json
import os
import re
from collections.abc import Iterator
from contextlib import redirect_stdout, suppress
from pathlib import Path
from typing import Any

from omegaconf import OmegaConf
from sphinx.util import logging

from dietlite import cli
from dietlite.data import corpora
from dietlite.models.architecture import DietArchitecture
from dietlite.storage.job import flatten
from dietlite.training.config.data import DatasetConfig, FeaturesConfig, InferenceConfig
from dietlite.training.config.model import ModelConfig, Recipe
from dietlite.training.config.run import Config, CostsConfig, SearchConfig
from dietlite.training.config.trainer import TrainerConfig
from dietlite.training.hydra_app.compose import compose

log = logging.getLogger(__name__)

# Each section of the settings: its heading, its keys' prefix, and whose docstrings describe them.
SECTIONS = [
    ("The run", "", [Config]),
    ("dataset", "dataset.", [corpora.files, DatasetConfig]),
    ("features", "features.", [FeaturesConfig]),
    ("inference", "inference.", [InferenceConfig]),
    ("model", "model.", [DietArchitecture, ModelConfig]),
    ("model.training", "model.training.", [Recipe]),
    ("trainer", "trainer.", [TrainerConfig]),
    ("search", "search.", [SearchConfig]),
    ("costs", "costs.", [CostsConfig]),
]
OWN_DATA = ["dataset=files", "dataset.train=PATH"]
SETTINGS_PAGE = Path(__file__).with_name("settings.md")
SETTINGS_MARK = "<!-- `make docs` writes all that follows. Edit the docstrings, and not these tables. -->\n"


def commands(*words: str) -> Iterator[str]:
    """The help of each command below `dietlite WORDS`."""
    os.environ["COLUMNS"] = "100"
    with redirect_stdout(io.StringIO()) as output, suppress(SystemExit):
        cli.main([*words, "--help"])
    text = output.getvalue()
    subcommands = re.findall(r"(?m)^    (\w+)", text) if re.search(r"(?m)^  (COMMAND|ACTION)$", text) else []
    if not subcommands:
        yield f"## dietlite {' '.join(words)}\n\n```text\n{text}```\n"
    for name in subcommands:
        if name != "train":  # it has settings, and no flags of its own
            yield from commands(*words, name)


def settings() -> Iterator[str]:
    """A table for each section. A setting that no docstring describes fails the build."""
    defaults = default_values(OWN_DATA)
    plain = default_values([*OWN_DATA, "assistant=none"])
    undescribed = defaults.keys() - {"dataset._target_"}
    for heading, prefix, owners in SECTIONS:
        yield f"\n## {heading}\n\n| Setting | Default | Meaning |\n| --- | --- | --- |"
        for owner in owners:
            for name, meaning in descriptions(owner):
                key = prefix + name
                undescribed.discard(key)
                default = written(defaults[key]) if key in defaults else ""
                if plain.get(key) != defaults.get(key):
                    default += f" ({written(plain[key])})"
                yield f"| `{key}` | {default} | {meaning} |"
    for key in sorted(undescribed):
        log.warning("No docstring describes the setting %s. Add it to the Attributes of its class.", key)


def default_values(overrides: list[str]) -> dict[str, Any]:
    config = compose(overrides)
    without_hydra = OmegaConf.masked_copy(config, [key for key in config if key != "hydra"])
    return dict(flatten(OmegaConf.to_container(without_hydra, resolve=True)))


def descriptions(owner: Any) -> Iterator[tuple[str, str]]:
    """The entries under `Args` or `Attributes` in a docstring, after those of a class's bases."""
    for one in reversed(owner.__mro__) if inspect.isclass(owner) else [owner]:
        docstring = inspect.cleandoc(one.__doc__ or "")
        for name, meaning in re.findall(r"(?m)^    (\w+): (.*(?:\n        .*)*)", docstring):
            yield name, " ".join(meaning.split())


def written(value: Any) -> str:
    """A value as an override has it."""
    return f"`{value if isinstance(value, str) else json.dumps(value, separators=(',', ':'))}`"


def fill_in_commands(_app: Any, page: str, source: list[str]) -> None:
    if page == "docs/commands":
        source[0] += "\n".join(["", *commands()])


def rewrite_settings_page(_app: Any) -> None:
    """The tables go into the file itself, since a checkout has no other list of the settings and their meanings."""
    introduction, _ = SETTINGS_PAGE.read_text("utf-8").split(SETTINGS_MARK)
    SETTINGS_PAGE.write_text(introduction + SETTINGS_MARK + "\n".join(settings()) + "\n", "utf-8")


def setup(app: Any) -> None:
    app.connect("builder-inited", rewrite_settings_page)
    app.connect("source-read", fill_in_commands)
