"""What Hydra's sweeps lack: a folder for each job that is the same each time, and a record of the jobs to come."""

import logging
from collections.abc import Collection, Sequence
from contextlib import suppress
from itertools import product
from math import inf
from pathlib import Path
from typing import Any

import hydra
from hydra.core.override_parser.overrides_parser import OverridesParser
from hydra.core.override_parser.types import Override
from hydra.errors import HydraException
from hydra.experimental.callback import Callback
from omegaconf import DictConfig, OmegaConf, read_write
from omegaconf.errors import OmegaConfBaseException

from dietlite.errors import DietliteError
from dietlite.evaluation.scores import MEAN_F1
from dietlite.outputs import require_replaceable
from dietlite.storage.job import Job
from dietlite.storage.run_files import ADVICE
from dietlite.storage.run_folder import RunFolder
from dietlite.training.hydra_app.compose import given_overrides, open_folder, to_job
from dietlite.training.hydra_app.launch import CURRENT, Launch
from dietlite.training.hydra_app.resources import divide_machine

log = logging.getLogger(__name__)

_HYDRAS_FILES = ("multirun.yaml", "optimization_results.yaml")
_REPORT_FILES = ("report.csv", "report.png", "learning_curve.png", "concepts.csv", "energy.png")
# Hydra or the job meets the same mistake next, and reports it.
_MISTAKES = (HydraException, OmegaConfBaseException, ValueError, DietliteError)


class Refusal(BaseException):
    """Carries its `__cause__` out of a callback. Hydra would turn an `Exception` there into a warning."""


class Planner(Callback):
    """A Hydra callback that plans a sweep before its first job.

    It divides the machine, and gives each job its folder, so that a report can list the jobs that never finished.
    """

    def on_multirun_start(self, config: DictConfig, **kwargs: Any) -> None:
        is_grid = config.hydra.sweeper._target_.endswith(".BasicSweeper")  # others choose their jobs as they go
        jobs: dict[RunFolder, Job] = {}
        if is_grid:
            with suppress(*_MISTAKES):
                jobs = _compose_jobs(config, kwargs["config_name"], _combinations(config))
        else:
            _maximize_scores(config)
        if launch := CURRENT.get():
            _require_room(config, jobs, launch.force)
            launch.swept = tuple(one.key_or_group for one in _overrides(config) if one.is_sweep_override())
            launch.optimizes = not is_grid
            launch.worst_value = _worst_value(config.hydra.sweeper)
            launch.sweep = Path(config.hydra.sweep.dir).absolute()
            settings = [job.settings for job in jobs.values()] or [to_job(config, config.hydra)[1].settings]
            divide_machine(config.hydra, settings, len(jobs), launch)
        if "folder_name" in OmegaConf.to_yaml(config.hydra.sweep):  # else the user names the folders
            for folder, job in jobs.items():
                folder.plan(job)


def _require_room(config: DictConfig, folders: Collection[RunFolder], force: bool) -> None:
    """Refuses a sweep whose own files would replace an input or a file of the user's. Each job checks its own."""
    try:
        sweep = Path(config.hydra.sweep.dir)
        inputs = {path for folder in folders or [open_folder(config, sweep)] for path in folder.inputs}
        record = sweep / "multirun.yaml"
        is_our_sweep = record.is_file() and b"app_name: dietlite train" in record.read_bytes()
        names = _REPORT_FILES if is_our_sweep else _REPORT_FILES + _HYDRAS_FILES
        require_replaceable([sweep / name for name in names], inputs, force, ADVICE)
    except DietliteError as error:
        raise Refusal from error


def show_best_trial(launch: Launch) -> None:
    """Logs what an optimizing sweeper has found. Its own log is switched off, as all of Hydra's is."""
    results = Path(launch.sweep or "", "optimization_results.yaml")
    if launch.optimizes and results.exists() and any(results.parent.rglob("metrics.json")):
        log.info("The sweeper's result, from %s:\n%s", results, results.read_text("utf-8").rstrip())


def _maximize_scores(config: DictConfig) -> None:
    """Optuna minimizes unless it is told otherwise, which for an F1 nobody means."""
    sweeper = config.hydra.sweeper
    metric = config.get("optimized_metric") or MEAN_F1
    is_told = any("hydra.sweeper.direction=" in override for override in config.hydra.overrides.hydra)
    if "direction" in sweeper and isinstance(metric, str) and metric.endswith("_f1") and not is_told:
        with read_write(sweeper):
            sweeper.direction = "maximize"


def _worst_value(sweeper: DictConfig) -> float | list[float]:
    """What a failed job returns. Given no number, Optuna's sweeper may end without the results of the other jobs."""
    direction = sweeper.get("direction", "minimize")
    is_list = OmegaConf.is_list(direction)
    values = [-inf if "maximize" in str(one) else inf for one in (direction if is_list else [direction])]
    return values if is_list else values[0]


def _overrides(config: DictConfig) -> list[Override]:
    """The sweep's overrides from the config and the command line. As in Hydra's sweepers, the later one counts."""
    of_config = [f"{key}={values}" for key, values in (config.hydra.sweeper.get("params") or {}).items()]
    parsed = OverridesParser.create().parse_overrides([*of_config, *given_overrides(config.hydra)])
    return list({override.get_key_element(): override for override in parsed}.values())


def _combinations(config: DictConfig) -> list[Sequence[str]]:
    """Each job's overrides, as Hydra's sweeper makes them."""
    options = {}
    for override in _overrides(config):
        key = override.get_key_element()
        if override.is_sweep_override():
            options[key] = [f"{key}={value}" for value in override.sweep_string_iterator()]
        else:
            options[key] = [f"{key}={override.get_value_element_as_str()}"]
    return list(product(*options.values()))


def _compose_jobs(config: DictConfig, config_name: str, combinations: list[Sequence[str]]) -> dict[RunFolder, Job]:
    """Each job, by its folder. All are composed before any folder is made, so that a mistake in one leaves none."""
    jobs = {}
    for overrides in combinations:
        cfg = hydra.compose(config_name, list(overrides), return_hydra_config=True)
        _, job = to_job(cfg, cfg.hydra)
        jobs[open_folder(cfg, Path(config.hydra.sweep.dir, cfg.hydra.sweep.subdir))] = job
    return jobs
