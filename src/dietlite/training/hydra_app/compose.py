"""From overrides to a job, and from a job to its run."""

import os
import re
from collections.abc import Collection, Iterable, Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path
from typing import Any, NamedTuple

import hydra
from hydra.core.global_hydra import GlobalHydra
from hydra.errors import HydraException
from hydra.types import RunMode
from omegaconf import DictConfig, OmegaConf
from omegaconf.errors import OmegaConfBaseException

from dietlite.data.splits import Splits
from dietlite.errors import ConfigError
from dietlite.formats import Source
from dietlite.models.kinds import LINEAR_KIND
from dietlite.storage.job import Job, flatten, is_incidental, unflatten
from dietlite.storage.run_folder import RunFolder
from dietlite.training.hydra_app.config_files import CONF
from dietlite.training.hydra_app.overrides import explain, folder_name, overridden_keys

_GROUPS = ("dataset", "features", "model", "experiment")
_INPUT = re.compile(r"dataset\.(?!name$|tagging$).+|features\.(vectors|encoder|convert|stand_in)\b.*")  # may name files


class Outcome(NamedTuple):
    """A run's metrics, and the value that a sweeper optimizes."""

    metrics: dict[str, Any]  # the contents of metrics.json
    optimized: float | list[float] | None  # for a sweeper


def register_resolvers() -> None:
    """Registers the two OmegaConf resolvers that conf/ uses."""
    OmegaConf.register_new_resolver("dietlite.folder_name", folder_name, replace=True)
    OmegaConf.register_new_resolver("dietlite.if", _if, replace=True)


def _if(condition: Any, then: Any, otherwise: Any = "") -> Any:
    return then if condition else otherwise


@contextmanager
def explained() -> Iterator[None]:
    """Turns Hydra's errors into a `ConfigError` that says how to mend the override."""
    try:
        yield
    except (HydraException, OmegaConfBaseException) as error:
        raise ConfigError(explain(error)) from None


def compose(overrides: list[str]) -> DictConfig:
    """The config of a single run, with Hydra's own section."""
    register_resolvers()
    callers_hydra = GlobalHydra.instance().hydra  # the caller may be a Hydra application itself
    GlobalHydra.instance().clear()
    try:
        with explained(), hydra.initialize_config_dir(str(CONF), version_base="1.3"):
            cfg = hydra.compose("config", overrides, return_hydra_config=True)
    finally:
        GlobalHydra.instance().hydra = callers_hydra
    if cfg.hydra.mode is RunMode.MULTIRUN:
        raise ConfigError("An experiment is a sweep of many runs. Start it with `dietlite train experiment=...`.")
    return cfg


def to_job(cfg: DictConfig, hydra_cfg: Any) -> tuple[dict[str, Any], Job]:
    """Returns the nested settings, and the `Job` that identifies them."""
    settings = _settings(cfg)
    choices = {group: hydra_cfg.runtime.choices.get(group) for group in _GROUPS}
    return settings, Job(dict(flatten(settings)), choices)


def _settings(cfg: DictConfig) -> Any:
    """The settings without `overwrite`, which is no part of a job, and must not come back in a replay."""
    keys = [str(key) for key in cfg if key not in ("hydra", "overwrite")]
    return OmegaConf.to_container(OmegaConf.masked_copy(cfg, keys), resolve=True)


def is_linear(settings: Any) -> bool:
    """Whether the nested settings, checked or not, ask for the model without a network."""
    model = settings.get("model")
    return isinstance(model, Mapping) and model.get("kind") == LINEAR_KIND


def given_overrides(hydra_cfg: Any) -> list[str]:
    """The job's overrides as they were written, with no `${` in them resolved."""
    overrides: Any = OmegaConf.to_container(hydra_cfg.overrides.task)
    return overrides


def open_folder(cfg: DictConfig, path: Path, force: bool = False, sources: Iterable[object] = ()) -> RunFolder:
    """The job's folder at `path`, with what the job may replace there. `sources` are further inputs."""
    with explained():
        settings = dict(flatten(_settings(cfg)))
        overwrite = cfg.get("overwrite", False)
    if not isinstance(overwrite, bool):
        raise ConfigError(f"overwrite: expected true or false, found {overwrite!r}.")
    path = path.expanduser().absolute()
    inputs = [value for key, value in settings.items() if _INPUT.fullmatch(key)]
    if not RunFolder(path).own_job():  # a run may go on from the one that it is to replace
        inputs.append(settings.get("init_from"))
    return RunFolder(path, overwrite, force, tuple(_paths_among([*inputs, *sources])))


def _paths_among(values: Iterable[object]) -> Iterator[Path]:
    for value in values:
        if isinstance(value, list | tuple):
            yield from _paths_among(value)
        elif isinstance(value, str | os.PathLike) and os.path.exists(path := os.path.expanduser(value)):  # noqa: PTH110, PTH111
            yield Path(path)


def run_job(
    cfg: DictConfig,
    hydra_cfg: Any,
    folder: RunFolder,
    sources: Mapping[str, Source] | Splits,
    swept: Collection[str] = (),
) -> Outcome:
    """Checks the settings, and runs the job in `folder`. `sources` replaces examples of the corpus.

    `swept` has the keys that the job's sweep varies.
    """
    with explained():
        settings, job = to_job(cfg, hydra_cfg)
    records = _records(OmegaConf.masked_copy(cfg, list(settings)), hydra_cfg)
    overridden = overridden_keys(given_overrides(hydra_cfg))
    folder.recover()
    begun = folder.as_begun(job, overridden)
    if begun is not job:
        settings = unflatten(begun.settings)

    # These take seconds, so a mistyped override should not wait for them.
    from dietlite.training.config import parse_config, parse_linear_config
    from dietlite.training.linear import run_linear
    from dietlite.training.results import optimized_value

    settings |= {"varied": _varied(job, hydra_cfg, swept)}
    if is_linear(settings):
        linear = parse_linear_config(settings, overridden)
        metrics = run_linear(linear, begun, folder, records, sources, overridden)
        return Outcome(metrics, optimized_value(linear, metrics))

    from dietlite.training.run import run  # imports Lightning

    config = parse_config(settings, overridden)
    metrics = run(config, begun, folder, records, sources)
    return Outcome(metrics, optimized_value(config, metrics))


def _varied(job: Job, hydra_cfg: Any, swept: Collection[str]) -> dict[str, Any]:
    """The settings for TensorBoard's HPARAMS: what the sweep varies, or else the overrides, or else the seed."""
    keys = swept or [key for key in overridden_keys(given_overrides(hydra_cfg)) if not is_incidental(key)] or ["seed"]
    known = dict(hydra_cfg.runtime.choices) | job.settings
    return {key: known.get(key) for key in sorted(keys)}


def _records(cfg: DictConfig, hydra_cfg: Any) -> dict[str, str]:
    """The files of `.hydra/`. Hydra itself would write them too early, over those of an earlier job."""
    unresolved: Any = OmegaConf.to_container(cfg)
    for key, value in flatten(unresolved):
        if "${dietlite." in str(value):  # so that any program can read the file
            OmegaConf.update(cfg, key, OmegaConf.select(cfg, key))
    records = {"config": cfg, "hydra": {"hydra": hydra_cfg}, "overrides": hydra_cfg.overrides.task}
    return {f".hydra/{name}.yaml": OmegaConf.to_yaml(record) for name, record in records.items()}
