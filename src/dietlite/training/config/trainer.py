"""The settings under `trainer`: dietlite's own, and any other argument of Lightning's `Trainer`.

torch and Lightning are imported only to check them, as `model=linear` does without both.
"""

import inspect
from dataclasses import field
from difflib import get_close_matches
from typing import Any, Self

from pydantic import ConfigDict, TypeAdapter, ValidationError, field_validator, model_validator
from pydantic.dataclasses import dataclass

from dietlite.models.architecture import CLOSED, Size
from dietlite.training.config.fields import check_target

_OWN_TRAINER = "For that, use dietlite.lightning.build with a Trainer of your own"
# The arguments that dietlite must set itself, and why.
REFUSED = {
    "callbacks": "add each with +callbacks.NAME._target_=CLASS",
    "logger": "add each with +logger.NAME._target_=CLASS, or use logger=csv",
    "default_root_dir": "that is the run's folder, so set hydra.run.dir",
    "strategy": f"dietlite starts the processes itself, and trainer.devices=N trains with DDP. {_OWN_TRAINER}",
    "num_nodes": f"a run is on one machine, though a sweep's jobs may be on many. {_OWN_TRAINER}",
    "plugins": f"dietlite's own start its processes and write its checkpoints safely. {_OWN_TRAINER}",
    "use_distributed_sampler": "the data module gives each process its part of every batch",
    "reload_dataloaders_every_n_epochs": "the batches are dealt anew for each epoch",
    "limit_test_batches": "the saved model is scored on the whole test split, without the Trainer",
    "limit_predict_batches": "a run does not call Trainer.predict",
    "barebones": "it would switch off the checkpoints and the logs that a run's folder has",
    "model_registry": "dietlite uploads nothing",
}
# The other precisions would keep the weights themselves in 16 or fewer bits.
_PRECISIONS = ("32", "32-true", "64", "64-true", "16", "16-mixed", "bf16", "bf16-mixed")
_OWN = ("accelerator", "max_epochs", "devices", "graph")
_ABOVE_ZERO = (
    *("max_steps", "limit_train_batches", "accumulate_grad_batches"),
    *("check_val_every_n_epoch", "val_check_interval"),
)
_MAY_BE_UNLIMITED = ("max_steps", "num_sanity_val_steps")  # by -1

# An argument, and those that it takes the place of in Lightning.
_OUTRANKED = {
    "fast_dev_run": (
        *("max_steps", "limit_train_batches", "limit_val_batches"),
        *("val_check_interval", "check_val_every_n_epoch", "num_sanity_val_steps"),
    ),
    "overfit_batches": ("limit_train_batches", "limit_val_batches"),
}
_NOT_IN_A_GRAPH = ("precision", "gradient_clip_val", "accumulate_grad_batches", "detect_anomaly")


@dataclass(frozen=True, config=CLOSED)
class TrainerConfig:
    """The settings under `trainer`. `arguments` has all keys that are not named here, for Lightning's `Trainer`.

    Attributes:
        accelerator: `auto`, `cpu`, or `gpu`, which is the same as `cuda`.
        max_epochs: Exactly this many epochs, with no early stop. `null` leaves it to `model.training`.
        devices: The GPUs or CPU processes that share each batch.
        graph: On CUDA, record the step once and replay it as a graph.
    """

    accelerator: str
    max_epochs: Size | None
    devices: Size = 1
    graph: bool = False
    arguments: dict[str, Any] = field(default_factory=dict)

    @model_validator(mode="before")
    @classmethod
    def _gather_arguments(cls, node: Any) -> Any:
        import torch

        if not isinstance(node, dict):
            return node
        own = {key: node[key] for key in _OWN if key in node}
        if own.get("devices") in ("auto", -1):
            own["devices"] = 1 if own.get("accelerator") == "cpu" else max(torch.cuda.device_count(), 1)
        return own | {"arguments": {key: value for key, value in node.items() if key not in _OWN}}

    @field_validator("accelerator")
    @classmethod
    def _choose_device(cls, accelerator: str) -> str:
        import torch

        if accelerator not in ("auto", "cpu", "gpu", "cuda"):
            raise ValueError(
                f"expected auto, cpu, gpu or cuda, found {accelerator!r}. Other devices lack sparse gradients"
            )
        if accelerator in ("gpu", "cuda") and not torch.cuda.is_available():
            raise ValueError(
                f"{accelerator} was asked for, but torch {torch.__version__} finds no GPU. Use cpu or auto"
            )
        return "cuda" if accelerator != "cpu" and torch.cuda.is_available() else "cpu"

    @field_validator("devices", mode="before")
    @classmethod
    def _is_a_count(cls, devices: Any) -> Any:
        if isinstance(devices, list):
            raise ValueError("expected a count of devices. CUDA_VISIBLE_DEVICES chooses among the GPUs")
        return devices

    @field_validator("arguments")
    @classmethod
    def _are_lightning_arguments(cls, arguments: dict[str, Any]) -> dict[str, Any]:
        problems: list[Any] = []
        for name, value in arguments.items():
            try:
                _check_argument(name, value)
            except ValueError as error:
                problems.append({"type": "value_error", "loc": (name,), "input": value, "ctx": {"error": error}})
        if problems:
            raise ValidationError.from_exception_data("trainer", problems)
        return arguments

    @model_validator(mode="after")
    def _each_has_its_effect(self) -> Self:
        given = self.arguments
        for name, outranked in _OUTRANKED.items():
            if given.get(name) and (ignored := [other for other in outranked if other in given]):
                raise ValueError(f"with {name}, Lightning would ignore {ignored[0]}. Leave one out")
        if "gradient_clip_algorithm" in given and not given.get("gradient_clip_val"):
            raise ValueError("gradient_clip_algorithm needs a gradient_clip_val")
        if self.graph and (ignored := [name for name in _NOT_IN_A_GRAPH if name in given]):
            raise ValueError(f"graph records the whole step, so {ignored[0]} cannot change it. Leave one out")
        if given.get("sync_batchnorm") and not (self.accelerator == "cuda" and self.devices > 1):
            raise ValueError("sync_batchnorm is for several GPUs")
        if given.get("benchmark") and self.accelerator != "cuda":
            raise ValueError("benchmark tunes cuDNN, so it needs a GPU")
        if str(given.get("precision")) in ("16", "16-mixed") and self.accelerator != "cuda":
            raise ValueError("precision=16-mixed needs a GPU. On the CPU, use bf16-mixed")
        return self


def _check_argument(name: str, value: Any) -> None:
    """Checks a value against Lightning's types. It would itself accept `detect_anomaly=maybe`."""
    from pytorch_lightning import Trainer

    parameters = inspect.signature(Trainer).parameters
    if name in REFUSED:
        raise ValueError(f"this cannot be set: {REFUSED[name]}")
    if name not in parameters:
        close = get_close_matches(name, [*parameters, *_OWN], n=1)
        raise ValueError("there is no such setting" + (f". The nearest is {close[0]}" if close else ""))
    if name == "precision" and value is not None and str(value) not in _PRECISIONS:
        raise ValueError(
            f"expected 32-true, 64-true, bf16-mixed or 16-mixed, found {value!r}. "
            "Weights in fewer bits would lose the optimizer's small steps"
        )
    if name == "profiler" and isinstance(value, dict):
        check_target(value)
        return
    annotation = parameters[name].annotation
    try:
        TypeAdapter(annotation, config=ConfigDict(arbitrary_types_allowed=True)).validate_python(value, strict=True)
    except ValidationError:
        raise ValueError(f"expected {inspect.formatannotation(annotation)}, found {value!r}") from None
    if not isinstance(value, int | float) or (value == -1 and name in _MAY_BE_UNLIMITED):
        return
    if value < 0 or (value == 0 and name in _ABOVE_ZERO):
        raise ValueError(f"expected {'more than 0' if name in _ABOVE_ZERO else '0 or more'}, found {value!r}")
