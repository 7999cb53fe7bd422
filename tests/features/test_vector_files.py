import gzip
import json
import zipfile
from pathlib import Path

import numpy as np
import pytest
from helpers import GLOVE, TINY, assert_answers_as_recorded

import dietlite
from dietlite import DataError
from dietlite.features import vector_files
from dietlite.features.vector_files import read_vectors

PLAIN = "café 1 2\n10 0.5 -1e-1\n"


def read(content, name="vectors.txt"):
    Path(name).write_bytes(content.encode() if isinstance(content, str) else content)
    return read_vectors(Path(name))


@pytest.mark.parametrize(
    "content",
    [
        PLAIN,
        "2 2\ncafé 1 2 \n10 0.5 -1e-1 \n",  # word2vec and fastText
        "\ufeff2 2\r\ncafé 1 2\r\n\r\n10 0.5 -1e-1",
        PLAIN.replace(" ", "\t"),
        PLAIN.encode("utf-16"),
    ],
)
def test_each_way_to_write_a_table_gives_the_same_vectors(content):
    vectors = read(content)
    assert vectors.words == ["café", "10"]
    assert vectors.table.tolist() == np.array([[1, 2], [0.5, -0.1]], np.float16).tolist()


def test_packed_files_are_read():
    with zipfile.ZipFile("v.zip", "w") as archive:
        archive.writestr("v.vec", PLAIN)
    assert read(gzip.compress(PLAIN.encode()), "v.vec.gz").words == read_vectors(Path("v.zip")).words == ["café", "10"]


def test_a_word_may_hold_spaces_of_any_kind():
    assert read("a 1 2\n. . . 3 4\n\xa0 5 6\nb\x85c 7 8\n").words == ["a", ". . .", "\xa0", "b\x85c"]


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ("a 1 2\nb 1\n", "line 2: expected a word and 2 numbers, found 1"),
        ("a 1 2\nb 0.1 0.2 0.3\n", "line 2: expected a word and 2 numbers, found 3"),
        ("a 1 2\nb 1 2 3\n", "line 2: expected a word and 2 numbers, found 3"),
        ("a,1,2\n", "line 1: expected a word and its numbers"),
        ("a 1 x\n", "line 1: expected a word and then numbers"),
        ("a 1 nan\n", "line 1: a value is not finite"),
        ("a 1 1e6\n", "line 1: a value is not finite"),
        ("é 1 2\n".encode("latin-1"), "line 1: this is not UTF-8"),
        ("", "holds no vectors"),
    ],
)
def test_malformed_vectors_are_refused_each_time(content, message):
    for _ in range(2):
        with pytest.raises(DataError, match=message):
            read(content)


def test_fewer_words_than_the_header_announces_is_a_warning(caplog):
    assert read("3 2\na 1 2\n").words == ["a"]
    assert "announces 3 words, but 1 follow" in caplog.text


def test_a_file_is_parsed_once_and_mapped_until_its_content_changes(monkeypatch):
    read(PLAIN)
    assert read(PLAIN.replace("1 2", "3 4")).table[0].tolist() == [3, 4]
    monkeypatch.setattr(vector_files, "_parse", None)
    assert isinstance(read(PLAIN, "renamed.txt").table.base, np.memmap)


def test_a_damaged_or_unusable_cache_costs_only_time(tmp_path, monkeypatch):
    read(PLAIN)
    next(tmp_path.rglob("*.float16")).write_bytes(b"x")
    assert read(PLAIN).table[0].tolist() == [1, 2]
    monkeypatch.setenv("DIETLITE_CACHE", "vectors.txt")
    assert read(PLAIN).table[0].tolist() == [1, 2]


@pytest.mark.parametrize("suffix", ["float16", "json"])
def test_a_flipped_bit_anywhere_in_the_cache_is_noticed(suffix, tmp_path, caplog):
    expected = read(PLAIN).table.tolist()
    cached = next(tmp_path.rglob(f"*.{suffix}"))
    whole = cached.read_bytes()
    for at in range(min(len(whole), 60)):  # the rest is the checksum itself
        cached.write_bytes(whole[:at] + bytes([whole[at] ^ 1]) + whole[at + 1 :])
        vectors = read(PLAIN)
        assert (vectors.words, vectors.table.tolist()) == (["café", "10"], expected)
    assert "The cached copy of vectors.txt is damaged" in caplog.text


def test_a_cached_table_without_a_checksum_gets_one_quietly(tmp_path, caplog):
    read(PLAIN)
    index = next(tmp_path.rglob("*.json"))
    index.write_text(json.dumps({"width": 2, "words": ["café", "10"]}))
    assert read(PLAIN).table[0].tolist() == [1, 2]
    assert "sha256" in json.loads(index.read_bytes())
    assert not caplog.text


@pytest.mark.slow
@pytest.mark.parametrize("features", ["sparse", "glove"])
def test_a_model_outlives_the_users_vectors_and_the_cache(features, cli, tmp_path):
    Path("mine.vec").write_text(f"5 3\n{GLOVE}")
    metrics = dietlite.fit("run", {**TINY, "features": features, "features.vectors": "mine.vec"})
    assert metrics["features"] == (["sparse", "mine.vec"] if features == "sparse" else ["mine.vec"])
    Path("mine.vec").unlink()
    assert cli("cache", "clear")[0] == 0
    assert not list((tmp_path / "cache").rglob("*"))
    assert_answers_as_recorded(dietlite.load("run"), Path("run"))
