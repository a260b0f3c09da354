"""What the gate keeps of a verdict, a waiver, a revocation or a review request, and the keys that find it."""

from typing import Any

import msgspec

from agentops.events.review_request import ReviewRequest
from agentops.events.verdict import Candidate, Result, Revocation, Verdict, Waiver
from agentops.git.changes import Change
from agentops.state.packing import pack_hex, unpack_hex
from agentops.store.event import Body, Event, short

WAIVER = "waiver"
# Besides its target, a revocation or a request has its type as a key. All FAILs by a judge have this one.
JUDGE_FAILS = "judge fails"

_PLAIN_FILE = "100644 "

# Text that `pack_hex` may have turned into bytes.
Packed = Any


class IndexedVerdict(msgspec.Struct, frozen=True):
    """What the gate needs of a verdict or a waiver. `kind` is the verdict's result, or `waiver`."""

    id: str
    kind: str
    title: str
    digest: str
    base: str | None
    fork_point: str | None
    passed_checks: list[str] = []
    judges: list[tuple[str, str | None]] = []
    authors: list[str] = []
    had_premortem: bool = False
    bases: list[str] = []

    @property
    def name(self) -> str:
        return f"{self.kind} {short(self.id)}"


class Edge(msgspec.Struct, frozen=True, gc=False):
    """One verdict or waiver on one change. With `through`, it is a link that rests on those other verdicts."""

    change: Change
    verdict_id: str
    through: list[str]


class Record(msgspec.Struct, array_like=True, omit_defaults=True, gc=False):
    """One event in one commit. `kind` is a verdict's result, or else the event's type.

    `about` is the digest of a candidate, or the event that is revoked or to be reviewed.
    """

    id: bytes
    commit: bytes
    clock: int
    kind: str
    about: Packed
    title: str = ""
    base: Packed = None
    fork_point: Packed = None
    changes: dict[str, tuple[Packed, Packed]] = {}
    passed_checks: list[Packed] = []
    authors: list[str] = []
    bases: list[str] = []
    judges: list[tuple[str, Packed]] = []
    judge_fail: bool = False
    had_premortem: bool = False
    links: list[tuple[Change, list[str]]] = []

    @property
    def is_verdict(self) -> bool:
        """Or a waiver."""
        return self.kind not in (Revocation.type, ReviewRequest.type)

    @property
    def grants(self) -> bool:
        return self.kind in (Result.PASS, WAIVER)

    def verdict(self) -> IndexedVerdict:
        return IndexedVerdict(
            self.id.hex(),
            self.kind,
            self.title,
            unpack_hex(self.about),
            unpack_hex(self.base),
            unpack_hex(self.fork_point),
            [unpack_hex(digest) for digest in self.passed_checks],
            [(judge, unpack_hex(digest)) for judge, digest in self.judges],
            self.authors,
            self.had_premortem,
            self.bases,
        )

    def change(self, path: str) -> Change:
        before, after = self.changes[path]
        return Change(path, _unpack_state(before), _unpack_state(after))

    def edges(self, path: str) -> list[Edge]:
        found = [Edge(self.change(path), self.id.hex(), [])] if path in self.changes else []
        return found + [Edge(change, self.id.hex(), through) for change, through in self.links if change.path == path]


def leaving_key(path: str, before: str | None) -> str:
    return f"{path}<{before or ''}"


def arriving_key(path: str, after: str | None) -> str:
    return f"{path}>{after or ''}"


def candidate_keys(event_id: str, candidate: Candidate, digest: str, *, grants: bool, judge_fail: bool) -> list[str]:
    """A PASS or a waiver also has each of its paths as a key."""
    keys = [event_id, digest]
    if judge_fail:
        keys.append(JUDGE_FAILS)
    changes = candidate.changes
    if candidate.links:
        changes = changes + [link.change for link in candidate.links]
    for change in changes:
        path = change.path
        keys += (leaving_key(path, change.before), arriving_key(path, change.after))
        if grants:
            keys.append(path)
    return keys


def record_of(event: Event[Body], commit: str) -> tuple[Record, list[str]] | None:
    """The record and its keys, if the gate cares about the event."""
    body = event.body
    if not isinstance(body, (Verdict, Waiver, Revocation, ReviewRequest)):
        return None
    record = Record(bytes.fromhex(event.id), bytes.fromhex(commit), event.clock, event.type, None)
    if isinstance(body, (Revocation, ReviewRequest)):
        target = body.target if isinstance(body, Revocation) else body.verdict
        record.about = pack_hex(target)
        return record, [event.id, event.type, f"{event.type} {target}"]
    candidate = body.candidate if isinstance(body, Waiver) else body.facts.candidate
    digest = candidate.digest()
    record.about = bytes.fromhex(digest)
    record.title = event.subject
    _add_candidate(record, candidate)
    if isinstance(body, Verdict):
        _add_facts(record, body)
    return record, candidate_keys(event.id, candidate, digest, grants=record.grants, judge_fail=record.judge_fail)


def _add_candidate(record: Record, candidate: Candidate) -> None:
    record.base = pack_hex(candidate.base)
    record.fork_point = pack_hex(candidate.fork_point)
    for change in candidate.changes:
        record.changes[change.path] = _pack_state(change.before), _pack_state(change.after)
    # A change outside the scope got in only because it was exempt. Nobody judged it.
    for path in candidate.outside:
        record.changes.pop(path, None)
    for link in candidate.links:
        if link.verdicts:
            change = Change(link.change.path, link.change.before or None, link.change.after or None)
            record.links.append((change, link.verdicts))


def _add_facts(record: Record, verdict: Verdict) -> None:
    facts = verdict.facts
    record.kind = verdict.result.value
    record.passed_checks = [pack_hex(run.digest) for run in facts.checks if run.outcome == "passed"]
    record.authors = facts.authors
    record.bases = list(verdict.bases())
    record.had_premortem = bool(facts.premortem) and not facts.premortem_failed
    if facts.judgements:
        record.judges = [(judgement.judge, pack_hex(judgement.digest)) for judgement in facts.judgements]
        record.judge_fail = verdict.result is Result.FAIL and facts.failed_by_judge()


def _pack_state(state: str | None) -> Packed:
    """A plain file is stored as the bytes of its object id."""
    if state and state.startswith(_PLAIN_FILE) and isinstance(packed := pack_hex(state[len(_PLAIN_FILE) :]), bytes):
        return packed
    return state or None


def _unpack_state(packed: bytes | str | None) -> str | None:
    return _PLAIN_FILE + packed.hex() if isinstance(packed, bytes) else packed
