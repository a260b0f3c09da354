"""The gate's projection: verdicts and waivers, indexed by the changes that they are about."""

import contextlib
import sqlite3
from collections.abc import Callable, Collection, Iterator, Sequence
from typing import Protocol, TypeVar

import msgspec

from agentops.events.review_request import ReviewRequest
from agentops.events.verdict import Result, Revocation
from agentops.git.changes import Change
from agentops.git.repo import Repo
from agentops.state.packing import pack_hex, unpack_hex
from agentops.state.projection import LedgerProjection
from agentops.state.verdict_records import JUDGE_FAILS, Record, arriving_key, leaving_key, record_of
from agentops.state.verdict_records import WAIVER as WAIVER
from agentops.state.verdict_records import Edge as Edge
from agentops.state.verdict_records import IndexedVerdict as IndexedVerdict
from agentops.store import postings, records
from agentops.store.event import Body, Event

RECENT_VERDICTS = 200  # How far back a search looks on one path.

_READ_AT_ONCE = 1000
_MOST_REMEMBERED = 10_000

T = TypeVar("T")


class Source(Protocol):
    """Where postings and records come from. A record is None if its commit turns out to be invalid."""

    def bucket(self, number: int) -> bytes: ...

    def records(self, numbers: list[int]) -> Sequence[Record | None]: ...


class _StoredRecords(records.RecordReader):
    def records(self, numbers: list[int]) -> list[Record]:
        return [msgspec.msgpack.decode(content, type=Record) for content in self.contents(numbers)]


class VerdictIndex(LedgerProjection):
    """A key finds its own records and now and then others, so each question tests the records that it gets."""

    name = "rulings"
    version = 4
    schema = records.SCHEMA

    def __init__(self, repo: Repo, pending: str | None = None) -> None:
        super().__init__(repo, pending)
        self._data_version: int | None = None
        # One verdict is asked for again for each of its paths.
        self._known_postings: dict[str, bytes] = {}
        self._known_records: dict[int, Record | None] = {}
        self._known_verdicts: dict[str, IndexedVerdict] = {}
        self._records_by_verdict: dict[str, Record] = {}

    def prepare(self, db: sqlite3.Connection) -> None:
        # The rows are large, and would leave much of each smaller page empty.
        db.execute("PRAGMA page_size = 16384")

    @contextlib.contextmanager
    def folding(self, db: sqlite3.Connection) -> Iterator[None]:
        self._writer = records.RecordWriter(db)
        yield
        self._writer.finish()
        del self._writer

    def fold(self, db: sqlite3.Connection, event: Event[Body], commit: str) -> None:
        if found := record_of(event, commit):
            record, keys = found
            self._writer.add(keys, event.clock, msgspec.msgpack.encode(record))

    def close(self) -> None:
        super().close()
        self._forget()

    def get(self, verdict_id: str) -> IndexedVerdict | None:
        verdict = self._known_verdicts.get(verdict_id)
        if verdict is None and (record := self._verdict_record(verdict_id)):
            verdict = self._known_verdicts[verdict_id] = record.verdict()
        return verdict

    def leaving(self, path: str, before: str | None) -> list[Edge]:
        """PASSes and waivers that start from this state, newest first."""
        return self._leaving(path, before, lambda record: record.grants)

    def leaving_or_requested(self, path: str, before: str | None) -> list[Edge]:
        """The same, and verdicts of which a review was requested."""
        granting = {edge.verdict_id for edge in self.leaving(path, before)}
        edges = self._leaving(path, before, lambda record: True)
        return [edge for edge in edges if edge.verdict_id in granting or self.requests(edge.verdict_id)]

    def arriving(self, path: str, after: str | None, limit: int | None = None) -> list[Edge]:
        """Verdicts of any result that end in this state, newest first."""
        return self._arriving(path, after, lambda record: True, limit)

    def recent(self, path: str, limit: int) -> list[Edge]:
        return self._find([path], lambda record: record.edges(path) if record.grants else [], limit)

    def changes(self, verdict_id: str) -> list[Change]:
        record = self._verdict_record(verdict_id)
        return [record.change(path) for path in record.changes] if record else []

    def arriving_after(self, path: str, state: str | None, verdict_id: str) -> list[Edge]:
        """Later PASSes and waivers that end in this state."""
        earlier = self._verdict_record(verdict_id)
        return self._arriving(path, state, lambda each: each.grants and each.clock > earlier.clock) if earlier else []

    def leaving_after(self, path: str, state: str | None, verdict_id: str) -> list[Edge]:
        """Later verdicts of any result that start from this state."""
        earlier = self._verdict_record(verdict_id)
        return self._leaving(path, state, lambda record: record.clock > earlier.clock) if earlier else []

    def fails_from(self, path: str, before: str | None) -> list[Edge]:
        """FAILs on an edit of this version of a path, newest first."""
        edges = self._leaving(path, before, lambda record: record.kind == Result.FAIL)
        return [edge for edge in edges if not edge.through]

    def judge_fails(self, digest: str) -> list[str]:
        return sorted(record.id.hex() for record in self._with_digests({digest}) if record.judge_fail)

    def on_changes_that_a_judge_failed(self) -> list[str]:
        digests = {unpack_hex(record.about) for record in self._records([JUDGE_FAILS], lambda each: each.judge_fail)}
        return [record.id.hex() for record in self._with_digests(digests)]

    def judge_fails_on(self, change: Change) -> list[str]:
        edges = self._arriving(change.path, change.after, lambda record: record.judge_fail)
        return [edge.verdict_id for edge in edges if edge.change == change and not edge.through]

    def authors(self, digest: str) -> set[str]:
        return {author for record in self._with_digests({digest}) for author in record.authors}

    def requests(self, verdict_id: str) -> list[str]:
        """The ids of the requests for a review of this verdict."""
        return self._naming(ReviewRequest.type, verdict_id)

    def requested(self) -> dict[str, list[str]]:
        """The verdicts of which a review was requested, newest first, each with its later PASSes and waivers."""
        ids = self._named_by(ReviewRequest.type)
        found = {}
        for asked in self._records(ids, lambda record: record.is_verdict and record.id.hex() in ids):
            same = self._with_digests({unpack_hex(asked.about)})
            found[asked.id.hex()] = sorted(each.id.hex() for each in same if each.grants and each.clock > asked.clock)
        return found

    def any_requests(self) -> bool:
        return bool(self._records([ReviewRequest.type], lambda record: record.kind == ReviewRequest.type, 1))

    def revocations(self, target: str) -> list[str]:
        return self._naming(Revocation.type, target)

    def revocation_targets(self) -> list[str]:
        return sorted(self._named_by(Revocation.type))

    def commits_of(self, event_id: str) -> list[str]:
        """The commits that hold an event. One may be signed and another not."""

        def copies(source: Source) -> list[Record]:
            batches = postings.newest_first([self._postings(source, event_id)], _READ_AT_ONCE)
            return [record for numbers in batches for record in self._load(source, numbers)]

        return sorted({record.commit.hex() for record in self.ask(copies) if record.id.hex() == event_id})

    def revision(self) -> int:
        """Differs whenever the records differ. An event that means nothing to the gate leaves it as it is."""
        return self.use(records.last_number)

    def ask(self, question: Callable[[Source], T]) -> T:
        """If the file turns out to be damaged, the whole question is put again to a new one."""
        return self.use(lambda db: question(self._source(db)))

    def _source(self, db: sqlite3.Connection) -> Source:
        """What is remembered holds only until another connection adds to the file."""
        (version,) = db.execute("PRAGMA data_version").fetchone()
        if version != self._data_version:
            self._data_version = version
            self._forget()
        return _StoredRecords(db)

    def _verdict_record(self, verdict_id: str) -> Record | None:
        record = self._records_by_verdict.get(verdict_id)
        if record is None:
            found = self._records([verdict_id], lambda each: each.is_verdict and each.id.hex() == verdict_id)
            if found:
                record = self._records_by_verdict[verdict_id] = found[0]
        return record

    def _leaving(self, path: str, before: str | None, wanted: Callable[[Record], bool]) -> list[Edge]:
        def edges(record: Record) -> list[Edge]:
            return [edge for edge in record.edges(path) if edge.change.before == before] if wanted(record) else []

        return self._find([leaving_key(path, before)], edges)

    def _arriving(
        self, path: str, after: str | None, wanted: Callable[[Record], bool], limit: int | None = None
    ) -> list[Edge]:
        def edges(record: Record) -> list[Edge]:
            return [edge for edge in record.edges(path) if edge.change.after == after] if wanted(record) else []

        return self._find([arriving_key(path, after)], edges, limit)

    def _with_digests(self, digests: set[str]) -> list[Record]:
        return self._records(digests, lambda record: record.is_verdict and unpack_hex(record.about) in digests)

    def _naming(self, kind: str, target: str) -> list[str]:
        """The ids of the revocations, or of the requests, that are about one event."""
        found = self._records([f"{kind} {target}"], lambda each: each.kind == kind and each.about == pack_hex(target))
        return sorted(record.id.hex() for record in found)

    def _named_by(self, kind: str) -> set[str]:
        return {unpack_hex(record.about) for record in self._records([kind], lambda record: record.kind == kind)}

    def _records(
        self, keys: Collection[str], wanted: Callable[[Record], bool], limit: int | None = None
    ) -> list[Record]:
        return self._find(keys, lambda record: [record] if wanted(record) else [], limit)

    def _find(self, keys: Collection[str], take: Callable[[Record], list[T]], limit: int | None = None) -> list[T]:
        """What `take` gets from each event with one of these keys, newest first."""

        def search(source: Source) -> list[T]:
            candidates = [self._postings(source, key) for key in keys]
            taken: list[T] = []
            for some in postings.newest_first(candidates, limit or _READ_AT_ONCE):
                events = {record.id: record for record in self._load(source, some)}
                for record in sorted(events.values(), key=lambda record: (-record.clock, record.id)):
                    taken += take(record)
                if limit is not None and len(taken) >= limit:
                    break
            return taken[:limit]

        return self.ask(search)

    def _postings(self, source: Source, key: str) -> bytes:
        if key not in self._known_postings:
            if len(self._known_postings) > _MOST_REMEMBERED:
                self._forget()
            self._known_postings[key] = postings.find(source.bucket(postings.bucket_of(key)), key)
        return self._known_postings[key]

    def _load(self, source: Source, numbers: list[int]) -> list[Record]:
        if len(self._known_records) > _MOST_REMEMBERED:
            self._forget()
        known = self._known_records
        if missing := [number for number in numbers if number not in known]:
            known.update(zip(missing, source.records(missing), strict=True))
        return [record for number in numbers if (record := known[number])]

    def _forget(self) -> None:
        self._known_postings, self._known_records, self._known_verdicts, self._records_by_verdict = {}, {}, {}, {}
