"""The Hydra application behind `python -m dietlite.train`, and `fit`, which does the same from Python."""

import atexit
import gc
import logging
import os
import sys
import traceback
from collections.abc import Iterator, Mapping, Sequence
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path
from typing import Any

import hydra
from hydra.core.global_hydra import GlobalHydra
from hydra.core.hydra_config import HydraConfig
from hydra.errors import HydraException
from hydra.types import RunMode
from omegaconf import DictConfig, OmegaConf
from omegaconf.errors import OmegaConfBaseException

from dietlite.console import shown_log
from dietlite.data.splits import Splits
from dietlite.errors import ConfigError, DietliteError, TrainingError, listed
from dietlite.hydra_app.launch import Launch
from dietlite.hydra_app.overrides import explain, quote_if_needed, to_override
from dietlite.hydra_app.sweep import register_resolvers, to_job
from dietlite.reports.summary import format_summary
from dietlite.runs.folder import JOB_FILE, RunFolder, unflatten
from dietlite.storage import NO_ROOM

log = logging.getLogger("dietlite.train")

# A wheel has conf/ inside the package; a checkout has it at the top.
_PACKAGE = Path(__file__).resolve().parents[1]
_CONF = _PACKAGE / "conf" if (_PACKAGE / "conf").is_dir() else _PACKAGE.parents[1] / "conf"
_OBJECTS_A_COLLECTION = 100_000  # else the collector walks through all of torch many times, which takes seconds


def fit(run_dir: str | os.PathLike[str], settings: Mapping[str, Any] | None = None) -> dict[str, Any]:
    """Trains into `run_dir`, and returns the contents of its `metrics.json`.

    `settings` has the keys of the command line: `{"dataset": "atis", "model.layers": 1}`.
    """
    return fit_overrides(Path(run_dir), [to_override(key, value) for key, value in (settings or {}).items()])


def fit_overrides(folder: Path, overrides: list[str], corpus: Splits | None = None) -> dict[str, Any]:
    """`corpus` takes the place of the examples that the settings name."""
    callers_hydra = GlobalHydra.instance().hydra  # the caller may be a Hydra application itself
    GlobalHydra.instance().clear()
    try:
        with hydra.initialize_config_dir(str(_CONF), version_base="1.3"):
            cfg = hydra.compose("config", overrides, return_hydra_config=True)
    except (HydraException, OmegaConfBaseException) as error:
        raise ConfigError(explain(error)) from None
    finally:
        GlobalHydra.instance().hydra = callers_hydra
    if cfg.hydra.mode is RunMode.MULTIRUN:
        raise ConfigError("An experiment is a sweep of many runs. Start it with `dietlite train experiment=...`.")
    return _train(cfg, cfg.hydra, folder, corpus)


def _train(cfg: DictConfig, hydra_cfg: Any, folder: Path, corpus: Splits | None = None) -> dict[str, Any]:
    try:
        settings, job = to_job(cfg, hydra_cfg)
    except OmegaConfBaseException as error:
        raise ConfigError(explain(error)) from None
    # Hydra would write these before the folder is known to be this job's, over those of an earlier one.
    config = OmegaConf.masked_copy(cfg, list(settings))
    records = {"config": config, "hydra": {"hydra": hydra_cfg}, "overrides": hydra_cfg.overrides.task}
    hydra_files = {f".hydra/{name}.yaml": OmegaConf.to_yaml(record) for name, record in records.items()}
    run_folder = RunFolder(folder.expanduser().absolute())
    overridden = {override.partition("=")[0].lstrip("+") for override in hydra_cfg.overrides.task}
    if (begun := run_folder.as_begun(job, overridden)) is not job:
        settings, job = unflatten(begun.settings), begun

    from dietlite.training.run import run  # takes seconds, so a mistyped override should not wait for it

    return run(settings, job, run_folder, hydra_files, corpus)


def _train_alone(cfg: DictConfig, hydra_cfg: Any, folder: Path) -> DietliteError | None:
    """Returns a user's mistake: were it raised, Hydra would print a line of its own before it."""
    try:
        print(format_summary(_train(cfg, hydra_cfg, folder), folder), flush=True)
    except DietliteError as error:
        with suppress(OSError):
            folder.rmdir()  # only if Hydra made it for nothing
        return error
    except OSError as error:
        if error.errno not in NO_ROOM:
            raise
        return TrainingError(f"{error}. Make room, and repeat the command with hydra.run.dir={folder}")
    except (KeyboardInterrupt, SystemExit):
        log.warning("Stopped. To resume, repeat the command with hydra.run.dir=%s", folder)
        raise
    return None


def _train_in_sweep(cfg: DictConfig, hydra_cfg: Any, folder: Path) -> bool:
    """Returns whether the job finished. However it fails, the next one runs."""
    log.info("Job %d: %s", hydra_cfg.job.num, " ".join(hydra_cfg.overrides.task))
    try:
        log.info("%s\n", format_summary(_train(cfg, hydra_cfg, folder), folder))
    except Exception as error:
        expected = isinstance(error, DietliteError | OSError)
        message = str(error) if expected else f"{type(error).__name__}: {error}\n\n{traceback.format_exc()}"
        log.error("%s\n", message)
        with suppress(OSError):
            RunFolder(folder).error.write_text(message, "utf-8", "replace")
        return False
    finally:
        gc.collect()  # a trainer is a cycle, and holds the job's vectors
    return True


def _run_job(cfg: DictConfig, hydra_cfg: Any, folder: Path, launch: Launch) -> None:
    """A launcher may call it in another process, or on another machine."""
    with ExitStack() as setting:
        if launch.is_elsewhere:
            gc.set_threshold(_OBJECTS_A_COLLECTION)
            setting.enter_context(shown_log(f"[{hydra_cfg.job.num}] "))
            setting.enter_context(launch.seated(cfg))
        if not _train_in_sweep(cfg, hydra_cfg, folder):
            launch.note_failure(hydra_cfg.job.num, " ".join(hydra_cfg.overrides.task))


@contextmanager
def _explained(launch: Launch) -> Iterator[None]:
    try:
        yield
    except (HydraException, OmegaConfBaseException) as error:
        raise ConfigError(explain(error)) from None
    except (KeyboardInterrupt, SystemExit):
        if launch.sweep:
            log.warning("Stopped. To resume, repeat the command with hydra.sweep.dir=%s", launch.sweep)
        if launch.launcher == "submitit_slurm":
            log.warning("Jobs that Slurm already has go on. scancel stops them.")
        raise
    except RuntimeError as error:  # the launchers', when a job was killed or could not be submitted
        if not type(error).__module__.startswith(("joblib", "submitit")) and not launch.launcher.startswith("submitit"):
            raise
        raise TrainingError(
            f"The launcher could not finish the sweep: {str(error).strip()}\n"
            f"To resume, repeat the command with hydra.sweep.dir={launch.sweep}"
        ) from None


def main(arguments: Sequence[str]) -> None:
    launch, mistakes = Launch(), list[DietliteError | None]()

    @hydra.main(config_path=str(_CONF), config_name="config", version_base="1.3")
    def job(cfg: DictConfig) -> None:
        hydra_cfg = HydraConfig.get()
        folder = Path(hydra_cfg.runtime.output_dir)
        if hydra_cfg.mode is RunMode.MULTIRUN:
            launch.sweep = launch.sweep or Path(hydra_cfg.sweep.dir).absolute()
            _run_job(cfg, hydra_cfg, folder, launch)
        else:
            mistakes.append(_train_alone(cfg, hydra_cfg, folder))

    gc.set_threshold(_OBJECTS_A_COLLECTION)
    atexit.register(gc.freeze)  # spares the walks at exit too
    register_resolvers()
    # Hydra refuses overrides on both sides of a flag.
    sys.argv[1:] = sorted(map(quote_if_needed, arguments), key=lambda word: word not in ("-m", "--multirun"))
    os.environ["HYDRA_FULL_ERROR"] = "1"  # makes Hydra raise its errors, so that they can be explained here
    with launch.running(), _explained(launch):
        job()
        failures = launch.failures()
    for mistake in filter(None, mistakes):
        raise mistake
    if launch.sweep and any(launch.sweep.rglob(JOB_FILE)):
        from dietlite.reports.report import report

        report(launch.sweep)
    if failures:
        raise TrainingError(listed("Jobs of the sweep failed", failures))
