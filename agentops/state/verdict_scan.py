"""The verdict index of a clone that has no cache and will be asked once, as in a CI job.

One quick pass notes the keys that each commit claims to have, and checks nothing. A commit is checked in full, like
any other, when a question finds it. So a forged event is found and then dropped, and the answers are the same.
"""

import contextlib
from collections.abc import Callable
from typing import Annotated, Literal, TypeVar

import msgspec

from agentops.events.review_request import ReviewRequest
from agentops.events.verdict import Candidate, Result, Revocation, Verdict, Waiver
from agentops.git.commits import Commit
from agentops.git.repo import Repo
from agentops.state.verdict_index import Source, VerdictIndex
from agentops.state.verdict_records import Record, candidate_keys, record_of
from agentops.store import codec
from agentops.store.definition import Invalid, Unreadable
from agentops.store.postings import Postings, in_order
from agentops.store.read import Reader

# The message of a valid event starts with its type.
_TYPES = tuple(kind.type.encode() for kind in (Verdict, Waiver, Revocation, ReviewRequest))
_FEWEST_READS = 50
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
    return index if index.note_wanted() else VerdictScan(repo)


class VerdictScan(VerdictIndex):
    def __init__(self, repo: Repo) -> None:
        super().__init__(repo)
        self._claims: _Claims | None = _Claims(self._reader)

    def ask(self, question: Callable[[Source], T]) -> T:
        if self._claims and self._claims.reads_left <= 0:
            self._claims = None
            self._forget()
        return question(self._claims) if self._claims else super().ask(question)


class _Claims:
    """A record's number is where its commit's id starts in `_commit_ids`.

    Each read starts git. After `reads_left` of them, making the cache costs less than going on.
    """

    def __init__(self, reader: Reader) -> None:
        self._reader = reader
        self._postings = Postings()
        self._commit_ids = bytearray()
        self._id_size = len(reader.repo.empty_tree) // 2
        for commit in reader.unchecked_commits():
            if commit.message.startswith(_TYPES) and (claim := _skim_verdict(commit.message) or self._read(commit)):
                self._postings.add(*claim, len(self._commit_ids))
                self._commit_ids += bytes.fromhex(commit.id)
        self.reads_left = _FEWEST_READS + len(self._commit_ids) // self._id_size // _RECORDS_FOLDED_IN_ONE_READ

    def bucket(self, number: int) -> bytes:
        return in_order(self._postings.buckets[number])

    def records(self, numbers: list[int]) -> list[Record | None]:
        self.reads_left -= 1
        size = self._id_size
        entries = self._reader.entries_at([self._commit_ids[start : start + size].hex() for start in numbers])
        found = (record_of(entry.event, entry.commit) if entry.event else None for entry in entries)
        return [each[0] if each else None for each in found]

    def _read(self, commit: Commit) -> tuple[list[str], int] | None:
        with contextlib.suppress(Invalid, Unreadable):
            event = codec.decode(self._reader.definition, codec.unseal(commit.message), commit.message)
            if found := record_of(event, commit.id):
                return found[1], event.clock
        return None


def _skim_verdict(message: bytes) -> tuple[list[str], int] | None:
    """Its keys and its clock. None for any other message, which is then read in the ordinary way."""
    try:
        _, payload, trailers = message.split(b"\n\n", 2)
        claim = codec.parse(payload, _Verdict)
        event_id = trailers.split(None, 2)[1].decode()
    except (ValueError, IndexError):
        return None
    result, facts = claim.body.result, claim.body.facts
    candidate = facts.candidate
    may_be_judge_fail = result is Result.FAIL and bool(facts.judgements)
    keys = candidate_keys(
        event_id, candidate, candidate.digest(), grants=result is Result.PASS, judge_fail=may_be_judge_fail
    )
    return keys, claim.clock
