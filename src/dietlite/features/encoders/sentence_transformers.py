"""How an encoder's authors mean it to be run, as the files of the sentence-transformers library say."""

import json
import logging
import re
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any

from dietlite.errors import DataError
from dietlite.features.encoders.head import ACTIVATIONS, weights_path
from dietlite.features.encoders.hub import Origin, fetch_modules
from dietlite.features.encoders.protocol import Module, Pooling
from dietlite.files import sha256_of

log = logging.getLogger(__name__)

_POOLINGS = {"mean": "mean", "mean_tokens": "mean", "cls": "cls", "cls_token": "cls"}  # in its old and new spellings
_SHORTEST_WINDOW = 8  # subwords
_SENTENCE = "sentence_embedding"  # what a module reads and writes, unless it says otherwise

# The E5 models ask for this prompt on their cards, but in no config. Their `instruct` variants want a task's own.
_E5 = re.compile(r"(?<![a-z0-9])e5-(small|base|large)(?!.*instruct)", re.IGNORECASE)
_E5_PROMPT = "query: "


def own_pooling(
    origin: Origin, sentence: str | None = None, prompt: str | None = None, with_modules: bool = True
) -> Pooling:
    """Returns the encoder's own settings, and warns of any that cannot be followed.

    Args:
        origin: The encoder. One that says nothing gets the mean of its outputs.
        sentence: `mean` or `cls`, in place of its own pooling.
        prompt: What to put before each text, in place of its own prompt.
        with_modules: Whether to follow its modules beyond the pooling: lower case, Dense and Normalize.
    """
    if with_modules:
        fetch_modules(origin)
    entries = _read(origin.folder / "modules.json", list)
    position = next((index for index, entry in enumerate(entries) if _kind(entry) == "Pooling"), None)
    config = {} if position is None else _read(origin.folder / str(entries[position].get("path")) / "config.json", dict)
    modes = _modes(config)
    own_sentence = _POOLINGS.get(modes[0]) if len(modes) == 1 else None
    if position is not None and not (sentence or own_sentence):
        found = f"it pools by {' and '.join(modes)}" if modes else "this copy lacks the config of its pooling"
        log.warning(
            "The mean of %s's outputs is used, though %s. features.pooling chooses mean or cls.", origin.name, found
        )

    # Its later modules were trained on its own pooling, and suit no other.
    has_own_pooling = own_sentence is not None and sentence in (None, own_sentence)
    transformer = _read(origin.folder / "sentence_bert_config.json", dict)
    return Pooling(
        sentence=sentence or own_sentence or "mean",
        max_length=_max_length(transformer, origin),
        prompt=_own_prompt(origin) if prompt is None else prompt,
        pools_prompt=bool(config.get("include_prompt", True)),
        lower_case=with_modules and bool(transformer.get("do_lower_case")),
        modules=tuple(_later_modules(origin, entries)) if with_modules and has_own_pooling else (),
    )


def _own_prompt(origin: Origin) -> str:
    """Its default prompt, or else that for classification. One for search queries alone does not suit a message."""
    path = origin.folder / "config_sentence_transformers.json"
    config = _read(path, dict)
    prompts = config.get("prompts") or {}
    if not isinstance(prompts, dict):
        raise DataError(f"{path} is damaged: expected prompts by name, found {prompts!r}.")
    prompts = {name.lower(): str(text) for name, text in prompts.items() if text}
    prompt = prompts.get(str(config.get("default_prompt_name")).lower()) or prompts.get("classification")
    if not prompt and _E5.search(origin.name):
        prompt = _E5_PROMPT
    if prompt:
        log.info("%s reads each text after the prompt %r. features.prompt changes that.", origin.name, prompt)
    elif prompts:
        log.warning(
            "%s has prompts, but no default, so none is used. Give features.prompt one of %s, or ''.",
            origin.name,
            ", ".join(map(repr, prompts.values())),
        )
    return prompt or ""


def _max_length(config: dict[str, Any], origin: Origin) -> int | None:
    length = config.get("max_seq_length")
    if length is not None and (type(length) is not int or length < _SHORTEST_WINDOW):
        raise DataError(f"{origin.folder}: expected a max_seq_length of {_SHORTEST_WINDOW} or more, found {length!r}.")
    return length


def _later_modules(origin: Origin, entries: Sequence[dict[str, Any]]) -> Iterator[Module]:
    """Yields the modules that follow the pooling, up to the first that cannot be run."""
    is_pooled = False
    for entry in entries:
        kind = _kind(entry)
        if kind in ("Transformer", "Dropout"):  # the latter does nothing outside training
            continue
        if kind == "Pooling":
            is_pooled = True
        elif is_pooled and kind == "Normalize":
            yield Module(kind)
        elif is_pooled and kind == "Dense" and (dense := _dense(origin, str(entry.get("path")))):
            yield dense
        else:
            log.warning(
                "%s runs without its module %s and those after it, so its sentence vectors are not its authors'. "
                "dietlite runs Normalize, and Dense with tanh or no activation from a model.safetensors.",
                origin.name,
                entry.get("path") or kind,
            )
            return


def _dense(origin: Origin, path: str) -> Module | None:
    weights = weights_path(origin.folder, path)
    config = _read(weights.with_name("config.json"), dict)
    activation = str(config.get("activation_function", "Tanh")).rpartition(".")[2]
    is_on_sentence = all(config.get(f"module_{end}_name") in (None, _SENTENCE) for end in ("input", "output"))
    if config and weights.is_file() and activation in ACTIVATIONS and is_on_sentence and not config.get("use_residual"):
        return Module("Dense", path, activation, sha256_of(weights))
    return None


def _kind(entry: dict[str, Any]) -> str:
    return str(entry.get("type")).rpartition(".")[2]


def _modes(config: dict[str, Any]) -> list[str]:
    """Returns the pooling modes. Older releases have a switch for each, such as `pooling_mode_cls_token`."""
    named = config.get("pooling_mode")
    if named:
        return list(map(str, named)) if isinstance(named, list) else [str(named)]
    switches = [key for key, is_on in config.items() if key.startswith("pooling_mode_") and is_on]
    return [key.removeprefix("pooling_mode_") for key in switches]


def _read(path: Path, kind: type) -> Any:
    """Returns a file's object, or its list of objects. A missing file is an empty one."""
    if not path.is_file():
        return kind()
    try:
        content = json.loads(path.read_bytes())
    except ValueError as error:
        raise DataError(f"{path} is damaged: {error}.") from error
    objects = content if isinstance(content, list) else [content]
    if not isinstance(content, kind) or not all(isinstance(one, dict) for one in objects):
        raise DataError(f"{path} is damaged: it is not as sentence-transformers writes it.")
    return content
