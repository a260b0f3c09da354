"""The audit of a range of commits."""

from collections import Counter
from collections.abc import Iterator

import msgspec

from agentops.audit import covering_ranges, fails, verdicts
from agentops.audit.coverage import AuditedCommit, Auditor, Coverage, Coverages, CoverageStatus, described
from agentops.audit.fails import Fail
from agentops.audit.verdicts import Revoked
from agentops.errors import AgentOpsError, IncompleteHistory
from agentops.events.ledger import ledger
from agentops.events.verdict import Waiver
from agentops.gate import GateResult
from agentops.git import graph, history
from agentops.git.repo import Repo
from agentops.policy import POLICY_FILE
from agentops.state import trunks
from agentops.state.event_index import EventIndex, Filter, Summary
from agentops.state.indexes import CACHED, Indexes
from agentops.state.validity import Validity
from agentops.store.verify import CommitProblem

# With no limit, an audit goes back to the adoption, and shows at least this many commits.
FEWEST_COMMITS = 200
EMPTY = "empty"


class Waived(msgspec.Struct, frozen=True):
    """`commits` are those of this audit that rest on the waiver, and `doubt` says why it no longer counts."""

    id: str
    time: str
    by: str
    reason: str
    paths: list[str]
    commits: list[str]
    doubt: str | None


class LedgerSummary(msgspec.Struct, frozen=True):
    tip: str | None
    events: int
    invalid: list[CommitProblem]
    unreadable: list[CommitProblem]


class Audit(msgspec.Struct, frozen=True):
    """`commits` are newest first. `more` says that there are older ones, and `left_out` counts those since adoption.

    `totals` counts the changed files of all commits, and `commit_totals` each commit once, by its weakest change.
    `net` is the gate's answer for a pull request as a whole.
    """

    ok: bool
    adopted: bool
    start: str | None
    end: str | None
    more: bool
    left_out: int
    totals: dict[CoverageStatus, int]
    commit_totals: dict[str, int]
    commits: list[AuditedCommit]
    waivers: list[Waived]
    fails: list[Fail]
    revocations: list[Revoked]
    chain: LedgerSummary
    net: list[Coverage] | None = None

    def changes(self) -> Iterator[Coverage]:
        yield from self.net or ()
        for commit in self.commits:
            yield from commit.changes


def audit(
    repo: Repo,
    revisions: str | None = None,
    limit: int | None = None,
    gated: GateResult | None = None,
    indexes: Indexes = CACHED,
) -> Audit:
    """`revisions` is a range A..B, or one revision, HEAD by default, for its history."""
    if limit is not None and limit < 1:
        raise AgentOpsError(f"the limit must be 1 or more, not {limit}")
    repo = repo.at_one_moment()
    start, end = _ends(repo, revisions)
    commits: list[AuditedCommit] = []
    older: list[str] = []
    left_out, adopted, net = 0, False, None
    with indexes.opened(repo) as (event_index, validity):
        if end:
            auditor = Auditor(event_index, end, start, verdict_index=validity.verdict_index)
            every = history.commits(repo, "--topo-order", *_window(auditor), "--")
            gated_commits = _since_adoption(auditor, every)
            count = limit or _default_limit(auditor, every, gated_commits)
            older = every[count:]
            left_out = len(gated_commits.intersection(older))
            commits = _commits(auditor, count, is_cut=bool(older))
            adopted = bool(auditor.gate.adopter)
            net = list(auditor.of_result(gated).values()) if gated else None
        changes = [*(net or ()), *(change for commit in commits for change in commit.changes)]
        named = _named_events(event_index, changes)
        found_fails = fails.behind(event_index, validity, named)
        waivers = _waivers(event_index, validity, commits, named, every=start is None)
        targets = validity.revoked() if start is None else {e.id for e in named} | {e.id for e in found_fails}
        revocations = [found for each in targets if (found := verdicts.revoked(event_index, validity, each))]
        chain = _chain(event_index)
    files = Counter(change.status for commit in commits for change in commit.changes)
    weakest = Counter(commit.changes[0].status if commit.changes else EMPTY for commit in commits)
    return Audit(
        ok=not chain.invalid and not files[CoverageStatus.UNCOVERED],
        adopted=adopted,
        start=start,
        end=end,
        more=bool(older),
        left_out=left_out,
        totals={status: files[status] for status in CoverageStatus},
        commit_totals={str(status): weakest[status] for status in (*CoverageStatus, EMPTY)},
        commits=commits,
        waivers=waivers,
        fails=found_fails,
        revocations=sorted(revocations, key=lambda each: (each.time, each.id), reverse=True),
        chain=chain,
        net=net,
    )


def _ends(repo: Repo, revisions: str | None) -> tuple[str | None, str | None]:
    if revisions is None:
        return None, repo.head()
    if not revisions:
        raise AgentOpsError("the range is empty: write it as A..B, or leave it out for HEAD")
    if ".." in revisions:
        return history.parse_range(repo, revisions)
    return None, repo.commit(revisions)


def _window(auditor: Auditor) -> list[str]:
    return [auditor.tip, f"^{auditor.start}"] if auditor.start else [auditor.tip]


def _since_adoption(auditor: Auditor, every: list[str]) -> set[str]:
    """The commits that the gate may have a say in."""
    repo, adopter = auditor.repo, auditor.gate.adopter
    if not adopter or repo.shallow or auditor.start:
        return set(every)
    adoption = graph.comings_and_goings(repo, adopter, POLICY_FILE)[-1]
    return {adoption, *history.commits(repo, auditor.tip, f"^{adoption}", "--")}


def _default_limit(auditor: Auditor, every: list[str], gated_commits: set[str]) -> int:
    if auditor.start:
        return len(every)
    if not auditor.gate.adopter or auditor.repo.shallow:
        return FEWEST_COMMITS
    oldest = max((number for number, commit in enumerate(every, 1) if commit in gated_commits), default=0)
    return max(oldest, FEWEST_COMMITS)


def _commits(auditor: Auditor, count: int, *, is_cut: bool) -> list[AuditedCommit]:
    repo, start = auditor.repo, auditor.start
    if start and repo.shallow and not history.merge_bases(repo, [auditor.tip], [start]):
        raise IncompleteHistory
    # The commits just past the limit are not reported, but a range may begin among them.
    window = [*_window(auditor), f"-{count + covering_ranges.REACH}"]
    nodes = graph.walk(repo, window, "--topo-order")[:count]
    found = covering_ranges.settle(auditor, auditor.alone(nodes), window)
    if start and nodes and not is_cut and _waits_to_land(auditor, start):
        _add_refusals(found, auditor.gate.range(start, auditor.tip).result)
    return described(nodes, found)


def _waits_to_land(auditor: Auditor, start: str) -> bool:
    """What has landed may have come in many pushes, each under the policy of its day."""
    repo, tip = auditor.repo, auditor.tip
    local = trunks.Branches(trunks.own_branches(repo).tips, None)
    landed = history.merge_bases(repo, [tip], auditor.gate.team.tips or trunks.find(repo, local, tip).tips)
    return all(history.is_ancestor(repo, commit, start) for commit in landed)


def _add_refusals(found: dict[str, Coverages], whole: GateResult) -> None:
    """Commits that each pass can be blocked together. The newest on a path takes the blame."""
    newest_first = list(found.values())
    by_path: dict[str, list[Coverages]] = {}
    for changes in newest_first:
        for path in changes:
            by_path.setdefault(path, []).append(changes)
    for refused in whole.uncovered:
        path = refused.path
        touching = by_path.get(path, [])
        if any(changes[path].status is CoverageStatus.UNCOVERED for changes in touching):
            continue
        blamed = touching[0] if touching else newest_first[0]
        blamed[path] = Coverage(
            path,
            CoverageStatus.UNCOVERED,
            by=blamed[path].by if touching else [],
            reason=f"the gate blocks the range as a whole: {refused.reason}",
            code=refused.code,
            event=refused.event,
        )


def _named_events(event_index: EventIndex, changes: list[Coverage]) -> list[Summary]:
    """The verdicts and waivers that the changes rest on, or that the gate gives as its reason."""
    named: dict[str, Summary] = {grant.id: grant for change in changes for grant in change.by}
    for change in changes:
        if change.blocked_by and change.blocked_by not in named:
            named[change.blocked_by] = event_index.find(change.blocked_by)
    return list(named.values())


def _waivers(
    event_index: EventIndex, validity: Validity, commits: list[AuditedCommit], named: list[Summary], *, every: bool
) -> list[Waived]:
    listed = event_index.select(Filter([Waiver.type])) if every else named
    resting: dict[str, list[str]] = {each.id: [] for each in listed if each.type == Waiver.type}
    for commit in commits:
        for waiver_id in resting.keys() & commit.grant_ids():
            resting[waiver_id].append(commit.id)
    return [
        Waived(
            id=event.id,
            time=event.time,
            by=event.actor.context,
            reason=event.body.reason,
            paths=event.body.touched_paths(),
            commits=resting[event.id],
            doubt=verdicts.lapse_in_words(validity, event.id),
        )
        for event in event_index.load(list(resting))
        if isinstance(event.body, Waiver)
    ]


def _chain(event_index: EventIndex) -> LedgerSummary:
    chain = LedgerSummary(ledger(event_index.repo).tip(), event_index.count(), [], [])
    for entry in event_index.problems():
        problems = chain.invalid if entry.invalid else chain.unreadable
        problems.append(CommitProblem(entry.commit, entry.problem or ""))
    return chain
