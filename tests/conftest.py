import functools
import gc
import http.server
import threading
import time
from contextlib import suppress

import psutil
import pytest
from helpers import GLOVE, save_tiny_bert
from hypothesis import settings
from tqdm import tqdm

import dietlite
from dietlite.cli import main
from dietlite.data import corpora
from dietlite.training.hardware import using_threads
from dietlite.training.loggers import RunTensorBoard

settings.register_profile("seeded", derandomize=True, deadline=None, max_examples=100, database=None)
settings.load_profile("seeded")
tqdm.monitor_interval = 0  # its watchdog is a thread that never ends

_SECONDS_TO_END = 5


@pytest.hookimpl(tryfirst=True)
def pytest_collection_modifyitems(items):
    """A test that needs the trained demo is slow, whichever comes first."""
    for item in items:
        if "demo_run" in item.fixturenames:
            item.add_marker(pytest.mark.slow)


def _threads_and_processes():
    running = set(threading.enumerate())
    for child in psutil.Process().children(recursive=True):
        with suppress(psutil.NoSuchProcess):
            # Python keeps one resource tracker for the whole interpreter, and gives no way to end it.
            if child.status() != psutil.STATUS_ZOMBIE and "resource_tracker" not in " ".join(child.cmdline()):
                running.add(child)
    return running


@pytest.fixture(autouse=True)
def _nothing_outlives_its_test():
    """A thread or process that goes on would print into another test's output, or slow it down."""
    before = _threads_and_processes()
    yield
    deadline = time.monotonic() + _SECONDS_TO_END
    while (left := _threads_and_processes() - before) and time.monotonic() < deadline:
        gc.collect()  # a pool's idle threads end when the pool is collected
        time.sleep(0.02)
    assert not left, f"Still running after the test: {left}"


@pytest.fixture(autouse=True)
def _own_folders(tmp_path, monkeypatch):
    """No test sees the user's data or cache, or leaves files in the checkout."""
    monkeypatch.delenv("DIETLITE_DATA", raising=False)
    monkeypatch.setenv("DIETLITE_CACHE", str(tmp_path / "cache"))
    # Whatever is not on this machine is sent to a closed port on it.
    for scheme in ("http", "https"):
        monkeypatch.setenv(f"{scheme}_proxy", "http://127.0.0.1:9")
    monkeypatch.setenv("no_proxy", "127.0.0.1")
    monkeypatch.chdir(tmp_path)


@pytest.fixture(autouse=True)
def _without_pictures(monkeypatch):
    """They take a quarter of a tiny run's time. `demo_run` and runs in other processes still draw them."""
    monkeypatch.setattr(RunTensorBoard, "log_confusion", lambda *_: None)


@pytest.fixture
def one_thread():
    """For a test that holds a run to plain steps. A run on two cores has other random draws, and rounds otherwise."""
    with using_threads(1):
        yield


@pytest.fixture
def data_folder(tmp_path, monkeypatch):
    folder = tmp_path / "data"
    (folder / "glove").mkdir(parents=True)
    (folder / "glove/glove.6B.100d.txt").write_text(GLOVE)
    monkeypatch.setenv("DIETLITE_DATA", str(folder))
    return folder


@pytest.fixture
def corpora_in_miniature(data_folder):
    (data_folder / "nlu-benchmark/KFold_1").mkdir(parents=True)
    for part in ("train", "test"):
        (data_folder / f"nlu-benchmark/KFold_1/{part}.md").write_bytes((corpora._HERE / "demo/test.md").read_bytes())
    for folder in (data_folder / name / part for name in ("atis", "snips") for part in ("train", "valid", "test")):
        folder.mkdir(parents=True)
        for name, text in {"seq.in": "to bern\nhi\n", "seq.out": "O B-city\nO\n", "label": "go\ngreet\n"}.items():
            (folder / name).write_text(text)


@pytest.fixture
def server(tmp_path):
    """Serves `server.folder` at `server.url`, and notes the paths that were asked for in `server.asked`."""

    class Handler(http.server.SimpleHTTPRequestHandler):
        def log_request(self, *_):
            httpd.asked.append(self.path)

        def log_message(self, *_):
            pass

    folder = tmp_path / "published"
    folder.mkdir()
    with http.server.HTTPServer(("127.0.0.1", 0), functools.partial(Handler, directory=folder)) as httpd:
        httpd.folder, httpd.url, httpd.asked = folder, f"http://127.0.0.1:{httpd.server_port}", []
        threading.Thread(target=httpd.serve_forever, args=(0.01,), daemon=True).start()
        yield httpd
        httpd.shutdown()


@pytest.fixture(scope="session")
def demo_run(tmp_path_factory):
    """The folder of a run with all defaults."""
    folder = tmp_path_factory.mktemp("demo")
    dietlite.fit(folder, {"trainer.accelerator": "cpu"})
    return folder


@pytest.fixture(scope="session")
def tiny_bert(tmp_path_factory):
    return save_tiny_bert(tmp_path_factory.mktemp("encoders") / "tiny-bert")


@pytest.fixture(scope="session")
def two_layer_bert(tmp_path_factory):
    return save_tiny_bert(tmp_path_factory.mktemp("encoders") / "two-layer-bert", layers=2)


@pytest.fixture
def cli(capfd):
    """Runs `dietlite ARGUMENTS` in this process, and returns its exit status, stdout and stderr."""

    def run(*arguments):
        capfd.readouterr()
        try:
            main([str(argument) for argument in arguments])
            status = 0
        except SystemExit as stop:
            status = stop.code
        return status, *capfd.readouterr()

    return run
