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
from dietlite.serving import shared_folder, shared_slot
from dietlite.serving.http_errors import HttpError
from dietlite.serving.settings import Settings
from dietlite.serving.shared_folder import SharedFolder


@pytest.fixture
def models(tmp_path):
    for name in ("v1", "v2"):
        shutil.copytree(ROOT / "tests/saved" / name / "diet", tmp_path / "models" / name)
    return tmp_path / "models"


@pytest.fixture
def state(models, tmp_path):
    shared = SharedFolder(tmp_path / "state")
    shared_slot.choose_first_model(Settings(str(models / "v1")), shared)
    return shared


@pytest.fixture
def start_worker(models, state, monkeypatch):
    monkeypatch.setattr(shared_slot, "_POLL_SECONDS", 0.005)
    monkeypatch.setattr(shared_folder, "_RESTORING_SECONDS", 0.05)
    settings = Settings(str(models / "v1"), model_folder=str(models))
    with ExitStack() as stack:
        yield lambda: stack.enter_context(closing(shared_slot.SharedSlot(settings, SharedFolder(state.path))))


def names(*slots):
    return [slot.current().name for slot in slots]


def test_all_workers_have_the_new_model_though_its_files_go_right_after_the_swap(start_worker, models, state):
    first = start_worker()
    second = start_worker()
    first.swap(models / "v2")
    shutil.rmtree(models)
    replacement = start_worker()
    assert names(first, second, replacement) == ["v2"] * 3
    assert len(list(state.path.glob("models/*"))) == 1

    replacement.swap(None)
    for slot in (first, second, replacement, start_worker()):
        with pytest.raises(HttpError, match="No model"):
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
    assert len(list(state.path.glob("models/*"))) == 1


def test_a_damaged_model_is_named_by_the_users_own_path(start_worker, models):
    (models / "v2/model/weights.safetensors").write_bytes(b"cut")
    with pytest.raises(ModelError, match="models/v2 is damaged"):
        start_worker().swap(models / "v2")


def test_a_worker_that_cannot_load_the_model_does_not_join(start_worker, state):
    next(state.path.glob("models/*/weights.safetensors")).unlink()
    with pytest.raises(ModelError):
        start_worker()
    assert state.living_workers() == []


def remove(folder):
    """In one step, so that no worker restores a file while the rest is still being removed."""
    shutil.rmtree(folder.rename(folder.with_name("removed")))


def test_workers_restore_a_removed_folder_with_the_model_that_was_swapped_in(start_worker, models, state):
    first = start_worker()
    second = start_worker()
    first.swap(models / "v2")
    shutil.rmtree(models / "v2")
    remove(state.path)
    assert names(first) == ["v2"]
    wait_until(lambda: names(second) == ["v2"] and len(state.living_workers()) == 2)
    third = start_worker()
    assert names(third) == ["v2"]
    assert state.path.stat().st_mode & 0o077 == 0
    second.swap(models / "v1")
    assert names(first, second, third) == ["v1"] * 3


def test_without_a_worker_to_restore_the_folder_the_first_model_is_loaded(start_worker, state):
    remove(state.path)
    assert names(start_worker()) == ["v1"]


def test_a_folder_that_another_user_has_made_in_its_place_is_not_read(state, monkeypatch):
    monkeypatch.setattr(os, "geteuid", lambda: state.path.stat().st_uid + 1)
    for use in (state.read_choice, state.make):
        with pytest.raises(PermissionError, match="another user"):
            use()


def is_gone(process):
    try:
        return process.status() == psutil.STATUS_ZOMBIE
    except psutil.NoSuchProcess:
        return True


@pytest.mark.slow
def test_workers_outlast_their_folder_come_back_when_killed_and_end_with_a_killed_parent(models, tmp_path):
    def workers():
        children = psutil.Process(server.process.pid).children()
        return [child for child in children if not is_gone(child) and "spawn_main" in " ".join(child.cmdline())]

    (tmp_path / "temporary").mkdir()
    environment = os.environ | {"TMPDIR": str(tmp_path / "temporary")}
    with serving(models / "v1", "--token", TOKEN, "--model-dir", models, "--workers", "2", env=environment) as server:
        assert server.ask("/model", {"model_file": "v2", "token": TOKEN}, "PUT")[0] == 204
        shutil.rmtree(models)
        state = SharedFolder(next(tmp_path.glob("temporary/dietlite-*")))
        for removals in (1, 2):
            wait_until(lambda: len(state.living_workers()) == 2)
            assert server.parse("hello")[0] == 200
            remove(state.path)
            assert server.parse("hello")[0] == 200
            counted = f"dietlite_texts_total {2 * removals}.0"
            wait_until(lambda counted=counted: counted in server.ask(f"/metrics?token={TOKEN}")[1])

        wait_until(lambda: len(state.living_workers()) == 2)
        killed = workers()
        for worker in killed:
            worker.kill()
        wait_until(lambda: all(map(is_gone, killed)))
        assert server.ask(f"/status?token={TOKEN}")[1]["model_file"] == "v2"

        wait_until(lambda: len(state.living_workers()) == 2)
        orphans = workers()
        server.process.kill()
        wait_until(lambda: all(map(is_gone, orphans)))
        socket.create_server(("127.0.0.1", server.port)).close()
        assert not state.path.exists()
