"""All that a module is made from. A checkpoint holds it too, so that it can be opened without the training data."""

import re
from collections.abc import Iterator, Mapping
from dataclasses import asdict, dataclass, field
from functools import cached_property
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any, Literal, Self

import torch
from numpy.typing import NDArray
from torch import Tensor

from dietlite.errors import ModelError
from dietlite.pipeline.network import Network
from dietlite.pipeline.pipeline import Pipeline
from dietlite.storage.encoders import GivenEncoder
from dietlite.storage.saved_model import initialize, read_model, write_model
from dietlite.targets import Target
from dietlite.training.config import Config
from dietlite.training.config.model import Recipe
from dietlite.training.inputs import Inputs

FILES_KEY = "dietlite_model"  # of a checkpoint
_IN_TORCH_OPTIM = re.compile(r"torch\.optim\.(lr_scheduler\.)?[A-Z]\w*")


@dataclass(frozen=True)
class Blueprint:
    """The arguments of a `DietModule`. `pipeline` is the model to be saved, with all but the network fitted."""

    pipeline: Pipeline
    recipe: Recipe
    seed: int
    extra_heads: dict[str, Target] = field(default_factory=dict)
    frozen_layers: int | Literal["half"] | None = None
    calibrate: bool = False
    bundle: bool = False  # whether the saved model holds its encoder
    first_weights: Mapping[str, NDArray[Any]] = field(default_factory=dict)  # from `init_from`

    @classmethod
    def of(cls, config: Config, inputs: Inputs, pipeline: Pipeline) -> Self:
        """The blueprint of a run."""
        return cls(
            pipeline,
            config.model.training,
            config.seed,
            extra_heads=config.model.extra_heads,
            frozen_layers=config.features.frozen_layers,
            calibrate=bool(config.inference and config.inference.calibrate),
            bundle=bool(inputs.encoder and inputs.encoder.bundle),
            first_weights=inputs.previous.require(Network).weights if inputs.previous else {},
        )

    @property
    def network(self) -> Network:
        """The component whose weights are to be trained."""
        return self.pipeline.require(Network)

    def hyperparameters(self) -> dict[str, Any]:
        """The settings as plain values, for loggers and checkpoints."""
        return {
            "model": {"kind": self.network.kind, **self.network.architecture},
            "training": asdict(self.recipe),
            "seed": self.seed,
            "extra_heads": self.extra_heads,
            "frozen_layers": self.frozen_layers,
            "calibrate": self.calibrate,
            "bundle": self.bundle,
        }

    @cached_property
    def files(self) -> dict[str, Tensor]:
        """The saved model's files without the network's weights, each as a tensor of bytes."""
        with TemporaryDirectory() as temporary:
            folder = Path(temporary, "model")
            # An encoder that came from a bundle is nowhere else to be found. Any other is opened again by its name.
            write_model(self.pipeline, folder, bundle=self.pipeline.bundled)
            paths = [path for path in folder.rglob("*") if path.is_file()]
            return {path.relative_to(folder).as_posix(): _to_tensor(path.read_bytes()) for path in paths}

    @classmethod
    def from_checkpoint(cls, checkpoint: Mapping[str, Any], encoder: GivenEncoder, trust_code: bool) -> Self:
        """Refuses a checkpoint that names code, unless `trust_code` is set."""
        settings = checkpoint["hyper_parameters"]
        pipeline = _unpack(checkpoint[FILES_KEY], encoder, trust_code)
        code = sorted(set(_named_code([settings, pipeline.require(Network).architecture])))
        if code and not trust_code:
            raise ModelError(
                f"The checkpoint names code that loading it would run: {', '.join(code)}. "
                "If you trust the checkpoint, pass trust_code=True."
            )
        others = {key: settings[key] for key in ("seed", "extra_heads", "frozen_layers", "calibrate", "bundle")}
        return cls(pipeline, Recipe(**settings["training"]), **others)


def _unpack(files: Mapping[str, Tensor], encoder: GivenEncoder, trust_code: bool) -> Pipeline:
    # Windows cannot remove the word vectors' file, which stays mapped.
    with TemporaryDirectory(ignore_cleanup_errors=True) as temporary:
        folder = Path(temporary).resolve()
        for name, content in files.items():
            path = (folder / name).resolve()
            if not path.is_relative_to(folder):
                raise ModelError(f"The checkpoint is damaged: it names the file {name!r}.")
            path.parent.mkdir(parents=True, exist_ok=True)
            path.write_bytes(content.numpy().tobytes())
        return initialize(read_model(folder, encoder, to_train=True, trust_code=trust_code), folder)


def _to_tensor(content: bytes) -> Tensor:
    return torch.frombuffer(bytearray(content), dtype=torch.uint8) if content else torch.empty(0, dtype=torch.uint8)


def _named_code(node: Any) -> Iterator[str]:
    """Finds each `_target_` in `node`, at any depth, except torch's own optimizers and schedulers."""
    if isinstance(node, Mapping):
        if "_target_" in node and not _IN_TORCH_OPTIM.fullmatch(str(node["_target_"])):
            yield str(node["_target_"])
        node = list(node.values())
    if isinstance(node, list | tuple):
        for child in node:
            yield from _named_code(child)
    elif isinstance(node, str) and "${" in node:  # Hydra would resolve it, and could make a `_target_` of it
        yield node
