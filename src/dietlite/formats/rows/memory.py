"""Rows in memory: `Example`s, dicts, a pandas DataFrame or a Hugging Face Dataset. Neither library is imported."""

import math
from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path
from typing import Any

from dietlite.errors import DataError
from dietlite.formats.collector import Collector
from dietlite.formats.examples import shown
from dietlite.formats.rows.row import parse_cells, read_row
from dietlite.schema import Example


def is_table(source: object) -> bool:
    """Tells whether `source` is a DataFrame."""
    return hasattr(source, "columns") and hasattr(source, "notna")


def rows_of(source: Any) -> list[Any]:
    """Returns the items of a source. Those of a DataFrame or a Dataset are dicts."""
    if is_table(source):
        if not source.columns.is_unique:
            raise DataError(f"Two columns of the DataFrame have the same name: {shown(list(source.columns))}.")
        return source.astype(object).where(source.notna(), None).to_dict("records")
    if isinstance(getattr(source, "features", None), Mapping):
        return [with_class_names(_plain(row), source.features) for row in source]
    if isinstance(source, Mapping):
        raise DataError(
            f"Expected paths or rows, found a mapping with the keys {shown(list(source))}. "
            'Put one row in a list, or choose one split, as in dataset["train"].'
        )
    if isinstance(source, bytes) or not isinstance(source, Iterable):
        raise DataError(f"Expected a path, a list of paths, or rows, found {shown(source)}.")
    return list(source)


def read_rows(rows: Sequence[Any], collector: Collector, name: Path | str, from_table: bool) -> None:
    """Reads each row as a line of JSONL is read. A DataFrame's rows are read as those of a CSV file are."""
    with collector.labelled_file(name, unit="row"):
        for number, row in enumerate(rows, 1):
            with collector.row(number):
                if isinstance(row, Example):
                    read_row(_plain(row.to_dict()), collector)
                elif _is_empty(row):
                    continue
                elif from_table:
                    read_row(parse_cells(_plain(row), collector), collector, is_table=True)
                else:
                    read_row(_plain(row), collector)


def _is_empty(row: Any) -> bool:
    return isinstance(row, Mapping) and all(value is None for value in row.values())


def _plain(value: Any) -> Any:
    """Returns a value as JSON would hold it, without numpy's types and NaN."""
    if hasattr(value, "tolist"):
        value = value.tolist()
    if isinstance(value, Mapping):
        return {str(key): _plain(item) for key, item in value.items()}
    if isinstance(value, list | tuple):
        return [_plain(item) for item in value]
    if isinstance(value, float) and math.isnan(value):
        return None
    if isinstance(value, float) and value.is_integer():  # one gap turns a column of whole numbers into floats
        return int(value)
    return value


def with_class_names(value: Any, feature: Any) -> Any:
    """Replaces the numbers of each `ClassLabel` by their names. A Dataset writes -1 where there is no label."""
    if isinstance(value, int) and hasattr(feature, "int2str"):
        return feature.int2str(value) if value >= 0 else None
    if isinstance(value, list):
        inner = feature[0] if isinstance(feature, list) else getattr(feature, "feature", feature)
        return [with_class_names(item, inner) for item in value]
    if isinstance(value, dict):
        fields = getattr(feature, "feature", feature)
        if isinstance(fields, Mapping):
            return {key: with_class_names(item, fields.get(key)) for key, item in value.items()}
    return value
