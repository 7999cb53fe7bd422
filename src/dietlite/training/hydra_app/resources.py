"""How many jobs of a sweep run at once, and the cores and GPUs of each."""

import shutil
import sys
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

import psutil
from omegaconf import DictConfig, read_write

from dietlite.models.kinds import LINEAR_KIND
from dietlite.threads import count_cores, requested_threads
from dietlite.training.hydra_app.launch import Launch

Settings = Mapping[str, Any]  # a job's, by dotted key

_LAUNCHERS = {"JoblibLauncher": "joblib", "LocalLauncher": "submitit_local", "SlurmLauncher": "submitit_slurm"}
_BYTES_PER_JOB = 3 * 10**9  # with room to spare, for DIET beside a frozen encoder
_GPU_DRIVERS = ("/dev/nvidiactl", "/dev/kfd", "/dev/dxg")  # NVIDIA's, AMD's, and that of Linux on Windows


def divide_machine(hydra_cfg: DictConfig, jobs: Sequence[Settings], count: int, launch: Launch) -> None:
    """Sets up the launcher in `hydra_cfg`, and notes each job's share in `launch`.

    `count` is the number of jobs, or 0 if the sweeper chooses them as it goes. `jobs` has the settings that are known.
    """
    is_chosen = any("hydra/launcher" in one or "hydra.launcher" in one for one in hydra_cfg.overrides.hydra)
    launch.launcher = _LAUNCHERS.get(hydra_cfg.launcher._target_.rpartition(".")[2], "basic")
    # A user's code may live in this process only.
    may_choose = count > 1 and not (is_chosen or launch.may_run_users_code or any(map(_needs_the_machine, jobs)))
    if launch.launcher == "submitit_slurm" or (launch.launcher == "basic" and not may_choose):
        return

    cores = count_cores()
    most_threads = requested_threads() or cores
    _divide_gpus(jobs, launch)
    if launch.launcher == "basic":
        in_memory = psutil.virtual_memory().available // _BYTES_PER_JOB
        slots = min(cores, most_threads, in_memory, launch.gpu_groups if launch.gpus else cores)
        if slots <= 1:
            return
        _use_joblib(hydra_cfg, launch)
    elif launch.launcher == "joblib" and hydra_cfg.launcher.n_jobs > 0:
        slots = hydra_cfg.launcher.n_jobs
    elif launch.gpus:
        slots = launch.gpu_groups
    elif launch.launcher == "joblib":
        slots = max(cores + 1 + hydra_cfg.launcher.n_jobs, 1)  # -1 is all cores, and -2 all but one
    else:
        slots = count or cores  # submitit starts all at once

    launch.slots = min(slots, count or slots)
    launch.threads = max(min(cores // launch.slots, most_threads), 1)
    if launch.launcher == "joblib":
        with read_write(hydra_cfg.launcher):
            hydra_cfg.launcher.n_jobs = launch.slots
            hydra_cfg.launcher.batch_size = "1"  # finished jobs would make it take many at once


def _needs_the_machine(job: Settings) -> bool:
    """Whether a job must run alone: if it fine-tunes, meters energy, or starts DDP's processes."""
    is_fine_tuning = job.get("model.training.encoder_learning_rate") is not None
    return is_fine_tuning or bool(job.get("costs.energy")) or job.get("trainer.devices") != 1


def _use_joblib(hydra_cfg: DictConfig, launch: Launch) -> None:
    from hydra_plugins.hydra_joblib_launcher.config import JobLibLauncherConf

    with read_write(hydra_cfg):
        hydra_cfg.launcher = JobLibLauncherConf()
    launch.launcher = "joblib"


def _divide_gpus(jobs: Sequence[Settings], launch: Launch) -> None:
    """Every slot gets as many GPUs as the largest job takes. No job's need of GPU memory is known beforehand."""
    networks = [job for job in jobs if job.get("model.kind") != LINEAR_KIND]
    devices = [job.get("trainer.devices", 1) for job in networks if job.get("trainer.accelerator") != "cpu"]
    if devices and (gpus := _count_gpus()):
        launch.gpus = gpus
        launch.gpus_per_job = max(count if isinstance(count, int) and count > 0 else gpus for count in devices)


def _count_gpus() -> int:
    has_driver = shutil.which("nvidia-smi") or any(Path(device).exists() for device in _GPU_DRIVERS)
    if not has_driver and "torch" not in sys.modules:
        return 0  # importing torch to ask would hold up the jobs for seconds
    import torch

    return torch.cuda.device_count()
