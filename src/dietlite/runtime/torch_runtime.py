"""Runs a saved network in torch. A user's own transformer has no ONNX graph."""

from collections.abc import Sequence
from typing import TYPE_CHECKING

import torch

from dietlite.errors import ConfigError, ModelError
from dietlite.features.sentence import FeatureSizes, Sentence
from dietlite.labels import Labels, Output
from dietlite.models.batching.batch import Batch
from dietlite.models.kinds import MODEL_KINDS
from dietlite.models.network import Network

if TYPE_CHECKING:
    from dietlite.pipeline.network import Network as Saved


def build_network(saved: "Saved", sizes: FeatureSizes, labels: Labels) -> Network:
    """The network that `saved` describes, with new random weights. It imports any code that the model names."""
    network_class = MODEL_KINDS[saved.kind].module_class()
    architecture = network_class.architecture_type(**saved.architecture)
    return network_class(architecture, sizes, labels)


class TorchRuntime:
    """Runs a saved network in torch, on the CPU."""

    def __init__(self, saved: "Saved", sizes: FeatureSizes, labels: Labels) -> None:
        try:
            with torch.random.fork_rng(devices=[]):  # loading leaves the caller's random numbers alone
                self._network = build_network(saved, sizes, labels).eval()
            weights = {name: torch.from_numpy(saved.weights[name]) for name in self._network.state_dict()}
            self._network.load_state_dict(weights)
        except ConfigError as error:
            raise ModelError(f"{error}\n  Install its package, or add its folder to PYTHONPATH.") from error
        except (RuntimeError, KeyError) as error:
            raise ModelError(f"The saved weights do not fit {saved.custom_code} as it is now: {error}") from error
        self.embedding_width: int | None = self._network.output_width

    def run(self, sentences: Sequence[Sentence]) -> Output:
        return self._network(Batch.of(sentences))
