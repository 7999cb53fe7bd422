"""What applies of a Rasa project's config.yml: the fallback's thresholds, and extraction by patterns."""

from pathlib import Path
from typing import Any

from yaml import Node

from dietlite.data.corpus import Extraction
from dietlite.data.readers.collector import Collector
from dietlite.data.readers.yaml_nodes import fields_of, items_of, line_of, parse_documents, text_of, value_of
from dietlite.errors import DataError


def read_config(path: Path, collector: Collector) -> None:
    for document in parse_documents(collector.text(path)):
        pipeline = fields_of(document).get("pipeline")
        if pipeline is None or isinstance(pipeline.value, str):  # Rasa's default, or the name of an old template
            continue
        for component in items_of(pipeline, "a list of components"):
            with collector.line(line_of(component)):
                _read_component(fields_of(component, "a component such as '- name: DIETClassifier'"), collector)


def _read_component(settings: dict[str, Node], collector: Collector) -> None:
    """The defaults are Rasa's."""
    resources = collector.corpus.resources
    name = text_of(settings.pop("name")) if "name" in settings else "without a name"
    if name.endswith("FallbackClassifier"):
        resources.threshold = _share(settings, "threshold", 0.3)
        resources.ambiguity_threshold = _share(settings, "ambiguity_threshold", 0.1)
    elif name.endswith("RegexEntityExtractor"):
        defaults = {"use_regexes": True, "use_lookup_tables": True, "case_sensitive": False}
        resources.extraction = Extraction(*(_switch(settings, key, default) for key, default in defaults.items()))
    else:
        collector.pass_over(f"the component {name}")
        return
    collector.pass_over(*(f"{key} of {name}" for key in settings))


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
