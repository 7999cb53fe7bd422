"""What Hydra's sweeps lack: a folder for each job that is the same each time, and a record of the jobs to come."""

import hashlib
import os
import re
from collections.abc import Iterable, Iterator, Sequence
from contextlib import suppress
from itertools import product
from pathlib import Path
from typing import Any

import hydra
from hydra.core.override_parser.overrides_parser import OverridesParser
from hydra.errors import HydraException
from hydra.experimental.callback import Callback
from omegaconf import DictConfig, OmegaConf, read_write
from omegaconf.errors import OmegaConfBaseException

from dietlite.hydra_app.launch import CURRENT, Launch
from dietlite.runs.folder import INCIDENTAL_SETTINGS, Job, RunFolder, flatten

_UNSAFE = re.compile(r"[^A-Za-z0-9_.,=+-]+")
_LONGEST_NAME = 160
_LAUNCHERS = {"JoblibLauncher": "joblib", "LocalLauncher": "submitit_local", "SlurmLauncher": "submitit_slurm"}


def folder_name(overrides: Iterable[str]) -> str:
    """Hydra numbers its jobs, so that a longer sweep would give a finished job's folder to another."""
    kept = sorted(override for override in overrides if override.partition("=")[0] not in INCIDENTAL_SETTINGS)
    name = ",".join(kept) or "defaults"
    if len(name) <= _LONGEST_NAME and not _UNSAFE.search(name):
        return name
    digest = hashlib.sha256(name.encode("utf-8", "surrogatepass")).hexdigest()[:10]
    return f"{_UNSAFE.sub('_', name)[:_LONGEST_NAME]}-{digest}"


def register_resolvers() -> None:
    OmegaConf.register_new_resolver("dietlite.folder_name", folder_name, replace=True)
    OmegaConf.register_new_resolver("dietlite.if", lambda condition, text: text if condition else "", replace=True)


def to_job(cfg: DictConfig, hydra_cfg: Any) -> tuple[dict[str, Any], Job]:
    """The settings as they are nested, and the job that they make."""
    keys = [str(key) for key in cfg if key != "hydra"]
    settings: Any = OmegaConf.to_container(OmegaConf.masked_copy(cfg, keys), resolve=True)
    choices = {group: hydra_cfg.runtime.choices.get(group) for group in ("dataset", "features", "model", "experiment")}
    return settings, Job(dict(flatten(settings)), choices)


class Planner(Callback):
    """Before the first job starts, gives each its folder, so that a report can tell which are missing."""

    def on_multirun_start(self, config: DictConfig, **kwargs: Any) -> None:
        swept = [f"{key}={values}" for key, values in (config.hydra.sweeper.get("params") or {}).items()]
        given: Any = OmegaConf.to_container(config.hydra.overrides.task)
        combinations = []
        with suppress(HydraException, OmegaConfBaseException, ValueError):  # Hydra meets the same mistake next
            combinations = list(_combinations([*swept, *given]))
        if launch := CURRENT.get():
            _divide_machine(config, len(combinations), launch)
        if "folder_name" not in OmegaConf.to_yaml(config.hydra.sweep):  # the user names the folders
            return
        with suppress(HydraException, OmegaConfBaseException, ValueError):
            jobs = {}
            for overrides in combinations:
                cfg = hydra.compose(kwargs["config_name"], list(overrides), return_hydra_config=True)
                jobs[Path(config.hydra.sweep.dir, cfg.hydra.sweep.subdir)] = to_job(cfg, cfg.hydra)[1]
            for folder, job in jobs.items():
                RunFolder(folder).plan(job)


def _divide_machine(config: DictConfig, jobs: int, launch: Launch) -> None:
    """`jobs` is 0 if only Hydra can count them."""
    launch.sweep = Path(config.hydra.sweep.dir).absolute()
    launch.launcher = _LAUNCHERS.get(config.hydra.launcher._target_.rpartition(".")[2], "basic")
    if launch.launcher not in ("joblib", "submitit_local"):
        return
    from joblib import cpu_count  # heeds a container's quota

    cores, launcher = cpu_count(), config.hydra.launcher
    if launch.launcher == "joblib":
        workers = launcher.n_jobs if launcher.n_jobs >= 0 else max(cores + 1 + launcher.n_jobs, 1)
        launch.seats = min(workers, jobs or workers)
        with read_write(launcher):
            launcher.n_jobs, launcher.batch_size = launch.seats, "1"  # finished jobs would make it take many at once
    else:
        launch.seats = jobs or cores  # it starts all at once
    asked = os.environ.get("OMP_NUM_THREADS", "")
    launch.threads = max(min(cores // max(launch.seats, 1), int(asked) if asked.isdecimal() else cores), 1)


def _combinations(overrides: list[str]) -> Iterator[Sequence[str]]:
    """As Hydra's sweeper does it: of two overrides of one key, the later counts."""
    options = {}
    for override in OverridesParser.create().parse_overrides(overrides):
        swept = override.is_sweep_override()
        values = override.sweep_string_iterator() if swept else [override.get_value_element_as_str()]
        options[override.get_key_element()] = [f"{override.get_key_element()}={value}" for value in values]
    return product(*options.values())
