"""Tables of records that are found by key, for a projection whose wrong answer would do harm.

Every read is checked. A record carries a checksum of its number and content. The checksum of each bucket of postings
is kept in a table of its own, so that a posting which is lost is noticed too. Damage raises SQLite's own error, on
which a cache starts again.
"""

import sqlite3
from collections.abc import Iterable
from zlib import crc32

from agentops.store.postings import Postings, in_order

# Numbers start at random, so that those of a table that was thrown away find nothing in the next.
SCHEMA = """
    CREATE TABLE records (number INTEGER PRIMARY KEY, content BLOB, checksum INTEGER);
    CREATE TABLE buckets (number INTEGER PRIMARY KEY, postings BLOB);
    CREATE TABLE checksums (bucket INTEGER PRIMARY KEY, checksum INTEGER);
    CREATE TABLE last_number AS SELECT random() & 0x7FFFFFFF AS number
"""


class RecordWriter:
    """Adds records within one transaction. They can be found once `finish` has been called."""

    def __init__(self, db: sqlite3.Connection) -> None:
        self._db = db
        self._postings = Postings()
        self._last = last_number(db)

    def add(self, keys: Iterable[str], clock: int, content: bytes) -> None:
        self._last += 1
        self._db.execute("INSERT INTO records VALUES (?, ?, ?)", (self._last, content, crc32(content, self._last)))
        self._postings.add(keys, clock, self._last)

    def finish(self) -> None:
        for number, added in sorted(self._postings.buckets.items()):
            postings = in_order(RecordReader(self._db).bucket(number) + added)
            self._db.execute("INSERT OR REPLACE INTO buckets VALUES (?, ?)", (number, postings))
            self._db.execute("INSERT OR REPLACE INTO checksums VALUES (?, ?)", (number, crc32(postings, number)))
        self._db.execute("UPDATE last_number SET number = ?", (self._last,))


class RecordReader:
    def __init__(self, db: sqlite3.Connection) -> None:
        self._db = db

    def bucket(self, number: int) -> bytes:
        query = """SELECT (SELECT postings FROM buckets WHERE number = ?1),
            (SELECT checksum FROM checksums WHERE bucket = ?1)"""
        postings, checksum = self._db.execute(query, (number,)).fetchone()
        if postings is None and checksum is None:
            return b""
        return _checked(number, postings, checksum)

    def contents(self, numbers: list[int]) -> list[bytes]:
        query = "SELECT value, content, checksum FROM json_each(?) LEFT JOIN records ON number = value ORDER BY key"
        return [_checked(*row) for row in self._db.execute(query, (str(numbers),))]


def last_number(db: sqlite3.Connection) -> int:
    """It has a table of its own: were the last records lost, SQLite would give their numbers to new ones."""
    (number,) = db.execute("SELECT max(number) FROM last_number").fetchone()
    if not isinstance(number, int):
        raise sqlite3.DatabaseError("the last record's number is lost")
    return number


def _checked(number: int, content: object, checksum: object) -> bytes:
    if not isinstance(content, bytes) or crc32(content, number) != checksum:
        raise sqlite3.DatabaseError("a row does not match its checksum")
    return content
