import sqlite3
import subprocess
import sys
import time
import zlib
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing

import numpy as np
import pytest

from dietlite.features.encoders import cache
from dietlite.features.encoders.cache import CachedEncoder
from dietlite.text.tokenizer import tokenize

TEXTS = [f"text {number}" for number in range(40)]


class Counting:
    def __init__(self, name="counting", revision="1", width=4):
        self.name, self.revision, self.width, self.seen = name, revision, width, []

    def encode(self, texts, tokens):
        self.seen += texts
        time.sleep(0.01)
        values = [sum(map(ord, text)) for text in texts]
        return [
            (np.full((len(row), self.width), v), np.full(self.width, -v)) for v, row in zip(values, tokens, strict=True)
        ]


def computed(texts, encoder=None, gigabytes=1, variant=""):
    """Encodes through the cache, checks the vectors, and returns the texts that were not in it."""
    encoder, tokens = encoder or Counting(), [tokenize(text) for text in texts]
    found = CachedEncoder(encoder, gigabytes, variant).encode(texts, tokens)
    for pair, expected in zip(found, Counting(width=encoder.width).encode(texts, tokens), strict=True):
        assert [part.tolist() for part in pair] == [part.tolist() for part in expected]
    return encoder.seen


@pytest.fixture
def database(tmp_path):
    return tmp_path / "cache/encodings/v1.sqlite"


def test_each_distinct_text_is_computed_once():
    assert computed(["long text", "a", "long text", "\ud800"]) == ["a", "\ud800", "long text"]
    assert computed(["A", "a", "\ud800"]) == ["A"]


def test_encoders_revisions_and_poolings_are_kept_apart():
    computed(["a"])
    assert computed(["a"], Counting(name="other")) == computed(["a"], Counting(revision="2")) == ["a"]
    assert computed(["a"], variant="cls") == ["a"]


def test_jobs_side_by_side_share_the_work(monkeypatch):
    monkeypatch.setattr(cache, "_TEXTS_AT_ONCE", 4)
    with ThreadPoolExecutor(4) as pool:
        assert sorted(text for seen in pool.map(computed, [TEXTS] * 4) for text in seen) == sorted(TEXTS)


def test_a_job_that_is_killed_while_it_writes_harms_no_other(database):
    computed(TEXTS[:20])
    script = (
        "import sqlite3, sys, filelock; lock = filelock.FileLock(sys.argv[2]); lock.acquire();"
        "database = sqlite3.connect(sys.argv[1]); database.execute('PRAGMA cache_size = 1');"
        "database.execute('UPDATE contents SET content = randomblob(100000)'); print(flush=True); input()"
    )
    command = [sys.executable, "-c", script, database, *database.parent.glob("*.lock")]
    with subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE) as job:
        assert job.stdout.readline()
        job.kill()
    assert computed(TEXTS) == TEXTS[20:]


@pytest.mark.slow
def test_the_size_is_bounded_and_what_was_used_longest_ago_goes(database):
    for text in TEXTS:
        computed([TEXTS[0], text], Counting(width=4096), gigabytes=0.0005)
        assert database.stat().st_size <= 500_000
    assert computed([TEXTS[0], TEXTS[1], TEXTS[-1]], Counting(width=4096)) == [TEXTS[1]]


def test_damage_costs_only_time(database, caplog):
    computed(["a", "b"])
    with closing(sqlite3.connect(database)) as connection, connection:
        connection.execute("UPDATE contents SET content = zeroblob(32) WHERE id = 1")
    assert computed(["a", "b"]) == ["a"]
    database.write_bytes(b"x" * 5000)
    assert computed(["a", "b"]) == ["a", "b"]
    assert "Cannot use the cache" in caplog.text
    assert computed(["a", "b"]) == []


@pytest.mark.parametrize(
    "damage",
    [
        "UPDATE contents SET id = -id; UPDATE contents SET id = 3 + id",  # each key leads to the other's vectors
        "UPDATE contents SET content = 'text'",
        "UPDATE contents SET content = NULL",
        "ALTER TABLE entries RENAME crc TO crb",
    ],
)
def test_entries_that_are_mixed_up_or_malformed_are_computed_again(damage, database):
    computed(["a", "b"])
    with closing(sqlite3.connect(database)) as connection:
        connection.executescript(damage)
    assert computed(["a", "b"]) == ["a", "b"]
    assert computed(["a", "b"]) == []


def test_entries_with_the_checksums_of_earlier_releases_are_used(database):
    computed(["a"])
    with closing(sqlite3.connect(database)) as connection, connection:
        [content] = connection.execute("SELECT content FROM contents").fetchone()
        connection.execute("UPDATE entries SET crc = ?", [zlib.crc32(content)])
    assert computed(["a"]) == []


def test_a_cache_that_cannot_be_written_costs_only_time(tmp_path):
    (tmp_path / "cache").write_text("a file in the way")
    assert computed(["a"]) == computed(["a"]) == ["a"]


def test_clearing_spares_the_downloads(cli, tmp_path):
    computed(["a"])
    (tmp_path / "cache/corpus.txt").write_text("kept")
    assert cli("cache")[1].startswith("0.1 MB in ")
    assert cli("cache", "clear")[0] == 0
    assert computed(["a"]) == ["a"]
    assert (tmp_path / "cache/corpus.txt").exists()
