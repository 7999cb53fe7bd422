"""Workers agree on one model. Most tests run their slots side by side in this process."""

import os
import shutil
import socket
from contextlib import ExitStack, closing

import psutil
import pytest
from helpers import ROOT
from running_server import TOKEN, serving, wait_until

from dietlite.errors import ModelError
from dietlite.serving import shared_slot
from dietlite.serving.refusals import Refusal
from dietlite.serving.settings import Settings
from dietlite.serving.shared_state import Choice, SharedState


@pytest.fixture
def models(tmp_path):
    for name in ("v1", "v2"):
        shutil.copytree(ROOT / "tests/saved" / name / "diet", tmp_path / "models" / name)
    return tmp_path / "models"


@pytest.fixture
def state(models, tmp_path):
    shared = SharedState(tmp_path / "state")
    shared.write_choice(Choice(shared.add_version(models / "v1")))
    return shared


@pytest.fixture
def start_worker(models, state, monkeypatch):
    monkeypatch.setattr(shared_slot, "_POLL_SECONDS", 0.005)
    settings = Settings(str(models / "v1"), model_folder=str(models))
    with ExitStack() as stack:
        yield lambda: stack.enter_context(closing(shared_slot.SharedSlot(settings, state)))


def names(*slots):
    return [slot.current().name for slot in slots]


def test_all_workers_have_the_new_model_though_its_files_go_right_after_the_swap(start_worker, models, state):
    first = start_worker()
    second = start_worker()
    first.swap(models / "v2")
    shutil.rmtree(models)
    replacement = start_worker()
    assert names(first, second, replacement) == ["v2"] * 3
    assert len(list(state.folder.glob("models/*"))) == 1

    replacement.swap(None)
    for slot in (first, second, replacement, start_worker()):
        with pytest.raises(Refusal, match="No model"):
            slot.current()


def run_out_of_memory(slot):
    raise MemoryError


def die(slot):
    slot._sign_of_life.release()
    slot._closing.wait()


@pytest.mark.parametrize(("fault", "message"), [(run_out_of_memory, "MemoryError"), (die, "A worker ended")])
def test_a_swap_that_fails_in_one_worker_leaves_the_old_model_in_all(fault, message, start_worker, models, state):
    first = start_worker()
    second = start_worker()
    second._open = lambda version: fault(second)
    with pytest.raises(ModelError, match=message):
        first.swap(models / "v2")
    assert names(first, second, start_worker()) == ["v1"] * 3
    assert len(list(state.folder.glob("models/*"))) == 1


def test_a_damaged_model_is_named_by_the_users_own_path(start_worker, models):
    (models / "v2/model/weights.safetensors").write_bytes(b"cut")
    with pytest.raises(ModelError, match="models/v2 is damaged"):
        start_worker().swap(models / "v2")


def test_a_worker_that_cannot_load_the_model_does_not_join(start_worker, state):
    next(state.folder.glob("models/*/weights.safetensors")).unlink()
    with pytest.raises(ModelError):
        start_worker()
    assert state.living_workers() == []


def is_gone(process):
    try:
        return process.status() == psutil.STATUS_ZOMBIE
    except psutil.NoSuchProcess:
        return True


@pytest.mark.slow
def test_killed_workers_come_back_with_the_model_and_none_outlives_a_killed_parent(models, tmp_path):
    def workers():
        children = psutil.Process(server.process.pid).children()
        return [child for child in children if not is_gone(child) and "spawn_main" in " ".join(child.cmdline())]

    (tmp_path / "temporary").mkdir()
    environment = os.environ | {"TMPDIR": str(tmp_path / "temporary")}
    with serving(models / "v1", "--token", TOKEN, "--model-dir", models, "--workers", "2", env=environment) as server:
        assert server.ask("/model", {"model_file": "v2", "token": TOKEN}, "PUT")[0] == 204
        shutil.rmtree(models)
        killed = workers()
        for worker in killed:
            worker.kill()
        wait_until(lambda: all(map(is_gone, killed)))
        assert server.ask(f"/status?token={TOKEN}")[1]["model_file"] == "v2"

        state = SharedState(next(tmp_path.glob("temporary/dietlite-*")))
        wait_until(lambda: len(state.living_workers()) == 2)
        orphans = workers()
        server.process.kill()
        wait_until(lambda: all(map(is_gone, orphans)))
        socket.create_server(("127.0.0.1", server.port)).close()
        assert not state.folder.exists()
