"""Checks the chain from the commits themselves. No cache has a say."""

import contextlib
from collections.abc import Sequence

import msgspec

from agentops.errors import Damaged
from agentops.store import damage
from agentops.store.journal import Journal
from agentops.store.read import Reader


class CommitProblem(msgspec.Struct, frozen=True):
    commit: str
    problem: str


class VerifyReport(msgspec.Struct, frozen=True):
    """`invalid` commits and `damage` fail the store. `revoked` commits were invalid, and `unreadable` ones need a
    later release. `left_out` counts the events that this clone wrote, and that someone has taken off the ref.
    """

    ok: bool
    events: int
    invalid: list[CommitProblem] = []
    revoked: list[CommitProblem] = []
    unreadable: list[CommitProblem] = []
    damage: list[str] = []
    left_out: int = 0


def verify(reader: Reader) -> VerifyReport:
    """Check every commit, and the refs and objects that hold them."""
    found = [f"git left the lock file {name}" for name in damage.stale_locks(reader.repo, reader.definition)]
    found += [
        f"{ref} is broken, which fails every git fetch" for ref in damage.broken_copies(reader.repo, reader.definition)
    ]
    with contextlib.closing(Journal(reader.repo, reader.definition.ref)) as journal:
        written = set(map(hash, journal.each_event_id()))
    try:
        tips = reader.tips()
        report, present = _check(reader, tips, [])
    except Damaged as error:
        return VerifyReport(False, 0, damage=[*found, error.problem])
    if holds_foreign(reader, tips, report):
        # Naming each commit of the code would bury the cause.
        found.append(f"{reader.definition.ref} holds a history of code, or of something else that is no event")
        return VerifyReport(False, report.events, damage=found)
    if damage.was_filtered(reader.repo, [each.commit for each in report.invalid]):
        found.append(f"git filter-repo has rewritten the {reader.definition.noun}")
    return msgspec.structs.replace(report, ok=report.ok and not found, damage=found, left_out=len(written - present))


def verify_range(reader: Reader, tips: Sequence[str | None], known: Sequence[str | None]) -> VerifyReport:
    """Check the commits up to `tips`, except the history of `known` ones."""
    return _check(reader, tips, known)[0]


def event_ids(reader: Reader, tips: Sequence[str | None], known: Sequence[str | None]) -> set[str]:
    return {entry.event.id for entry in reader.entries(tips, known) if entry.event}


def holds_foreign(reader: Reader, tips: Sequence[str], report: VerifyReport) -> bool:
    """Whether the invalid commits of a report include the start of a history that is no store's."""
    invalid = {each.commit for each in report.invalid}
    return bool(invalid) and any(invalid.intersection(reader.foreign_roots(tip)) for tip in tips)


def _check(reader: Reader, tips: Sequence[str | None], known: Sequence[str | None]) -> tuple[VerifyReport, set[int]]:
    # Events are only counted here, and the hashes of their ids take far less memory than the ids.
    events: set[int] = set()
    revoked: set[str] = set()
    invalid: list[CommitProblem] = []
    unreadable: list[CommitProblem] = []
    for entry in reader.entries(tips, known):
        if entry.event is None:
            problems = invalid if entry.invalid else unreadable
            problems.append(CommitProblem(entry.commit, entry.problem or ""))
            continue
        events.add(hash(entry.event.id))
        if target := reader.definition.commit_revoked_by(entry.event):
            revoked.add(target)
    unrevoked = [problem for problem in reversed(invalid) if problem.commit not in revoked]
    set_aside = [problem for problem in invalid if problem.commit in revoked]
    return VerifyReport(not unrevoked, len(events), unrevoked, set_aside, unreadable), events
