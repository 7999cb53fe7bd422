"""From a torch network to a saved model."""

from dataclasses import fields

from dietlite.features.featurizer import Featurizer
from dietlite.inference.decoding import Labels
from dietlite.inference.policy import Policy
from dietlite.inference.saved import SavedModel
from dietlite.models.architecture import Architecture
from dietlite.models.diet import Diet


def to_saved(network: Diet, featurizer: Featurizer, labels: Labels, policy: Policy) -> SavedModel:
    architecture = {field.name: getattr(network.shape, field.name) for field in fields(Architecture)}
    weights = {name: weight.cpu().numpy() for name, weight in network.state_dict().items()}
    return SavedModel("diet", architecture, weights, featurizer, labels, policy)
