"""A store that follows the ledger."""

import sqlite3

from agentops.events import codec
from agentops.events.base import Body, Event
from agentops.events.rule import RULES
from agentops.git import history
from agentops.git.repo import Repo
from agentops.ledger import read
from agentops.state.store import Store, transaction


class Projection(Store):
    """Catches up when it is first used. `fold` must give the same rows in any order, and when an event comes twice.

    `pending` is a ledger tip that the ref does not hold yet. Its events are seen by this object and never saved.
    """

    def __init__(self, repo: Repo, pending: str | None = None) -> None:
        super().__init__(repo)
        self._pending = pending

    def fold(self, db: sqlite3.Connection, event: Event[Body], commit: str) -> None:
        raise NotImplementedError

    def fold_problem(self, db: sqlite3.Connection, entry: read.Entry) -> None:
        """A commit that holds no usable event."""

    def signature(self) -> str:
        # Events that an earlier release had to skip are read once their type or rule is known.
        return f"{super().signature()}{sorted(codec.BODIES)}{sorted(RULES)}{codec.FORMAT_VERSION}"

    def create(self, db: sqlite3.Connection) -> None:
        super().create(db)
        db.execute("CREATE TABLE folded AS SELECT NULL AS tip")

    def refresh(self) -> None:
        """Take in the events that were appended since this object was first used."""
        self.close()
        self.use(lambda db: None)

    def prepare(self, db: sqlite3.Connection) -> None:
        if _folded_tip(db) != read.tip(self.repo):
            with transaction(db):
                self._catch_up(db)
        if self._pending:
            db.execute("BEGIN IMMEDIATE")
            self._fold_range(db, self._pending, _folded_tip(db))

    def _catch_up(self, db: sqlite3.Connection) -> None:
        # Both are read again under the lock: another process may have done the work meanwhile.
        folded, tip = _folded_tip(db), read.tip(self.repo)
        if folded and not (tip and history.is_ancestor(self.repo, folded, tip)):
            tables = "SELECT name FROM sqlite_master WHERE type = 'table' ORDER BY sql LIKE 'CREATE VIRTUAL%' DESC"
            for (table,) in db.execute(tables).fetchall():
                db.execute(f'DROP TABLE IF EXISTS "{table}"')
            self.create(db)
            folded = None
        self._fold_range(db, tip, folded)
        db.execute("UPDATE folded SET tip = ?", (tip,))

    def _fold_range(self, db: sqlite3.Connection, newest: str | None, known: str | None) -> None:
        for entry in read.entries(self.repo, newest, known):
            if entry.event:
                self.fold(db, entry.event, entry.commit)
            else:
                self.fold_problem(db, entry)


def _folded_tip(db: sqlite3.Connection) -> str | None:
    return next((str(tip) for (tip,) in db.execute("SELECT tip FROM folded").fetchall() if tip), None)
