"""The projection of learnings: their text, their paths, and everything that happened to them."""

import sqlite3
import zlib
from collections.abc import Iterable, Iterator

import msgspec

from agentops.events.learning import Anchor, Citation, Feedback, Learning, Reinforcement
from agentops.events.verdict import Result, Verdict
from agentops.state import fulltext, words
from agentops.state.packing import id_number, pack_time, unpack_hex, unpack_time
from agentops.state.revocable import RevocableProjection
from agentops.store.event import Body, Event

# The place of a coding standard that names no path.
EVERYWHERE = ""

_AMONG = "IN (SELECT value FROM json_each(?))"
# Far more than `ao learn` accepts. A larger one would slow every search that it matches.
_LARGEST_LEARNING = 1 << 20
_PAGE = 2000
_MOST_SORTED = 2000
_PLACES_BY_PATH = "sqlite_autoindex_places_1"  # What SQLite calls the primary key.


class Stored(msgspec.Struct, gc=False):
    """A learning with its history.

    `outcomes` has an entry for each intent that cited it and was judged since: whether each verdict was a PASS.
    """

    row: int
    id: str
    time: str
    clock: int
    body: Learning
    revoked: bool
    successor: str | None
    anchors: list[Anchor]
    renewed: str
    last_cited: str = ""
    declared: bool = False
    outcomes: dict[int, list[bool]] = {}
    votes: dict[str, bool] = {}


class FirstTry(msgspec.Struct, frozen=True):
    intents: int = 0
    passed: int = 0


class Learnings(RevocableProjection):
    name = "learnings"
    version = 4
    # A search reads a row of `learnings` for each match, so all that is large is in `contents`.
    # A declared citation has the clock 0: it speaks for the whole intent, whenever it was made.
    # Citations and verdicts are many, so they name events by `id_number`.
    schema = f"""
        CREATE TABLE learnings (number INTEGER PRIMARY KEY, id BLOB UNIQUE, clock INTEGER, expires TEXT);
        CREATE TABLE contents (number INTEGER PRIMARY KEY, time INTEGER, gist BLOB, source TEXT, body BLOB);
        CREATE INDEX contents_by_source ON contents (source);
        CREATE INDEX contents_by_gist ON contents (gist);
        CREATE INDEX contents_by_time ON contents (time);
        CREATE TABLE places (
            is_glob INTEGER, is_standard INTEGER, path TEXT, clock INTEGER, learning INTEGER,
            PRIMARY KEY (is_glob, is_standard, path, clock, learning)
        ) WITHOUT ROWID;
        CREATE INDEX places_by_clock ON places (is_standard, clock);
        CREATE TABLE renewals (
            learning TEXT, clock INTEGER, id TEXT, time TEXT, anchors BLOB, PRIMARY KEY (learning, clock, id)
        ) WITHOUT ROWID;
        CREATE TABLE votes (
            learning TEXT, clock INTEGER, id TEXT, voter TEXT, helpful INTEGER, PRIMARY KEY (learning, clock, id)
        ) WITHOUT ROWID;
        CREATE TABLE citations (
            learning INTEGER, intent INTEGER, clock INTEGER, time INTEGER, PRIMARY KEY (learning, intent)
        ) WITHOUT ROWID;
        CREATE TABLE verdicts (
            intent INTEGER, clock INTEGER, id INTEGER, passed INTEGER, PRIMARY KEY (intent, clock, id)
        ) WITHOUT ROWID;
        CREATE TABLE successions (old BLOB, new BLOB, PRIMARY KEY (old, new)) WITHOUT ROWID;
        {fulltext.SCHEMA}
    """

    def fold(self, db: sqlite3.Connection, event: Event[Body], commit: str) -> None:
        super().fold(db, event, commit)
        body, order = event.body, (event.clock, event.id)
        if isinstance(body, Learning):
            _fold_learning(db, event, body)
        elif isinstance(body, Reinforcement):
            renewal = (body.learning, *order, event.time, msgspec.msgpack.encode(body.anchors))
            db.execute("INSERT OR IGNORE INTO renewals VALUES (?, ?, ?, ?, ?)", renewal)
        elif isinstance(body, Feedback) and not event.actor.agent:
            vote = (body.learning, *order, event.actor.context, body.helpful)
            db.execute("INSERT OR IGNORE INTO votes VALUES (?, ?, ?, ?, ?)", vote)
        elif isinstance(body, Citation):
            _fold_citations(db, body.learnings, body.intent, 0, event.time)
        elif isinstance(body, Verdict):
            _fold_citations(db, body.cited, body.intent, event.clock, event.time)
            if body.result is not Result.NOT_PROVEN:
                verdict = (id_number(body.intent), event.clock, id_number(event.id), int(body.result is Result.PASS))
                db.execute("INSERT OR IGNORE INTO verdicts VALUES (?, ?, ?, ?)", verdict)

    @property
    def _current(self) -> str:
        """SQL for a learning `d` that is neither revoked, superseded nor expired."""
        return (
            f"d.id {self.not_revoked} "
            f"AND NOT EXISTS (SELECT 1 FROM successions WHERE old = d.id AND new {self.not_revoked}) "
            "AND (d.expires IS NULL OR d.expires > strftime('%Y-%m-%dT%H:%M:%SZ'))"
        )

    def matches(self, query: str, limit: int, *, retired: bool = False, loose: bool = False) -> list[fulltext.Match]:
        # Matching reads each page once, and reusing a few buffers is quicker than filling a large cache.
        self.rows("PRAGMA cache_size = -256")
        return fulltext.find(self, "learnings", query, limit, "1" if retired else self._current, loose=loose)

    def at(self, rows: Iterable[int]) -> list[Stored]:
        return self._load(f"d.rowid {_AMONG}", _listed(rows))

    def saying(self, text: str) -> list[Stored]:
        """Those that say the same, oldest first."""
        alike = self._load("gist = ?", bytes.fromhex(words.gist(text)))
        return [each for each in alike if not words.only_endings_differ(text, each.body.text)]

    def from_source(self, source: str) -> list[Stored]:
        """The current ones."""
        return self._load(f"source = ? AND {self._current}", source)

    def pages(self) -> Iterator[list[Stored]]:
        """All learnings, oldest first."""
        rows = [row for (row,) in self.rows("SELECT rowid FROM learnings ORDER BY clock, id")]
        for start in range(0, len(rows), _PAGE):
            yield self.at(rows[start : start + _PAGE])

    def oldest_time(self) -> str | None:
        found = self.value("SELECT min(time) FROM contents")
        return None if found is None else unpack_time(found)

    def globs(self) -> list[str]:
        return [path for (path,) in self.rows("SELECT DISTINCT path FROM places WHERE is_glob = 1")]

    def placed_on(self, paths: Iterable[str], limit: int) -> list[int]:
        """The current learnings for each of these paths and patterns: standards, and then the newest."""
        return [row for path in paths for row in self._placed("p.path = ?1", path, limit)]

    def placed_under(self, folder: str, limit: int, *, standards_only: bool) -> list[int]:
        test = "?1 = '.'" if folder == "." else "p.path > ?1 || '/' AND p.path < ?1 || '0'"
        under = f"SELECT 1 FROM places p WHERE is_glob IN (0, 1) AND is_standard IN (?2, 1) AND {test}"
        if self.rows(f"{under} LIMIT 1 OFFSET {_MOST_SORTED}", folder, standards_only):
            # A folder that holds so many is quicker to find among the newest than they all are to sort.
            return self._placed(test, folder, limit, standards_only, "places_by_clock")
        return self._placed(test, folder, limit, standards_only)

    def first_tries(self) -> dict[bool, FirstTry]:
        """How the first PASS or FAIL of each intent went, by whether a learning was cited for it."""
        rows = self.rows(f"""
            SELECT coalesce(cited.clock <= first.clock, 0), count(*), sum(passed)
            FROM (
                SELECT intent, clock, passed, row_number() OVER (PARTITION BY intent ORDER BY clock, id) AS try
                FROM verdicts WHERE id {self.number_not_revoked}
            ) first LEFT JOIN (SELECT intent, min(clock) AS clock FROM citations GROUP BY intent) cited USING (intent)
            WHERE try = 1 GROUP BY 1""")
        return {False: FirstTry(), True: FirstTry()} | {bool(cited): FirstTry(*counts) for cited, *counts in rows}

    def _placed(
        self, test: str, path: str, limit: int, standards_only: bool = False, index: str = _PLACES_BY_PATH
    ) -> list[int]:
        query = (
            f"SELECT d.rowid FROM places p INDEXED BY {index} JOIN learnings d ON d.rowid = p.learning "
            f"WHERE is_glob IN (0, 1) AND is_standard IN (?3, 1) AND {test} AND {self._current} "
            "ORDER BY is_standard DESC, p.clock DESC, d.id LIMIT ?2"
        )
        return [row for (row,) in self.rows(query, path, limit, standards_only)]

    def _load(self, where: str, *parameters: object) -> list[Stored]:
        found: dict[str, Stored] = {}
        newest_successor = f"SELECT max(new) FROM successions WHERE old = d.id AND new {self.not_revoked}"
        columns = f"d.rowid, id, time, clock, body, NOT id {self.not_revoked}, ({newest_successor})"
        query = f"SELECT {columns} FROM learnings d JOIN contents USING (number) WHERE {where} ORDER BY clock, id"
        for row, event_id, packed_time, clock, packed, revoked, successor in self.rows(query, *parameters):
            key, time, body = event_id.hex(), unpack_time(packed_time), _unpacked(packed)
            found[key] = Stored(row, key, time, clock, body, bool(revoked), unpack_hex(successor), body.anchors, time)
        if found:
            self._add_history(found)
        return list(found.values())

    def _add_history(self, found: dict[str, Stored]) -> None:
        ids, in_order = _listed(found), f"WHERE learning {_AMONG} ORDER BY clock, id"
        for key, time, anchors in self.rows(f"SELECT learning, time, anchors FROM renewals {in_order}", ids):
            each = found[key]
            each.renewed = max(each.renewed, time)
            renewed = msgspec.msgpack.decode(anchors, type=list[Anchor])
            each.anchors = list({anchor.path: anchor for anchor in (*each.anchors, *renewed)}.values())
        for key, voter, helpful in self.rows(f"SELECT learning, voter, helpful FROM votes {in_order}", ids):
            found[key].votes[voter] = bool(helpful)
        self._add_citations({id_number(key): each for key, each in found.items()})

    def _add_citations(self, found: dict[int, Stored]) -> None:
        numbers = _listed(found)
        latest = f"SELECT learning, max(time), min(clock) FROM citations WHERE learning {_AMONG} GROUP BY learning"
        for number, time, clock in self.rows(latest, numbers):
            found[number].last_cited = unpack_time(time)
            found[number].declared = clock == 0
        judged = (
            "SELECT learning, c.intent, passed FROM citations c JOIN verdicts v ON v.intent = c.intent AND "
            f"v.clock >= c.clock AND v.id {self.number_not_revoked} WHERE learning {_AMONG} ORDER BY v.clock, id"
        )
        for number, intent, passed in self.rows(judged, numbers):
            found[number].outcomes.setdefault(intent, []).append(bool(passed))
        # The work that a learning came from cannot vouch for it.
        for each in found.values():
            if each.body.intent:
                each.outcomes.pop(id_number(each.body.intent), None)


def is_glob(path: str) -> bool:
    return not set("*?[").isdisjoint(path)


def _unpacked(packed: bytes) -> Learning:
    return msgspec.msgpack.decode(zlib.decompress(packed), type=Learning)


def _fold_learning(db: sqlite3.Connection, event: Event[Body], body: Learning) -> None:
    packed = msgspec.msgpack.encode(body)
    if len(packed) > _LARGEST_LEARNING:
        return
    event_id = bytes.fromhex(event.id)
    added = db.execute("INSERT OR IGNORE INTO learnings VALUES (NULL, ?, ?, ?)", (event_id, event.clock, body.expires))
    if not added.rowcount:
        return
    contents = (added.lastrowid, pack_time(event.time), bytes.fromhex(words.gist(body.text)), body.source)
    db.execute("INSERT INTO contents VALUES (?, ?, ?, ?, ?)", (*contents, zlib.compress(packed)))
    title, rest = words.split_title(body.text)
    fulltext.add(db, added.lastrowid, " ".join([title, *body.tags]), " ".join([rest, *body.paths]))
    is_standard = body.kind == "standard"
    for path in [EVERYWHERE] if is_standard and not body.paths else body.paths:
        place = (is_glob(path), is_standard, path, event.clock, added.lastrowid)
        db.execute("INSERT OR IGNORE INTO places VALUES (?, ?, ?, ?, ?)", place)
    for old in body.supersedes:
        db.execute("INSERT OR IGNORE INTO successions VALUES (?, ?)", (bytes.fromhex(old), event_id))


def _fold_citations(db: sqlite3.Connection, learnings: list[str], intent: str, clock: int, time: str) -> None:
    if not learnings:
        return
    citing = (id_number(intent), clock, pack_time(time))
    db.executemany(
        "INSERT INTO citations VALUES (?, ?, ?, ?) ON CONFLICT (learning, intent) "
        "DO UPDATE SET clock = min(clock, excluded.clock), time = max(time, excluded.time)",
        [(id_number(learning), *citing) for learning in learnings],
    )


def _listed(values: Iterable[object]) -> str:
    return msgspec.json.encode(list(values)).decode()
