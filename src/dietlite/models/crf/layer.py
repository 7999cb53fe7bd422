"""A linear-chain conditional random field (Lafferty, McCallum and Pereira, 2001) over packed tokens."""

from collections.abc import Callable, Iterator, Sequence
from functools import partial, wraps
from itertools import groupby
from typing import Any, TypeVar, cast

import numpy as np
import torch
import torchcrf
from numpy.typing import NDArray
from torch import Tensor, nn
from torch.nn.utils.rnn import pad_sequence

from dietlite.models.crf import chain
from dietlite.models.crf.transitions import DenseTransitions, TiedTransitions, Transitions, Tying
from dietlite.runtime.viterbi.decoder import Decoder
from dietlite.text.tags import OUTSIDE, TagSet

_MOST_UNTIED_TYPES = 200  # there, tying halves the loss's time; benchmarks/crf.py times it
_Method = TypeVar("_Method", bound=Callable[..., Any])


def _in_weights_dtype(method: _Method) -> _Method:
    """Casts the emissions and switches autocast off: a sum over all paths is too inexact in half precision."""

    @wraps(method)
    def cast_and_call(self: "Crf", emissions: Tensor, *arguments: Any, **keywords: Any) -> Any:
        with torch.autocast(emissions.device.type, enabled=False):
            return method(self, emissions.to(self.transitions.dtype), *arguments, **keywords)

    return cast(_Method, cast_and_call)


class Crf(nn.Module):
    """Learns a score for each transition between two tags.

    Decoding allows only the tag sequences that are valid in the tagging scheme. The loss normalizes over those if
    `constrained_loss` is set, and otherwise over all.

    `emissions` is always `[tokens, tags]`, sentence after sentence, and `lengths` has each sentence's count of tokens.
    Whatever the dtype of `emissions`, every method computes in that of the weights.
    """

    def __init__(self, tags: TagSet, constrained_loss: bool) -> None:
        super().__init__()
        self.constrained_loss = constrained_loss
        self.transitions = nn.Parameter(torch.zeros(len(tags.names), len(tags.names)))  # [from, to]
        self._tags = tags
        self._decoder: Decoder | None = None
        self._decoder_transitions: NDArray[Any] = np.empty(0)
        self._outside = tags.names.index(OUTSIDE)
        # It is no buffer, since callbacks that average a module's weights would try to average it too.
        self._forbidden = torch.from_numpy(~tags.allowed())

    @property
    def forbidden(self) -> Tensor:
        """`[from, to]`: the transitions that the tagging scheme rules out, on the device of the weights."""
        with torch.inference_mode(False):  # a copy that validation made would be useless to training
            self._forbidden = self._forbidden.to(self.transitions.device)
        return self._forbidden

    @_in_weights_dtype
    def losses(self, emissions: Tensor, tags: Tensor, lengths: Sequence[int]) -> Tensor:
        """`[sentences]`: the negative log-likelihood of each one's gold `tags`, which are `[tokens]`."""
        # Very sharp scores need float64, which Apple's GPUs lack.
        device = torch.device("cpu") if emissions.is_mps else emissions.device
        chains = self._chains(emissions.to(device), lengths)
        return chain.negative_log_likelihood(chains, tags.to(device)).to(emissions.device)

    @_in_weights_dtype
    def padded_loss(self, emissions: Tensor, tags: Tensor, is_token: Tensor) -> Tensor:
        """The mean of `losses` for a padded batch, always with untied transitions.

        `is_token` is `[sentences, cells]`.
        """
        transitions: Tensor = self.transitions
        scores = emissions.unflatten(0, is_token.shape)
        tags = tags.view(is_token.shape)
        pairs = tags[:, :-1] * len(transitions) + tags[:, 1:]
        gold_transitions = transitions.flatten().index_select(0, pairs.flatten())
        gold_score = (scores.gather(2, tags[..., None])[..., 0] * is_token).sum()
        gold_score = gold_score + (gold_transitions * is_token[:, 1:].flatten()).sum()
        if self.constrained_loss:
            no_start, no_end = self._forbidden_at_edges()
            cell = torch.arange(tags.shape[1], device=tags.device)
            is_first = cell == 0
            is_last = cell == is_token.sum(dim=1, keepdim=True) - 1
            scores = scores.masked_fill((is_first[:, None] & no_start) | (is_last[..., None] & no_end), -torch.inf)
            transitions = transitions.masked_fill(self.forbidden, -torch.inf)
        return (chain.padded_log_normalizer(scores, transitions, is_token) - gold_score) / is_token[:, 0].sum()

    @_in_weights_dtype
    def predict(self, emissions: Tensor, lengths: Sequence[int]) -> tuple[NDArray[Any], NDArray[Any]]:
        """The likeliest valid tags and the marginal probability of each, both `[tokens]`, as a saved model has them."""
        transitions = self.transitions.numpy(force=True)
        if self._decoder is None or not np.array_equal(transitions, self._decoder_transitions):
            self._decoder = Decoder(transitions, self._tags)  # making one takes longer than decoding a batch
            self._decoder_transitions = transitions.copy()
        blocks = _equally_long(emissions.numpy(force=True), lengths)
        tags, probabilities = zip(*map(self._decoder, blocks), strict=True)
        return np.concatenate(tags, axis=None), np.concatenate(probabilities, axis=None)

    def _chains(self, emissions: Tensor, lengths: Sequence[int]) -> chain.Chains:
        """The batch with all its scores, on the device of `emissions`."""
        device = emissions.device
        transitions = self.transitions.to(device)
        edges = emissions.new_zeros(2, len(transitions))
        form: Callable[[Tensor], Transitions] = DenseTransitions
        if self.constrained_loss:
            forbidden = self.forbidden.to(device)
            edges.masked_fill_(torch.stack(self._forbidden_at_edges()).to(device), -torch.inf)
            if tying := self._tying(transitions, forbidden):
                form = partial(TiedTransitions, tying=tying)  # it has the constraints built in
            else:
                transitions = transitions.masked_fill(forbidden, -torch.inf)
        return chain.Chains(emissions, transitions, edges, chain.Steps(lengths, device), form)

    def _tying(self, transitions: Tensor, forbidden: Tensor) -> Tying | None:
        """The tying to use, if any.

        With very many types, most pairs never meet, so their transitions are not learnt.
        """
        if len(self._tags.entities) <= _MOST_UNTIED_TYPES:
            return None
        places = (len(self._tags.names) - 1) // len(self._tags.entities)
        allowed = ~forbidden[: places + 1, : places + 1]  # among O and the first type's tags
        tying = Tying(may_start=allowed[0, 1:], may_end=allowed[1:, 0], within=allowed[1:, 1:])
        return tying if tying.holds_for(transitions) else None

    def _forbidden_at_edges(self) -> tuple[Tensor, Tensor]:
        """The tags that cannot begin a sentence, and those that cannot end one."""
        return self.forbidden[self._outside], self.forbidden[:, self._outside]


class PytorchCrf(Crf):
    """The same weights, with the loss of the library pytorch-crf."""

    _PENALTY = -1e4  # it has no constraints, and -inf would make its gradients NaN

    @_in_weights_dtype
    def losses(self, emissions: Tensor, tags: Tensor, lengths: Sequence[int]) -> Tensor:
        with torch.device("meta"):  # its own weights are replaced, so they need no memory and no random numbers
            crf = torchcrf.CRF(len(self.transitions), batch_first=True)
        del crf.transitions, crf.start_transitions, crf.end_transitions
        penalty = self.transitions.new_tensor(self._PENALTY if self.constrained_loss else 0)
        crf.transitions = self.transitions + penalty * self.forbidden
        crf.start_transitions, crf.end_transitions = (penalty * edge for edge in self._forbidden_at_edges())
        mask = _pad(torch.ones_like(tags, dtype=torch.bool), lengths)
        return -crf(_pad(emissions, lengths), _pad(tags, lengths), mask, reduction="none")


def _equally_long(packed: NDArray[Any], lengths: Sequence[int]) -> Iterator[NDArray[Any]]:
    """Each run of sentences that have one length, as `[sentences, length, tags]`."""
    stop = 0
    for length, run in groupby(lengths):
        first = stop
        stop += sum(run)
        yield packed[first:stop].reshape(-1, length, packed.shape[1])


def _pad(packed: Tensor, lengths: Sequence[int]) -> Tensor:
    return pad_sequence(list(packed.split(list(lengths))), batch_first=True)
