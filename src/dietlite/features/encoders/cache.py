"""A frozen encoder's vectors, computed once for each text."""

import hashlib
from collections.abc import Iterator, Mapping, Sequence
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path

import numpy as np
from filelock import FileLock
from tqdm import tqdm

from dietlite.data.download import cache_folder
from dietlite.features.encoders.protocol import Encoder, Encoding, encode
from dietlite.features.encoders.store import Store
from dietlite.files import to_json
from dietlite.text.tokenizer import Token

ENCODINGS_FILES = r"v1\.sqlite(-journal)?|[0-9a-f]{16}\.lock"  # the names that `dietlite cache clear` deletes

_TEXTS_AT_ONCE = 512
_WAIT_SECONDS = 120


def encodings_folder() -> Path:
    """Where encoders' vectors are cached."""
    return cache_folder() / "encodings"


class CachedEncoder:
    """Encodes only what is not in the cache. `variant` is whatever else the vectors depend on."""

    def __init__(self, encoder: Encoder, gigabytes: float, variant: str = "") -> None:
        self.name = encoder.name
        self.revision = encoder.revision
        self.width = encoder.width
        self._encoder = encoder
        self._identity = hashlib.sha256(to_json([self.name, self.revision, self.width, variant]).encode()).hexdigest()
        self._store = Store(encodings_folder() / "v1.sqlite", gigabytes * 1e9)

    def encode(self, texts: Sequence[str], tokens: Sequence[Sequence[Token]]) -> list[Encoding]:
        """Returns the encoder's vectors, from the cache where it has them.

        The rest are computed in batches by length.
        """
        order = sorted(range(len(texts)), key=lambda index: len(texts[index]))
        found: dict[str, Encoding] = {}
        with tqdm(total=len(texts), desc="Encoding", unit=" texts", leave=False, delay=1, disable=None) as bar:
            for start in range(0, len(order), _TEXTS_AT_ONCE):
                chunk = {texts[index]: tokens[index] for index in order[start : start + _TEXTS_AT_ONCE]}
                with self._locked():
                    found |= self._encode_chunk(chunk)
                bar.update(len(chunk))
        return [found[text] for text in texts]

    def _encode_chunk(self, chunk: Mapping[str, Sequence[Token]]) -> dict[str, Encoding]:
        keys = {text: hashlib.sha256(to_json([self._identity, text, chunk[text]]).encode()).digest() for text in chunk}
        stored = self._store.get(list(keys.values()))
        missing = [text for text in chunk if keys[text] not in stored]
        if missing:
            encodings = encode(self._encoder, missing, [chunk[text] for text in missing])
            fresh = {keys[text]: np.vstack(pair).tobytes() for text, pair in zip(missing, encodings, strict=True)}
            self._store.put(fresh)
            stored |= fresh
        # A row for each token, and last the sentence's.
        tables = {text: np.frombuffer(stored[key], np.float32).reshape(-1, self.width) for text, key in keys.items()}
        return {text: Encoding(table[:-1], table[-1]) for text, table in tables.items()}

    @contextmanager
    def _locked(self) -> Iterator[None]:
        """A lock, so that parallel jobs do not compute the same text. The system frees it if a job is killed."""
        with ExitStack() as stack:
            with suppress(OSError):  # a timeout too
                stack.enter_context(FileLock(self._store.path.with_name(f"{self._identity[:16]}.lock"), _WAIT_SECONDS))
            yield
