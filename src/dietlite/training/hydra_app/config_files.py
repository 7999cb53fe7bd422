"""Which file holds a run's settings: conf/config.yaml, one of the user's, or the record of an earlier run."""

from argparse import ArgumentParser
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path

import yaml
from hydra.core.config_store import ConfigStore
from omegaconf import DictConfig, OmegaConf

from dietlite.errors import ConfigError, TrainingError
from dietlite.storage.run_folder import RunFolder

# A wheel has conf/ inside the package, and a checkout has it at the top.
_PACKAGE = Path(__file__).resolve().parents[2]
CONF = _PACKAGE / "conf" if (_PACKAGE / "conf").is_dir() else _PACKAGE.parents[1] / "conf"
_STORED_NAME = "dietlite_complete_config"


def with_config_flags(arguments: Sequence[str]) -> list[str]:
    """Rewrites `--config-path` and `--config-dir`, so that Hydra reads them as a user means them.

    Hydra takes `--config-path` as relative to dietlite's source, and then looks no further for dietlite's own files.
    With `--config-dir RUN/.hydra`, it would take our config.yaml for the run's.
    """
    parser = ArgumentParser(prog="dietlite train", add_help=False, allow_abbrev=False)
    parser.add_argument("--config-path", "-cp", type=Path)
    parser.add_argument("--config-dir", "-cd", type=Path)
    parser.add_argument("--config-name", "-cn")
    parser.add_argument("--cfg", "-c")
    given, rest = parser.parse_known_args(arguments)

    folder = given.config_path or given.config_dir
    if folder and (given.config_path or given.config_name or folder.name == ".hydra"):
        file = folder.expanduser() / f"{(given.config_name or 'config').removesuffix('.yaml')}.yaml"
        if file.is_file() and "defaults" not in (settings := _read(file)):
            _store_complete(settings, file)
            given.config_path = None
            given.config_name = _STORED_NAME
        elif not file.is_file() and not given.config_name:
            raise ConfigError(f"{file} does not exist. To replay a run, give --config-path RUN/.hydra.")
    if given.config_path:
        given.config_path = given.config_path.expanduser().absolute()
        given.config_dir = given.config_dir or CONF

    flags = [f"--{name.replace('_', '-')}={value}" for name, value in vars(given).items() if value]
    if given.cfg == "job":
        flags.append("--resolve")  # shows the values, and not how they are computed
    return [*flags, *rest]


def _read(file: Path) -> DictConfig:
    try:
        settings = OmegaConf.load(file)
    except (yaml.YAMLError, UnicodeDecodeError) as error:
        raise ConfigError(f"{file} is not valid YAML: {error}") from None
    if not isinstance(settings, DictConfig):
        raise ConfigError(f"{file} must hold settings, such as `seed: 1`, and holds a list.")
    return settings


def _store_complete(settings: DictConfig, file: Path) -> None:
    """Offers Hydra a file that has all settings, so that none of today's defaults is mixed in."""
    if not {"dataset", "features", "model", "trainer"} <= settings.keys():
        raise ConfigError(
            f"{file} has only some settings. To take the others from dietlite, add `defaults: [config, _self_]`."
        )
    choices = {}
    if file.parent.name == ".hydra":
        with suppress(OSError, TrainingError):  # reports name a run by the files that it chose
            choices = RunFolder(file.parent.parent).read_job().choices
    frame = {
        "defaults": ["hydra/app/dietlite", "_self_"],
        "overwrite": False,
        "hydra": {"runtime": {"choices": choices}},
    }
    ConfigStore.instance().store(_STORED_NAME, OmegaConf.merge(frame, settings))
