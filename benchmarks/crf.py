"""Times the CRF's fast paths against the plain ones, by the number of entity types. It shows where each pays."""

import time
from collections.abc import Callable
from statistics import median
from unittest.mock import patch

import numpy as np
import torch

from dietlite.models.crf import layer
from dietlite.runtime.viterbi import decoder
from dietlite.text.tags import TagSet

TYPES = (20, 79, 201, 500)
NEVER = 10**6  # as a threshold of types
LENGTHS = np.random.default_rng(0).integers(4, 17, 128).tolist()


def milliseconds(work: Callable[[], object]) -> str:
    times = []
    for _ in range(5):
        started = time.process_time()
        work()
        times.append(time.process_time() - started)
    return f"{1000 * median(times):.1f}"


def time_loss(crf: layer.Crf, most_untied_types: int) -> str:
    """The loss and its gradient for a batch of 128 sentences."""
    emissions = torch.randn(sum(LENGTHS), len(crf.transitions), requires_grad=True)
    gold = torch.zeros(sum(LENGTHS), dtype=torch.int64)
    with patch.object(layer, "_MOST_UNTIED_TYPES", most_untied_types):
        return milliseconds(lambda: crf.losses(emissions, gold, LENGTHS).mean().backward())


def time_decoding(tags: TagSet, most_dense_types: int) -> str:
    """The best path and its marginals for one sentence of eight tokens, all of which are clearly O."""
    random = np.random.default_rng(0)
    emissions = random.normal(0, 1, (1, 8, len(tags.names))).astype(np.float32)
    emissions[..., 0] += 14
    with patch.object(decoder, "_MOST_DENSE_TYPES", most_dense_types):
        decode = decoder.Decoder(random.normal(0, 0.3, (len(tags.names),) * 2).astype(np.float32), tags)
    return milliseconds(lambda: decode(emissions))


def main() -> None:
    torch.set_num_threads(1)
    torch.set_flush_denormal(True)
    print("| Types | Loss, ms | Tied | pytorch-crf | Decoding, ms | Structured |\n" + "| --- " * 6 + "|")
    for types in TYPES:
        tags = TagSet(tuple(f"type{number}" for number in range(types)), "bilou")
        crf = layer.Crf(tags, constrained_loss=True)
        # pytorch-crf's memory grows with the square of the tags.
        library = time_loss(layer.PytorchCrf(tags, constrained_loss=True), NEVER) if types == TYPES[0] else ""
        cells = [time_loss(crf, NEVER), time_loss(crf, 1), library, time_decoding(tags, NEVER), time_decoding(tags, 1)]
        print(f"| {types} | {' | '.join(cells)} |", flush=True)


if __name__ == "__main__":
    main()
