"""Files that are not UTF-8."""

import json

import pytest
from helpers import write_files

from dietlite.formats import inspect

PHRASES = {
    "cp1251": ["хочу взять велосипед", "когда вы открыты"],
    "cp1250": ["chcę wypożyczyć rower", "zgubiłem kartę"],
    "cp1254": ["ne zaman açıksınız", "siparişim nerede"],
    "gbk": ["我想租自行车", "你们几点开门"],
    "cp932": ["自転車を借りたい", "予約の表示 a\\b ~"],
    "cp1252": ["où est ma commande", "j’ai payé 20 €"],
    "mac_roman": ["où est ma commande", "annuler la réservation"],
}


def table(texts):
    return "text,intent\r\n" + "".join(f"{text},ask\r\n" for text in texts)


def read(tmp_path, content, **options):
    return inspect(write_files(tmp_path, {"a.csv": content}) / "a.csv", **options)


@pytest.mark.parametrize("plain_rows", [0, 700])
@pytest.mark.parametrize("encoding", PHRASES)
def test_a_table_from_excel_is_read_in_its_own_script(encoding, plain_rows, tmp_path):
    texts = ["where is my card today"] * plain_rows + PHRASES[encoding]
    corpus = read(tmp_path, table(texts).encode(encoding))
    assert [example.text for example in corpus.examples] == texts
    assert f"in line {len(texts) + 1}. If that is wrong" in corpus.warnings[0]


def test_a_named_encoding_serves_a_whole_folder_but_unicode_stays(tmp_path):
    texts = PHRASES["cp932"]  # the second byte of 表 is a backslash
    files = {
        "a.json": json.dumps({"data": [{"text": text, "label": "a"} for text in texts]}, ensure_ascii=False).encode(
            "cp932"
        ),
        "b.csv": table(texts).encode(),
        "c.csv": table(texts).encode("utf-16"),
    }
    corpus = inspect(write_files(tmp_path, files), encoding="cp932")
    assert [example.text for example in corpus.examples] == texts * 3
    assert ["is read as that, not as cp932" in warning for warning in corpus.warnings] == [True, True]


@pytest.mark.parametrize(
    ("content", "encoding", "message"),
    [
        ("text\ndéjà".encode("cp1252"), "utf8", "not UTF-8"),
        (b"\xef\xbb\xbf" + "text\ndéjà".encode("cp1252"), None, "not UTF-8"),
        (b"PK\x03\x04\xff\x00", None, "not UTF-8"),
        (b"text" + b"\0" * 9, None, "not text"),
        (b"text", "klingon", "no text encoding 'klingon'"),
    ],
)
def test_what_cannot_be_text_in_that_encoding_is_refused(content, encoding, message, tmp_path):
    assert message in read(tmp_path, content, encoding=encoding).errors[0]
