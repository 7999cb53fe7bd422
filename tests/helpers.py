"""Settings and functions that many tests use."""

import json
import signal
import string
import subprocess
import sys
import time
from contextlib import contextmanager
from functools import cache
from pathlib import Path

import pytest
import safetensors.numpy

ROOT = Path(__file__).parents[1]
# For tests of what a run does, and not of how well it learns.
TINY = {
    "trainer.max_epochs": 1,
    "trainer.accelerator": "cpu",
    "model.width": 16,
    "model.feed_forward": 16,
    "model.layers": 1,
    "model.training.variants": 0.0,
}
# With `small_rows`, an epoch has four steps.
SMALL_RUN = {
    **TINY,
    "trainer.max_epochs": 2,
    "model.sparse_width": 8,
    "model.training.batch_size": 4,
    "model.training.last_batch_size": None,
    "model.training.balanced_batches": False,
    "model.training.min_batches": 1,
    "model.training.restyled": 0.0,
    "model.training.gibberish": 0.0,
}
# Two such runs differ by rounding alone, however their batches are laid out or shared.
WITHOUT_CHANCE = {
    **{f"model.{name}": 0.0 for name in ("dropout", "sparse_dropout", "word_dropout", "embedding_dropout")},
    "model.shallow_width": 0,
    "features.shapes": False,
    "features.expect": False,
    "features.spelling": False,
}
TRAIN = [sys.executable, "-m", "dietlite.train"]
GLOVE = "the 0.1 0.2 0.3\nto 0.5 -0.1 0.0\nplay -0.4 0.9 0.2\nweather 0.7 0.7 -0.6\noslo 0.0 -0.8 0.4\n"


def save_tiny_bert(folder, seed=0, layers=1):
    """A BERT with random weights and a window of 24. It spells out all but a few words."""
    import torch
    from transformers import BertConfig, BertModel, BertTokenizer

    letters = string.ascii_lowercase + string.digits
    words = ["play", "the", "weather", "in", "to", "a", "train", "me", "for", "is", "what", "at", "on", "my"]
    pieces = ["[PAD]", "[UNK]", "[CLS]", "[SEP]", "[MASK]", *words, *letters, *(f"##{one}" for one in letters), *"[]?"]
    vocabulary = {piece: index for index, piece in enumerate(dict.fromkeys(pieces))}
    torch.manual_seed(seed)
    sizes = {"hidden_size": 16, "intermediate_size": 16, "num_hidden_layers": layers, "num_attention_heads": 2}
    config = BertConfig(vocab_size=len(vocabulary), max_position_embeddings=26, initializer_range=0.3, **sizes)
    BertModel(config).save_pretrained(folder)
    BertTokenizer(vocab=vocabulary).save_pretrained(folder)
    return folder


def small_rows():
    """Sixteen examples of two intents, of which one has an entity."""
    cities = ["Oslo", "Bern", "Rome", "Riga", "Graz", "Lyon", "Cork", "Pisa"]
    city = [{"start": 6, "end": 10, "entity": "city"}]
    greetings = ["hi", "hello", "hey", "hi there", "hello there", "good day", "good morning", "hey you"]
    return [
        *({"text": f"go to {name}", "intent": "travel", "entities": city} for name in cities),
        *({"text": text, "intent": "greet", "entities": []} for text in greetings),
    ]


def json_lines(text):
    return [json.loads(line) for line in text.splitlines()]


def write_jsonl(path, rows):
    path.write_text("".join(json.dumps(row) + "\n" for row in rows))
    return path


def write_files(folder, contents):
    for name, content in contents.items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_bytes(content if isinstance(content, bytes) else content.encode())
    return folder


def overrides(settings):
    return [f"{key}={'null' if value is None else value}" for key, value in settings.items()]


def only_check_jobs(monkeypatch):
    """Has a sweep check each job's settings and its planned folder, and train nothing."""
    from dietlite.training.config import parse_config
    from dietlite.training.hydra_app import compose, main

    def check(cfg, hydra_cfg, launch):
        parse_config(compose.to_job(cfg, hydra_cfg)[0])
        assert Path(hydra_cfg.runtime.output_dir, "job.json").exists()

    monkeypatch.setattr(main, "_run_in_sweep", check)


@cache
def architecture_of(model):
    """The network's settings with `model=NAME`."""
    from dietlite.training.hydra_app.compose import compose, to_job

    cfg = compose([f"model={model}"])
    return {
        key: value
        for key, value in to_job(cfg, cfg.hydra)[0]["model"].items()
        if key not in ("training", "extra_heads")
    }


def weights(run):
    return Path(run, "model/weights.safetensors").read_bytes()


def assert_nearly_the_same_weights(run, other):
    """Adam turns a gradient of about zero into a whole step either way, so a few weights may differ."""
    one, two = (safetensors.numpy.load(weights(folder)) for folder in (run, other))
    assert one.keys() == two.keys()
    assert {name: share for name in one if (share := (abs(one[name] - two[name]) > 2e-4).mean()) > 0.02} == {}


@contextmanager
def started(command, until):
    """A process that heeds Ctrl-C, at a moment when `until()` holds."""

    def heed_signals():
        signal.signal(signal.SIGINT, signal.SIG_DFL)

    with subprocess.Popen(command, stderr=subprocess.PIPE, text=True, preexec_fn=heed_signals) as process:
        try:
            while not until():
                assert process.poll() is None, process.stderr.read()
                time.sleep(0.02)
            yield process
        finally:
            process.kill()


def roughly(reply):
    return {key: pytest.approx(value, abs=1e-4) if isinstance(value, float) else value for key, value in reply.items()}


def assert_answers_as_recorded(model, run):
    """`model` gives the replies in the run's predictions.jsonl, which are before the fallback."""
    expected = json_lines((run / "predictions.jsonl").read_text("utf-8"))
    assert expected
    for row, found in zip(expected, model.parse_batch(row["text"] for row in expected), strict=True):
        best = found.intent_ranking[1] if found.intent.name == "nlu_fallback" else found.intent
        assert best.to_dict() == roughly(row["intent"])
        assert [one.to_dict() for one in found.entities] == [roughly(one) for one in row["entities"]]


def sign_again(model, **changes):
    """Gives a model whose files were changed its checksums again, as someone who means it would."""
    from dietlite.files import sha256_of
    from dietlite.storage.saved_model import _checksum

    manifest = json.loads((model / "manifest.json").read_text())
    manifest["sha256"] = {name: sha256_of(model / name) for name in manifest["sha256"]}
    manifest |= changes
    (model / "manifest.json").write_text(json.dumps(manifest | {"checksum": _checksum(manifest)}))
