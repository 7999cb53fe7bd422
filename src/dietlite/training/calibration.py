"""Fits the temperature of the intents' confidences to the validation split."""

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

_FEWEST_TO_CALIBRATE = 100
_TEMPERATURES = np.geomspace(0.4, 8, 61)


def calibrated(policy: Policy, module: LightningModule, data: NluDataModule) -> Policy:
    """`policy` with the temperature that suits the module, or as it is if there are too few rows to tell."""
    if sum(row.intent != NO_LABEL for row in data.rows.valid) < _FEWEST_TO_CALIBRATE:
        return policy
    probabilities = []
    intents = []
    modes = {part: part.training for part in module.modules()}
    ridge = data.blueprint.untrained.ridge
    module.eval()
    for batch in BatchLoader(data.valid_batches()):
        output = module(batch.to(module.device))
        for row, of_row in zip(batch.rows, output.intents, strict=True):
            if row.intent != NO_LABEL:
                if ridge:  # the temperature comes after its vote
                    of_row = with_ridge_vote(of_row, ridge(row.sentence, row.example.entities))
                probabilities.append(of_row)
                intents.append(row.intent)
    for part, mode in modes.items():
        part.training = mode
    return replace(policy, temperature=fit_temperature(np.array(probabilities), intents) or policy.temperature)


def fit_temperature(probabilities: Floats, intents: Sequence[int]) -> float | None:
    """The one under which the right intents are likeliest (Guo et al., 2017), or None if they are too few to tell."""
    if len(intents) < _FEWEST_TO_CALIBRATE:
        return None
    rows = np.arange(len(intents))
    log_likelihoods = []
    for temperature in _TEMPERATURES:
        of_gold = tempered(probabilities, temperature)[rows, intents]
        log_likelihoods.append(np.log(of_gold + 1e-12).sum())
    return round(float(_TEMPERATURES[np.argmax(log_likelihoods)]), 3)
