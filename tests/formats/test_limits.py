"""Small files that stand for a great deal are refused before that is made."""

import io
import random
import re
import zipfile

import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from helpers import write_files
from openpyxl import Workbook

from dietlite import DataError, Example, limits
from dietlite.formats import inspect
from dietlite.text.regexes import compile_regex

DELTA = "DELTA_BYTE_ARRAY"  # stores only how each text differs from the one before
HEADER = '<row><c t="str"><v>text</v></c><c t="str"><v>intent</v></c></row>'


def zipped(files, method=zipfile.ZIP_DEFLATED):
    content = io.BytesIO()
    with zipfile.ZipFile(content, "w", method) as archive:
        for name, text in files.items():
            archive.writestr(name, text)
    return content.getvalue()


def workbook(rows, after="", sheets=1):
    """A workbook whose sheet has this XML below its header."""
    content = io.BytesIO()
    Workbook().save(content)
    with zipfile.ZipFile(content) as archive:
        files = {name: archive.read(name).decode() for name in archive.namelist()}
    data = f"<sheetData>{HEADER}{rows}</sheetData>{after}"
    files["xl/worksheets/sheet1.xml"] = re.sub(
        "<sheetData.*?(/>|</sheetData>)", data, files["xl/worksheets/sheet1.xml"]
    )
    files["xl/workbook.xml"] = re.sub("<sheet .*?/>", lambda sheet: sheet[0] * sheets, files["xl/workbook.xml"])
    return zipped(files)


def row(line, *cells):
    return (
        f'<row r="{line}">' + "".join(f'<c r="{at}{line}" t="str"><v>{text}</v></c>' for at, text in cells) + "</row>"
    )


def parquet(texts, **options):
    content = io.BytesIO()
    pq.write_table(pa.table({"text": texts}), content, compression="zstd", store_schema=False, **options)
    return content.getvalue()


def repeated(text, count):
    return pa.DictionaryArray.from_arrays(pa.repeat(0, count), [text])


def read(tmp_path, name, content):
    return inspect(write_files(tmp_path, {name: content}) / name)


@pytest.mark.parametrize(
    "pattern",
    [
        "(?x)((a{1000}) {1000}) {1000}",
        "(?x)(a{1 000}) # a ( comment\n {1 000}",
        "(?V1x)(a{1000})\u2003{1000}",
        "((a{999})(?#x){999}){999}",
        "(a{999}[[:alpha:](]){999}",
        "(?:" * 30 + "a" + ")+" * 30,
        "(" * 30 + "a" + "){1,2}" * 30,
        "(?fi)[\0-\U0010ffff]{9000}",
        "()" * 10_000,
    ],
    ids=range(9),
)
def test_a_regex_is_measured_in_any_syntax(pattern):
    with pytest.raises(DataError, match="repeats are written out"):
        compile_regex(pattern)


def test_regexes_are_measured_together(tmp_path, monkeypatch):
    monkeypatch.setattr("dietlite.formats.collector.ALL_REGEXES_SIZE", 250)
    corpus = read(tmp_path, "a.yml", "nlu:\n- regex: r\n  examples:\n  - a{100}\n  - b{100}\n  - c{100}\n")
    assert corpus.resources.regexes == {"r": ["a{100}", "b{100}"]}
    assert "line 6: together, the regexes are over the limit" in corpus.errors[0]


@pytest.mark.parametrize(
    ("name", "make", "message"),
    [
        ("a.zip", lambda: zipped({"a.json": "[" + "{}," * 10**6 + "{}]"}), "times its packed size"),
        ("a.zip", lambda: zipped({"a.csv": "\n" * 3 * 10**6, "b": random.Random(0).randbytes(10**5)}), "packed size"),
        ("a.zip", lambda: zipped({f"{number}.csv": "\n" * 10**5 for number in range(30)}), "packed size"),
        ("a.zip", lambda: zipped({"a.csv": "text,intent"}, zipfile.ZIP_BZIP2), "compressed in an unusual way"),
        ("a.xlsx", lambda: workbook(row(2 * 10**9, ("A", "hi"))), "has a row 2,000,000,000"),
        ("a.xlsx", lambda: workbook("<row/>" * 10**6), "packed size"),
        ("a.xlsx", lambda: workbook("", sheets=50), "stored as one"),
        ("a.xlsx", lambda: workbook("<row>" + "<c><v>1</v></c>" * 999 + "</row>" + HEADER * 999), "stray cells"),
        (
            "a.xlsx",
            lambda: workbook(HEADER * 999, "<mergeCells>" + '<mergeCell ref="A1:A999"/>' * 999 + "</mergeCells>"),
            "stray cells",
        ),
        ("a.parquet", lambda: parquet(["a" * 10**7]), "packed size"),
        ("a.parquet", lambda: parquet(pa.nulls(10**6, pa.string())), "packed size"),
        ("a.parquet", lambda: parquet(repeated("a" * 10**5, 10**4)), "packed size"),
        ("a.parquet", lambda: parquet(pa.ListArray.from_arrays([0, 10**4], repeated("a" * 10**5, 10**4))), "packed"),
        ("a.parquet", lambda: parquet(["a" * 10**4] * 999, use_dictionary=False, column_encoding=DELTA), "packed size"),
    ],
    ids=range(14),
)
def test_a_compressed_file_may_not_hold_much_more_than_its_size(name, make, message, tmp_path):
    (error,) = read(tmp_path, name, make()).errors
    assert message in error


def test_a_sparse_sheet_costs_only_its_cells_and_loses_none(tmp_path):
    rows = row(limits.SHEET_ROWS, ("A", "bye"), ("B", "leave")) + row(7, ("A", "hi"), ("B", "greet"), ("XFD", "note"))
    corpus = read(tmp_path, "a.xlsx", workbook(rows))
    assert corpus.examples == [Example("hi", "greet"), Example("bye", "leave")]
    assert "line 7: a column without a name" in corpus.warnings[0]


def test_a_file_that_is_all_errors_is_not_read_to_its_end(tmp_path, monkeypatch):
    monkeypatch.setattr("dietlite.formats.collector.FILE_ERRORS", 5)
    corpus = inspect(write_files(tmp_path, {"a.jsonl": "{}\n" * 99, "0.csv": "text,intent\nhi,greet\nhm,"}))
    assert (len(corpus.errors), corpus.examples) == (7, [Example("hi", "greet"), Example("hm")])
    assert "a.jsonl: it has over 5 errors" in corpus.errors[-1]


@pytest.mark.parametrize("control", ["\u202e", "\x9b", "\x1b", "\u2066"])
def test_check_prints_no_control_character(control, cli, tmp_path):
    rows = f"text,intent,n{control}\nto [a](b{control}c),x{control}y,1\n"
    write_files(tmp_path, {f"d{control}/a{control}.csv": rows + rows + "a,b,c,d\n"})
    _, out, err = cli("data", "check", f"d{control}")
    assert control not in out + err
    assert f"x{control.encode('unicode_escape').decode()}y" in out
