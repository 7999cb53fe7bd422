"""`trainer.graph=true` against the eager step. Without a GPU, all but the recording itself is tested."""

from collections import defaultdict
from dataclasses import replace
from pathlib import Path

import pytest
import torch
from helpers import ROOT, TINY, WITHOUT_CHANCE, assert_nearly_the_same_weights
from torch.nn.functional import dropout
from torch.testing import assert_close
from torch.utils._python_dispatch import TorchDispatchMode
from torch.utils._pytree import tree_map

import dietlite
from dietlite.data import corpora
from dietlite.lightning import build
from dietlite.models.batching.padded import DeviceDataset
from dietlite.models.heads.paper import MaskHead
from dietlite.models.layers import Dropout
from dietlite.training.batches import LabelledBatch
from dietlite.training.fast import cuda_graph
from dietlite.training.fast.cuda_graph import GraphedModule

needs_gpu = pytest.mark.skipif(not torch.cuda.is_available(), reason="needs a GPU")
DEVICES = ["cpu", pytest.param("cuda", marks=needs_gpu)]
PAPER = {"model": "diet_paper", "model.sparse_width": 16}
# With one offset, its key has no effect, and Adam makes whole steps of the rounding in its gradient.
PAPER_WITHOUT_CHANCE = {**PAPER, "model.mask_loss": False, "model.negatives": None}
VARIANTS = {
    "diet": {"model.mask_loss": True},
    "paper": PAPER,
    "vectors alone": {"features": "glove", "model.layers": 0},
}


@pytest.fixture
def with_everything(data_folder):
    """Settings for data with roles, groups, patterns, a long text and one without an intent."""
    Path("bot").mkdir()
    Path("bot/a.yml").write_bytes((ROOT / "tests/saved/v2/examples.yml").read_bytes())
    Path("bot/b.md").write_bytes((corpora._HERE / "demo/test.md").read_bytes())
    Path("bot/c.jsonl").write_text(f'{{"text": "hm"}}\n{{"text": "{"play on " * 10}", "intent": "go"}}')
    return {**TINY, "dataset": "files", "dataset.train": "bot", "features": "sparse+glove"}


def untrained(settings):
    module, data = build(settings)
    return module.network, data.rows.train


def losses_of(network, batch, targets):
    return network.losses(network.encode(batch, for_loss=True), targets)


def hide_some_words(head, inputs, batch):
    """In place of `MaskHead.corrupt`, whose draws depend on the layout."""
    chosen = batch.fill_padding(inputs[:, :1] > 0, False)
    return torch.where(chosen, head.mask, inputs), batch.select(chosen[:, 0], most=len(inputs))


@pytest.mark.slow
@pytest.mark.parametrize("device", DEVICES)
@pytest.mark.parametrize("variant", VARIANTS)
def test_padding_changes_no_loss_and_no_gradient(variant, device, with_everything, monkeypatch):
    network, rows = untrained({**with_everything, **VARIANTS[variant], "model.negatives": None})
    monkeypatch.setattr(MaskHead, "corrupt", hide_some_words)
    network, whole, device = network.eval().double().to(device), LabelledBatch(rows), torch.device(device)
    for weight in network.parameters():
        weight.data.normal_(std=0.2)
    dataset = DeviceDataset(whole.inputs.to(torch.device("cpu"), torch.float64), whole.targets, device)

    def with_gradients(losses):
        gradients = torch.autograd.grad(sum(losses.values()), list(network.parameters()), materialize_grads=True)
        return losses, [gradient.to_dense() for gradient in gradients]

    for picks in (list(range(48)), [len(rows) - 1, 3, 3, 0, 9]):
        shape = dataset.shape_for(picks, batch_size=1)
        packed = LabelledBatch([rows[pick] for pick in picks])
        padded = dataset.take(torch.tensor(picks + [-1] * (shape.sentences - len(picks)), device=device), shape)
        expected = losses_of(network, packed.inputs.to(device, torch.float64), packed.targets.to(device))
        assert {"intent", "entity", "role", "group"} <= expected.keys()
        assert_close(with_gradients(losses_of(network, *padded)), with_gradients(expected))


def test_draws_never_fall_on_padding(with_everything):
    network, rows = untrained({**with_everything, **VARIANTS["paper"]})
    whole = LabelledBatch(rows)
    dataset = DeviceDataset(whole.inputs, whole.targets, torch.device("cpu"))
    picks = torch.tensor([*range(9), *[-1] * 23])
    batch, targets = dataset.take(picks, dataset.shape_for(range(9), batch_size=1))
    noise = 50 * torch.randn_like(batch.word_vectors) * ~batch.is_token.view(-1, 1)
    noisy = replace(batch, word_vectors=batch.word_vectors + noise)
    assert set(torch.cat([batch.draw_tokens() for _ in range(5)]).tolist()) == set(
        batch.is_token.flatten().nonzero()[:, 0].tolist()
    )
    for seed in range(5):
        losses = [torch.manual_seed(seed) and losses_of(network, one, targets) for one in (batch, noisy)]
        assert_close(*losses)


@pytest.mark.slow
@pytest.mark.parametrize("device", DEVICES)
@pytest.mark.parametrize("variant", [{}, PAPER_WITHOUT_CHANCE])
def test_a_run_ends_with_the_weights_of_an_eager_one(variant, device, monkeypatch, one_thread):
    monkeypatch.setattr(cuda_graph, "has_bfloat16", lambda device: False)
    settings = {**TINY, **WITHOUT_CHANCE, **variant, "trainer.max_epochs": 3, "trainer.accelerator": device}
    for graph in (True, False):
        dietlite.fit(f"{graph}", {**settings, "trainer.graph": graph})
    assert_nearly_the_same_weights("True", "False")


class Operations(TorchDispatchMode):
    """All that a CUDA graph would keep: each operation, with the shapes and plain numbers that it was given."""

    def __init__(self):
        super().__init__()
        self.seen = []

    def __torch_dispatch__(self, operation, types, arguments, options=None):
        if not str(operation).startswith("profiler"):
            kept = tree_map(lambda one: tuple(one.shape) if torch.is_tensor(one) else one, (arguments, options))
            self.seen.append((str(operation), repr(kept)))
        return operation(*arguments, **options or {})


@pytest.mark.slow
@pytest.mark.parametrize("variant", ["diet", "paper"])
def test_a_step_could_be_recorded_and_there_are_few_shapes(variant, with_everything, monkeypatch):
    steps, step = defaultdict(list), GraphedModule._step

    def watched(module, shape, picks):
        with Operations() as operations:
            losses = step(module, shape, picks)
        steps[shape].append(operations.seen)
        return losses

    monkeypatch.setattr(GraphedModule, "_step", watched)
    # As on a GPU. The CPU's own masks are chosen by the host.
    monkeypatch.setattr(Dropout, "forward", lambda self, values: dropout(values, self.rate, self.training))
    sizes = {"model.training.batch_size": 8, "model.training.last_batch_size": 40, "model.training.min_batches": 1}
    dietlite.fit(
        "run", {**with_everything, **VARIANTS[variant], **sizes, "trainer.graph": True, "trainer.max_epochs": 3}
    )
    assert 2 <= len(steps) <= 4
    repeats = [same[1:] for same in steps.values() if len(same) > 2]  # the very first makes the optimizers' state
    assert repeats
    for first, *others in repeats:
        assert all(other == first for other in others)
        to_or_from_the_host = ("_local_scalar_dense", "nonzero", "bincount", "masked_select", "unique", "lift_fresh")
        assert [name for name, _ in first if any(word in name for word in to_or_from_the_host)] == []


@pytest.mark.slow
@pytest.mark.parametrize("device", DEVICES)
def test_it_learns_in_bfloat16_with_the_crf_in_float32(device, monkeypatch):
    from dietlite.models.crf import chain

    types, normalizer = set(), chain.padded_log_normalizer

    def watched(scores, *others):
        types.add((scores[0] @ scores[0].T).dtype)
        return normalizer(scores, *others)

    monkeypatch.setattr(cuda_graph, "has_bfloat16", lambda device: True)
    monkeypatch.setattr(chain, "padded_log_normalizer", watched)
    settings = {"trainer.max_epochs": 12, "trainer.accelerator": device, "model.training.learning_rate": 0.02}
    metrics = dietlite.fit("run", {**TINY, **settings, "model.shallow_width": 0, "trainer.graph": True})
    assert types == {torch.float32}
    assert metrics["test"]["intent"]["accuracy"] > 0.5


@pytest.mark.slow
@pytest.mark.parametrize("device", DEVICES)
def test_a_run_goes_on_without_the_graph_and_without_a_gpu(device, monkeypatch, caplog):
    def interrupt(module):
        if module.current_epoch == 2:
            raise KeyboardInterrupt

    settings = {**TINY, "trainer.max_epochs": 3}
    with monkeypatch.context() as patch, pytest.raises(KeyboardInterrupt):
        patch.setattr(GraphedModule, "on_train_epoch_start", interrupt)
        dietlite.fit("run", {**settings, "trainer.graph": True, "trainer.accelerator": device})
    with caplog.at_level("INFO", "dietlite"):
        assert dietlite.fit("run", settings)["epochs"] == 3
    assert "Resuming after epoch 2" in caplog.text


@needs_gpu
@pytest.mark.parametrize("graph", [False, True])
@pytest.mark.parametrize("model", ["diet", "diet_paper"])
def test_a_model_trains_on_a_gpu_and_loads_on_the_cpu(model, graph):
    settings = {"model": model, "trainer.accelerator": "cuda", "trainer.max_epochs": 40, "trainer.graph": graph}
    metrics = dietlite.fit("run", settings)
    assert metrics["device"] == "cuda"
    assert metrics["test"]["intent"]["accuracy"] > 0.7
