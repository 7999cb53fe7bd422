"""The linear map that pads its rows, held to torch's own."""

import pytest
import torch
from torch.testing import assert_close

from dietlite.models.layers import linear


@pytest.mark.parametrize("rows", [0, 1, 32, 45])
def test_padding_changes_neither_the_result_nor_the_gradients(rows):
    operands = [torch.randn(shape, requires_grad=True) for shape in ((rows, 8), (5, 8), (5,))]
    results = []
    for function in (linear, torch.nn.functional.linear):
        with torch.autocast("cpu", torch.bfloat16):
            output = function(*operands)
        results.append([output, *torch.autograd.grad(output.float().square().sum(), operands)])
    assert_close(*results, rtol=0.02, atol=0.02)
