from collections import Counter
from random import Random

import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st
from torch.testing import assert_close

from dietlite.training.optimizers import DenseGradients, RowAdagrad, add_conditional_l2_gradient
from dietlite.training.sampling import balanced_batches, batch_size_at, shuffled_batches
from dietlite.training.schedule import rate_factor


def test_batches_grow_evenly_from_the_first_size_to_the_last():
    assert [batch_size_at(epoch, 5, 64, 128) for epoch in range(5)] == [64, 80, 96, 112, 128]
    assert batch_size_at(0, 1, 64, 128) == 64


@given(st.integers(1, 300), st.integers(1, 70))
def test_shuffled_batches_hold_each_example_once(count, size):
    batches = shuffled_batches(count, size, Random(0))
    assert sorted(index for batch in batches for index in batch) == list(range(count))
    assert max(map(len, batches)) <= min(size, min(map(len, batches)) + 1)


@given(st.lists(st.integers(-1, 5), min_size=1, max_size=200), st.integers(1, 70))
def test_balanced_batches_hold_every_example(labels, size):
    batches = balanced_batches(labels, size, Random(0))
    assert {index for batch in batches for index in batch} == set(range(len(labels)))
    assert all(len(batch) == size for batch in batches[:-1])


def test_balanced_batches_repeat_a_rare_intent_every_other_round():
    labels = ["common"] * 999 + ["rare"]
    seen = Counter(labels[index] for batch in balanced_batches(labels, 10, Random(0)) for index in batch)
    assert seen == {"common": 999, "rare": 50}


def test_the_rate_warms_up_and_then_decays_or_stays():
    assert [rate_factor(done, 0.2, True) for done in (0.1, 0.2, 0.6, 1)] == pytest.approx([0.5, 1, 0.5, 0])
    assert [rate_factor(done, 0, False) for done in (0, 0.9)] == [1, 1]


def test_row_adagrad_matches_the_dense_rule():
    torch.manual_seed(0)
    table = torch.randn(6, 3, requires_grad=True)
    optimizer, expected, squares = RowAdagrad([table], lr=0.3), table.detach().clone(), torch.zeros(6, 1)
    for rows in ([0, 2, 2], [2, 5], [], [0]):
        optimizer.zero_grad()
        torch.nn.functional.embedding(torch.tensor(rows).long(), table, sparse=True).square().sum().backward()
        gradient = table.grad.to_dense()
        squares += gradient.square().mean(1, keepdim=True)
        expected -= 0.3 * gradient / (squares.sqrt() + 1e-8)
        optimizer.step()
    assert_close(table.detach(), expected)


@pytest.mark.parametrize("sparse", [False, True])
def test_conditional_l2_reaches_only_weights_with_a_positive_gradient(sparse):
    weight, gradient = torch.full((3, 1), 10.0, requires_grad=True), torch.tensor([[1.0], [0.0], [-1.0]])
    weight.grad = gradient.to_sparse(1) if sparse else gradient
    add_conditional_l2_gradient([weight], 0.1)
    assert weight.grad.to_dense().flatten().tolist() == [3, 0, -1]


@pytest.mark.parametrize("sparse", [False, True])
def test_l2_is_the_gradient_of_the_sum_of_squares(sparse):
    weight = torch.randn(3, 2, requires_grad=True)
    rows = torch.tensor([0, 2, 2])
    (expected,) = torch.autograd.grad(weight[rows].sum() + 0.1 * weight.square().sum(), weight)
    torch.nn.functional.embedding(rows, weight, sparse=sparse).sum().backward()
    DenseGradients().add_l2([weight], 0.1)
    assert_close(weight.grad, expected)


def test_densified_gradients_keep_nothing_of_the_step_before():
    table, densify = torch.randn(6, 3, requires_grad=True), DenseGradients().densify
    for rows in ([0, 2, 2], [5]):
        table.grad = None
        torch.nn.functional.embedding(torch.tensor(rows), table, sparse=True).square().sum().backward()
        expected = table.grad.to_dense()
        densify([table])
        assert_close(table.grad, expected)
