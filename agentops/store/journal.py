"""A second copy of the commits that this clone wrote, where no fetch, prune or rewrite of refs can reach it."""

import sqlite3
import zlib
from collections.abc import Collection, Iterator

from agentops.git import commits
from agentops.git.repo import Repo
from agentops.store import codec
from agentops.store.cache import Cache, transaction


class Journal(Cache):
    name = "journal"
    area = "local"
    # `last_tip` has one row: where the store last left its ref, and whether a fetch has moved the ref off that.
    # Another schema would mean another file, and so an empty journal.
    schema = """
        CREATE TABLE written (commit_id TEXT PRIMARY KEY, event_id TEXT, content BLOB);
        CREATE TABLE last_tip AS SELECT NULL AS commit_id, 0 AS dropped
    """

    def __init__(self, repo: Repo, ref: str) -> None:
        self._ref = ref
        super().__init__(repo)

    def signature(self) -> str:
        return f"{super().signature()}{self._ref}"

    def prepare(self, db: sqlite3.Connection) -> None:
        # Git has synced the first copy to disk already.
        db.execute("PRAGMA synchronous = OFF")

    def last_tip(self) -> str | None:
        found = self.value("SELECT commit_id FROM last_tip")
        return found if isinstance(found, str) and commits.is_id(found) else None

    def record(self, tip: str | None, written: dict[str, bytes]) -> None:
        """Note the ref's new value, and the content of the new commits by their ids."""
        rows = [
            (commit, codec.unseal(content.partition(b"\n\n")[2]).id, zlib.compress(content, 1))
            for commit, content in written.items()
        ]

        def save(db: sqlite3.Connection) -> None:
            with transaction(db):
                db.executemany("INSERT OR REPLACE INTO written VALUES (?, ?, ?)", rows)
                db.execute("UPDATE last_tip SET commit_id = ?, dropped = 0", (tip,))

        self.use(save)

    def replace_tip(self, old: str, new: str | None) -> None:
        """Does nothing if a writer has recorded another tip meanwhile."""
        self.rows("UPDATE last_tip SET commit_id = ?, dropped = 0 WHERE commit_id = ?", new, old)

    def is_dropped(self) -> bool:
        return bool(self.value("SELECT dropped FROM last_tip"))

    def note_dropped(self, tip: str) -> None:
        self.rows("UPDATE last_tip SET dropped = 1 WHERE commit_id = ? AND NOT dropped", tip)

    def event_ids(self) -> dict[str, str]:
        """The event in each commit."""
        return dict(self.rows("SELECT commit_id, event_id FROM written"))

    def each_event_id(self) -> Iterator[str]:
        last = 0
        while page := self.rows("SELECT rowid, event_id FROM written WHERE rowid > ? ORDER BY rowid LIMIT 5000", last):
            yield from (event_id for _, event_id in page)
            last = page[-1][0]

    def forget(self, commit_ids: Collection[str]) -> None:
        def delete(db: sqlite3.Connection) -> None:
            with transaction(db):
                db.executemany("DELETE FROM written WHERE commit_id = ?", [(commit,) for commit in commit_ids])

        self.use(delete)

    def restore_objects(self) -> None:
        """Put back the commits that git has lost."""
        known = list(self.event_ids())
        present = commits.existing(self.repo, known)
        commits.write_raw(self.repo, self._contents([commit for commit in known if commit not in present]))

    def _contents(self, commit_ids: list[str]) -> Iterator[bytes]:
        for commit in commit_ids:
            try:
                yield zlib.decompress(self.value("SELECT content FROM written WHERE commit_id = ?", commit))
            except (zlib.error, TypeError):
                continue  # This copy is damaged too.
