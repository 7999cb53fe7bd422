"""What a sentence-transformers model says of its own use: its pooling, and the longest text that it was made for."""

import json
import logging
from pathlib import Path
from typing import Any

from dietlite.errors import DataError
from dietlite.features.encoders.hub import Origin

log = logging.getLogger(__name__)

_DEFAULT_POOLING = "mean"
_POOLINGS = {"mean": "mean", "mean_tokens": "mean", "cls": "cls", "cls_token": "cls"}  # in its old and new spellings
_SHORTEST_WINDOW = 8  # subwords


def own_pooling(origin: Origin) -> str:
    """Returns `mean` or `cls`, as the model was trained. A model that does not say gets the mean."""
    modules = _read(origin.folder / "modules.json", list)
    paths = [module.get("path") for module in modules if str(module.get("type")).endswith(".Pooling")]
    if not paths:
        return _DEFAULT_POOLING
    modes = _modes(_read(origin.folder / str(paths[0]) / "config.json", dict))
    if len(modes) == 1 and modes[0] in _POOLINGS:
        return _POOLINGS[modes[0]]
    found = f"it pools by {' and '.join(modes)}" if modes else f"this copy lacks {paths[0]}/config.json"
    log.warning(
        "The mean of %s's outputs is used, though %s. features.pooling chooses mean or cls.", origin.name, found
    )
    return _DEFAULT_POOLING


def own_max_length(origin: Origin) -> int | None:
    """Returns the most subwords that the model reads at once, if it says."""
    path = origin.folder / "sentence_bert_config.json"
    length = _read(path, dict).get("max_seq_length")
    if length is not None and (type(length) is not int or length < _SHORTEST_WINDOW):
        raise DataError(f"{path}: expected a max_seq_length of {_SHORTEST_WINDOW} or more, found {length!r}.")
    return length


def _modes(config: dict[str, Any]) -> list[str]:
    """Older releases have a switch for each mode, such as `pooling_mode_cls_token`."""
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
