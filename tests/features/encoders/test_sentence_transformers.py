"""Our vectors against those of the sentence-transformers library, on tiny random models."""

import json
import shutil
from pathlib import Path

import numpy as np
import pytest
import torch
from helpers import SMALL_RUN, small_rows
from sentence_transformers import SentenceTransformer
from sentence_transformers.sentence_transformer import modules
from transformers import BertTokenizer

import dietlite
from dietlite.errors import ConfigError, DataError, ModelError
from dietlite.features.encoders.hub import locate
from dietlite.features.encoders.protocol import Module, Pooling
from dietlite.features.encoders.sentence_transformers import own_pooling
from dietlite.models.pretrained import Pretrained
from dietlite.runtime.onnx.encoder import OnnxEncoder
from dietlite.storage.saved_model import read_model
from dietlite.text.tokenizer import tokenize

TEXTS = ["Play the Weather", "what is my train to oslo?", "a"]
PROMPTS = {"prompts": {"query": "to me ", "mine": "for me? "}, "default_prompt_name": "mine"}
ONE_EPOCH = {**SMALL_RUN, "trainer.max_epochs": 1}


@pytest.fixture
def publish(tiny_bert):
    """Saves a model with the library itself, and returns that model."""

    def save(*later, name="mine", pooling=None, **options):
        steps = [modules.Transformer(str(tiny_bert)), modules.Pooling(16, **(pooling or {})), *later]
        SentenceTransformer(modules=steps, device="cpu", **options).save(name, create_model_card=False)
        return SentenceTransformer(name, device="cpu")

    return save


def encode(encoder, texts=TEXTS):
    return encoder.encode(texts, list(map(tokenize, texts)))


def open_as(kind, name="mine", **settings):
    origin = locate(name, None)
    return kind(origin, own_pooling(origin, **settings))


def assert_gives_its_vectors(encoder, reference, **options):
    expected = reference.encode(TEXTS, **options)
    found = np.stack([sentence for _, sentence in encode(encoder)])
    np.testing.assert_allclose(found, np.pad(expected, [(0, 0), (0, encoder.width - expected.shape[1])]), atol=1e-4)


@pytest.mark.parametrize("kind", [Pretrained, OnnxEncoder])
@pytest.mark.parametrize("width", [8, 16, 20])
@pytest.mark.parametrize("mode", ["mean", "cls"])
def test_dense_and_normalize_follow_the_pooling(kind, width, mode, publish):
    later = [modules.Dense(16, 12), modules.Dense(12, width, bias=False, activation_function=None), modules.Normalize()]
    reference = publish(*later, pooling={"pooling_mode": mode})
    encoder = open_as(kind)
    assert encoder.width == max(width, 16)
    assert_gives_its_vectors(encoder, reference)


@pytest.mark.parametrize("kind", [Pretrained, OnnxEncoder])
@pytest.mark.parametrize("include_prompt", [True, False])
def test_the_prompt_is_read_and_belongs_to_no_token(kind, include_prompt, publish):
    reference = publish(pooling={"include_prompt": include_prompt}, **PROMPTS)
    encoder = open_as(kind)
    assert_gives_its_vectors(encoder, reference)
    outputs = reference.encode(TEXTS[0], output_value="token_embeddings")  # [CLS] for me ? play the weather [SEP]
    np.testing.assert_allclose(encode(encoder)[0].words, outputs[4:7], atol=1e-4)
    assert_gives_its_vectors(open_as(kind, prompt=""), reference, prompt="")


def test_each_window_of_a_long_text_begins_with_the_prompt(publish, monkeypatch):
    publish(**PROMPTS)
    encoder = open_as(Pretrained)
    text = "play the weather " * 20
    windows = encoder.subwords.windows([text], [tokenize(text)])
    assert {encoder.tokenizer.decode(window.ids[1:3]) for window in windows} == {"for me"}
    assert {len(window.ids) for window in windows} == {24}
    assert {token for window in windows for touched in window.tokens for token in touched} == set(range(60))
    with pytest.raises(DataError, match="no room"):
        open_as(Pretrained, prompt="a " * 22)

    monkeypatch.setattr(type(encoder.tokenizer), "is_fast", False)
    assert encoder.subwords.windows([text], [tokenize(text)]) == windows


@pytest.mark.parametrize(
    ("name", "prompts", "expected"),
    [
        ("e5-small-v2", {}, "query: "),
        ("multilingual-e5-large", {"query": "query: ", "document": "passage: "}, "query: "),
        ("multilingual-e5-large-instruct", {}, ""),
        ("phase5-base", {}, ""),
        ("mine", {"query": "search: ", "Classification": "classify: "}, "classify: "),
        ("mine", {"query": "search: "}, ""),
    ],
)
def test_a_model_without_a_default_prompt(name, prompts, expected, publish, caplog):
    publish(name=name, prompts=prompts)
    assert own_pooling(locate(name, None)).prompt == expected
    assert ("none is used" in caplog.text) == bool(prompts and not expected)


@pytest.mark.parametrize("kind", [Pretrained, OnnxEncoder])
def test_a_cased_tokenizer_gets_lower_case_if_the_model_asks(kind, publish):
    vocabulary = publish().tokenizer.get_vocab()
    BertTokenizer(vocab=vocabulary, do_lower_case=False).save_pretrained("mine")
    as_typed = encode(open_as(kind))[0].sentence
    Path("mine/sentence_bert_config.json").write_text(json.dumps({"do_lower_case": True}))
    assert_gives_its_vectors(open_as(kind), SentenceTransformer("mine", device="cpu"))
    assert not np.allclose(encode(open_as(kind))[0].sentence, as_typed, atol=1e-3)


def test_a_module_that_cannot_be_run_is_named(publish, caplog):
    publish(modules.Normalize(), modules.Dense(16, 8, activation_function=torch.nn.GELU()), modules.Normalize())
    assert own_pooling(locate("mine", None)).modules == (Module("Normalize"),)
    assert "runs without its module 3_Dense" in caplog.text


def test_another_pooling_or_a_setting_leaves_the_modules_out(publish):
    publish(modules.Normalize())
    origin = locate("mine", None)
    assert own_pooling(origin, "mean").modules
    assert own_pooling(origin, "cls") == Pooling("cls")
    assert own_pooling(origin, with_modules=False) == Pooling()


def test_a_module_cannot_lie_outside_its_encoder(tiny_bert):
    with pytest.raises(DataError, match="subfolder of its own"):
        OnnxEncoder(locate(str(tiny_bert), None), Pooling(modules=(Module("Dense", "../other", "Tanh"),)))


def test_a_prompt_without_an_encoder_is_refused():
    with pytest.raises(ConfigError, match="prompt is for an encoder"):
        dietlite.fit("run", {"features.prompt": "query: "})


@pytest.mark.slow
def test_saved_and_exported_models_keep_the_vectors_of_their_training(publish, cli):
    reference = publish(modules.Dense(16, 20), modules.Normalize(), **PROMPTS)
    settings = {**ONE_EPOCH, "features.encoder": "mine"}
    dietlite.fit("bundled", settings, train=small_rows())
    dietlite.fit("apart", settings | {"features.bundle": False, "features.prompt": "to a: "}, train=small_rows())
    assert_gives_its_vectors(read_model(Path("apart")).featurizer.encoder, reference, prompt="to a: ")
    Path("mine/2_Dense/model.safetensors").write_bytes(b"other")
    with pytest.raises(ModelError, match="has changed"):
        dietlite.load("apart")

    shutil.rmtree("mine")
    assert cli("export", "bundled", "--out", "exported")[0] == 0
    for folder, in_torch in [("bundled", True), ("bundled", False), ("exported", False)]:
        assert_gives_its_vectors(read_model(Path(folder), to_train=in_torch).featurizer.encoder, reference)


@pytest.mark.slow
def test_fine_tuning_keeps_the_prompt_and_the_modules(publish):
    before = publish(modules.Dense(16, 8), **PROMPTS).encode(TEXTS)
    dietlite.fit("run", {**ONE_EPOCH, "model": "diet_finetune", "features.encoder": "mine"}, train=small_rows())
    shutil.copyfile("run/model/encoder/model.safetensors", "mine/model.safetensors")
    tuned = SentenceTransformer("mine", device="cpu")
    assert not np.array_equal(tuned.encode(TEXTS), before)
    assert_gives_its_vectors(read_model(Path("run")).featurizer.encoder, tuned)
