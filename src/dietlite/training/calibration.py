"""Fits to the validation split: the temperature of the intents, and the ridge regression's share of the vote."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np
from pytorch_lightning import LightningModule

from dietlite.inference.intents import tempered, with_ridge_vote
from dietlite.inference.policy import Policy
from dietlite.labels import Floats
from dietlite.models.batching.batch import NO_LABEL
from dietlite.training.datamodule import NluDataModule
from dietlite.training.prepare.batches import BatchLoader
from dietlite.training.prepare.rows import Row

_FEWEST_TO_CALIBRATE = 100
_TEMPERATURES = np.geomspace(0.4, 8, 61)
_RIDGE_SHARES = (0.15, 0.2, 0.3, 0.45)  # never none: it is the ridge's vote that heeds refusals and short answers


def calibrated(policy: Policy, module: LightningModule, data: NluDataModule) -> Policy:
    """`policy` with the settings that suit the module, or as it is if there are too few rows to tell."""
    if data.labels.multi_intent:  # each intent's probability was learnt as such
        return policy
    if sum(row.intent != NO_LABEL for row in data.rows.valid) < _FEWEST_TO_CALIBRATE:
        return policy
    rows, probabilities = _predict_labelled_rows(module, data)
    intents = [row.intent for row in rows]
    if ridge := data.blueprint.untrained.ridge:
        ridge_scores = np.array([ridge(row.sentence, row.example.entities) for row in rows])
        policy = replace(policy, ridge_share=fit_ridge_share(probabilities, ridge_scores, intents))
        probabilities = with_ridge_vote(probabilities, ridge_scores, policy.ridge_share)
    return replace(policy, temperature=fit_temperature(probabilities, intents) or policy.temperature)


def _predict_labelled_rows(module: LightningModule, data: NluDataModule) -> tuple[list[Row], Floats]:
    """The validation rows that have an intent, and the network's probabilities for them."""
    rows = []
    probabilities = []
    modes = {part: part.training for part in module.modules()}
    module.eval()
    for batch in BatchLoader(data.valid_batches()):
        output = module(batch.to(module.device))
        for row, of_row in zip(batch.rows, output.intents, strict=True):
            if row.intent != NO_LABEL:
                rows.append(row)
                probabilities.append(of_row)
    for part, mode in modes.items():
        part.training = mode
    return rows, np.array(probabilities)


def fit_temperature(probabilities: Floats, intents: Sequence[int]) -> float | None:
    """The one under which the right intents are likeliest (Guo et al., 2017), or None if they are too few to tell."""
    if len(intents) < _FEWEST_TO_CALIBRATE:
        return None
    return round(float(_TEMPERATURES[np.argmax(_log_likelihoods(probabilities, intents))]), 3)


def fit_ridge_share(probabilities: Floats, ridge_scores: Floats, intents: Sequence[int]) -> float:
    """The share of the vote under which, at its best temperature, the right intents are likeliest."""

    def likelihood(share: float) -> float:
        return max(_log_likelihoods(with_ridge_vote(probabilities, ridge_scores, share), intents))

    return max(_RIDGE_SHARES, key=likelihood)


def _log_likelihoods(probabilities: Floats, intents: Sequence[int]) -> list[float]:
    """That of the right intents, at each of the temperatures."""
    rows = np.arange(len(intents))
    log_likelihoods = []
    for temperature in _TEMPERATURES:
        of_gold = tempered(probabilities, temperature)[rows, intents]
        log_likelihoods.append(float(np.log(of_gold + 1e-12).sum()))
    return log_likelihoods
