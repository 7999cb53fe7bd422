"""A bounded store of bytes on disk, shared by all jobs.

SQLite makes each write whole or absent, even if a job is killed. The store only saves time, so whatever goes wrong with
it is a warning, and what it cannot give is missing.
"""

import logging
import sqlite3
import time
import zlib
from collections.abc import Iterator, Mapping, Sequence
from contextlib import closing, contextmanager, suppress
from pathlib import Path

log = logging.getLogger(__name__)

_WAIT_SECONDS = 60
# After these the file may be sound. Any other error means that it is damaged.
_OUTSIDE_CAUSES = (
    sqlite3.SQLITE_BUSY,
    sqlite3.SQLITE_CANTOPEN,
    sqlite3.SQLITE_FULL,
    sqlite3.SQLITE_IOERR,
    sqlite3.SQLITE_LOCKED,
    sqlite3.SQLITE_NOMEM,
    sqlite3.SQLITE_PERM,
    sqlite3.SQLITE_READONLY,
    sqlite3.SQLITE_TOOBIG,
)
_SCHEMA = """
    PRAGMA page_size = 16384;
    PRAGMA auto_vacuum = FULL;
    CREATE TABLE IF NOT EXISTS entries (id INTEGER PRIMARY KEY, key BLOB UNIQUE, used REAL, size INTEGER, crc INTEGER);
    CREATE TABLE IF NOT EXISTS contents (id INTEGER PRIMARY KEY, content BLOB);  -- apart, as `used` changes often
    CREATE TRIGGER IF NOT EXISTS together AFTER DELETE ON entries BEGIN DELETE FROM contents WHERE id = old.id; END;
"""
_SIZE = """
    SELECT (page_count - freelist_count) * page_size FROM pragma_page_count, pragma_freelist_count, pragma_page_size
"""
_DROP_OLDEST = """
    DELETE FROM entries WHERE id IN (
        SELECT id FROM (SELECT id, sum(size) OVER (ORDER BY used, id) - size AS older FROM entries) WHERE older < ?
    )
"""


class Store:
    """A cache of bytes by key. Beyond `limit` bytes on disk, the least recently used entries go."""

    def __init__(self, path: Path, limit: float) -> None:
        self.path = path
        self.limit = limit
        self._warned = False

    def get(self, keys: Sequence[bytes]) -> dict[bytes, bytes]:
        """The entries that are there and match their checksums."""
        found = {}
        query = "SELECT content, crc FROM entries JOIN contents USING (id) WHERE key = ?"
        with self._with_warnings(), self._transaction() as database:
            for key in keys:
                row = database.execute(query, [key]).fetchone()
                if row is None:
                    continue
                content, checksum = row
                if _is_whole(key, content, checksum):
                    found[key] = content
                else:
                    self._warn("an entry is damaged")
            database.executemany("UPDATE entries SET used = ? WHERE key = ?", [(time.time(), key) for key in found])
        return found

    def put(self, contents: Mapping[bytes, bytes]) -> None:
        """Adds or replaces these entries."""
        with self._with_warnings(), self._transaction() as database:
            for key, content in contents.items():
                database.execute("DELETE FROM entries WHERE key = ?", [key])
                entry = [key, time.time(), len(content), _checksum(key, content)]
                number = database.execute("INSERT INTO entries VALUES (NULL, ?, ?, ?, ?)", entry).lastrowid
                database.execute("INSERT INTO contents VALUES (?, ?)", [number, content])
            self._trim(database)

    def _trim(self, database: sqlite3.Connection) -> None:
        while (excess := database.execute(_SIZE).fetchone()[0] - self.limit) > 0:
            if not database.execute(_DROP_OLDEST, [excess]).rowcount:
                break

    @contextmanager
    def _transaction(self) -> Iterator[sqlite3.Connection]:
        self.path.parent.mkdir(parents=True, exist_ok=True)
        with closing(sqlite3.connect(self.path, timeout=_WAIT_SECONDS)) as database, database:
            database.executescript(f"{_SCHEMA} BEGIN IMMEDIATE;")
            yield database

    @contextmanager
    def _with_warnings(self) -> Iterator[None]:
        try:
            yield
        except OSError as error:
            self._warn(error)
        except (sqlite3.Error, UnicodeError) as error:  # SQLite's message may quote the damaged bytes
            self._warn(error)
            primary_code = getattr(error, "sqlite_errorcode", 0) & 0xFF
            if primary_code not in _OUTSIDE_CAUSES:
                with suppress(OSError):
                    self.path.unlink()

    def _warn(self, cause: object) -> None:
        if not self._warned:
            log.warning("Cannot use the cache %s: %s. Vectors are computed again.", self.path, cause)
        self._warned = True


def _checksum(key: bytes, content: bytes) -> int:
    """The checksum of an entry and its key, since a damaged index can lead to another entry that is intact."""
    return zlib.crc32(content, zlib.crc32(key))


def _is_whole(key: bytes, content: object, checksum: object) -> bool:
    if not isinstance(content, bytes):  # damage can change a value's type
        return False
    return checksum == _checksum(key, content) or checksum == zlib.crc32(content)  # the latter from earlier releases
