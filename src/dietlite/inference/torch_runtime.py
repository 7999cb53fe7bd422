"""Runs a saved network in torch. A user's own transformer has no ONNX graph."""

from collections.abc import Sequence

import torch

from dietlite.errors import ConfigError, ModelError
from dietlite.features.featurizer import Sentence
from dietlite.inference.saved import SavedModel
from dietlite.labels import Output
from dietlite.models.batching.batch import Batch
from dietlite.models.kinds import MODEL_KINDS
from dietlite.models.network import Network


def build_network(model: SavedModel) -> Network:
    """The network that `model` describes, with new random weights. It imports any code that the model names."""
    network_class = MODEL_KINDS[model.kind].module_class()
    architecture = network_class.architecture_type(**model.architecture)
    return network_class(architecture, model.featurizer, model.labels)


class TorchRuntime:
    """Computes on the CPU."""

    def __init__(self, model: SavedModel) -> None:
        try:
            with torch.random.fork_rng(devices=[]):  # loading leaves the caller's random numbers alone
                self._network = build_network(model).eval()
            weights = {name: torch.from_numpy(model.weights[name]) for name in self._network.state_dict()}
            self._network.load_state_dict(weights)
        except ConfigError as error:
            raise ModelError(f"{error}\n  Install its package, or add its folder to PYTHONPATH.") from error
        except (RuntimeError, KeyError) as error:
            raise ModelError(f"The saved weights do not fit {model.custom_code} as it is now: {error}") from error
        self.embedding_width: int | None = self._network.output_width

    def run(self, sentences: Sequence[Sentence]) -> Output:
        return self._network(Batch.of(sentences))
