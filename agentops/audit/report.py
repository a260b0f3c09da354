"""The audit of a range of commits."""

import contextlib
from collections import Counter

import msgspec

from agentops.audit import spans
from agentops.audit.coverage import Auditor, Commit, Status, described
from agentops.errors import IncompleteHistory
from agentops.events.verdict import Revocation, Waiver
from agentops.git import graph, history
from agentops.git.repo import Repo
from agentops.ledger import read
from agentops.ledger.verify import Problem
from agentops.state.catalog import Catalog, Filter

DEFAULT_LIMIT = 200


class Waived(msgspec.Struct, frozen=True):
    """`commits` are those of this audit that rest on the waiver."""

    id: str
    time: str
    by: str
    reason: str
    paths: list[str]
    commits: list[str]
    revoked: bool


class Chain(msgspec.Struct, frozen=True):
    tip: str | None
    events: int
    invalid: list[Problem]
    unreadable: list[Problem]


class Audit(msgspec.Struct, frozen=True):
    """`commits` are newest first, and `more` says that the limit cut older ones off. `totals` counts changes."""

    ok: bool
    adopted: bool
    start: str | None
    end: str | None
    more: bool
    totals: dict[Status, int]
    commits: list[Commit]
    waivers: list[Waived]
    chain: Chain


def audit(repo: Repo, revisions: str | None = None, limit: int | None = None) -> Audit:
    """A range A..B is audited whole. A single revision, HEAD by default, stands for the newest part of its history."""
    start: str | None
    end: str | None
    if revisions and ".." in revisions:
        start, end = history.parse_range(repo, revisions)
    else:
        start, end, limit = None, repo.commit(revisions) if revisions else repo.head(), limit or DEFAULT_LIMIT
    with contextlib.closing(Catalog(repo)) as catalog:
        auditor = Auditor(catalog, end, start) if end else None
        commits, more = _commits(auditor, limit) if auditor else ([], False)
        problems = catalog.problems()
        invalid, unreadable = (
            [Problem(p.commit, p.problem or "") for p in problems if p.invalid is bad] for bad in (True, False)
        )
        chain = Chain(read.tip(repo), catalog.count(), invalid, unreadable)
        waivers = _waivers(catalog, commits, every=start is None)
    counts = Counter(change.status for commit in commits for change in commit.changes)
    totals = {status: counts[status] for status in Status}
    ok, adopted = not (invalid or totals[Status.UNCOVERED]), bool(auditor and auditor.adopter)
    return Audit(ok, adopted, start, end, more, totals, commits, waivers, chain)


def _commits(auditor: Auditor, limit: int | None) -> tuple[list[Commit], bool]:
    repo, start = auditor.repo, auditor.start
    if start and repo.shallow and not history.merge_bases(repo, [auditor.tip], [start]):
        raise IncompleteHistory
    # The commits just past the limit are not reported, but a range may begin among them.
    window = [auditor.tip, *([f"^{start}"] if start else []), *([f"-{limit + spans.REACH}"] if limit else [])]
    nodes = graph.walk(repo, window, "--topo-order")
    shown = nodes[:limit]
    with contextlib.closing(auditor.rulings):
        return described(shown, spans.settle(auditor, auditor.alone(shown), window)), len(nodes) > len(shown)


def _waivers(catalog: Catalog, commits: list[Commit], *, every: bool) -> list[Waived]:
    resting: dict[str, dict[str, None]] = (
        {each.id: {} for each in catalog.select(Filter([Waiver.type]))} if every else {}
    )
    for commit in commits:
        for grant in (grant for change in commit.changes for grant in change.by if grant.type == Waiver.type):
            resting.setdefault(grant.id, {})[commit.id] = None
    return [
        Waived(
            *(event.id, event.time, event.actor.context, event.body.reason, event.body.touched_paths()),
            commits=list(resting[event.id]),
            revoked=bool((later := catalog.replaced_by(event.id)) and later.type == Revocation.type),
        )
        for event in catalog.load(list(resting))
        if isinstance(event.body, Waiver)
    ]
