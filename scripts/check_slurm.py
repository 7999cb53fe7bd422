"""Sends sweeps to a real Slurm, and preempts one of them. Run it as

scripts/with_slurm.sh .venv/bin/python scripts/check_slurm.py
"""

import subprocess
import sys
import time
from collections.abc import Callable
from pathlib import Path
from tempfile import TemporaryDirectory

TRAIN = [sys.executable, "-m", "dietlite.train", "trainer.accelerator=cpu", "model.layers=0"]
SLURM = ["-m", "hydra/launcher=submitit_slurm", "hydra.launcher.cpus_per_task=1"]
EPOCHS = "trainer.max_epochs=120"


def check(claim: str, holds: bool, evidence: str = "") -> None:
    """Prints whether a claim holds, and exits with the evidence if it does not."""
    print(f"{'ok' if holds else 'FAILED'}: {claim}", flush=True)
    if not holds:
        sys.exit(evidence)


def wait_until(condition: Callable[[], object], seconds: int = 300) -> None:
    """Polls the condition, and exits if it is not true in time."""
    deadline = time.monotonic() + seconds
    while not condition():
        if time.monotonic() > deadline:
            sys.exit(f"Nothing happened for {seconds} seconds.")
        time.sleep(0.2)


def queue(*options: str) -> str:
    """Returns what squeue prints."""
    return subprocess.check_output(["squeue", "--noheader", "--array", *options], text=True).strip()


def a_sweep_with_a_failure(sweep: Path) -> None:
    """Checks that one failing job does not stop the others."""
    command = [*TRAIN, *SLURM, f"hydra.sweep.dir={sweep}", "trainer.max_epochs=2", "model.dropout=0.1,2,0.2"]
    done = subprocess.run(command, capture_output=True, text=True, timeout=300)
    check("two jobs finish beside one that fails", len(list(sweep.glob("*/metrics.json"))) == 2, done.stderr)
    check("the sweep names that one and exits with 1", done.returncode == 1 and "job 1:" in done.stderr, done.stderr)
    check("the report has the reason", "Wrong settings" in done.stdout, done.stdout)


def a_preempted_job(sweep: Path, unbroken: Path) -> None:
    """Checks that a preempted job resumes, and ends with the weights of one that was never stopped."""
    with subprocess.Popen([*TRAIN, *SLURM, f"hydra.sweep.dir={sweep}", EPOCHS], stdout=subprocess.DEVNULL) as launcher:
        wait_until(lambda: list(sweep.glob("*/checkpoints/last.ckpt")))
        job = queue("--format=%i")
        subprocess.run(["srun", "--partition=urgent", "--cpus-per-task=2", "true"], check=True, timeout=120)
        check("preemption stops the job", not list(sweep.glob("*/model")))
        wait_until(lambda: queue(f"--jobs={job}", "--states=PENDING"))
        subprocess.run(["scontrol", "update", f"JobId={job}", "StartTime=now"])  # not two minutes from now
        check("Slurm queues it again, and the sweep ends well", launcher.wait(timeout=400) == 0)
    log = "".join(path.read_text() for path in sweep.glob(".submitit/*/*.err"))
    check("it left with 143, and resumed", "exit code 143" in log and "Resuming after" in log, log)
    subprocess.run([*TRAIN, *SLURM, f"hydra.sweep.dir={unbroken}", EPOCHS], stdout=subprocess.DEVNULL, check=True)
    check("its weights are those of an unbroken job", saved_weights(sweep) == saved_weights(unbroken))


def saved_weights(sweep: Path) -> bytes:
    """Returns the weights of a sweep's only job."""
    return next(sweep.glob("*/model/weights.safetensors")).read_bytes()


if __name__ == "__main__":
    with TemporaryDirectory() as folder:
        a_sweep_with_a_failure(Path(folder, "failure"))
        a_preempted_job(Path(folder, "preempted"), Path(folder, "unbroken"))
