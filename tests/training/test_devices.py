"""A tensor that is made on the wrong device fails here, though there is only a CPU.

The module stays on the CPU, which stands in for the GPU. Whatever torch makes without being told a device goes to
`meta`, and whatever comes from NumPy refuses all use until it has been moved.
"""

from types import SimpleNamespace

import numpy as np
import pytest
import torch
from helpers import ROOT
from pytorch_lightning import Trainer
from pytorch_lightning.plugins import MixedPrecision

from dietlite.lightning import build
from dietlite.models.batching.batch import Batch
from dietlite.training.batches import LabelledBatch
from dietlite.training.config import parse_config
from dietlite.training.encoders import choose_encoder
from dietlite.training.hydra_app.compose import compose, to_job

CPU = torch.device("cpu")
SMALL = {"dataset": "files", "dataset.train": ROOT / "tests/saved/v2/examples.yml", "model.width": 16}


class OnHost(torch.Tensor):
    @classmethod
    def __torch_function__(cls, function, types, args=(), kwargs=None):
        is_move = function is torch.Tensor.to
        assert is_move or function.__name__ in ("__get__", "is_floating_point"), f"{function} got an unmoved tensor"
        with torch._C.DisableTorchFunctionSubclass():
            result = function(*args, **kwargs or {})
            return result.as_subclass(torch.Tensor) if is_move else result


@pytest.fixture
def strictly(monkeypatch):
    """Calls a function under those rules."""

    def call(function):
        from_numpy = torch.from_numpy
        with monkeypatch.context() as patched, torch.device("meta"):
            patched.setattr(torch, "from_numpy", lambda array: from_numpy(array).as_subclass(OnHost))
            # On a GPU this is torch's own dropout, and not the one with a long mask on the CPU.
            patched.setattr("dietlite.models.layers.Dropout.forward", lambda _, values: values)
            return function()

    return call


@pytest.mark.parametrize("mistake", [lambda: torch.ones(2), lambda: torch.from_numpy(np.ones(2))])
def test_the_rules_catch_a_tensor_without_a_device(mistake, strictly):
    on_device = torch.ones(2)
    with pytest.raises((RuntimeError, AssertionError), match=r"meta|unmoved"):
        strictly(lambda: (on_device * mistake()).tolist())


@pytest.mark.slow
@pytest.mark.parametrize(
    "settings",
    [
        {"model.mask_loss": True, "model.negatives": 5},
        {"model": "diet_paper", "model.sparse_width": 8},
        {"model.multi_intent": True, "dataset.train": ROOT / "src/dietlite/data/demo/test.md"},
        {"model": "diet_finetune", "features.encoder": ...},
        {"model": "token_classifier", "features.encoder": ...},
    ],
)
def test_a_step_and_a_prediction_make_their_tensors_on_the_modules_device(settings, tiny_bert, strictly):
    module, data = build(SMALL | {key: tiny_bert if value is ... else value for key, value in settings.items()})
    batch = LabelledBatch(data.rows.train[:8])
    targets = batch.targets
    optimizer = module._build_optimizer()

    def step():
        batch.inputs = Batch.of([row.sentence for row in batch.rows]).to(CPU)
        encoded = module.network.encode(module._inputs(batch), for_loss=True)
        sum(module.network.losses(encoded, targets).values()).backward()
        module.on_before_optimizer_step(optimizer)
        return module.eval()(batch)

    output = strictly(step)
    assert len(output.intents) == len(batch)
    assert all(weight.grad.device == CPU for weight in module.parameters() if weight.grad is not None)


def scaled_trainer(**arguments):
    """With the loss scaling of `16-mixed`, which Lightning sets up by itself only on a GPU."""
    precision = MixedPrecision("16-mixed", "cpu", scaler=torch.amp.GradScaler("cpu", init_scale=4))
    quiet = {"logger": False, "enable_checkpointing": False, "enable_progress_bar": False}
    return Trainer(accelerator="cpu", plugins=precision, limit_val_batches=0, **quiet, **arguments)


@pytest.mark.slow
@pytest.mark.filterwarnings("ignore")
@pytest.mark.parametrize("reason", ["resumed", "unlabelled"])
def test_with_loss_scaling_an_empty_step_runs_and_changes_no_weight(reason, monkeypatch):
    module, data = build(SMALL)
    after_each = []

    def empty_the_second(module, batch, index):
        after_each.append([weight.clone() for weight in module.parameters()])
        if reason == "resumed":
            module.skips_batch = module.global_step == 1
        elif module.global_step == 1:
            monkeypatch.setattr(module.network, "losses", lambda *_: {})

    monkeypatch.setattr(type(module), "on_train_batch_start", empty_the_second)
    scaled_trainer(max_steps=3).fit(module, data)
    before, first, second = after_each
    assert not all(map(torch.equal, before, first))
    assert all(map(torch.equal, first, second))


def test_apples_gpu_gets_dense_gradients():
    module, data = build(SMALL)
    strategy = SimpleNamespace(root_device=torch.device("mps"))
    module.trainer = SimpleNamespace(precision="32-true", world_size=1, strategy=strategy)
    module.setup("fit")
    batch = LabelledBatch(data.rows.train[:4])
    sum(module.network.losses(module.network.encode(batch.inputs), batch.targets).values()).backward()
    assert {weight.grad.is_sparse for weight in module.parameters() if weight.grad is not None} == {False}


@pytest.mark.slow
@pytest.mark.parametrize(("fine_tune", "device"), [(False, "meta"), (True, "cpu")])
def test_an_encoder_that_trains_waits_on_the_cpu_for_lightning(fine_tune, device, tiny_bert):
    cfg = compose([f"features.encoder='{tiny_bert}'"])
    settings = parse_config(to_job(cfg, cfg.hydra)[0]).features
    assert choose_encoder(settings, None, fine_tune, device="meta").encoder.model.device.type == device
