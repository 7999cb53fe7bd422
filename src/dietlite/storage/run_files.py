"""Which files in a run's folder are dietlite's, and how a new run takes the place of an old one."""

import json
import os
import shutil
from collections.abc import Collection, Sequence
from pathlib import Path

from dietlite.errors import DataError
from dietlite.outputs import files_below, require_replaceable, staged_output
from dietlite.storage.examples import EXAMPLES_FILE
from dietlite.storage.job import Job
from dietlite.storage.saved_model import MANIFEST, holds_only_a_model

JOB_FILE = "job.json"
METRICS_FILE = "metrics.json"

# The ledger of `dietlite.outputs` has these, so a run notices if one is a stranger's or was edited.
_RESULTS = ("predictions.jsonl", EXAMPLES_FILE, METRICS_FILE)
RECORDS = ("error.txt", ".hydra/config.yaml", ".hydra/hydra.yaml", ".hydra/overrides.yaml")
_FIRST_VERSION_WITH_A_LEDGER = 6
ADVICE = "Choose another folder, or add --force."


def require_room(run: Path, job: Job, earlier: Job | None, inputs: Sequence[Path], force: bool) -> None:
    """Raises if `job` would replace one of its `inputs`, or without `force` a file that is not dietlite's.

    `earlier` is the job that the folder `run` belongs to, if any.
    """
    for name in (".hydra", "checkpoints", "tensorboard"):
        if os.path.lexists(run / name) and not (run / name).is_dir():
            raise DataError(f"{run / name} is not a folder, and is kept. Move it, or train in another folder.")
    names = _existing(run, job, earlier)
    for source in inputs:
        if any(source.resolve().is_relative_to((run / name).resolve()) for name in names):
            raise DataError(f"{source} is an input of this run, and is never replaced. Train in another folder.")
    owned = _owned_by(earlier, run)
    paths = []
    for name in names:
        if name not in owned:
            is_folder = name == "model" or name.startswith("checkpoints/")
            paths += files_below(run / name) if is_folder and (run / name).is_dir() else [run / name]
    require_replaceable(paths, inputs, force, ADVICE)


def replace_run(run: Path, earlier: Job | None, new: Path, job: Job) -> None:
    """Moves the finished run in `new` into the folder `run`. If a kill cuts it short, calling it again finishes it."""
    if (new / "model").exists():
        for name in _existing(run, job, earlier):
            if name not in ("model", JOB_FILE):
                remove(run / name)
        if earlier:
            for events in run.glob("tensorboard/events.out.tfevents.*"):
                events.unlink()
        _swap(new / "model", run / "model", aside=new / "old-model")

    for path in [*new.glob("checkpoints/*"), *new.glob("tensorboard/events.*"), *new.glob("search.json")]:
        target = run / path.relative_to(new)
        target.parent.mkdir(exist_ok=True)
        shutil.move(path, target)
    for name in (JOB_FILE, *RECORDS, *_RESULTS):  # metrics.json comes last, as it marks a finished run
        if (new / name).exists():
            with staged_output(run / name) as draft:
                shutil.copyfile(new / name, draft)
    (new / METRICS_FILE).unlink()
    shutil.rmtree(new)


def remove(path: Path) -> None:
    """Removes a file, a link or a whole folder, if it is there."""
    if path.is_dir() and not path.is_symlink():
        shutil.rmtree(path)
    else:
        path.unlink(missing_ok=True)


def _existing(run: Path, job: Job, earlier: Job | None) -> list[str]:
    """The names in the folder that `job` would write, or that would be out of date afterwards."""
    state = {*_training_state(job), *(_training_state(earlier) if earlier else ())}
    names = (METRICS_FILE, JOB_FILE, *_RESULTS, *RECORDS, "model", *sorted(state))
    return [name for name in dict.fromkeys(names) if os.path.lexists(run / name)]


def _training_state(job: Job) -> list[str]:
    """The names of the files that training keeps rewriting. A callback may have a folder of its own."""
    callbacks = {key.split(".")[1] for key in job.settings if key.startswith("callbacks.")}
    search = ["search.json", "checkpoints/search"] if job.settings.get("search.population") else []
    return ["checkpoints/last.ckpt", *search, *(f"checkpoints/{name}" for name in callbacks)]


def _owned_by(job: Job | None, run: Path) -> Collection[str]:
    """The names that are dietlite's without a ledger, since the folder is that job's."""
    if job is None:
        return ()
    names = [JOB_FILE, *_training_state(job)]
    if job.version < _FIRST_VERSION_WITH_A_LEDGER:
        names += RECORDS
    if holds_only_a_model(run / "model") or _has_lost_its_manifest(run / "model"):
        names.append("model")
    return names


def _has_lost_its_manifest(model: Path) -> bool:
    """Whether the model is damaged in this way, so that its run must write it again."""
    try:
        json.loads((model / MANIFEST).read_bytes())
    except (OSError, ValueError):
        return any(model.glob("*.safetensors"))
    return False


def _swap(new: Path, target: Path, aside: Path) -> None:
    """Replaces `target` by `new`. A rename cannot replace a folder that has contents, so the old one moves `aside`."""
    try:
        if os.path.lexists(target):
            target.rename(aside)
        new.rename(target)
    finally:
        if os.path.lexists(aside) and not os.path.lexists(target):
            aside.rename(target)
