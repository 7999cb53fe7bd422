"""A tensor that is made on the wrong device fails here, though there is only a CPU.

The module stays on the CPU, which stands in for the GPU. Whatever torch makes without being told a device goes to
`meta`, and whatever comes from NumPy refuses all use until it has been moved.
"""

import numpy as np
import pytest
import torch
from helpers import ROOT

from dietlite.lightning import build
from dietlite.models.batching.batch import Batch
from dietlite.training.batches import LabelledBatch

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
            patched.setattr("dietlite.models.dropout.Dropout.forward", lambda _, values: values)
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
