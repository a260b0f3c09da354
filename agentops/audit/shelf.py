"""Holds more rows of a report than fit in memory."""

import sqlite3
from collections.abc import Iterator
from typing import Generic, Protocol, TypeVar

import msgspec

_MOST_IN_MEMORY = 5000
_CACHE_KIB = 48_000  # Enough for the index of a million rows, which is written in random order.


class Dated(Protocol):
    id: str
    time: str


R = TypeVar("R", bound=Dated)


class Shelf(Generic[R]):
    """Rows by id, which are listed newest first. Edit the row that `get` returns before the next `add`."""

    def __init__(self, kind: type[R]) -> None:
        self._decoder = msgspec.msgpack.Decoder(kind)
        self._in_memory: dict[str, R] = {}
        # Without a name, SQLite makes a temporary file, and only once its own cache is full.
        self._db = sqlite3.connect("")
        self._db.execute(f"PRAGMA cache_size = -{_CACHE_KIB}")
        self._db.execute("CREATE TABLE shelf (id TEXT UNIQUE, time TEXT, row BLOB)")

    def add(self, row: R) -> None:
        if len(self._in_memory) >= _MOST_IN_MEMORY:
            self._put_away()
        self._in_memory[row.id] = row

    def get(self, row_id: str) -> R | None:
        if row_id not in self._in_memory:
            for (stored,) in self._db.execute("SELECT row FROM shelf WHERE id = ?", (row_id,)):
                self._in_memory[row_id] = self._decoder.decode(stored)
        return self._in_memory.get(row_id)

    def __len__(self) -> int:
        self._put_away()
        return int(self._db.execute("SELECT count(*) FROM shelf").fetchone()[0])

    def __iter__(self) -> Iterator[R]:
        self._put_away()
        self._db.execute("CREATE INDEX IF NOT EXISTS by_time ON shelf (time)")
        for (stored,) in self._db.execute("SELECT row FROM shelf ORDER BY time DESC, rowid DESC"):
            yield self._decoder.decode(stored)

    def _put_away(self) -> None:
        rows = ((row.id, row.time, msgspec.msgpack.encode(row)) for row in self._in_memory.values())
        self._db.executemany(
            "INSERT INTO shelf VALUES (?, ?, ?) ON CONFLICT (id) DO UPDATE SET row = excluded.row", rows
        )
        self._in_memory = {}
