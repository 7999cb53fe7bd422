"""The Hydra application behind `dietlite train`. `main` hands each job to `compose.run_job`."""

import atexit
import gc
import logging
import os
import re
import sys
import traceback
from collections.abc import Callable, Iterator, Sequence
from contextlib import ExitStack, contextmanager, suppress
from importlib.util import find_spec
from pathlib import Path
from typing import Any

import hydra
from hydra.core.hydra_config import HydraConfig
from hydra.types import RunMode
from omegaconf import DictConfig, OmegaConf

from dietlite.console import shown_log
from dietlite.errors import DietliteError, TrainingError, listed
from dietlite.evaluation.scores import MEAN_F1, format_summary
from dietlite.files import NO_ROOM
from dietlite.storage.run_folder import JOB_FILE, RunFolder
from dietlite.training.hydra_app.compose import (
    explained,
    given_overrides,
    is_linear,
    open_folder,
    register_resolvers,
    run_job,
)
from dietlite.training.hydra_app.config_files import CONF, with_config_flags
from dietlite.training.hydra_app.launch import Launch
from dietlite.training.hydra_app.overrides import from_command_line
from dietlite.training.hydra_app.startup import may_name_code
from dietlite.training.hydra_app.sweep import Refusal, show_best_trial

log = logging.getLogger("dietlite.train")

_OBJECTS_PER_COLLECTION = 100_000  # else the collector walks through all of torch many times, which takes seconds
_COMMAND = re.compile(r"\s*(\S+\s+train|\S*python\S*\s+-m\s+dietlite\.train)(?=\s)")


def main(arguments: Sequence[str], is_command: bool = False) -> None:
    """Runs one job or a sweep, as the overrides say. `is_command` says that the process was started for this alone."""
    force = "--force" in arguments
    arguments = [argument for argument in arguments if argument != "--force"]
    launch = Launch(is_command=is_command, force=force, may_run_users_code=not is_command or may_name_code(arguments))
    mistakes: list[DietliteError] = []

    @hydra.main(config_path=str(CONF), config_name="config", version_base="1.3")
    def task(cfg: DictConfig) -> Any:
        hydra_cfg = HydraConfig.get()
        if hydra_cfg.mode is RunMode.MULTIRUN:
            return _run_in_sweep(cfg, hydra_cfg, launch)
        if not is_linear(cfg):
            launch.prepare_process()
        try:
            return _run_alone(cfg, hydra_cfg, force)
        except DietliteError as mistake:  # were it raised here, Hydra would print a line of its own before it
            mistakes.append(mistake)
            return None

    gc.set_threshold(_OBJECTS_PER_COLLECTION)
    atexit.register(gc.freeze)  # spares the walks at exit too
    register_resolvers()
    overrides = map(from_command_line, with_config_flags(arguments))
    sys.argv[1:] = sorted(overrides, key=lambda word: word not in ("-m", "--multirun"))  # Hydra wants them in a row
    os.environ["HYDRA_FULL_ERROR"] = "1"  # makes Hydra raise its errors, so that they can be explained here
    if "-sc" in arguments or "--shell-completion" in arguments:
        _complete(task)
        return

    with launch.running(), explained(), _sweep_explained(launch):
        task()
        failures = launch.failures()
    if mistakes:
        raise mistakes[0]
    if launch.sweep and any(launch.sweep.rglob(JOB_FILE)):
        _report(launch.sweep, force)
        show_best_trial(launch)
    if failures:
        raise TrainingError(listed("Jobs of the sweep failed", failures))


def _report(sweep: Path, force: bool) -> None:
    """Prints and saves the sweep's tables and plots, which dietlite-slim cannot draw."""
    if not find_spec("matplotlib"):
        log.warning("The runs are in %s. For their tables and plots, run `dietlite report` of the full install.", sweep)
        return
    from dietlite.evaluation.reports.report import report  # matplotlib takes a while

    report(sweep, force)


def _complete(task: Callable[[], Any]) -> None:
    """Has Hydra print its script for the shell's tab completion, or the completions of the line in `COMP_LINE`."""
    sys.argv[0] = "dietlite"  # the program that the script is installed for, and that it asks
    if "COMP_LINE" in os.environ:  # Hydra knows only `program OVERRIDES`, so the word `train` is taken out
        os.environ["COMP_LINE"] = _COMMAND.sub("dietlite", os.environ["COMP_LINE"], count=1)
    task()


def _run_alone(cfg: DictConfig, hydra_cfg: Any, force: bool) -> Any:
    """Prints the run's scores, and returns the optimized metric."""
    folder = _folder_of(hydra_cfg)
    try:
        outcome = run_job(cfg, hydra_cfg, open_folder(cfg, folder, force), sources={})
    except DietliteError:
        with suppress(OSError):
            folder.rmdir()  # only if Hydra made it for nothing
        raise
    except OSError as error:
        if error.errno in NO_ROOM:
            raise TrainingError(f"{error}. Make room, and repeat the command with hydra.run.dir={folder}") from error
        raise
    except (KeyboardInterrupt, SystemExit):
        log.warning("Stopped. To resume, repeat the command with hydra.run.dir=%s", folder)
        raise
    print(format_summary(outcome.metrics, folder), flush=True)
    return outcome.optimized


def _run_in_sweep(cfg: DictConfig, hydra_cfg: Any, launch: Launch) -> Any:
    """Returns the optimized metric. A launcher may call it in another process."""
    launch.sweep = launch.sweep or Path(hydra_cfg.sweep.dir).absolute()
    folder = _folder_of(hydra_cfg)
    number = hydra_cfg.job.num
    description = " ".join(given_overrides(hydra_cfg))
    if launch.optimizes and cfg.get("optimized_metric") is None:
        cfg.optimized_metric = MEAN_F1  # so that a run without validation data is refused at once
    with ExitStack() as setting:
        if launch.is_elsewhere:
            gc.set_threshold(_OBJECTS_PER_COLLECTION)
            setting.enter_context(shown_log(f"[{number}] "))
            setting.enter_context(launch.in_slot(uses_torch=not is_linear(cfg)))
        if not is_linear(cfg):
            launch.prepare_process()
        setting.callback(_free_memory)
        log.info("Job %d: %s", number, description)
        run_folder = RunFolder(folder)
        try:
            run_folder = open_folder(cfg, folder, launch.force)
            outcome = run_job(cfg, hydra_cfg, run_folder, sources={}, swept=launch.swept)
        except Exception as error:  # however a job fails, the next one runs
            _record_failure(error, run_folder)
            launch.note_failure(number, description)
            return launch.worst_value
        log.info("%s\n", format_summary(outcome.metrics, folder))
        return outcome.optimized


def _free_memory() -> None:
    """Frees memory for the next job, which may run in another process."""
    gc.collect()  # a Trainer is a reference cycle, and holds the job's vectors and weights
    if torch := sys.modules.get("torch"):
        torch.cuda.empty_cache()


def _folder_of(hydra_cfg: Any) -> Path:
    """The job's output folder. It is not resolved again, as a folder's name may have `${` in it."""
    runtime: Any = OmegaConf.to_container(hydra_cfg.runtime)
    return Path(runtime["output_dir"])


def _record_failure(error: Exception, folder: RunFolder) -> None:
    message = str(error)
    if not isinstance(error, DietliteError | OSError):
        message = f"{type(error).__name__}: {error}\n\n{traceback.format_exc()}"
    log.error("%s\n", message)
    folder.note_error(message)


@contextmanager
def _sweep_explained(launch: Launch) -> Iterator[None]:
    """Says how to go on with a sweep that was stopped, or that its launcher gave up."""
    try:
        yield
    except Refusal as refusal:
        raise refusal.__cause__ or refusal from None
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
