from itertools import pairwise, product
from unittest.mock import patch

import pytest
import torch
from hypothesis import given, settings
from hypothesis import strategies as st
from torch.testing import assert_close

from dietlite.models.crf import layer
from dietlite.models.crf.layer import Crf, PytorchCrf
from dietlite.text.tags import TagSet

seeds = st.integers(0, 2**31)
schemes = st.sampled_from(["bare", "bio", "bilou"])


def make_case(seed, scheme, lengths, constrained=True, scale=2, kind=Crf, types=2):
    torch.manual_seed(seed)
    tags = TagSet(tuple(f"type{number}" for number in range(types)), scheme)
    crf = kind(tags, constrained).double()
    crf.transitions.data.normal_()
    count = len(tags.names)
    gold = torch.from_numpy(crf.predict(torch.randn(sum(lengths), count).double() * 5, lengths)[0])
    return tags, crf, (torch.randn(sum(lengths), count).double() * scale).requires_grad_(), gold


def all_paths(tags, crf, emissions, constrained):
    """Every tag sequence of one sentence, and its score."""
    paths = torch.tensor(
        [
            path
            for path in product(range(len(tags.names)), repeat=len(emissions))
            if not constrained or all(tags.allows(tags.names[a], tags.names[b]) for a, b in pairwise([0, *path, 0]))
        ]
    )
    return paths, emissions.T.gather(0, paths).sum(1) + crf.transitions[paths[:, :-1], paths[:, 1:]].sum(1)


def with_gradients(loss, crf, emissions):
    return loss, *torch.autograd.grad(loss, [emissions, crf.transitions], allow_unused=True, materialize_grads=True)


@settings(max_examples=40)
@given(seeds, schemes, st.lists(st.integers(1, 4), min_size=1, max_size=3), st.booleans())
def test_the_loss_and_its_gradients_match_brute_force(seed, scheme, lengths, constrained):
    tags, crf, emissions, gold = make_case(seed, scheme, lengths, constrained)
    expected, weights = 0, torch.randn(len(lengths)).double()
    for sentence, gold_path, weight in zip(emissions.split(lengths), gold.split(lengths), weights, strict=True):
        paths, scores = all_paths(tags, crf, sentence, constrained)
        expected -= weight * scores.log_softmax(0)[(paths == gold_path).all(1)].sum()
    found = crf.losses(emissions, gold, lengths) @ weights
    assert_close(with_gradients(found, crf, emissions), with_gradients(expected, crf, emissions))


@settings(max_examples=40)
@given(seeds, schemes, st.lists(st.integers(1, 6), min_size=1, max_size=3), st.booleans())
def test_the_padded_loss_matches_the_packed_one_whatever_the_padding_holds(seed, scheme, lengths, constrained):
    tags, crf, emissions, gold = make_case(seed, scheme, lengths, constrained)
    is_token = torch.arange(6) < torch.tensor([*lengths, 0])[:, None]
    cells, count = is_token.flatten().nonzero()[:, 0], len(tags.names)
    padded = (9 * torch.randn(is_token.numel(), count).double()).index_copy(0, cells, emissions)
    found = crf.padded_loss(padded, torch.randint(count, (is_token.numel(),)).index_copy(0, cells, gold), is_token)
    expected = crf.losses(emissions, gold, lengths).mean()
    assert_close(with_gradients(found, crf, emissions), with_gradients(expected, crf, emissions))


@settings(max_examples=40)
@given(seeds, schemes, st.lists(st.integers(1, 4), min_size=1, max_size=3), st.booleans(), st.sampled_from([1, 30]))
def test_the_best_path_and_marginals_match_brute_force_over_valid_paths(seed, scheme, lengths, constrained, scale):
    tags, crf, emissions, _ = make_case(seed, scheme, lengths, constrained, scale)
    best, marginals = [], []
    for sentence in emissions.detach().split(lengths):
        paths, scores = all_paths(tags, crf, sentence, constrained=True)
        best.append(paths[scores.argmax()])
        one_hot = torch.nn.functional.one_hot(paths, len(tags.names))
        marginals.append((one_hot * scores.softmax(0)[:, None, None]).sum(0))
    found, probabilities = crf.predict(emissions, lengths)
    assert found.tolist() == torch.cat(best).tolist()
    assert probabilities == pytest.approx(torch.cat(marginals)[range(len(found)), found].detach().numpy())


@settings(max_examples=30)
@given(seeds, schemes, st.lists(st.integers(1, 30), min_size=1, max_size=6), st.booleans())
def test_both_back_ends_agree(seed, scheme, lengths, constrained):
    results = []
    for kind in (Crf, PytorchCrf):
        _, crf, emissions, gold = make_case(seed, scheme, lengths, constrained, kind=kind)
        results.append(with_gradients(crf.losses(emissions, gold, lengths).mean(), crf, emissions))
    assert_close(*results)


@pytest.mark.parametrize("scale", [1, 5, 10, 20, 40, 100])
def test_float32_stays_accurate_on_a_long_sentence_with_sharp_scores(scale):
    _, oracle, emissions, gold = make_case(0, "bilou", [300, 2], scale=scale, kind=PytorchCrf)
    expected = with_gradients(oracle.losses(emissions, gold, [300, 2]).mean(), oracle, emissions)
    crf = make_case(0, "bilou", [300, 2])[1].float()
    emissions = emissions.detach().float().requires_grad_()
    found = with_gradients(crf.losses(emissions, gold, [300, 2]).mean(), crf, emissions)
    assert_close(found, expected, check_dtype=False, atol=1e-3, rtol=1e-4)


@pytest.mark.parametrize("kind", [Crf, PytorchCrf])
def test_every_method_computes_in_the_weights_dtype_under_autocast(kind):
    lengths = [5, 5]
    _, crf, emissions, gold = make_case(0, "bilou", lengths, kind=kind)
    crf = crf.float()
    rounded = emissions.detach().bfloat16()

    def results(emissions):
        loss = crf.losses(emissions, gold, lengths)
        return [
            loss,
            crf.padded_loss(emissions, gold, torch.ones(2, 5, dtype=torch.bool)),
            crf.predict(emissions, lengths),
        ]

    expected = results(rounded.float())
    with torch.autocast("cpu", dtype=torch.bfloat16):
        found = results(rounded)
    assert_close(found, expected, atol=0, rtol=0)
    assert_close(*(torch.autograd.grad(losses.sum(), crf.transitions) for losses in (found[0], expected[0])))


def between_types(tags):
    """`[from, to]`: whether the two tags belong to different entity types."""
    types = [name[2:] for name in tags.names]
    return torch.tensor([[bool(one and other and one != other) for other in types] for one in types])


@settings(max_examples=40)
@given(seeds, schemes, st.lists(st.integers(1, 8), min_size=1, max_size=4), st.sampled_from([2, 30]), st.booleans())
def test_the_tied_loss_is_the_dense_one_without_a_gradient_between_types(seed, scheme, lengths, scale, is_tied):
    tags, crf, emissions, gold = make_case(seed, scheme, lengths, scale=scale, types=4)
    if is_tied:  # otherwise it is a model that began with a full matrix, and goes on with it
        crf.transitions.data[between_types(tags)] = 0
    weights = torch.randn(len(lengths)).double()
    expected = with_gradients(crf.losses(emissions, gold, lengths) @ weights, crf, emissions)
    if is_tied:
        expected[2][between_types(tags)] = 0
    with patch.object(layer, "_MOST_UNTIED_TYPES", 3):
        found = with_gradients(crf.losses(emissions, gold, lengths) @ weights, crf, emissions)
    assert_close(found, expected)


@pytest.mark.parametrize("scale", [1, 10, 40])
def test_the_tied_loss_stays_accurate_in_float32(scale, monkeypatch):
    tags, crf, emissions, gold = make_case(0, "bilou", [100, 2], scale=scale, types=4)
    crf.transitions.data[between_types(tags)] = 0
    monkeypatch.setattr(layer, "_MOST_UNTIED_TYPES", 3)
    expected = with_gradients(crf.losses(emissions, gold, [100, 2]).mean(), crf, emissions)
    emissions = emissions.detach().float().requires_grad_()
    found = with_gradients(crf.float().losses(emissions, gold, [100, 2]).mean(), crf, emissions)
    assert_close(found, expected, check_dtype=False, atol=1e-3, rtol=1e-4)


def test_predict_follows_the_weights_as_they_change():
    lengths = [3, 3, 1, 5]
    tags, crf, emissions, _ = make_case(0, "bio", lengths, scale=1)
    before = crf.predict(emissions, lengths)
    crf.transitions.data.normal_(std=3)  # as training does between two validations
    fresh = Crf(tags, True).double()
    fresh.load_state_dict(crf.state_dict())
    assert (
        crf.predict(emissions, lengths)[1].tolist() == fresh.predict(emissions, lengths)[1].tolist() != list(before[1])
    )


def test_what_validation_moves_to_another_device_also_serves_training():
    crf = Crf(TagSet(("city",), "bio"), True).to("meta")
    with torch.inference_mode():
        assert crf.forbidden.is_meta
    crf.transitions.masked_fill(crf.forbidden, 0).sum().backward()
    assert crf.transitions.grad is not None


class OnMps(torch.Tensor):
    """Stands in for a tensor on Apple's GPU. It refuses float64 until it has been moved to a device."""

    is_mps = True

    @classmethod
    def __torch_function__(cls, function, types, args=(), kwargs=None):
        result = super().__torch_function__(function, types, args, kwargs)
        if function is torch.Tensor.to and isinstance(args[1], torch.device):
            return result.as_subclass(torch.Tensor) if args[1] is not MPS else result
        if function.__name__ == "__get__" and isinstance(result, torch.device):
            return MPS
        assert function is not torch.Tensor.double, "MPS has no float64"
        return result


MPS = torch.device("cpu")  # what such a tensor calls its device


def test_sharp_scores_need_no_float64_on_apples_gpu():
    _, crf, emissions, gold = make_case(0, "bilou", [300, 2], scale=100)
    crf = crf.float()
    emissions = emissions.detach().float().requires_grad_()
    expected = with_gradients(crf.losses(emissions, gold, [300, 2]).mean(), crf, emissions)
    found = with_gradients(crf.losses(emissions.as_subclass(OnMps), gold, [300, 2]).mean(), crf, emissions)
    assert_close(found, expected)
