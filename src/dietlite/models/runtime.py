"""Between a torch network and a saved model."""

from collections.abc import Sequence
from dataclasses import fields

import torch

from dietlite.errors import ModelError
from dietlite.features.featurizer import Featurizer, Sentence
from dietlite.inference.decoding import Labels, Output
from dietlite.inference.policy import Policy
from dietlite.inference.saved import SavedModel
from dietlite.models.architecture import Architecture
from dietlite.models.batch import Batch
from dietlite.models.diet import Diet


def to_saved(network: Diet, featurizer: Featurizer, labels: Labels, policy: Policy) -> SavedModel:
    architecture = {field.name: getattr(network.shape, field.name) for field in fields(Architecture)}
    weights = {name: weight.cpu().numpy() for name, weight in network.state_dict().items()}
    return SavedModel("diet", architecture, weights, featurizer, labels, policy)


class TorchRuntime:
    """Runs on the CPU in float64, so that a text's rounded confidences do not depend on its batch."""

    def __init__(self, model: SavedModel) -> None:
        try:
            with torch.random.fork_rng(devices=[]):  # loading must not disturb the caller's random numbers
                self._network = Diet(Architecture(**model.architecture), model.featurizer, model.labels)
            self._network.load_state_dict({name: torch.from_numpy(array) for name, array in model.weights.items()})
        except (ValueError, TypeError, RuntimeError) as error:
            raise ModelError(f"The model is damaged: its manifest does not describe its weights. {error}") from error
        self._network.double().eval()

    def run(self, sentences: Sequence[Sentence]) -> Output:
        return self._network(Batch.of(sentences).to(torch.device("cpu"), torch.float64))
