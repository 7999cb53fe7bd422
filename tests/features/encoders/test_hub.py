"""Downloads, from a stand-in for the hub on this machine."""

import functools
import hashlib
import http.server
import json
import shutil
import threading
from pathlib import Path
from urllib.parse import urlparse

import huggingface_hub
import numpy as np
import pytest
import transformers
from helpers import SMALL_RUN, small_rows, write_files

import dietlite
from dietlite.errors import DataError, DownloadError
from dietlite.features.encoders.hub import locate
from dietlite.features.encoders.protocol import Pooling
from dietlite.features.encoders.sentence_transformers import own_pooling
from dietlite.models.pretrained import Pretrained
from dietlite.storage.saved_model import read_model
from dietlite.text.tokenizer import tokenize

COMMIT = "a" * 40
NAME = "someone/tiny"


class Handler(http.server.BaseHTTPRequestHandler):
    def do_HEAD(self):
        self.start_reply()

    def do_GET(self):
        self.wfile.write(self.start_reply())

    def start_reply(self):
        self.server.requests += 1
        path = urlparse(self.path).path
        name = path.rpartition(f"{COMMIT}/")[2]
        folder = self.server.folder
        files = {file.relative_to(folder).as_posix(): file.read_bytes() for file in folder.rglob("*") if file.is_file()}
        if "/tree/" in path:
            tree = [{"type": "file", "path": name, "size": len(files[name]), "oid": COMMIT} for name in files]
            content = json.dumps(tree).encode()
        elif path.startswith("/api/"):
            siblings = [{"rfilename": name} for name in files]
            content = json.dumps({"id": NAME, "sha": COMMIT, "siblings": siblings}).encode()
        else:
            content = files[name]
        self.send_response(403 if name in self.server.withheld else 200)
        self.send_header("Content-Length", len(content))
        self.send_header("ETag", hashlib.sha1(content).hexdigest())
        self.send_header("X-Repo-Commit", COMMIT)
        self.end_headers()
        return content

    def log_message(self, *_):
        pass


@pytest.fixture
def hub(tiny_bert, tmp_path, monkeypatch):
    """Publishes `hub.folder`, which begins as a tiny BERT, except for the files in `hub.withheld`."""
    with http.server.HTTPServer(("127.0.0.1", 0), Handler) as httpd:
        httpd.folder = shutil.copytree(tiny_bert, tmp_path / "published")
        httpd.withheld = set()
        httpd.requests = 0
        thread = threading.Thread(target=httpd.serve_forever, args=(0.01,))
        thread.start()
        download = functools.partial(
            huggingface_hub.snapshot_download,
            endpoint=f"http://127.0.0.1:{httpd.server_port}",
            cache_dir=tmp_path / "hub",
            token=False,
        )
        monkeypatch.setattr(huggingface_hub, "snapshot_download", download)
        api = huggingface_hub.HfApi(f"http://127.0.0.1:{httpd.server_port}", token=False)
        monkeypatch.setattr(huggingface_hub, "list_repo_files", api.list_repo_files)
        monkeypatch.setattr(huggingface_hub.constants, "HF_HUB_OFFLINE", False)
        yield httpd
        httpd.shutdown()
        thread.join()


def shard(folder):
    model = transformers.AutoModel.from_pretrained(folder)
    (folder / "model.safetensors").unlink()
    model.save_pretrained(folder, max_shard_size="6KB")
    shards = sorted(path.name for path in folder.glob("*.safetensors"))
    assert len(shards) > 1
    return shards


def add_sentence_transformers_files(folder, pooling):
    files = {
        "modules.json": [{"path": "1_Pooling", "type": "sentence_transformers.models.Pooling"}],
        "1_Pooling/config.json": pooling,
        "sentence_bert_config.json": {"max_seq_length": 10},
    }
    write_files(folder, {name: json.dumps(content) for name, content in files.items()})


def test_sharded_weights_download_whole_also_after_a_break(hub):
    hub.withheld = {shard(hub.folder)[-1]}
    with pytest.raises(DownloadError):
        locate(NAME, None)
    hub.withheld = set()
    origin = locate(NAME, None)
    assert origin.revision == COMMIT
    assert Pretrained(origin, Pooling()).width == 16


def test_shards_are_found_by_their_index_whatever_their_names(hub):
    first = shard(hub.folder)[0]
    (hub.folder / first).rename(hub.folder / "part-1.safetensors")
    index = hub.folder / "model.safetensors.index.json"
    index.write_text(index.read_text().replace(first, "part-1.safetensors"))
    assert Pretrained(locate(NAME, None), Pooling()).width == 16


def test_one_set_of_weights_is_downloaded_and_no_other_format(hub):
    (hub.folder / "onnx").mkdir()
    for name in ("pytorch_model.bin", "model.fp16.safetensors", "onnx/config.json"):
        (hub.folder / name).write_text("{}")
    found = {path.name for path in locate(NAME, None).folder.iterdir()}
    assert found == {"config.json", "model.safetensors", "tokenizer.json", "tokenizer_config.json"}


@pytest.mark.parametrize(
    ("config", "pooling", "warning"),
    [
        ({"pooling_mode_cls_token": True, "pooling_mode_mean_tokens": False}, "cls", None),
        ({"pooling_mode": "cls"}, "cls", None),
        ({"pooling_mode_mean_tokens": True}, "mean", None),
        ({"pooling_mode": "max"}, "mean", "it pools by max"),
    ],
)
def test_a_sentence_transformers_model_comes_with_its_pooling(config, pooling, warning, hub, caplog):
    add_sentence_transformers_files(hub.folder, config)
    assert own_pooling(locate(NAME, None)).sentence == pooling
    assert warning in caplog.text if warning else "is used" not in caplog.text


def fill_cache_as_transformers_does():
    huggingface_hub.snapshot_download(NAME, allow_patterns=["config.json", "model.safetensors", "tokenizer*"])


def test_a_copy_from_plain_transformers_is_completed_once(hub, caplog):
    add_sentence_transformers_files(hub.folder, {"pooling_mode": "cls"})
    fill_cache_as_transformers_does()
    hub.withheld = {"1_Pooling/config.json"}
    own_pooling(locate(NAME, None))
    assert "this copy lacks the files" in caplog.text
    hub.withheld = set()
    assert own_pooling(locate(NAME, None)) == Pooling("cls", max_length=10)
    hub.requests = 0
    own_pooling(locate(NAME, None))
    assert hub.requests == 0


def test_the_hub_is_asked_only_once_about_a_plain_encoder(hub):
    fill_cache_as_transformers_does()
    for with_modules, is_asked in [(False, False), (True, True), (True, False)]:
        hub.requests = 0
        assert own_pooling(locate(NAME, None), with_modules=with_modules) == Pooling()
        assert bool(hub.requests) == is_asked


@pytest.mark.slow
def test_its_pooling_and_length_hold_in_training_and_in_the_saved_model(tiny_bert):
    folder = shutil.copytree(tiny_bert, Path("mine"))
    add_sentence_transformers_files(folder, {"pooling_mode": "cls"})
    dietlite.fit("run", {**SMALL_RUN, "trainer.max_epochs": 1, "features.encoder": folder}, train=small_rows())
    text = "play the weather in a train " * 3
    [expected] = Pretrained(locate("mine", None), Pooling("cls", max_length=10)).encode([text], [tokenize(text)])
    [unlimited] = Pretrained(locate("mine", None), Pooling("cls")).encode([text], [tokenize(text)])
    assert not np.allclose(expected.words, unlimited.words, atol=1e-3)
    for in_torch in (False, True):
        [found] = read_model(Path("run"), to_train=in_torch).featurizer.encoder.encode([text], [tokenize(text)])
        np.testing.assert_allclose(np.vstack(found), np.vstack(expected), atol=1e-4)


def test_a_folder_that_lacks_a_shard_is_refused(hub):
    last = shard(hub.folder)[-1]
    (hub.folder / last).unlink()
    with pytest.raises(DataError, match=f"has no {last}"):
        locate(str(hub.folder), None)
