"""The Hydra application behind `python -m dietlite.train`, and `fit`, which does the same from Python."""

import gc
import logging
import os
import sys
from collections.abc import Mapping, Sequence
from contextlib import suppress
from pathlib import Path
from typing import Any

import hydra
from hydra.core.global_hydra import GlobalHydra
from hydra.core.hydra_config import HydraConfig
from hydra.errors import HydraException
from omegaconf import DictConfig, OmegaConf
from omegaconf.errors import OmegaConfBaseException

from dietlite.console import friendly_exit
from dietlite.errors import ConfigError, DietliteError, TrainingError, listed
from dietlite.training.overrides import explain, quote_if_needed, to_override
from dietlite.training.summary import format_summary

log = logging.getLogger("dietlite.train")

# A wheel has conf/ inside the package; a checkout has it at the top.
_PACKAGE = Path(__file__).resolve().parent
_CONF = _PACKAGE / "conf" if (_PACKAGE / "conf").is_dir() else _PACKAGE.parents[1] / "conf"


def fit(run_dir: str | os.PathLike[str], settings: Mapping[str, Any] | None = None) -> dict[str, Any]:
    """Trains into `run_dir`, and returns the contents of its `metrics.json`.

    `settings` has the keys of the command line: `{"dataset": "atis", "model.layers": 1}`.
    """
    overrides = [to_override(key, value) for key, value in (settings or {}).items()]
    callers_hydra = GlobalHydra.instance().hydra  # the caller may be a Hydra application itself
    GlobalHydra.instance().clear()
    try:
        with hydra.initialize_config_dir(str(_CONF), version_base="1.3"):
            cfg = hydra.compose("config", overrides, return_hydra_config=True)
    except (HydraException, OmegaConfBaseException) as error:
        raise ConfigError(explain(error)) from None
    finally:
        GlobalHydra.instance().hydra = callers_hydra
    return _train(OmegaConf.masked_copy(cfg, [str(key) for key in cfg if key != "hydra"]), cfg.hydra, Path(run_dir))


def _train(cfg: DictConfig, hydra_cfg: Any, folder: Path) -> dict[str, Any]:
    try:
        settings: Any = OmegaConf.to_container(cfg, resolve=True)
    except OmegaConfBaseException as error:
        raise ConfigError(explain(error)) from None
    # Hydra would write these before the folder is known to be this job's, over those of an earlier one.
    records = {"config": cfg, "hydra": {"hydra": hydra_cfg}, "overrides": hydra_cfg.overrides.task}
    hydra_files = {f".hydra/{name}.yaml": OmegaConf.to_yaml(record) for name, record in records.items()}

    from dietlite.training.run import run  # takes seconds, so a mistyped override should not wait for it

    return run(settings, folder.expanduser().absolute(), hydra_files)


def main(arguments: Sequence[str]) -> None:
    failures: list[str] = []

    @hydra.main(config_path=str(_CONF), config_name="config", version_base="1.3")
    def job(cfg: DictConfig) -> None:
        hydra_cfg = HydraConfig.get()
        folder = Path(hydra_cfg.runtime.output_dir)
        try:
            print(format_summary(_train(cfg, hydra_cfg, folder), folder), flush=True)
        except DietliteError as error:
            with suppress(OSError):
                folder.rmdir()  # only if Hydra made it for nothing
            if hydra_cfg.mode is not hydra.types.RunMode.MULTIRUN:
                raise
            log.error("%s", error)
            failures.append(f"job {hydra_cfg.job.num}: {' '.join(hydra_cfg.overrides.task)}")

    gc.set_threshold(100_000)  # else the collector walks through all of torch many times, which takes seconds
    sys.argv[1:] = map(quote_if_needed, arguments)
    os.environ["HYDRA_FULL_ERROR"] = "1"  # makes Hydra raise its errors, so that they can be explained here
    try:
        job()
    except (HydraException, OmegaConfBaseException) as error:
        raise ConfigError(explain(error)) from None
    if failures:
        raise TrainingError(listed("Jobs of the sweep failed", failures))


if __name__ == "__main__":
    with friendly_exit():
        main(sys.argv[1:])
