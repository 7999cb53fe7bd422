"""Which reader a file gets."""

import re
from collections.abc import Callable, Sequence
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

from dietlite.errors import DataError
from dietlite.formats.collector import Collector
from dietlite.formats.corpora.conll import looks_like_conll, read_conll
from dietlite.formats.corpora.lines import SEQ_FILES, looks_like_fasttext, read_fasttext, read_seq
from dietlite.formats.corpora.media import looks_like_media, read_media
from dietlite.formats.decoding import preview
from dietlite.formats.json_files import holds_json_examples, peek_json, read_json, read_json_lines
from dietlite.formats.rasa.legacy import looks_like_markdown, read_markdown
from dietlite.formats.rasa.nlu_yaml import looks_like_yaml, read_yaml
from dietlite.formats.services import lex, lu, snips
from dietlite.formats.tables.delimited import looks_like_table, read_delimited
from dietlite.formats.tables.parquet import read_parquet
from dietlite.formats.tables.workbook import read_workbook

EXPECTED = (
    "Expected Rasa's .yml, .md or .json; .jsonl; .csv, .tsv, .xlsx or .parquet; .conll; seq.in; the export of an "
    "annotation tool or a service; or a folder or .zip with such files."
)
# Files that may well hold examples, and how to get them in.
OTHER_FORMATS = {
    **dict.fromkeys([".xls", ".xlsb", ".ods", ".numbers"], "Save it as .xlsx or .csv"),
    ".arrow": "Load it with datasets, and pass the rows to dietlite.fit",
    ".blob": "Export the Dialogflow CX agent again, with the data format JSON",
    ".spacy": "Write each Doc's to_json() as a line of a .jsonl file",
    ".zip": "Name the zip file itself, or unpack it",
}
_LEX_PART = re.compile('"(sampleUtterances|enumerationValues|slotTypeConfigurations)"')
TABBED = re.compile(r"\A\s*+([^\t\n]++\t[^\n]++\n){2}")  # a table without a header


class Format(NamedTuple):
    """How to read a kind of file."""

    read: Callable[[Path, Collector], None]
    recognises: Callable[[Path, Collector], bool] | None = None  # where a project has other files with the same ending


def _is_snips_yaml(path: Path) -> bool:
    """Tells whether a file is YAML in Snips's format, and not in Rasa's."""
    if path.suffix.lower() not in (".yml", ".yaml"):
        return False
    text = preview(path)
    return snips.looks_like_yaml_dataset(text) and not looks_like_yaml(text)


def _read_yaml(path: Path, collector: Collector) -> None:
    if _is_snips_yaml(path):
        snips.read_yaml_dataset([path], collector)
    else:
        read_yaml(path, collector)


def _read_text(path: Path, collector: Collector) -> None:
    """Reads a `.txt` by its content. Excel's "Unicode text" is a table, and MEDIA's files are columns."""
    text = preview(path)
    if looks_like_fasttext(text):
        read_fasttext(path, collector)
    elif looks_like_conll(text) and not looks_like_table(text):
        read_conll(path, collector)
    elif looks_like_table(text) or collector.columns.chosen or TABBED.match(text):
        read_delimited(path, collector)
    elif text.strip():
        raise DataError(
            "expected a table with a header, fastText's __label__NAME, or a word and its tag on each line. "
            "Messages without labels are for `dietlite triage` and dataset.unlabelled="
        )


def holds_lines(path: Path) -> bool:
    """Tells whether a file is in no format of examples, and so can only have a message on each line."""
    if not path.is_file() or path.suffix.lower() != ".txt":
        return path.is_file() and not has_known_ending(path)
    text = preview(path)
    return not any(test(text) for test in (looks_like_conll, looks_like_table, looks_like_fasttext, TABBED.match))


def has_known_ending(path: Path) -> bool:
    """Tells whether a file's ending stands for a format, also one that must be converted first."""
    return format_of(path) is not None or path.suffix.lower() in OTHER_FORMATS


def _by_text(*tests: Callable[[str], object]) -> Callable[[Path, Collector], bool]:
    def recognises(path: Path, _: Collector) -> bool:
        text = preview(path)
        return any(test(text) for test in tests)

    return recognises


_FORMATS = {
    **dict.fromkeys([".yml", ".yaml"], Format(_read_yaml, _by_text(looks_like_yaml))),
    **dict.fromkeys([".jsonl", ".ndjson"], Format(read_json_lines)),
    **dict.fromkeys([".csv", ".tsv", ".tab"], Format(read_delimited)),
    **dict.fromkeys([".xlsx", ".xlsm"], Format(read_workbook)),
    **dict.fromkeys([".conll", ".iob", ".iob2", ".bio"], Format(read_conll)),
    ".parquet": Format(read_parquet),
    ".lu": Format(lambda path, collector: lu.read_lu([path], collector)),
    ".md": Format(read_markdown, _by_text(looks_like_markdown)),
    ".json": Format(read_json, holds_json_examples),
    ".xml": Format(read_media, _by_text(looks_like_media)),
    ".txt": Format(_read_text, _by_text(looks_like_conll, looks_like_table, looks_like_fasttext)),
}


def format_of(path: Path) -> Format | None:
    """Returns the format that a file's name stands for."""
    if path.name in SEQ_FILES:
        return Format(read_seq, lambda path, _: path.with_name(SEQ_FILES[0]).exists())
    return _FORMATS.get(path.suffix.lower())


def joint_reader(path: Path, collector: Collector) -> Callable[[Sequence[Path], Collector], None] | None:
    """Returns the reader of a file whose templates are filled from other files of its kind, if it is such a one."""
    suffix = path.suffix.lower()
    with suppress(DataError):  # it comes again when the file is read by itself
        if suffix == ".json" and _LEX_PART.search(preview(path)) and lex.is_v1_part(peek_json(path, collector)):
            return lex.read_v1_parts
        if _is_snips_yaml(path):
            return snips.read_yaml_dataset
    return lu.read_lu if suffix == ".lu" else None


def read_file(path: Path, collector: Collector) -> None:
    """Reads a file that the user has named, so it must be in a known format."""
    with collector.labelled_file(path):
        known = format_of(path)
        if known is None:
            advice = OTHER_FORMATS.get(path.suffix.lower())
            raise DataError(f"it is not in a known format. {advice or EXPECTED}")
        known.read(path, collector)
