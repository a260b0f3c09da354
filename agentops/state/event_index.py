"""An index of every event, for finding them. The events themselves are read from the ledger."""

import contextlib
import functools
import heapq
import itertools
import re
import sqlite3
from collections.abc import Callable, Iterator, Sequence
from typing import Any, TypeVar, cast

import msgspec

from agentops.errors import AgentOpsError
from agentops.events.intent import Closure, Intent
from agentops.events.learning import Learning
from agentops.events.ledger import TYPES, ledger
from agentops.events.verdict import Revocation, Verdict, Waiver
from agentops.state.packing import pack_hex, pack_time, unpack_hex, unpack_time
from agentops.state.projection import LedgerProjection
from agentops.store import read
from agentops.store.event import Body, Event, short

B = TypeVar("B", bound=Body)

_TYPE_NAMES = sorted(TYPES)
_TYPE_NUMBERS = {name: number for number, name in enumerate(_TYPE_NAMES)}
_INTENT = _TYPE_NUMBERS[Intent.type]

_SUMMARIES = """SELECT clock, id, type, subject, time, email, context, intent, result
    FROM events CROSS JOIN actors USING (actor)"""
_NEWEST_FIRST = "ORDER BY clock DESC, id DESC"
# Rows are never deleted, so the last row number is the count, without a scan.
_COUNT = "SELECT coalesce(max(number), 0) FROM events"
_FIRST_PAGE = 50
_PAGE = 2000
_FIRST_SPAN = 256
_ENDLESS = 2**62
_DAY = 1_000_000  # Of a packed time.
_AT_OR_UNDER = "SELECT path FROM path_names WHERE name = ? OR (name > ? AND name < ?)"
_OPEN = f"""NOT EXISTS (SELECT 1 FROM events c WHERE c.intent_start = events.intent_start AND c.intent = events.id
        AND c.type = {_TYPE_NUMBERS[Closure.type]})
    AND NOT EXISTS (SELECT 1 FROM events r WHERE r.replaces = events.id)"""


class Summary(msgspec.Struct, frozen=True, omit_defaults=True, gc=False):
    id: str
    type: str
    subject: str
    time: str
    email: str
    context: str
    intent: str | None = None
    result: str | None = None


class Filter(msgspec.Struct, frozen=True):
    """`path` matches a file, or everything under a folder. Times are UTC, as events store them."""

    types: Sequence[str] = ()
    intent: str | None = None
    path: str | None = None
    since: str | None = None
    until: str | None = None
    open_only: bool = False

    @property
    def is_narrow(self) -> bool:
        """An intent or a path finds its events sooner than a type does."""
        return bool(self.intent or self.path)


class EventIndex(LedgerProjection):
    """Ids are stored as bytes, and the indexes hold only their starts. Names that repeat are stored as numbers."""

    name = "catalog"
    # `days` has the range of clocks in which each day's events lie.
    schema = f"""
        CREATE TABLE events (
            number INTEGER PRIMARY KEY, id BLOB, type INTEGER, subject TEXT, time INTEGER, actor INTEGER,
            named_intent BLOB, result TEXT, clock INTEGER, commit_id BLOB, replaces BLOB, branch INTEGER,
            id_start AS (substr(id, 1, 16)),
            intent AS (CASE type WHEN {_INTENT} THEN id ELSE named_intent END),
            intent_start AS (substr(intent, 1, 4))
        );
        CREATE UNIQUE INDEX events_by_id ON events (id_start);
        CREATE INDEX events_by_clock ON events (clock);
        CREATE INDEX events_by_type ON events (type, clock);
        CREATE INDEX events_by_intent ON events (intent_start, type, clock);
        CREATE INDEX events_by_replaced ON events (replaces) WHERE replaces IS NOT NULL;
        CREATE INDEX intents_by_branch ON events (branch, clock) WHERE branch IS NOT NULL;
        CREATE TABLE branches (branch INTEGER PRIMARY KEY, name TEXT UNIQUE);
        CREATE TABLE actors (actor INTEGER PRIMARY KEY, email TEXT, context TEXT, UNIQUE (email, context));
        CREATE TABLE path_names (path INTEGER PRIMARY KEY, name TEXT UNIQUE);
        CREATE TABLE paths (path INTEGER, clock INTEGER, event INTEGER, PRIMARY KEY (path, clock, event)) WITHOUT ROWID;
        CREATE TABLE days (day INTEGER PRIMARY KEY, lowest INTEGER, highest INTEGER);
        CREATE TABLE problems (commit_id TEXT PRIMARY KEY, problem TEXT, invalid INTEGER)
    """

    @contextlib.contextmanager
    def folding(self, db: sqlite3.Connection) -> Iterator[None]:
        self._actor_number = _numbering(db, "actors", "email", "context")
        self._path_number = _numbering(db, "path_names", "name")
        self._branch_number = _numbering(db, "branches", "name")
        (known,) = db.execute(_COUNT).fetchone()
        yield
        db.execute(
            f"INSERT INTO days SELECT time / {_DAY}, clock, clock FROM events WHERE number > ? ON CONFLICT DO UPDATE "
            "SET lowest = min(lowest, excluded.lowest), highest = max(highest, excluded.highest)",
            (known,),
        )

    def fold(self, db: sqlite3.Connection, event: Event[Body], commit: str) -> None:
        body, event_id, commit_id = event.body, bytes.fromhex(event.id), bytes.fromhex(commit)
        replaces = branch = None
        if isinstance(body, Intent):
            replaces = pack_hex(body.revises)
            branch = self._branch_number(body.branch or "")
        elif isinstance(body, Revocation):
            replaces = pack_hex(body.target)
        result = getattr(body, "result", None)
        row = (
            event_id,
            _TYPE_NUMBERS[event.type],
            event.subject,
            pack_time(event.time),
            self._actor_number(event.actor.email, event.actor.context),
            pack_hex(getattr(body, "intent", None)),
            result and str(result),
            event.clock,
            commit_id,
            replaces,
            branch,
        )
        added = db.execute("INSERT OR IGNORE INTO events VALUES (NULL, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?)", row)
        if not added.rowcount:
            db.execute("UPDATE events SET commit_id = min(commit_id, ?) WHERE id_start = ?", (commit_id, event_id[:16]))
        elif touched := body.touched_paths():
            rows = [(self._path_number(path), event.clock, added.lastrowid) for path in touched]
            db.executemany("INSERT OR IGNORE INTO paths VALUES (?, ?, ?)", rows)

    def fold_problem(self, db: sqlite3.Connection, entry: read.Entry) -> None:
        db.execute("INSERT OR IGNORE INTO problems VALUES (?, ?, ?)", (entry.commit, entry.problem, entry.invalid))

    def matching(self, prefix: str) -> list[Summary]:
        if not re.fullmatch(r"[0-9a-fA-F]{1,64}", prefix):
            return []
        lowest, highest = (bytes.fromhex(prefix.ljust(64, digit)) for digit in "0f")
        where = "id_start BETWEEN ? AND ? AND id BETWEEN ? AND ? ORDER BY id_start LIMIT 5"
        return self._summaries(where, lowest[:16], highest[:16], lowest, highest)

    def find(self, prefix: str, kind: type[Body] | None = None) -> Summary:
        """The one event whose id starts like this."""
        found = self.matching(prefix)
        fitting = [summary for summary in found if kind is None or summary.type == kind.type]
        if len(fitting) == 1 and (len(found) < 5 or kind is None):
            return fitting[0]
        if len(found) > 1:
            raise AgentOpsError(
                f"id {prefix!r} is ambiguous: it could be {', '.join(short(each.id) for each in found)}"
            )
        if found and kind:
            raise AgentOpsError(f"{short(found[0].id)} has the type {found[0].type}, not {kind.type}")
        raise AgentOpsError(f"no {kind.type if kind else 'event'} has the id {prefix!r}; see: ao log")

    def get(self, prefix: str, kind: type[B]) -> Event[B]:
        return cast(Event[B], self.load([self.find(prefix, kind).id])[0])

    def load(self, ids: Sequence[str]) -> list[Event[Body]]:
        commits = [commit for event_id in ids if (commit := self.commit_of(event_id))]
        return list(ledger(self.repo).events_at(commits)) if commits else []

    def commit_of(self, event_id: str) -> str | None:
        query = "SELECT lower(hex(commit_id)) FROM events WHERE id_start = substr(?1, 1, 16) AND id = ?1"
        commit: str | None = self.value(query, pack_hex(event_id))
        return commit

    def commits_in_order(
        self, types: Sequence[str] = (), *, ids: Sequence[str] = (), intents: Sequence[str] = ()
    ) -> Iterator[str]:
        """The ledger commits of valid events, parents first, in the same order in every clone.

        With `ids` or `intents`, only those events and the events of those intents.
        """
        select = f"SELECT clock, id, commit_id FROM events WHERE {_of_types(types, '+type')}"
        if ids or intents:
            rows = set()
            for event_id in ids:
                rows.update(self.rows(f"{select} AND id_start = substr(?1, 1, 16) AND id = ?1", pack_hex(event_id)))
            for intent in intents:
                rows.update(
                    self.rows(f"{select} AND intent_start = substr(?1, 1, 4) AND intent = ?1", pack_hex(intent))
                )
            yield from (commit.hex() for _, _, commit in sorted(rows))
            return
        last = (0, b"")
        while page := self.rows(f"{select} AND (clock, id) > (?, ?) ORDER BY clock, id LIMIT {_PAGE}", *last):
            yield from (commit.hex() for _, _, commit in page)
            last = page[-1][:2]

    def mentioning(self, kind: str, text: str) -> list[str]:
        """The ids of the events of one type whose subjects hold this text, oldest first."""
        query = "SELECT id FROM events WHERE type = ? AND instr(subject, ?) ORDER BY clock, id"
        return [found.hex() for (found,) in self.rows(query, _TYPE_NUMBERS[kind], text)]

    def paths(self) -> set[str]:
        """All that any event is about."""
        return {name for (name,) in self.rows("SELECT name FROM path_names")}

    def select(self, wanted: Filter, limit: int | None = None) -> Iterator[Summary]:
        """Newest first. It reads a page at a time, so that a slow pager holds no lock."""
        most = _ENDLESS if limit is None else min(limit, _ENDLESS)
        parts = [wanted]
        if len(wanted.types) > 1 and not wanted.is_narrow:
            # The index is in order within one type. Asked for several at once, SQLite would sort all their events.
            parts = [msgspec.structs.replace(wanted, types=[each]) for each in set(wanted.types)]
        rows = heapq.merge(*(self._pages(part, most) for part in parts), reverse=True)
        return map(_summary, itertools.islice(rows, most))

    def _pages(self, wanted: Filter, most: int) -> Iterator[tuple[Any, ...]]:
        """The index of paths is in order within one path only. So it is searched in spans of clocks, which widen."""
        where, values = _conditions(wanted)
        clock = "+clock" if wanted.is_narrow else "clock"
        query = f"{_SUMMARIES} WHERE {clock} >= ?1 AND ({clock}, id) < (?2, ?3) AND {where} {_NEWEST_FIRST}"
        lowest, highest = self._clocks_of(wanted)
        last = (highest + 1, b"")
        span = _FIRST_SPAN if wanted.path and not wanted.intent else _ENDLESS
        size = _FIRST_PAGE
        while most and last[0] >= lowest:
            start, size = max(last[0] - span, lowest), min(size, most, _PAGE)
            page = self.rows(f"{query} LIMIT {size}", start, *last, *values)
            yield from page
            most -= len(page)
            if len(page) == size:
                last = page[-1][:2]
                size *= 4
            elif start == lowest:
                return
            else:
                last = (start, b"")
                span *= 8

    def _clocks_of(self, wanted: Filter) -> tuple[int, int]:
        """The lowest and highest clock that an event can have, to be within the filter's times."""
        if wanted.intent or not (wanted.since or wanted.until or wanted.path):
            return 0, _ENDLESS
        first = pack_time(wanted.since) // _DAY if wanted.since else 0
        last = pack_time(wanted.until) // _DAY if wanted.until else _ENDLESS
        query = "SELECT min(lowest), max(highest) FROM days WHERE day BETWEEN ? AND ?"
        ((lowest, highest),) = self.rows(query, first, last)
        return lowest or 0, highest or 0

    def latest(self, wanted: Filter) -> Summary | None:
        return next(self.select(wanted, 1), None)

    def latest_on(self, path: str, limit: int) -> tuple[list[Summary], bool]:
        """The newest events on a file or folder, and whether there are more."""
        wanted = Filter([Verdict.type, Waiver.type, Learning.type]) if path == "." else Filter(path=path)
        found = list(self.select(wanted, limit + 1))
        return found[:limit], len(found) > limit

    def current_intent(self, branch: str | None, email: str) -> Summary | None:
        """The open intent that this person last made on a branch. Failing that, anyone's."""
        on_branch = f"branch = (SELECT branch FROM branches WHERE name = ?) AND {_OPEN}"
        for whose, values in (("AND email = ?", [email]), ("", [])):
            if found := self._summaries(f"{on_branch} {whose} {_NEWEST_FIRST} LIMIT 1", branch or "", *values):
                return found[0]
        return None

    def replaced_by(self, event_id: str) -> Summary | None:
        """The revision of an intent, or the revocation of another event."""
        found = self._summaries(f"replaces = ? {_NEWEST_FIRST} LIMIT 1", pack_hex(event_id))
        return found[0] if found else None

    def revision_of(self, intent_id: str) -> Summary | None:
        """The newest intent that revises this one."""
        found = self._summaries(f"replaces = ? AND +type = {_INTENT} {_NEWEST_FIRST} LIMIT 1", pack_hex(intent_id))
        return found[0] if found else None

    def problems(self) -> list[read.Entry]:
        """The commits that count for nothing and that nobody has revoked."""
        revocations = f"SELECT 1 FROM events WHERE replaces = ? AND +type = {_TYPE_NUMBERS[Revocation.type]}"
        return [
            read.Entry(commit, None, problem, bool(invalid))
            for commit, problem, invalid in self.rows("SELECT * FROM problems ORDER BY commit_id")
            if not self.rows(revocations, pack_hex(commit))
        ]

    def count(self) -> int:
        return int(self.value(_COUNT))

    def _summaries(self, where: str, *parameters: object) -> list[Summary]:
        return [_summary(row) for row in self.rows(f"{_SUMMARIES} WHERE {where}", *parameters)]


def _summary(row: tuple[Any, ...]) -> Summary:
    _, event_id, kind, subject, time, email, context, intent, result = row
    return Summary(
        event_id.hex(), _TYPE_NAMES[kind], subject, unpack_time(time), email, context, unpack_hex(intent), result
    )


def _numbering(db: sqlite3.Connection, table: str, *columns: str) -> Callable[..., int]:
    """A function that gives the number of the row with these values, and adds the row if it is new."""
    names, marks = ", ".join(columns), ", ".join("?" for _ in columns)

    @functools.lru_cache(maxsize=100_000)
    def number(*values: str) -> int:
        db.execute(f"INSERT OR IGNORE INTO {table} ({names}) VALUES ({marks})", values)
        return int(db.execute(f"SELECT rowid FROM {table} WHERE ({names}) = ({marks})", values).fetchone()[0])

    return number


def _of_types(types: Sequence[str], column: str) -> str:
    """SQL for a test of the type. As `+type`, the column keeps SQLite from using the index by type."""
    numbers = ", ".join(str(_TYPE_NUMBERS.get(name, -1)) for name in types)
    return f"{column} IN ({numbers})" if types else "1"


def _conditions(wanted: Filter) -> tuple[str, list[object]]:
    """A filter as SQL, with the values for its question marks. ?1 and ?2 are the lowest and the highest clock."""
    tests = [_of_types(wanted.types, "+type" if wanted.is_narrow else "type")]
    values: list[object] = []
    if wanted.intent:
        tests.append("intent_start = substr(?, 1, 4) AND intent = ?")
        values += [pack_hex(wanted.intent)] * 2
    if wanted.path:
        on_path = f"SELECT event FROM paths p WHERE path IN ({_AT_OR_UNDER})"
        if wanted.intent:
            tests.append(f"EXISTS ({on_path} AND p.clock = events.clock AND event = events.number)")
        else:
            tests.append(f"number IN ({on_path} AND p.clock BETWEEN ?1 AND ?2)")
        values += [wanted.path, f"{wanted.path}/", f"{wanted.path}0"]
    for test, time in (("time >= ?", wanted.since), ("time <= ?", wanted.until)):
        if time:
            tests.append(test)
            values.append(pack_time(time))
    if wanted.open_only:
        tests.append(_OPEN)
    return " AND ".join(tests), values
