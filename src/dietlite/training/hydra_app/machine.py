"""How a sweep's jobs share the machine."""

from collections.abc import Collection
from pathlib import Path

import psutil
from omegaconf import DictConfig, read_write

from dietlite.inference.threads import count_cores, requested_threads
from dietlite.storage.job import Job
from dietlite.training.hydra_app.launch import Launch

_LAUNCHERS = {"JoblibLauncher": "joblib", "LocalLauncher": "submitit_local", "SlurmLauncher": "submitit_slurm"}
_BYTES_A_JOB = 3 * 10**9  # with room to spare, for DIET beside a frozen encoder


def choose_launcher(config: DictConfig, jobs: Collection[Job]) -> None:
    """Runs the jobs side by side, unless the user has chosen a launcher or a job needs the machine to itself."""
    is_chosen = any("hydra/launcher" in one or "hydra.launcher" in one for one in config.hydra.overrides.hydra)
    if is_chosen or any(map(_needs_the_machine, jobs)):
        return
    fitting = psutil.virtual_memory().available // _BYTES_A_JOB
    workers = min(len(jobs), count_cores(), requested_threads() or len(jobs), fitting)
    if workers > 1:
        from hydra_plugins.hydra_joblib_launcher.config import JobLibLauncherConf

        with read_write(config.hydra):
            config.hydra.launcher = JobLibLauncherConf(n_jobs=workers)


def _needs_the_machine(job: Job) -> bool:
    """Fine-tuning fills the memory, energy is metered for all cores, and DDP starts processes of its own."""
    settings = job.settings
    is_fine_tuning = settings.get("model.training.encoder_learning_rate") is not None
    return is_fine_tuning or bool(settings.get("costs.energy")) or settings.get("trainer.devices") != 1


def divide_machine(config: DictConfig, jobs: int, launch: Launch) -> None:
    """Decides how many jobs run at once, and each one's threads. `jobs` is 0 if only the sweeper can count them."""
    launcher = config.hydra.launcher
    launch.sweep = Path(config.hydra.sweep.dir).absolute()
    launch.launcher = _LAUNCHERS.get(launcher._target_.rpartition(".")[2], "basic")
    if launch.launcher not in ("joblib", "submitit_local"):
        return
    cores = count_cores()
    if launch.launcher == "joblib":
        workers = launcher.n_jobs if launcher.n_jobs >= 0 else max(cores + 1 + launcher.n_jobs, 1)
        launch.slots = min(workers, jobs or workers)
        with read_write(launcher):
            launcher.n_jobs = launch.slots
            launcher.batch_size = "1"  # finished jobs would make it take many at once
    else:
        launch.slots = jobs or cores  # it starts all at once
    most = requested_threads() or cores
    launch.threads = max(min(cores // max(launch.slots, 1), most), 1)
