"""JSON lines and CSV."""

import csv
import io
import re
from collections.abc import Sequence

from dietlite.data.corpus import Record, Resources
from dietlite.data.readers.inline import to_inline
from dietlite.data.readers.tables.table import FORMULA
from dietlite.data.writers.losses import Losses
from dietlite.storage import to_json

_UNKEPT = re.compile("[\0\r\ud800-\udfff]|\n\ufeff")  # in a cell


def write_jsonl(records: Sequence[Record], resources: Resources, losses: Losses) -> str:
    losses.note_resources(resources)
    return "".join(to_json(record.example.to_dict()) + "\n" for record in records)


def write_csv(records: Sequence[Record], resources: Resources, losses: Losses) -> str:
    """Entities are marked in the text. Where that cannot be, they are offsets in a third column."""
    losses.note_resources(resources)
    rows = []
    for record in records:
        example, marked = record.example, to_inline(record.example)
        if _UNKEPT.search(example.text + (example.intent or "")):
            losses.leave_out(record, "with a control character")
        elif marked and marked == marked.strip() and (marked, example.intent) != ("text", "intent"):
            rows.append([marked, example.intent or ""])
        else:
            rows.append([example.text, example.intent or "", to_json(example.to_dict()["entities"])])
    header = ["text", "intent", "entities"][: max(map(len, rows), default=2)]
    out = io.StringIO()
    plain, quoted = (csv.writer(out, lineterminator="\n", quoting=how) for how in (csv.QUOTE_MINIMAL, csv.QUOTE_ALL))
    for row in (header, *rows):
        cells = [f"'{cell}" if FORMULA.match(cell) else cell for cell in row] + [""] * (len(header) - len(row))
        # A spreadsheet that splits at semicolons or tabs would find a formula in the middle of a bare cell.
        (quoted if any(re.search("^[ \ufeff]|[;\t]", cell) for cell in cells) else plain).writerow(cells)
    return out.getvalue()
