"""Puts each commit to the gate, under the policy that it was made under, and names the answers."""

import enum
from collections.abc import Iterable, Sequence

import msgspec

from agentops.audit import verdicts
from agentops.events.verdict import Basis, Verdict, Waiver
from agentops.gate import CommitResult, Covered, GateResult, HistoryGate
from agentops.git.graph import CommitNode
from agentops.state.event_index import EventIndex, Summary
from agentops.state.trunks import Branches
from agentops.state.verdict_index import VerdictIndex


class CoverageStatus(enum.StrEnum):
    """Those that most need a reader's attention come first. A change with a PASS of its own has that PASS's basis."""

    UNCOVERED = "uncovered"
    WAIVED = "waived"
    UNDONE = "undone"
    IN_RANGE = "in range"
    CARRIED = "carried"
    PRESERVED = "preserved"
    TESTED = "tested"
    JUDGED = "judged"
    REVIEWED = "reviewed"
    INERT = "inert"
    EXEMPT = "exempt"
    BEFORE_ADOPTION = "before adoption"


class Grant(Summary, frozen=True, omit_defaults=True, gc=False):
    """A PASS or a waiver. `judges` are the judges and reviewers who answered."""

    authors: list[str] = []
    judges: list[str] = []
    basis: list[Basis] = []
    red_to_green: list[str] = []


class Coverage(msgspec.Struct, frozen=True, omit_defaults=True):
    """`rule` is the gate's: exact, chained or carried. `span` is the range A..B whose net change it answered for.

    An uncovered change has the gate's `reason` and its `code`, and the `event` that the reason names.
    """

    path: str
    status: CoverageStatus
    rule: str | None = None
    by: list[Grant] = []
    reason: str | None = None
    span: str | None = None
    code: str | None = None
    event: str | None = None

    @property
    def blocked_by(self) -> str | None:
        """The verdict or waiver that is about this very change, and does not let it through."""
        return None if self.code in ("edited_since", "other_base") else self.event


class AuditedCommit(msgspec.Struct, frozen=True):
    """The changes that most need attention come first."""

    id: str
    time: str
    author: str
    subject: str
    merge: bool
    changes: list[Coverage]

    @property
    def uncovered(self) -> bool:
        return any(change.status is CoverageStatus.UNCOVERED for change in self.changes)

    def grant_ids(self) -> set[str]:
        return {grant.id for change in self.changes for grant in change.by}


Coverages = dict[str, Coverage]
# A grant is repeated for each of its paths.
_MOST_TESTS = 10
_RANK = {status: rank for rank, status in enumerate(CoverageStatus)}


def described(nodes: Iterable[CommitNode], found: dict[str, Coverages]) -> list[AuditedCommit]:
    return [
        AuditedCommit(
            id=node.id,
            time=node.time,
            author=node.author,
            subject=node.subject,
            merge=len(node.parents) > 1,
            changes=sorted(found[node.id].values(), key=lambda each: (_RANK[each.status], each.path)),
        )
        for node in nodes
    ]


class Auditor:
    """Looks at the history of `tip`. `start` is where the range begins, and `only` narrows it to some paths."""

    def __init__(
        self,
        event_index: EventIndex,
        tip: str,
        start: str | None = None,
        only: Sequence[str] = (),
        verdict_index: VerdictIndex | None = None,
    ) -> None:
        self.event_index = event_index
        self.repo = event_index.repo
        self.verdict_index = verdict_index or VerdictIndex(self.repo)
        self.tip = tip
        self.start = start
        self.only = only
        self.gate = HistoryGate(self.verdict_index, tip, start)
        self._grants: dict[str, Grant] = {}
        self._known: dict[str, Coverages] = {}

    def alone(self, nodes: Sequence[CommitNode]) -> dict[str, Coverages]:
        """Each commit against its parents."""
        new = [node for node in nodes if node.id not in self._known]
        results = self.gate.commits(new, self.only)
        self._load_grants(grant_id for each in results.values() for path in each.result.covered for grant_id in path.by)
        self._known |= {node.id: self._coverages(node, results[node.id]) for node in new}
        return {node.id: self._known[node.id] for node in nodes}

    def named(self, covered: Covered) -> Coverage:
        self._load_grants(covered.by)
        by = [self._grants[grant_id] for grant_id in covered.by]
        if any(grant.type == Waiver.type for grant in by):
            status = CoverageStatus.WAIVED
        elif covered.rule == "carried":
            status = CoverageStatus.CARRIED
        else:
            # Of a PASS's bases the last says the most, and a chain of PASSes is as good as its weakest.
            status = min((CoverageStatus(grant.basis[-1]) for grant in by), key=_RANK.__getitem__)
        return Coverage(covered.change.path, status, covered.rule, by)

    def of_result(self, result: GateResult) -> Coverages:
        """The gated paths of one answer of the gate."""
        found: Coverages = {}
        for each in result.uncovered:
            found[each.path] = Coverage(
                each.path, CoverageStatus.UNCOVERED, reason=each.reason, code=each.code, event=each.event
            )
        for covered in result.covered:
            found[covered.change.path] = self.named(covered)
        return found

    @property
    def branches(self) -> Branches:
        return self.gate.branches

    def _coverages(self, node: CommitNode, commit: CommitResult) -> Coverages:
        found: Coverages = {}
        # A merge answers only for what it did not take over from its parents.
        if len(node.parents) < 2:
            ungated = CoverageStatus.BEFORE_ADOPTION if commit.before_adoption else CoverageStatus.EXEMPT
            found = {path: Coverage(path, ungated) for path in commit.changed}
        return found | self.of_result(commit.result)

    def _load_grants(self, ids: Iterable[str]) -> None:
        for event in self.event_index.load(list(set(ids).difference(self._grants))):
            grant = Grant(**msgspec.structs.asdict(self.event_index.find(event.id)))
            if isinstance(event.body, Verdict):
                grant = msgspec.structs.replace(
                    grant,
                    authors=event.body.facts.authors,
                    judges=list(dict.fromkeys(map(verdicts.name, verdicts.answered(event.body)))),
                    basis=event.body.bases(),
                    red_to_green=verdicts.red_to_green(event.body)[:_MOST_TESTS],
                )
            self._grants[event.id] = grant
