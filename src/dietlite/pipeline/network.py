"""The neural network, which gives the first intents and entities. `training/` fits its weights, with Lightning."""

from collections import defaultdict
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, field
from pathlib import Path
from typing import TYPE_CHECKING, Any, Protocol, Self

import numpy as np
from numpy.typing import NDArray
from safetensors.numpy import load_file, save

from dietlite.arithmetic import rounded, softmax, to_logits
from dietlite.errors import ModelError
from dietlite.features.sentence import Sentence
from dietlite.labels import Choices, Floats, Labels, Output
from dietlite.pipeline.component import Component, state_from_files, state_to_files
from dietlite.pipeline.doc import Doc
from dietlite.schema import Entity
from dietlite.text.tags import to_span
from dietlite.threads import count_threads

if TYPE_CHECKING:
    from dietlite.pipeline.pipeline import Pipeline

WEIGHTS_FILE = "weights.safetensors"
GRAPH_FILE = "network.onnx"
_BATCH_TOKENS = 512
_WORTH_THREADS = 128  # texts


class Runtime(Protocol):
    """Computes a network's output."""

    embedding_width: int | None  # None for an export of format 3 or earlier, which gives no embeddings

    def run(self, sentences: Sequence[Sentence]) -> Output:
        """The sentences have the same count of tokens, and at least one."""


@dataclass(eq=False)
class Network(Component):
    """Sets `doc.logits` and `doc.entities`. In a pipeline it is named by its kind, such as `diet`."""

    name = "network"

    kind: str
    architecture: dict[str, Any]
    weights: dict[str, NDArray[Any]] = field(default_factory=dict)  # empty until it is trained
    graph: bytes | None = None  # if it was exported; `weights` then has only what is outside the graph

    @property
    def custom_code(self) -> str | None:
        """The name of the user's own transformer, if the network has one."""
        transformer = self.architecture.get("transformer")
        return str(transformer["_target_"]) if transformer else None

    def initialize(self, pipeline: "Pipeline") -> None:
        self._labels = pipeline.labels
        if not self.weights:
            return
        try:
            self._runtime = self._open_runtime(pipeline)
        except (ValueError, TypeError, LookupError, AttributeError, ArithmeticError) as error:
            raise ModelError(f"The model is damaged: its manifest does not describe its weights. {error}") from error

    def __call__(self, docs: Sequence[Doc]) -> None:
        for batch, output in self._run(docs):
            annotate(batch, output, self._labels)

    def embed(self, docs: Sequence[Doc]) -> NDArray[np.float32]:
        """`[docs, width]`: the vector from which the network reads each doc's intent. A blank one has zeros."""
        width = self._runtime.embedding_width
        if width is None:
            raise ModelError("This export has no sentence vectors, as an earlier release made it. Export it again.")
        row_of = {doc: row for row, doc in enumerate(docs)}
        vectors = np.zeros((len(docs), width), np.float32)
        for batch, output in self._run([doc for doc in docs if doc.tokens]):
            vectors[[row_of[doc] for doc in batch]] = output.embeddings
        return vectors

    def to_files(self, name: str) -> dict[str, bytes]:
        files = state_to_files({"kind": self.kind, "architecture": self.architecture}, name)
        files[WEIGHTS_FILE] = save(self.weights)
        if self.graph:
            files[GRAPH_FILE] = self.graph
        return files

    @classmethod
    def from_files(cls, name: str, files: Callable[[str], Path | None]) -> Self:
        return cls.with_weights_from(files, **state_from_files(files, name))

    @classmethod
    def with_weights_from(cls, files: Callable[[str], Path | None], kind: str, architecture: dict[str, Any]) -> Self:
        """A network with the weights and the graph of a saved model. All format versions keep those alike."""
        weights = files(WEIGHTS_FILE)
        if weights is None:
            raise ValueError(f"it has no file {WEIGHTS_FILE}")
        graph = files(GRAPH_FILE)
        return cls(kind, dict(architecture), load_file(weights), graph.read_bytes() if graph else None)

    def _open_runtime(self, pipeline: "Pipeline") -> Runtime:
        """onnxruntime, or torch if the network has a part of the user's own. Both take a while to import."""
        if not self.custom_code:
            from dietlite.runtime.onnx.runtime import OnnxRuntime

            return OnnxRuntime(self, pipeline.featurizer.sizes, self._labels)
        try:
            from dietlite.runtime.torch_runtime import TorchRuntime
        except ModuleNotFoundError as error:
            raise ModelError(f"The model's own transformer needs {error.name}. Install dietlite in full.") from error
        return TorchRuntime(self, pipeline.featurizer.sizes, self._labels)

    def _run(self, docs: Sequence[Doc]) -> Iterator[tuple[list[Doc], Output]]:
        """Each batch, and the network's output for it."""
        batches = list(equally_long(docs))
        inputs = ([doc.features for doc in batch] for batch in batches)
        if len(docs) < _WORTH_THREADS or count_threads() == 1:
            yield from zip(batches, map(self._runtime.run, inputs), strict=True)
            return
        with ThreadPoolExecutor(count_threads()) as threads:  # they run the network while the caller decodes
            yield from zip(batches, threads.map(self._runtime.run, inputs), strict=True)


def annotate(docs: Sequence[Doc], output: Output, labels: Labels) -> None:
    """Writes a network's output for these docs into them."""
    if output.intents is not None:
        for doc, logits in zip(docs, to_logits(output.intents, labels.multi_intent), strict=True):
            doc.logits = logits
    first = 0
    for doc in docs:
        doc.entities = list(_decode_entities(doc, output, first, labels))
        first += len(doc.tokens)


def _decode_entities(doc: Doc, output: Output, first: int, labels: Labels) -> Iterator[Entity]:
    """`first` is the row of the doc's first token. An entity is as sure as its least sure token."""
    if output.tags is None or output.marginals is None:
        return
    for chunk in labels.tags.decode(output.tags[first : first + len(doc.tokens)].tolist()):
        span = to_span(chunk, doc.tokens, doc.text)
        if span.start == span.end:  # only an apostrophe that the speller put in
            continue
        rows = slice(first + chunk.first, first + chunk.stop)
        found: dict[str, Any] = {"confidence": rounded(output.marginals[rows].min())}
        for kind, logits in output.details.items():
            found |= _choose_detail(kind, span.entity, logits[rows], labels.details[kind])
        yield Entity(span.start, span.end, span.entity, span.value, **found)


def _choose_detail(kind: str, entity: str, logits: Floats, choices: Choices) -> dict[str, Any]:
    """The entity's tokens vote among the roles or groups that its type has had."""
    own = [index for index, (owner, _) in enumerate(choices) if owner == entity]
    if not own:
        return {}
    probabilities = softmax(logits[:, own].mean(axis=0))
    name = choices[own[probabilities.argmax()]][1]
    return {} if name is None else {kind: name, f"{kind}_confidence": rounded(probabilities.max())}


def equally_long(docs: Sequence[Doc]) -> Iterator[list[Doc]]:
    """Batches without padding, so that a text's arithmetic is the same in any batch."""
    by_length = defaultdict(list)
    for doc in docs:
        by_length[len(doc.tokens)].append(doc)
    for length, of_length in by_length.items():
        size = max(_BATCH_TOKENS // length, 1)
        for start in range(0, len(of_length), size):
            yield of_length[start : start + size]
