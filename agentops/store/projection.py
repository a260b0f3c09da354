"""Tables that are computed from a store's events."""

import contextlib
import sqlite3
from collections.abc import Iterable, Iterator, Sequence
from typing import Any, ClassVar

from agentops.errors import AgentOpsError
from agentops.store import cache, codec
from agentops.store.cache import Cache, transaction
from agentops.store.definition import Merge, Origin
from agentops.store.event import Body, Event
from agentops.store.read import Entry
from agentops.store.seal import Seal
from agentops.store.store import Store

_FILLING_CACHE_KIB = 40_000


class Projection(Cache):
    """Catches up when it is first used. `fold` must give the same rows in any order, and when an event comes twice.
    It may rely on primary keys and unique indexes only, since the others are made after the first fold.

    A file that anything else has written to is thrown away. A failing disk leaves no such trace, so a projection
    whose wrong answer would do harm can set `mirrored`: it is kept in two files, and both must give each answer.

    `pending` is a tip that the ref does not hold yet. Its events are seen by this object and never saved.
    """

    mirrored: ClassVar[bool] = False
    # Whether `fold` also gets the store's own `origin` and `merge` events.
    folds_own_types: ClassVar[bool] = False

    def __init__(self, store: Store, pending: str | None = None) -> None:
        if not hasattr(self, "name") or not hasattr(self, "schema"):
            raise AgentOpsError(f"{type(self).__name__} needs a name and a schema")
        self._reader = store.reader
        super().__init__(store.repo)
        self._pending = pending
        self._files = [self.file, f"{self.file}.mirror"] if self.mirrored else [self.file]
        self._seal = Seal(self._files)
        self._mirror: sqlite3.Connection | None = None

    def fold(self, db: sqlite3.Connection, event: Event[Body], commit: str) -> None:
        raise NotImplementedError

    def fold_problem(self, db: sqlite3.Connection, entry: Entry) -> None:
        """A commit that holds no usable event."""

    @contextlib.contextmanager
    def folding(self, db: sqlite3.Connection) -> Iterator[None]:
        """Surrounds each run of calls to `fold`, within its transaction."""
        yield

    def note_wanted(self) -> bool:
        """Whether the files were made or wanted before."""
        return self._seal.note_wanted()

    def signature(self) -> str:
        # Events that an earlier release had to skip are read once their type or rule is known.
        reading = f"{self._reader.definition.signature()}{codec.FORMAT_VERSION}{bool(self._reader.borrowed)}"
        return f"{super().signature()}{reading}{self.mirrored}"

    def create(self, db: sqlite3.Connection) -> None:
        super().create(db)
        db.execute("CREATE TABLE folded AS SELECT NULL AS state, '' AS tips")

    def refresh(self) -> None:
        """Take in the events that were appended since this object was first used."""
        self.close()
        self.use(lambda db: None)

    def fold_in_memory(self, entries: Iterable[Entry]) -> None:
        """For a projection that has not been used: it then holds only what it is given here, and has no file."""
        if self._db is None:
            self._adopt(cache.connect(cache.IN_MEMORY))
        _fold([self], entries)

    def rows(self, sql: str, *parameters: object) -> list[Any]:
        return self.use(lambda db: self._agreed_rows(db, sql, parameters))

    def close(self) -> None:
        super().close()
        if self._mirror:
            self._mirror.close()
        self._mirror = None

    def _agreed_rows(self, db: sqlite3.Connection, sql: str, parameters: Sequence[object]) -> list[Any]:
        found = db.execute(sql, parameters).fetchall()
        if self._mirror is None or found == self._mirror.execute(sql, parameters).fetchall():
            return found
        # Another process may have been between the two files.
        with self._seal.undisturbed():
            found = db.execute(sql, parameters).fetchall()
            if found == self._mirror.execute(sql, parameters).fetchall():
                return found
        raise sqlite3.DatabaseError("the two copies differ")

    def _open_file(self) -> sqlite3.Connection:
        if not self._is_current():
            self.close()
            with self._files_opened_for_writing():
                self._catch_up()
        return self._with_pending()

    def _open_new_file(self) -> sqlite3.Connection:
        with self._seal.undisturbed():
            self._remove_files()
        return self._open_file()

    def _open_copy(self) -> sqlite3.Connection:
        with self._seal.undisturbed():
            if not self._seal.is_intact():
                raise sqlite3.DatabaseError("the file was tampered with")
            self._adopt_all([cache.copy_in_memory(file) for file in self._files])
        self._catch_up()
        return self._with_pending()

    def _open_empty(self) -> sqlite3.Connection:
        super()._open_empty()
        self._catch_up()
        return self._with_pending()

    def _is_current(self) -> bool:
        state = self._reader.state()
        if not self._seal.is_intact():
            return False
        self._adopt_all([cache.connect(file) for file in self._files])
        return all(_folded(db)[0] == state for db in self._connections)

    def _catch_up(self) -> None:
        # The heads are read under the lock: another process may have done the work meanwhile.
        reader = self._reader
        heads = reader.heads()
        state = reader.state(heads)
        folded = [_folded(db) for db in self._connections]
        if all(folded_state == state for folded_state, _ in folded):
            return
        known = folded[0][1] if all(each == folded[0] for each in folded) else []
        tips = reader.tips(heads, checked=known)
        if not reader.includes(tips, known):
            known = []
        _advance([self], state, tips, reader.new_entries(tips, known), afresh=not known)

    def _with_pending(self) -> sqlite3.Connection:
        if self._pending:
            for db in self._connections:
                db.execute("PRAGMA cache_spill = OFF")
                db.execute("BEGIN IMMEDIATE")
            _fold([self], self._reader.new_entries([self._pending], _folded(self._connections[0])[1]))
        return self._connections[0]

    @property
    def _connections(self) -> list[sqlite3.Connection]:
        return [db for db in (self._db, self._mirror) if db]

    def _adopt_all(self, connections: list[sqlite3.Connection]) -> None:
        self._adopt(connections[0])
        self._mirror = connections[1] if len(connections) > 1 else None

    def _remove_files(self) -> None:
        for file in self._files:
            cache.remove(file)

    @contextlib.contextmanager
    def _files_opened_for_writing(self) -> Iterator[None]:
        with self._seal.opened():
            if self._seal.is_intact():
                self._adopt_all([cache.connect(file) for file in self._files])
            else:
                self._remove_files()
                self._adopt_all([cache.connect(self.file)])
            yield
            if self.mirrored and self._db and not self._mirror:
                # Copying is much quicker than folding everything twice.
                self._mirror = cache.connect(self._files[1])
                self._db.backup(self._mirror)

    @contextlib.contextmanager
    def _advancing(self, db: sqlite3.Connection, state: str, tips: list[str], *, afresh: bool) -> Iterator[None]:
        """The transaction in which the caller folds up to `tips`."""
        with transaction(db):
            put_off = []
            if afresh:
                self._start_again(db)
                # Sorting all rows at the end is much quicker than keeping an index up row by row.
                put_off = db.execute("SELECT name, sql FROM sqlite_master WHERE sql LIKE 'CREATE INDEX%'").fetchall()
            for name, _ in put_off:
                db.execute(f'DROP INDEX "{name}"')
            yield
            for _, statement in put_off:
                db.execute(statement)
            db.execute("UPDATE folded SET state = ?, tips = ?", (state, " ".join(tips)))

    def _start_again(self, db: sqlite3.Connection) -> None:
        db.execute(f"PRAGMA cache_size = -{_FILLING_CACHE_KIB}")
        if not _folded(db)[1]:
            return
        # A virtual table takes its helper tables with it, so it goes first.
        listed = "SELECT type, name FROM sqlite_master WHERE type IN ('table', 'view') AND name NOT LIKE 'sqlite%'"
        for kind, name in db.execute(f"{listed} ORDER BY sql LIKE 'CREATE VIRTUAL%' DESC").fetchall():
            db.execute(f'DROP {kind} IF EXISTS "{name}"')
        self.create(db)


def fill_afresh(projections: Sequence[Projection], state: str, tips: list[str], entries: Iterable[Entry]) -> None:
    """Fill the files of several projections with `entries`, which are all those up to `tips`. They are left open."""
    with contextlib.ExitStack() as stack:
        for projection in projections:
            stack.enter_context(projection._files_opened_for_writing())
        _advance(projections, state, tips, entries, afresh=True)


def _advance(
    projections: Sequence[Projection], state: str, tips: list[str], entries: Iterable[Entry], *, afresh: bool
) -> None:
    with contextlib.ExitStack() as stack:
        for projection in projections:
            for db in projection._connections:
                stack.enter_context(projection._advancing(db, state, tips, afresh=afresh))
        _fold(projections, entries)


def _fold(projections: Sequence[Projection], entries: Iterable[Entry]) -> None:
    targets = [(projection, db) for projection in projections for db in projection._connections]
    folds = [(projection.fold, db) for projection, db in targets]
    folds_of_own_types = [(projection.fold, db) for projection, db in targets if projection.folds_own_types]
    with contextlib.ExitStack() as stack:
        for projection, db in targets:
            stack.enter_context(projection.folding(db))
        for entry in entries:
            event = entry.event
            if event is None:
                for projection, db in targets:
                    projection.fold_problem(db, entry)
                continue
            for fold, db in folds_of_own_types if type(event.body) in (Origin, Merge) else folds:
                fold(db, event, entry.commit)


def _folded(db: sqlite3.Connection) -> tuple[str | None, list[str]]:
    """The state of the refs when the tables were last brought up to date, and the tips that they hold."""
    state, tips = db.execute("SELECT max(state), max(tips) FROM folded").fetchone()
    return state, str(tips or "").split()
