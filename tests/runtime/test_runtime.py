"""Holds the run time without torch, and its exports, to the modules that train."""

import json
import shutil
from dataclasses import asdict, replace
from itertools import product

import numpy as np
import onnx
import pytest
import torch
import transformers
from helpers import ROOT, TINY, architecture_of, assert_answers_as_recorded, json_lines, sign_again
from pipelines import features_of, fitted

import dietlite
from dietlite import Example, ModelError, WordVectors
from dietlite.corpus import Resources
from dietlite.features.encoders.hub import locate
from dietlite.features.encoders.protocol import Pooling
from dietlite.labels import Labels
from dietlite.models.architecture import Architecture, DietArchitecture
from dietlite.models.batching.batch import Batch
from dietlite.models.diet import Diet
from dietlite.models.pretrained import Pretrained
from dietlite.models.token_classifier import TokenClassifier
from dietlite.pipeline.featurizer import Featurizer
from dietlite.pipeline.network import Network
from dietlite.runtime.onnx.encoder import OnnxEncoder, runs_without_torch
from dietlite.runtime.onnx.runtime import OnnxRuntime
from dietlite.storage.export import export
from dietlite.storage.saved_model import initialize, read_model
from dietlite.text.tags import TagSet
from dietlite.text.tokenizer import tokenize

SAVED = ROOT / "tests/saved/v2"
WORDS = ["play", "the", "weather", "in", "oslo"]
VECTORS = WordVectors("test", WORDS, np.random.default_rng(0).normal(size=(5, 40)))
HINTS = {"shows_shapes": True, "shows_patterns": True}
PATTERNS = Resources(regexes={"number": [r"\d"]}, lookups={"city": ["oslo"]})
TAGS, DETAILS = TagSet(("a", "b"), "bilou"), {"role": [("a", None), ("a", "to")], "group": [("b", "1"), ("b", "2")]}
FEATURES = {
    "sparse": {"max_ngram": 3},
    "dense": {"vectors": VECTORS, **HINTS},
    "all": {"max_ngram": 3, "vectors": VECTORS, **HINTS},
}
LABELS = {
    "both": Labels(("x", "y", "z"), TAGS, DETAILS),
    "intents": Labels(("x", "y"), TagSet((), "bio")),
    "entities": Labels((), TagSet(("a",), "bio")),
}


def assert_same_output(found, expected):
    assert found.details.keys() == expected.details.keys()
    arrays = (
        [one.intents, one.tags, one.marginals, one.embeddings, *one.details.values()] for one in (found, expected)
    )
    for ours, theirs in zip(*arrays, strict=True):
        assert ours is theirs is None or ours == pytest.approx(theirs, abs=2e-4)


def pipeline_of(features, labels):
    pipeline = fitted(Featurizer(**features), examples=[Example(" ".join(WORDS))], resources=PATTERNS)
    return replace(pipeline, labels=labels)


def runtime_of(pipeline):
    return OnnxRuntime(pipeline.require(Network), pipeline.featurizer.sizes, pipeline.labels)


def with_network(pipeline, network):
    kind, architecture = (
        ("diet", asdict(network.architecture)) if isinstance(network, Diet) else ("token_classifier", {})
    )
    weights = {name: weight.numpy() for name, weight in network.state_dict().items()}
    return pipeline.with_components(Network(kind, architecture, weights))


def random_network(model, feature_sizes, labels, **changes):
    settings = architecture_of(model)
    torch.manual_seed(0)
    sizes = {"width": 16, "feed_forward": 8, "sparse_width": 8, "label_width": 4, "max_offset": 2}
    network = Diet(DietArchitecture(**{**settings, **sizes, **changes}), feature_sizes, labels).eval()
    for weight in network.parameters():
        weight.data.normal_(std=0.4)
    return network


@pytest.mark.slow
@pytest.mark.parametrize(
    ("model", "features", "labels", "layers"),
    [*product(["diet", "diet_paper"], FEATURES, LABELS, [2]), ("diet", "all", "both", 0)],
)
def test_the_graph_computes_what_the_module_does(model, features, labels, layers, tmp_path):
    pipeline = pipeline_of(FEATURES[features], LABELS[labels])
    network = random_network(model, pipeline.featurizer.sizes, pipeline.labels, layers=layers, probe_share=0.4)
    saved = with_network(pipeline, network)
    export(saved, tmp_path / "exported", int8=False)
    for opened in (saved, initialize(read_model(tmp_path / "exported"), "exported")):
        for texts in (["Oslo", "?"], ["play the Weather in Oslo 7 xyz", "the the in in play 3pm"]):
            sentences = features_of(opened, texts)
            assert_same_output(runtime_of(opened).run(sentences), network(Batch.of(sentences)))


@pytest.mark.parametrize("labels", LABELS)
def test_the_classifiers_graph_computes_what_its_module_does(labels):
    pipeline = pipeline_of({"vectors": VECTORS}, LABELS[labels])
    torch.manual_seed(0)
    network = TokenClassifier(Architecture(True, True, 8, 0.1), pipeline.featurizer.sizes, pipeline.labels).eval()
    sentences = features_of(pipeline, ["play the weather", "in oslo xyz"])
    assert_same_output(runtime_of(with_network(pipeline, network)).run(sentences), network(Batch.of(sentences)))


@pytest.mark.parametrize("scheme", ["bare", "bio", "bilou"])
def test_the_table_of_allowed_tags_follows_the_rule(scheme):
    tags = TagSet(("a", "ab"), scheme)
    assert tags.allowed().tolist() == [[tags.allows(before, tag) for tag in tags.names] for before in tags.names]


SIZES = {"hidden_size": 16, "intermediate_size": 24, "num_hidden_layers": 2, "num_attention_heads": 2}
ENCODERS = {
    **dict.fromkeys(["bert", "roberta", "xlm-roberta", "camembert", "mpnet"], SIZES),
    "albert": SIZES | {"embedding_size": 8},
    "distilbert": {"dim": 16, "hidden_dim": 24, "n_layers": 2, "n_heads": 2},
}


@pytest.mark.slow
@pytest.mark.parametrize(("family", "with_head"), [*product(ENCODERS, [False]), ("bert", True)])
def test_each_family_of_encoders_matches_transformers(family, with_head, tiny_bert, tmp_path):
    folder = shutil.copytree(tiny_bert, tmp_path / family)
    config = transformers.AutoConfig.for_model(family, vocab_size=120, max_position_embeddings=150, **ENCODERS[family])
    model = (transformers.AutoModelForMaskedLM if with_head else transformers.AutoModel).from_config(config)
    torch.manual_seed(0)
    for weight in model.parameters():
        weight.data.normal_(std=0.4)
    model.save_pretrained(folder)
    texts = ["play the", "What is [SEP] 成 3pm?", "\u200bx\ud800", "a train to oslo " * 40]
    tokens, origin = list(map(tokenize, texts)), locate(str(folder), None)
    assert runs_without_torch(folder)
    for pooling in (Pooling(), Pooling("cls", "all")):
        encodings = (kind(origin, pooling).encode(texts, tokens) for kind in (OnnxEncoder, Pretrained))
        for found, expected in zip(*encodings, strict=True):
            assert np.vstack(found) == pytest.approx(np.vstack(expected), abs=1e-4)

    OnnxEncoder(origin, Pooling()).export(tmp_path / "int8", int8=True)
    in_integers = OnnxEncoder(replace(origin, folder=tmp_path / "int8"), Pooling()).encode(texts, tokens)
    for found, expected in zip(in_integers, OnnxEncoder(origin, Pooling()).encode(texts, tokens), strict=True):
        assert np.vstack(found) == pytest.approx(np.vstack(expected), abs=0.1)


def test_integer_arithmetic_gives_a_text_the_same_vectors_in_any_batch(two_layer_bert, tmp_path):
    origin = locate(str(two_layer_bert), None)
    OnnxEncoder(origin, Pooling()).export(tmp_path / "int8", int8=True)
    assert "MatMulInteger" in {node.op_type for node in onnx.load(tmp_path / "int8/encoder.onnx").graph.node}
    encoder = OnnxEncoder(replace(origin, folder=tmp_path / "int8"), Pooling())
    texts = ["play the weather", "what is my", "a train ?"]
    together = encoder.encode(texts, list(map(tokenize, texts)))
    for text, found in zip(texts, together, strict=True):
        [alone] = encoder.encode([text], [tokenize(text)])
        assert np.array_equal(np.vstack(alone), np.vstack(found))


@pytest.mark.slow
def test_another_kind_of_encoder_runs_in_torch_and_is_not_exported(tiny_bert, cli):
    config = shutil.copytree(tiny_bert, "odd") + "/config.json"
    transformers.BertConfig.from_pretrained(tiny_bert, hidden_act="relu").to_json_file(config)
    dietlite.fit("run", {**TINY, "features.encoder": "odd"})
    assert dietlite.load("run").parse("hello").guess.name
    assert "runs in torch only" in cli("export", "run", "--out", "out")[2]


@pytest.mark.slow
@pytest.mark.parametrize("name", ["diet", "diet_paper", "diet_finetune"])
def test_an_export_keeps_roles_lookups_synonyms_and_responses(name, cli, tmp_path):
    assert cli("export", SAVED / name, "--out", "full")[0] == 0
    assert_answers_as_recorded(dietlite.load("full", threshold=0), SAVED / name)
    assert cli("export", SAVED / name, "--out", "small", "--int8")[0] == 0
    small = dietlite.load("small")
    for row in json_lines((SAVED / name / "predictions.jsonl").read_text()):
        reply = small.parse(row["text"]).to_dict()
        assert reply["intent"]["confidence"] == pytest.approx(row["intent"]["confidence"], abs=0.05)
        assert [(one["value"], one.get("role")) for one in reply["entities"]] == [
            (one["value"], one.get("role")) for one in row["entities"]
        ]
    for path in tmp_path.glob("*/**/*.onnx"):
        onnx.checker.check_model(path, full_check=True)
        assert [one.dim_param for one in onnx.load(path).graph.input[0].type.tensor_type.shape.dim[:2]] == [
            "batch",
            "length",
        ]


def test_int8_is_small_and_its_cost_is_shown(demo_run, cli, tmp_path):
    status, out, _ = cli("export", demo_run, "--out", "small", "--int8")
    before, after = map(float, out.splitlines()[2].split()[1:])
    assert (status, before) == (
        0,
        round(100 * json.loads((demo_run / "metrics.json").read_text())["test"]["intent"]["accuracy"], 2),
    )
    assert after > before - 3
    small, whole = (
        sum(path.stat().st_size for path in folder.rglob("*")) for folder in (tmp_path / "small", demo_run / "model")
    )
    assert small < 0.35 * whole
    assert "cannot be exported again" in cli("export", "small", "--out", "again")[2]
    assert "cannot be trained further" in cli("train", "init_from=small")[2]


def loop(graph):
    graph.node[0].op_type = "Loop"


def read_a_file(graph):
    graph.initializer[0].data_location = onnx.TensorProto.EXTERNAL


@pytest.mark.parametrize(
    ("change", "message"), [(loop, "operators that dietlite does not write"), (read_a_file, "files")]
)
def test_a_graph_from_a_file_may_only_compute(change, message, cli, tmp_path):
    cli("export", SAVED / "diet", "--out", "out")
    model = onnx.load("out/network.onnx")
    change(model.graph)
    (tmp_path / "out/network.onnx").write_bytes(model.SerializeToString())
    with pytest.raises(ModelError, match="does not match its checksum"):
        dietlite.load("out")
    sign_again(tmp_path / "out")
    with pytest.raises(ModelError, match=message):
        dietlite.load("out")
