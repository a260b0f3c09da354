"""The audit of a range of commits."""

import contextlib
from collections import Counter

import msgspec

from agentops.audit import doubts, spans
from agentops.audit.coverage import Auditor, Commit, Coverage, Coverages, Status, described
from agentops.errors import AgentOpsError, IncompleteHistory
from agentops.events.verdict import Waiver
from agentops.gate import decide, trunks
from agentops.gate.question import Answer
from agentops.git import graph, history
from agentops.git.repo import Repo
from agentops.ledger import read
from agentops.ledger.verify import Problem
from agentops.state.catalog import Catalog, Filter

DEFAULT_LIMIT = 200


class Waived(msgspec.Struct, frozen=True):
    """`commits` are those of this audit that rest on the waiver, and `doubt` says why it no longer stands."""

    id: str
    time: str
    by: str
    reason: str
    paths: list[str]
    commits: list[str]
    doubt: str | None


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
    if revisions == "":
        raise AgentOpsError("the range is empty: write it as A..B, or leave it out for HEAD")
    if limit is not None and limit < 1:
        raise AgentOpsError(f"the limit must be 1 or more, not {limit}")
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
        found, more = spans.settle(auditor, auditor.alone(shown), window), len(nodes) > len(shown)
        if start and shown and not more and _waits_to_land(auditor, start):
            _add_refusals(found, decide.answer(auditor.rulings, auditor.range_question(start, auditor.tip), "range"))
    return described(shown, found), more


def _waits_to_land(auditor: Auditor, start: str) -> bool:
    """What has landed may have come in many pushes, each under the policy of its day."""
    repo, tip = auditor.repo, auditor.tip
    local = trunks.Branches(trunks.own_branches(repo).tips, None)
    landed = history.merge_bases(repo, [tip], auditor.team.tips or trunks.find(repo, local, tip).tips)
    return all(history.is_ancestor(repo, commit, start) for commit in landed)


def _add_refusals(found: dict[str, Coverages], whole: Answer) -> None:
    """Commits that each pass can be blocked together. The newest on a path takes the blame."""
    by_path: dict[str, list[Coverages]] = {}
    for changes in found.values():
        for path in changes:
            by_path.setdefault(path, []).append(changes)
    for refused in whole.uncovered:
        path, holders = refused.path, by_path.get(refused.path, [])
        if not any(changes[path].status is Status.UNCOVERED for changes in holders):
            newest, by = (holders[0], holders[0][path].by) if holders else (next(iter(found.values())), [])
            reason = f"the gate blocks the range as a whole: {refused.reason}"
            newest[path] = Coverage(path, Status.UNCOVERED, by=by, reason=reason)


def _waivers(catalog: Catalog, commits: list[Commit], *, every: bool) -> list[Waived]:
    resting: dict[str, dict[str, None]] = (
        {each.id: {} for each in catalog.select(Filter([Waiver.type]))} if every else {}
    )
    for commit in commits:
        for grant in (grant for change in commit.changes for grant in change.by if grant.type == Waiver.type):
            resting.setdefault(grant.id, {})[commit.id] = None
    with doubts.today(catalog.repo) as standing:
        return [
            Waived(
                *(event.id, event.time, event.actor.context, event.body.reason, event.body.touched_paths()),
                commits=list(resting[event.id]),
                doubt=doubts.doubt(standing, event),
            )
            for event in catalog.load(list(resting))
            if isinstance(event.body, Waiver)
        ]
