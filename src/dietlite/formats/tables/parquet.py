"""Parquet, as Hugging Face and pandas write it."""

import json
from pathlib import Path
from types import SimpleNamespace
from typing import Any

from dietlite.errors import DataError
from dietlite.formats.archive import CELL_BYTES, Allowance
from dietlite.formats.collector import Collector
from dietlite.formats.decoding import read_bytes
from dietlite.formats.rows.memory import read_rows, with_class_names

_ADVICE = "Load it with pandas or datasets, and pass the rows to dietlite.fit"
_ROWS_AT_ONCE = 256


def read_parquet(path: Path, collector: Collector) -> None:
    """Reads the rows. Hugging Face stores the names of numbered labels beside them."""
    import pyarrow  # takes a while

    try:
        rows, metadata = _load(read_bytes(path), collector)
        if b"huggingface" in metadata:
            features = json.loads(metadata[b"huggingface"], object_hook=_as_feature).get("info", {}).get("features")
            rows = [with_class_names(row, features) for row in rows]
    except (pyarrow.ArrowException, OSError, ValueError, LookupError, AttributeError) as error:
        raise DataError(f"this is not a whole Parquet file: {error}") from error
    read_rows(rows, collector, path, from_table=b"huggingface" not in metadata)


def _load(content: bytes, collector: Collector) -> tuple[list[Any], dict[bytes, bytes]]:
    """Loads the table. The pages, the count of values and their texts are each checked against the limit first."""
    import pyarrow.parquet

    footer = pyarrow.parquet.read_metadata(pyarrow.BufferReader(content))
    leaves = [footer.schema.column(index) for index in range(footer.num_columns)]
    unread = {leaf.path.partition(".")[0] for leaf in leaves if _is_bulk(leaf)}
    collector.pass_over(*map(repr, sorted(unread)))

    allowance = Allowance(len(content), _ADVICE)
    allowance.spend(CELL_BYTES * footer.num_rows)
    repeated = set()  # the columns that store each distinct text once
    for group in map(footer.row_group, range(footer.num_row_groups)):
        for chunk in map(group.column, range(group.num_columns)):
            if chunk.path_in_schema.partition(".")[0] not in unread:
                allowance.spend(max(chunk.total_uncompressed_size, 0) + CELL_BYTES * max(chunk.num_values, 0))
            if chunk.has_dictionary_page:
                repeated.add(chunk.path_in_schema)

    file = pyarrow.parquet.ParquetFile(pyarrow.BufferReader(content), read_dictionary=list(repeated))
    rows = []
    for batch in file.iter_batches(_ROWS_AT_ONCE, columns=[n for n in file.schema_arrow.names if n not in unread]):
        allowance.spend(sum(map(_text_bytes, batch.columns)))
        rows += batch.to_pylist()
    return rows, footer.metadata or {}


def _is_bulk(leaf: Any) -> bool:
    """Tells whether a column holds recordings, pictures or embeddings, which are not read."""
    is_binary = leaf.physical_type.endswith("BYTE_ARRAY") and leaf.logical_type.type not in ("STRING", "JSON", "ENUM")
    return is_binary or (
        leaf.physical_type in ("FLOAT", "DOUBLE") and leaf.path.count(".") == 2 and ".list." in leaf.path
    )


def _text_bytes(array: Any) -> int:
    """Returns what a column holds with each repeated text written out."""
    from pyarrow import compute, types

    if types.is_struct(array.type):
        return sum(map(_text_bytes, array.flatten()))
    if types.is_nested(array.type):
        return _text_bytes(array.values)
    if types.is_dictionary(array.type) and not types.is_primitive(array.type.value_type):
        return compute.sum(compute.binary_length(array.dictionary).take(array.indices)).as_py() or 0
    return array.nbytes


def _as_feature(fields: dict[str, Any]) -> Any:
    """Returns what a Dataset would have for a feature that is stored as JSON."""
    if fields.get("_type") == "ClassLabel":
        return SimpleNamespace(int2str=fields["names"].__getitem__)
    return SimpleNamespace(feature=fields["feature"]) if "_type" in fields and "feature" in fields else fields
