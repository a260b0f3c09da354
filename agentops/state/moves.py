"""The renames in the project's history, read once for each new HEAD."""

import os
import sqlite3
from collections.abc import Iterable, Iterator

from agentops.git import names
from agentops.state.store import Store, transaction

_HEADS_TO_SKIP = 50


class Moves(Store):
    name = "moves"
    schema = """
        CREATE TABLE moves (old TEXT, new TEXT, PRIMARY KEY (old, new)) WITHOUT ROWID;
        CREATE INDEX moves_backward ON moves (new);
        CREATE TABLE scanned (head TEXT, since INTEGER, UNIQUE (head, since))
    """

    def catch_up(self, since: int) -> None:
        head = self.repo.head()
        if not head or self.value("SELECT 1 FROM scanned WHERE head = ? AND since <= ?", head, since):
            return
        known = self.rows(
            "SELECT head FROM scanned WHERE since <= ? ORDER BY rowid DESC LIMIT ?", since, _HEADS_TO_SKIP
        )
        found = set(with_folders(names.committed_renames(self.repo, head, (row[0] for row in known), since)))

        def save(db: sqlite3.Connection) -> None:
            with transaction(db):
                db.executemany("INSERT OR IGNORE INTO moves VALUES (?, ?)", found)
                db.execute("INSERT OR IGNORE INTO scanned VALUES (?, ?)", (head, since))

        self.use(save)

    def into(self, new: str) -> list[str]:
        return [old for (old,) in self.rows("SELECT old FROM moves WHERE new = ? ORDER BY old", new)]

    def out_of(self, old: str) -> list[str]:
        return [new for (new,) in self.rows("SELECT new FROM moves WHERE old = ? ORDER BY new", old)]


def with_folders(renames: Iterable[tuple[str, str]]) -> Iterator[tuple[str, str]]:
    """Git knows only files. Moving `a/b/x` to `c/b/x` may also have moved `a/b` to `c/b`, and `a` to `c`."""
    for old, new in renames:
        while old and new:
            yield old, new
            if os.path.basename(old) != os.path.basename(new):
                break
            old, new = os.path.dirname(old), os.path.dirname(new)
