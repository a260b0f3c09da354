"""One SQLite file in the git directory, which may vanish, rot or be read-only at any time."""

import contextlib
import os
import sqlite3
import zlib
from collections.abc import Callable, Iterator
from typing import Any, ClassVar, TypeVar

from agentops.git.repo import Repo

IN_MEMORY = ":memory:"

_BUSY_SECONDS = 300
_UNWRITABLE = ("SQLITE_READONLY", "SQLITE_CANTOPEN", "SQLITE_FULL", "SQLITE_IOERR", "SQLITE_PERM", "SQLITE_BUSY")
# SQLite quotes a garbled schema in its error message, which Python then fails to decode.
_FAILURES = (sqlite3.DatabaseError, UnicodeDecodeError, OSError)

T = TypeVar("T")


def folder_of(repo: Repo, area: str) -> str:
    """`cache` holds what can be worked out again. `local` holds this clone's own notes, which `ao rebuild` keeps."""
    return os.path.join(repo.common_dir, "agentops", area)


class Cache:
    """Subclasses give a `name` and a `schema`, and raise `version` when the meaning of the rows changes."""

    name: ClassVar[str]
    schema: ClassVar[str]
    version: ClassVar[int] = 1
    area: ClassVar[str] = "cache"

    def __init__(self, repo: Repo) -> None:
        self.repo = repo
        self._db: sqlite3.Connection | None = None
        # Two releases can share a repository, such as `ao` and pre-commit's copy. Each keeps to its own file.
        self.file = os.path.join(
            folder_of(repo, self.area), f"{self.name}-{zlib.crc32(self.signature().encode()):08x}.sqlite"
        )

    def signature(self) -> str:
        return f"{self.version}{self.schema}"

    def prepare(self, db: sqlite3.Connection) -> None:
        """Set a newly opened database up."""

    def rows(self, sql: str, *parameters: object) -> list[Any]:
        return self.use(lambda db: db.execute(sql, parameters).fetchall())

    def value(self, sql: str, *parameters: object) -> Any:
        """The first column of the first row, or None."""
        rows = self.rows(sql, *parameters)
        return rows[0][0] if rows else None

    def use(self, action: Callable[[sqlite3.Connection], T]) -> T:
        """A damaged file is replaced. One that cannot be written is replaced by a copy in memory."""
        for open_database in (self._open_file, self._open_new_file):
            try:
                return action(self._db or self._opened(open_database))
            except _FAILURES as error:
                self.close()
                if isinstance(error, OSError) or getattr(error, "sqlite_errorname", "").startswith(_UNWRITABLE):
                    break
        try:
            return action(self._opened(self._open_copy))
        except _FAILURES:
            self.close()
        return action(self._opened(self._open_empty))

    def close(self) -> None:
        if self._db:
            self._db.close()
        self._db = None

    def create(self, db: sqlite3.Connection) -> None:
        for statement in self.schema.split(";"):
            db.execute(statement)
        db.execute("PRAGMA user_version = 1")

    def _opened(self, open_database: Callable[[], sqlite3.Connection]) -> sqlite3.Connection:
        """A database that was opened only half-way must not answer the next query."""
        try:
            return open_database()
        except BaseException:
            self.close()
            raise

    def _adopt(self, db: sqlite3.Connection) -> sqlite3.Connection:
        self._db = db
        self.prepare(db)
        if not db.execute("PRAGMA user_version").fetchone()[0]:
            with transaction(db):
                if not db.execute("PRAGMA user_version").fetchone()[0]:
                    self.create(db)
        return db

    def _open_file(self) -> sqlite3.Connection:
        os.makedirs(os.path.dirname(self.file), exist_ok=True)
        return self._adopt(connect(self.file))

    def _open_new_file(self) -> sqlite3.Connection:
        remove(self.file)
        return self._open_file()

    def _open_copy(self) -> sqlite3.Connection:
        return self._adopt(copy_in_memory(self.file))

    def _open_empty(self) -> sqlite3.Connection:
        return self._adopt(connect(IN_MEMORY))


@contextlib.contextmanager
def transaction(db: sqlite3.Connection) -> Iterator[None]:
    db.execute("BEGIN IMMEDIATE")
    with db:
        yield


def connect(file: str) -> sqlite3.Connection:
    db = sqlite3.connect(file, timeout=_BUSY_SECONDS, isolation_level=None)
    db.execute("PRAGMA synchronous = NORMAL")
    db.execute("PRAGMA cache_size = -16000")
    return db


def copy_in_memory(file: str) -> sqlite3.Connection:
    memory = connect(IN_MEMORY)
    with contextlib.closing(connect(file)) as stored:
        stored.backup(memory)
    return memory


def remove(file: str) -> None:
    for name in (file, f"{file}-journal"):
        with contextlib.suppress(FileNotFoundError):
            os.remove(name)
