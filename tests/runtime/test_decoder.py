"""The decoder against the textbook's Viterbi and forward-backward, in log space on the full matrix."""

from unittest.mock import patch

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from dietlite.runtime.viterbi import decoder
from dietlite.text.tags import TagSet


def slow_decode(emissions, transitions, tags):
    scores = np.where(tags.allowed(), transitions, -np.inf).astype(float)
    emissions = emissions.astype(float)
    emissions[0, ~tags.allowed()[0]] = -np.inf
    emissions[-1, ~tags.allowed()[:, 0]] = -np.inf
    best = emissions.copy()
    forward = emissions.copy()
    backward = np.zeros_like(emissions)
    for at in range(1, len(emissions)):
        best[at] += (best[at - 1, :, None] + scores).max(axis=0)
        forward[at] += np.logaddexp.reduce(forward[at - 1, :, None] + scores, axis=0)
        backward[-1 - at] = np.logaddexp.reduce(scores + emissions[-at] + backward[-at], axis=1)
    path = [best[-1].argmax()]
    for earlier in best[-2::-1]:
        path.insert(0, (earlier + scores[:, path[0]]).argmax())
    marginals = np.exp(forward + backward - np.logaddexp.reduce(forward[-1]))
    return path, marginals[range(len(path)), path]


def check(types, scheme, length, emission_spread, transition_spread, is_tied, seed, tolerance):
    random = np.random.default_rng(seed)
    tags = TagSet(tuple(f"type{number}" for number in range(types)), scheme)
    transitions = random.normal(0, transition_spread, (len(tags.names),) * 2).astype(np.float32)
    if is_tied:
        of_tag = np.array([name[2:] for name in tags.names[1:]])
        transitions[1:, 1:] *= of_tag[:, None] == of_tag
    batch = random.normal(0, emission_spread, (2, length, len(tags.names))).astype(np.float32)
    for emissions, path, probabilities in zip(batch, *decoder.Decoder(transitions, tags)(batch), strict=True):
        expected_path, expected_probabilities = slow_decode(emissions, transitions, tags)
        assert path.tolist() == expected_path
        assert probabilities == pytest.approx(expected_probabilities, abs=tolerance)


cases = st.fixed_dictionaries(
    {
        "types": st.integers(1, 10),
        "scheme": st.sampled_from(["bare", "bio", "bilou"]),
        "length": st.integers(1, 25),
        "emission_spread": st.sampled_from([0.3, 3, 8, 20]),
        "transition_spread": st.sampled_from([0, 0.3, 1, 4]),
        "is_tied": st.booleans(),
        "seed": st.integers(0, 2**31),
    }
)


@given(cases)
def test_the_dense_decoder_is_exact(case):
    check(**case, tolerance=1e-5)


@given(cases)
def test_the_structured_decoder_has_the_same_path_and_nearly_the_same_probabilities(case):
    with patch.multiple(decoder, _MOST_DENSE_TYPES=1, _MOST_DENSE_TYPES_IN_VITERBI=1):
        check(**case, tolerance=5e-4)


@pytest.mark.slow
@pytest.mark.parametrize(("types", "length"), [(101, 12), (4, 2000)])
def test_it_holds_for_many_types_and_for_long_texts(types, length, monkeypatch):
    monkeypatch.setattr(decoder, "_MOST_DENSE_TYPES", 1)
    check(types, "bilou", length, emission_spread=6, transition_spread=1, is_tied=False, seed=0, tolerance=5e-4)
