"""The tables of model kinds and of DIET's further heads.

Each entry names a torch module for training, and the function that writes its ONNX graph for prediction. They are named
and not imported, so that prediction needs no torch. A saved model can only pick from these tables.
"""

from pkgutil import resolve_name
from typing import Any, NamedTuple


class Implementation(NamedTuple):
    """Where a network or a head is defined, below `dietlite.models` and below `dietlite.runtime.onnx`."""

    module: str
    graph: str

    def module_class(self) -> Any:
        """Imports the `nn.Module`, and with it torch."""
        return resolve_name(f"dietlite.models.{self.module}")

    def graph_function(self) -> Any:
        """Imports the function that writes the graph."""
        return resolve_name(f"dietlite.runtime.onnx.{self.graph}")


DEFAULT_KIND = "diet"
LINEAR_KIND = "linear"  # has no network, and so is in no table here

# By `model.kind`.
MODEL_KINDS = {
    "diet": Implementation("diet:Diet", "diet:build_diet"),
    "token_classifier": Implementation("token_classifier:TokenClassifier", "token_classifier:build_token_classifier"),
}

# The heads that the paper lacks, by the name of their weights. Their order is fixed: checkpoints depend on it.
FURTHER_HEADS = {
    "shallow": Implementation("heads.further:ShallowHead", "heads:shallow_vote"),
    "probe": Implementation("heads.further:ProbeHead", "heads:probe_vote"),
    "detail_heads": Implementation("heads.further:DetailHeads", "heads:details_vote"),
}
