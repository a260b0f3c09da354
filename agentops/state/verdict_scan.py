"""The verdict index of a clone that has no cache and will be asked once, as in a CI job.

One quick pass notes the keys that each commit claims to have, and checks nothing. A commit is checked in full, like
any other, when a question finds it. So a forged event is found and then dropped, and the answers are the same.
"""

from collections.abc import Callable, Collection
from typing import Annotated, Literal, TypeVar

import msgspec

from agentops.events.ledger import ledger
from agentops.events.review_request import ReviewRequest
from agentops.events.verdict import Candidate, Result, Revocation, Verdict, Waiver
from agentops.git.commits import Commit
from agentops.git.repo import Repo
from agentops.state.verdict_index import Source, VerdictIndex
from agentops.state.verdict_records import Record, candidate_keys, record_of
from agentops.store import codec, postings
from agentops.store.definition import Invalid, Unreadable
from agentops.store.event import Body, Event
from agentops.store.postings import Postings
from agentops.store.read import Entry, Reader

# The message of a valid event starts with its type.
_TYPES = tuple(kind.type.encode() for kind in (Verdict, Waiver, Revocation, ReviewRequest))
_FEWEST_READS = 50
_READ_AT_ONCE = 1000
_RECORDS_FOLDED_IN_ONE_READ = 40

T = TypeVar("T")


class _Facts(msgspec.Struct, gc=False):
    candidate: Candidate
    judgements: list[msgspec.Raw] = []


class _Body(msgspec.Struct, gc=False):
    result: Result
    facts: _Facts


class _Verdict(msgspec.Struct, gc=False):
    """The parts of a verdict's payload that its keys are made from."""

    type: Literal["verdict"]
    clock: Annotated[int, msgspec.Meta(ge=1)]
    body: _Body


def for_one_question(repo: Repo) -> VerdictIndex:
    """A clone that is asked a second time is being kept, so then its cache is worth making."""
    index = VerdictIndex(repo)
    return index if index.note_wanted() else VerdictScan(repo, skim(ledger(repo).reader))


class Scan:
    """The keys of ledger commits, in memory. A commit's number is where its id starts in `_commit_ids`."""

    def __init__(self, reader: Reader) -> None:
        self._reader = reader
        self._postings = Postings()
        self._commit_ids = bytearray()
        self._id_size = len(reader.repo.empty_tree) // 2
        self._reads = 0

    def add(self, commit: str, keys: list[str], clock: int) -> None:
        self._postings.add(keys, clock, len(self._commit_ids))
        self._commit_ids += bytes.fromhex(commit)

    @property
    def is_worth_reading(self) -> bool:
        """Each read starts git. After many of them, making the cache costs less than going on."""
        commits = len(self._commit_ids) // self._id_size
        return self._reads < _FEWEST_READS + commits // _RECORDS_FOLDED_IN_ONE_READ

    def bucket(self, number: int) -> bytes:
        return postings.in_order(self._postings.buckets[number])

    def records(self, numbers: list[int]) -> list[Record | None]:
        found = (record_of(entry.event, entry.commit) if entry.event else None for entry in self._entries(numbers))
        return [each[0] if each else None for each in found]

    def entries_with(self, keys: Collection[str]) -> list[Entry]:
        """The commits that have one of these keys, and now and then another."""
        found = [postings.find(self.bucket(postings.bucket_of(key)), key) for key in keys]
        return [entry for numbers in postings.newest_first(found, _READ_AT_ONCE) for entry in self._entries(numbers)]

    def _entries(self, numbers: list[int]) -> list[Entry]:
        self._reads += 1
        return self._reader.entries_at([self._commit_ids[start : start + self._id_size].hex() for start in numbers])


class VerdictScan(VerdictIndex):
    def __init__(self, repo: Repo, scan: Scan) -> None:
        super().__init__(repo)
        self._scan: Scan | None = scan

    def ask(self, question: Callable[[Source], T]) -> T:
        if self._scan and not self._scan.is_worth_reading:
            self._scan = None
            self._forget()
        return question(self._scan) if self._scan else super().ask(question)


def skim(reader: Reader) -> Scan:
    scan = Scan(reader)
    for commit in reader.unchecked_commits():
        if claim := claim_of(reader, commit):
            scan.add(commit.id, *claim)
    return scan


def keys_of(event: Event[Body], commit: str) -> list[str]:
    """The keys by which the gate looks for an event, if it does."""
    if isinstance(event.body, Verdict):
        return _verdict_keys(event.id, event.body)
    found = record_of(event, commit)
    return found[1] if found else []


def claim_of(reader: Reader, commit: Commit) -> tuple[list[str], int] | None:
    """The same keys, and the clock, as an unchecked commit gives them."""
    if not commit.message.startswith(_TYPES):
        return None
    if claim := _skim_verdict(commit.message):
        return claim
    try:
        event = codec.decode(reader.definition, codec.unseal(commit.message), commit.message)
    except (Invalid, Unreadable):
        return None
    return keys_of(event, commit.id), event.clock


def _skim_verdict(message: bytes) -> tuple[list[str], int] | None:
    """Its keys and its clock. None for any other message, which is then read in the ordinary way."""
    try:
        _, payload, trailers = message.split(b"\n\n", 2)
        claim = codec.parse(payload, _Verdict)
        event_id = trailers.split(None, 2)[1].decode()
    except (ValueError, IndexError):
        return None
    return _verdict_keys(event_id, claim.body), claim.clock


def _verdict_keys(event_id: str, verdict: Verdict | _Body) -> list[str]:
    """Quicker than making its whole record."""
    result, candidate = verdict.result, verdict.facts.candidate
    may_be_judge_fail = result is Result.FAIL and bool(verdict.facts.judgements)
    return candidate_keys(
        event_id, candidate, candidate.digest(), grants=result is Result.PASS, judge_fail=may_be_judge_fail
    )
