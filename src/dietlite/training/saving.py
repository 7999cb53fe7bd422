"""Between a network and what a saved model says of it."""

from dataclasses import fields

from dietlite.features.featurizer import Featurizer
from dietlite.inference.policy import Policy
from dietlite.inference.saved import SavedModel
from dietlite.labels import Labels
from dietlite.models.architecture import Architecture, ClassifierArchitecture
from dietlite.models.diet import Diet
from dietlite.models.token_classifier import TokenClassifier

Network = Diet | TokenClassifier


def build_network(shape: Architecture | ClassifierArchitecture, featurizer: Featurizer, labels: Labels) -> Network:
    if isinstance(shape, Architecture):
        return Diet(shape, featurizer, labels)
    return TokenClassifier(shape, featurizer, labels)


def kind_of(shape: Architecture | ClassifierArchitecture) -> str:
    return "diet" if isinstance(shape, Architecture) else shape.kind


def to_saved(network: Network, featurizer: Featurizer, labels: Labels, policy: Policy) -> SavedModel:
    architecture = {
        one.name: getattr(network.shape, one.name) for one in fields(network.shape) if one.name != "training"
    }
    weights = {name: weight.cpu().numpy() for name, weight in network.state_dict().items()}
    return SavedModel(kind_of(network.shape), architecture, weights, featurizer, labels, policy)
