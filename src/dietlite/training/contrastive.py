"""`features.contrastive_steps`: fine-tunes the encoder so that each example lies near its intent's name.

The method is that of FastFit (Yehudai and Bendel, 2024), with sentence vectors in place of its token-level similarity.
It comes before all other training, for which the encoder is frozen again.
"""

import logging
from collections import defaultdict
from collections.abc import Iterable, Sequence
from random import Random

import torch
from torch import Tensor
from torch.nn.functional import cross_entropy, normalize

from dietlite.errors import DataError
from dietlite.models.pretrained import Pretrained
from dietlite.schema import FALLBACK, Example
from dietlite.text.tokenizer import tokenize

log = logging.getLogger(__name__)

_BATCH_SIZE = 48
_LEARNING_RATE = 5e-5
_COSINE_SCALE = 10.0


def tune_on_names(
    encoder: Pretrained, examples: Sequence[Example], names: Sequence[Example], steps: int, seed: int
) -> None:
    """Changes the encoder's weights. `names` has the intents' names and descriptions.

    An intent that has neither is represented by one of its examples.
    """
    examples = [example for example in examples if example.intent and example.intent != FALLBACK]
    anchors = _texts_by_intent(examples) | _texts_by_intent(names)
    if len(anchors) < 2:
        raise DataError("features.contrastive_steps needs examples of two intents or more.")
    log.info("Tuning %s on the intents' names, for %d steps", encoder.name, steps)
    random = Random(f"{seed}/contrastive")
    torch.manual_seed(seed)  # for dropout
    encoder.start_tuning(tune_subwords=False, frozen_layers=None)
    optimizer = torch.optim.AdamW([weight for weight in encoder.parameters() if weight.requires_grad], _LEARNING_RATE)
    for _ in range(steps):
        batch = random.sample(examples, min(_BATCH_SIZE, len(examples)))
        intents = list(_texts_by_intent(batch))
        of_examples = _unit_vectors(encoder, [example.text for example in batch])
        of_intents = _unit_vectors(encoder, [random.choice(anchors[intent]) for intent in intents])
        targets = torch.tensor([intents.index(example.intent) for example in batch], device=of_examples.device)
        cross_entropy(_COSINE_SCALE * of_examples @ of_intents.T, targets).backward()
        optimizer.step()
        optimizer.zero_grad()
    encoder.eval().requires_grad_(False)


def _texts_by_intent(examples: Iterable[Example]) -> dict[str | None, list[str]]:
    texts = defaultdict(list)
    for example in examples:
        texts[example.intent].append(example.text)
    return texts


def _unit_vectors(encoder: Pretrained, texts: Sequence[str]) -> Tensor:
    _, sentences = encoder(texts, [tokenize(text) for text in texts])
    return normalize(sentences, dim=1)
