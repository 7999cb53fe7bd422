import math
from types import SimpleNamespace

import pytest
import torch
from helpers import architecture_of
from hypothesis import given, settings
from hypothesis import strategies as st
from pipelines import features_of, fitted
from torch.testing import assert_close

from dietlite import Example, WordVectors
from dietlite.models.architecture import DietArchitecture
from dietlite.models.batching.batch import Batch, sum_bags
from dietlite.models.batching.grid import Grid
from dietlite.models.embedder import Embedder, SparseLinear
from dietlite.models.heads.paper import MaskHead
from dietlite.models.layers import Dropout
from dietlite.models.losses import dot_product_loss, two_sided_loss
from dietlite.models.transformer import RelativeAttention, sinusoids
from dietlite.pipeline.featurizer import Featurizer

VECTORS = WordVectors("test", ["the", "play", "weather"], [[0.1, 0.2, 0.3], [-0.4, 0.9, 0.2], [0.7, 0.7, -0.6]])
PIPELINE = fitted(Featurizer(max_ngram=3, vectors=VECTORS), examples=[Example("play the weather")])
SIZES = PIPELINE.featurizer.sizes


@pytest.fixture(autouse=True)
def _seed():
    torch.manual_seed(0)


def batch_of(*texts):
    return Batch.of(features_of(PIPELINE, texts))


def attend_slowly(layer, states):
    """Equations 3 to 5 of Shaw et al. on one sentence, pair by pair."""
    query, key, value = layer.project(states).unflatten(1, (3, layer.heads, -1)).unbind(1)
    reach, rows = layer.max_offset, []
    for i in range(len(states)):
        offsets = [max(-reach, min(reach, j - i)) + reach for j in range(len(states))]
        heads = []
        for head in range(layer.heads):
            scores = (key[:, head] + layer.offset_keys[head, offsets]) @ query[i, head] / math.sqrt(query.shape[2])
            heads.append(scores.softmax(0) @ (value[:, head] + layer.offset_values[head, offsets]))
        rows.append(torch.cat(heads))
    return layer.output(torch.stack(rows))


@settings(max_examples=30)
@given(st.lists(st.integers(1, 9), min_size=1, max_size=6))
def test_attention_over_shared_rows_matches_one_sentence_at_a_time(lengths):
    layer = RelativeAttention(width=8, heads=2, max_offset=2).double()
    states = torch.randn(sum(lengths) + len(lengths), 8, dtype=torch.float64, requires_grad=True)
    *sentences, cls = states.split([*lengths, len(lengths)])
    alone = [attend_slowly(layer, torch.cat([tokens, cls[row, None]])) for row, tokens in enumerate(sentences)]
    expected = torch.cat([*(rows[:-1] for rows in alone), *(rows[-1:] for rows in alone)])
    found = layer(states, Grid.of_packed(lengths, states.device))
    assert_close(found, expected)
    weights = [states, *layer.parameters()]
    assert_close(*(torch.autograd.grad(output.square().sum(), weights) for output in (found, expected)))


def test_one_long_sentence_does_not_pad_the_others():
    assert Grid.of_packed([3] * 30 + [500] + [3] * 30, torch.device("cpu")).rows == 3


def test_sinusoids_alternate_sine_and_cosine():
    expected = [math.sin(3), math.cos(3), math.sin(3 / 100), math.cos(3 / 100)]
    assert sinusoids(torch.tensor([3]), 4)[0].tolist() == pytest.approx(expected, abs=1e-6)


@pytest.mark.parametrize("rate", [0.1, 0.7])
def test_dropout_has_the_statistics_of_torchs(rate):
    ones = torch.ones(1001, 333)
    found, expected = Dropout(rate)(ones), torch.nn.functional.dropout(ones, rate)
    assert_close(found.unique(), expected.unique())
    dropped = (found == 0).flatten()
    assert dropped.float().mean() == pytest.approx(rate, abs=0.005)
    assert (dropped[1:] & dropped[:-1]).float().mean() == pytest.approx(rate**2, abs=0.005)
    assert Dropout(rate).eval()(ones).equal(ones)


@pytest.mark.parametrize("normalize", [False, True])
def test_the_sparse_layer_matches_a_dense_product(normalize):
    batch, layer = batch_of("play the *", "* wea"), SparseLinear(SIZES.sparse_size, 4, 0, 0, normalize)
    multi_hot = torch.zeros(5, SIZES.sparse_size)
    multi_hot[batch.token_of_entry, batch.sparse_ids] = 1
    expected = (torch.nn.functional.normalize(multi_hot) if normalize else multi_hot) @ layer.weight
    assert_close(layer(batch), expected)
    sparse, dense = (torch.autograd.grad(out.square().sum(), layer.weight)[0] for out in (layer(batch), expected))
    assert_close(sparse.to_dense(), dense)


def test_sparse_dropout_keeps_the_mean_and_word_dropout_takes_whole_words():
    batch = batch_of("weather " * 2000)
    for dropout, word_dropout in ((0.5, 0), (0, 0.25)):
        layer = SparseLinear(SIZES.sparse_size, 1, dropout, word_dropout, normalize=False)
        layer.weight.data.fill_(1)
        share = layer(batch) / layer.eval()(batch)
        assert share.mean().item() == pytest.approx(1 - word_dropout, abs=0.03)
        assert (share == 0).float().mean() == pytest.approx(word_dropout, abs=0.03)
        assert share.std() > 0.1


def test_neighbours_stop_at_the_edges_of_their_sentence():
    values = torch.arange(1.0, 5)[:, None]
    found = batch_of("a b c", "d").neighbours(values, (-1, 2))
    assert found.tolist() == [[0, 3], [1, 0], [2, 0], [0, 0]]
    assert batch_of("a b").neighbours(values[:2], (-1, 2)).tolist() == [[0, 0], [1, 0]]


def test_the_papers_cls_has_the_sum_of_sparse_and_the_mean_of_dense_features():
    settings = architecture_of("diet_paper")
    embedder = Embedder(SIZES, 4, DietArchitecture(**settings)).eval()
    batch = batch_of("the", "play the weather")
    tokens, cls = embedder(batch)
    sparse = embedder.sparse(batch)
    assert_close(tokens[:, :4], sparse.relu())
    assert_close(cls[1], torch.cat([sparse[1:].sum(0).relu(), tokens[1:, 4:].mean(0)]))


@pytest.mark.parametrize("smoothing", [0, 0.1])
def test_the_loss_over_all_labels_is_cross_entropy(smoothing):
    similarities, targets = torch.randn(6, 4), torch.randint(4, (6,))
    expected = torch.nn.functional.cross_entropy(similarities, targets, label_smoothing=smoothing)
    assert_close(dot_product_loss(similarities, targets, None, smoothing), expected)


def test_sampled_negatives_follow_equation_2_and_skip_the_targets_own_kind():
    similarities, targets, kinds = torch.randn(4, 4), torch.arange(4), torch.tensor([7, 7, 8, 9])
    state = torch.get_rng_state()
    found = dot_product_loss(similarities, targets, negatives=5, classes=kinds)
    torch.set_rng_state(state)
    expected = 0
    for row, drawn in enumerate(torch.randint(4, (4, 5))):
        rivals = sum(similarities[row, other].exp() for other in drawn if kinds[other] != kinds[row])
        expected -= (similarities[row, row] - (similarities[row, row].exp() + rivals).log()) / 4
    assert_close(found, expected)


@pytest.mark.parametrize(("negatives", "smoothing"), [(5, 0), (None, 0), (5, 0.1)])
def test_the_two_sided_loss_matches_a_loop_over_its_pairs(negatives, smoothing):
    inputs, labels = torch.randn(6, 3), torch.randn(4, 3)
    targets, kinds = torch.tensor([0, 1, 2, 3, 0, 2]), torch.tensor([7, 7, 8, 9])
    state = torch.get_rng_state()
    found = two_sided_loss(inputs, labels, targets, negatives, kinds, smoothing=smoothing)
    torch.set_rng_state(state)
    drawn = [torch.randint(count, (6, 5)) if negatives else [range(count)] * 6 for count in (4, 6)]
    expected = 0
    for row, target in enumerate(targets):
        rivals = [labels[other] for other in drawn[0][row] if kinds[other] != kinds[target]]
        rivals += [inputs[other] for other in drawn[1][row] if kinds[targets[other]] != kinds[target]]
        wrong = [own @ rival for own in (inputs[row], labels[target]) for rival in rivals]
        scores = torch.stack([inputs[row] @ labels[target], *wrong])
        expected += torch.nn.functional.cross_entropy(scores, torch.tensor(0), label_smoothing=smoothing) / 6
    assert_close(found, expected)


MASK_HEAD = MaskHead(1, SimpleNamespace(width=1, label_width=1))


def test_masking_chooses_15_percent_and_treats_them_70_10_20():
    inputs = torch.arange(1.0, 100_001)[:, None]
    corrupted, (chosen, _) = MASK_HEAD.corrupt(inputs, batch_of(*["a " * 100] * 1000))
    masked, changed = corrupted[chosen] == 0, corrupted[chosen] != inputs[chosen]
    assert len(chosen) / len(inputs) == pytest.approx(0.15, abs=0.005)
    shares = [part.float().mean().item() for part in (masked, changed & ~masked, ~changed)]
    assert shares == pytest.approx([0.7, 0.1, 0.2], abs=0.015)
    assert (corrupted != inputs).sum() == changed.sum()


def test_masking_always_chooses_a_token():
    assert all(len(MASK_HEAD.corrupt(torch.ones(1, 1), batch_of("a"))[1].rows) == 1 for _ in range(20))


@pytest.mark.parametrize("count", [0, 1, 40])
def test_sparse_sums_have_the_gradient_of_dense_ones(count):
    table = torch.randn(9, 3, requires_grad=True)
    ids = torch.randint(6, (count,))
    bag_of_id = torch.randint(5, (count,)).sort().values
    upstream = torch.randn(3, 7).T
    found, expected = (sum_bags(table, ids, bag_of_id, bags=7, sparse=sparse) for sparse in (True, False))
    assert_close(found, expected)
    (sparse,), (dense,) = (torch.autograd.grad(sums, table, upstream) for sums in (found, expected))
    assert sparse.indices()[0].tolist() == sorted(set(ids.tolist()))
    assert_close(sparse.to_dense(), dense)
