"""What a component is, and what it learns from."""

import inspect
import json
from abc import ABC, abstractmethod
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import TYPE_CHECKING, Any, ClassVar, Self, TypeVar

import numpy as np
from safetensors.numpy import load_file, save

from dietlite.corpus import Resources
from dietlite.data.privacy import Privacy
from dietlite.features.encoders.protocol import Encoder
from dietlite.files import to_json
from dietlite.labels import Labels
from dietlite.pipeline.doc import Doc
from dietlite.schema import Example

if TYPE_CHECKING:
    from dietlite.pipeline.pipeline import Pipeline

State = dict[str, Any]
Item = TypeVar("Item")


@dataclass
class TrainingData:
    """What a component is fitted to.

    Attributes:
        examples: The training split.
        resources: The synonyms, regexes, lookup tables and responses that came with it.
        pipeline: The model that is being trained. The components before the present one are fitted already.
        pieces: The examples as the classifiers get them, with very long ones cut into pieces.
        known: Those, and the augmented examples whose words are real. The vocabulary is made of these.
        lists: By name, the lookup tables, and the synonyms if they count as listed values.
        privacy: The words of the examples that the saved model must not give away.
        unlabelled: Messages without labels, to learn from.
        encoder: What computes the pretrained vectors. It is None if there is none, or if it is fine-tuned.
        augmented: The examples that augmentation has made.
    """

    examples: Sequence[Example]
    resources: Resources
    pipeline: "Pipeline"
    pieces: Sequence[Example]
    known: Sequence[Example]
    lists: dict[str, list[str]]
    privacy: Privacy = field(default_factory=Privacy)
    unlabelled: Sequence[str] = ()
    encoder: Encoder | None = None
    augmented: Sequence[Example] = ()
    _docs: dict[tuple[str, tuple[str, ...]], Doc] = field(default_factory=dict, repr=False)

    @property
    def labels(self) -> Labels:
        """The intents and entity types that the model learns."""
        return self.pipeline.labels

    def docs(self, examples: Sequence[Example]) -> list[Doc]:
        """A doc for each example, with its tokens and features. They are computed once, so do not change them."""
        messages = [(example.text, example.expect) for example in examples]
        new = {message: Doc(*message) for message in messages if message not in self._docs}
        self.pipeline.featurize(list(new.values()), self.encoder)
        self._docs |= new
        return [self._docs[message] for message in messages]


class Component(ABC):
    """One step of a model. It is fitted to the training data, changes docs, and is saved with the model.

    Only `__call__` is required. The parameters of `__init__` are both the component's settings and its saved state:
    each must be kept in an attribute of the same name, as a dataclass does. `fit` sets such attributes. Their values
    may be whatever JSON holds, or NumPy arrays.

    Attributes:
        name: What `model.components`, the trace and `disable=` call it. Yours is named by its key in the settings.
        before: The component that yours runs before, such as `"fallback"`. By default it runs after all others.
    """

    name: ClassVar[str]
    before: ClassVar[str | None] = None

    def fit(self, data: TrainingData, previous: Self | None) -> None:  # noqa: B027
        """Learns from the data.

        Args:
            data: The examples, and what came with them.
            previous: With `init_from`, the same component of the earlier model.
        """

    def initialize(self, pipeline: "Pipeline") -> None:  # noqa: B027
        """Builds what is needed to run but is not saved, such as an index. It is called after fitting and loading.

        Args:
            pipeline: The model that it is part of. `pipeline.labels.intents` has the intents in the order of
                `doc.logits`.
        """

    def calibrate(self, docs: Sequence[Doc], examples: Sequence[Example]) -> None:  # noqa: B027
        """Tunes itself on the validation split.

        Args:
            docs: A doc for each example, which has been through all components before this one.
            examples: The examples, with their gold labels.
        """

    @abstractmethod
    def __call__(self, docs: Sequence[Doc]) -> None:
        """Changes the docs in place. Several threads may call it at once.

        Args:
            docs: A batch of messages, of which none is blank.
        """

    def has_work(self) -> bool:
        """Whether it could ever change a doc. One that could not is left out of the model."""
        return True

    def state(self) -> State:
        """The arguments that would make this component again."""
        return {name: getattr(self, name) for name in inspect.signature(type(self)).parameters}

    def to_files(self, name: str) -> dict[str, bytes]:
        """Its files in a saved model, by their paths."""
        return state_to_files(self.state(), name)

    @classmethod
    def from_files(cls, name: str, files: Callable[[str], Path | None]) -> Self:
        """The reverse of `to_files`. `files` finds a file of the model, if it has one of that name."""
        return cls(**state_from_files(files, name))


def state_to_files(state: State, name: str) -> dict[str, bytes]:
    """The arrays as safetensors, and all else as JSON."""
    arrays = {key: np.ascontiguousarray(value) for key, value in state.items() if isinstance(value, np.ndarray)}
    others = {key: value for key, value in state.items() if key not in arrays}
    files = {f"components/{name}.json": to_json(others).encode()}
    if arrays:
        files[f"components/{name}.safetensors"] = save(arrays)
    return files


def state_from_files(files: Callable[[str], Path | None], name: str) -> State:
    """The reverse of `state_to_files`."""
    others = files(f"components/{name}.json")
    if others is None:
        raise ValueError(f"it has no file components/{name}.json")
    arrays = files(f"components/{name}.safetensors")
    return {**json.loads(others.read_bytes()), **(load_file(arrays) if arrays else {})}


def extended(earlier: Iterable[Item], later: Iterable[Item]) -> list[Item]:
    """For a warm start: the earlier items keep their places, and the later ones that are new follow."""
    return list(dict.fromkeys([*earlier, *later]))
