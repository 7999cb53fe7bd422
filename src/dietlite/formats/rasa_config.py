"""A Rasa project's folder, and what applies of its config.yml: the fallback, extraction by patterns, and Duckling."""

import os
from pathlib import Path
from typing import Any

from yaml import Node

from dietlite.corpus import RASA_AMBIGUITY_THRESHOLD, RASA_THRESHOLD, DucklingSettings, Extraction
from dietlite.errors import DataError
from dietlite.formats.collector import Collector
from dietlite.formats.yaml_nodes import fields_of, is_null, items_of, line_of, parse_documents, text_of, value_of

CONFIGS = ("config.yml", "config.yaml")
DOMAINS = ("domain.yml", "domain.yaml", "domain")
_RASA_KEYS = {"pipeline", "policies", "recipe", "assistant_id"}


def is_project(folder: Path) -> bool:
    """Tells whether a folder is a Rasa project."""
    return (folder / "data").is_dir() and any((folder / name).exists() for name in CONFIGS + DOMAINS)


def project_of(path: Path) -> Path:
    """Returns the Rasa project in whose `data` a file or folder lies. Without one, it is the folder itself."""
    path = Path(os.path.abspath(path))  # noqa: PTH100  (links stay as they are)
    folder = path if path.is_dir() else path.parent
    around = (one.parent for one in (folder, *folder.parents) if one.name == "data")
    return next(filter(is_project, around), folder)


def read_config(path: Path, collector: Collector) -> None:
    """Notes the pipeline's settings in the collector's resources, and the other components as not read."""
    resources = collector.corpus.resources
    for document in parse_documents(collector.text(path)):
        fields = fields_of(document)
        pipeline = fields.get("pipeline")
        if pipeline is None and _RASA_KEYS.isdisjoint(fields):  # some other program's config.yml
            continue
        if pipeline is None or is_null(pipeline) or not pipeline.value:
            resources.pipeline = "default"
            continue
        resources.pipeline = "own"
        if isinstance(pipeline.value, str):  # the name of an old template
            continue
        for component in items_of(pipeline, "a list of components"):
            with collector.line(line_of(component)):
                settings = fields_of(component, "a component such as '- name: DIETClassifier'")
                _read_component(settings, _text(fields.copy(), "language"), collector)


def _read_component(settings: dict[str, Node], language: str | None, collector: Collector) -> None:
    """Reads one component of the pipeline, with Rasa's defaults."""
    resources = collector.corpus.resources
    name = text_of(settings.pop("name")) if "name" in settings else "without a name"
    if name.endswith("FallbackClassifier"):
        resources.threshold = _share(settings, "threshold", RASA_THRESHOLD)
        resources.ambiguity_threshold = _share(settings, "ambiguity_threshold", RASA_AMBIGUITY_THRESHOLD)
    elif name.endswith("RegexEntityExtractor"):
        defaults = {"use_regexes": True, "use_lookup_tables": True, "case_sensitive": False}
        resources.extraction = Extraction(*(_switch(settings, key, default) for key, default in defaults.items()))
    elif name.endswith(("DucklingEntityExtractor", "DucklingHTTPExtractor")):
        resources.duckling = _duckling(settings, language, resources.duckling)
    else:
        collector.pass_over(f"the component {name}")
        return
    collector.pass_over(*(f"{key} of {name}" for key in settings))


def _duckling(settings: dict[str, Node], language: str | None, earlier: DucklingSettings | None) -> DucklingSettings:
    """Reads a DucklingEntityExtractor. A pipeline may have several, whose dimensions add up."""
    listed = settings.pop("dimensions", None)
    dimensions = None
    if listed is not None and not is_null(listed) and listed.value:
        dimensions = tuple(map(text_of, items_of(listed, "a list of dimensions, such as [time, number]")))
    own = DucklingSettings(dimensions, _text(settings, "locale") or language, _text(settings, "timezone"))
    if earlier is None:
        return own
    dimensions = earlier.dimensions and dimensions and earlier.dimensions + dimensions
    return DucklingSettings(dimensions, earlier.locale or own.locale, earlier.timezone or own.timezone)


def _text(settings: dict[str, Node], key: str) -> str | None:
    node = settings.pop(key, None)
    return None if node is None or is_null(node) else text_of(node)


def _share(settings: dict[str, Node], key: str, default: float) -> float:
    text = text_of(settings.pop(key)) if key in settings else str(default)
    try:
        if 0 <= float(text) <= 1:
            return float(text)
    except ValueError:
        pass
    raise DataError(f"expected a number from 0 to 1 for {key}, found {text!r}")


def _switch(settings: dict[str, Node], key: str, default: bool) -> bool:
    value: Any = value_of(settings.pop(key)) if key in settings else default
    if not isinstance(value, bool):
        raise DataError(f"expected true or false for {key}, found {value!r}")
    return value
