"""Exact and chained coverage: a way from one state of a path to another, along verdicts that count."""

from agentops.gate.grants import Grants
from agentops.gate.reasons import Reason
from agentops.gate.spent import PathHistory
from agentops.gate.whole import Completeness
from agentops.git.changes import Change
from agentops.state.verdict_index import Edge

State = str | None
_NEAR_MISSES = 20


class Chains:
    """Searches from one start. Without `completeness`, a verdict need not be whole."""

    def __init__(self, grants: Grants, path_history: PathHistory, completeness: Completeness | None) -> None:
        self.grants = grants
        self.verdict_index = grants.verdict_index
        self.path_history = path_history
        self._completeness = completeness
        self._left_by: dict[tuple[str, State], list[Edge]] = {}

    def find(self, change: Change, *, usable_only: bool = True) -> list[Edge] | None:
        """The shortest chain, found breadth first."""
        first = self.leaving(change.path, change.before)
        if not first:
            return None
        direct = any(edge.change.after == change.after for edge in first)
        if not direct and not self.verdict_index.arriving(change.path, change.after, limit=1):
            return None
        came_by: dict[State, Edge | None] = {change.before: None}
        waiting = [change.before]
        for state in waiting:
            edges = first if state == change.before else self.leaving(change.path, state)
            # The edge that finishes goes first, so that the usual case looks at one verdict.
            for edge in sorted(edges, key=lambda each: each.change.after != change.after):
                if edge.change.after in came_by or (usable_only and self.objection(edge)):
                    continue
                came_by[edge.change.after] = edge
                if edge.change.after == change.after:
                    return _walk_back(came_by, edge)
                waiting.append(edge.change.after)
        return None

    def objection(self, edge: Edge) -> Reason | None:
        """Why an edge cannot be used from this start, or None if it can."""
        for verdict_id in (edge.verdict_id, *edge.through):
            verdict = self.verdict_index.get(verdict_id)
            refusal = self.grants.refusal(verdict_id)
            if refusal or verdict is None:
                return refusal
            if self.path_history.has(verdict, edge.change):
                return Reason("spent", verdict)
            if self._completeness and (missing := self._completeness.left_out(verdict)):
                return Reason("not_whole", verdict, missing=missing)
        return self.lacking_basis([edge], edge.change.path)

    def lacking_basis(self, edges: list[Edge], path: str) -> Reason | None:
        for verdict_id in verdicts_of(edges):
            if reason := self.grants.lacking_basis(verdict_id, path):
                return reason
        return None

    def why_uncovered(self, change: Change) -> Reason:
        """The nearest miss: a verdict on this change, else one from its old content, else one to its new content."""
        arriving = self.verdict_index.arriving(change.path, change.after, limit=_NEAR_MISSES)
        exact = [edge for edge in arriving if edge.change == change]
        for edge in exact or self.find(change, usable_only=False) or []:
            if objection := self.objection(edge):
                return objection
        for edge in self.verdict_index.leaving(change.path, change.before)[:_NEAR_MISSES]:
            if self.grants.refusal(edge.verdict_id):
                continue
            objection = self.objection(edge)
            if objection is None or objection.code != "spent":
                return Reason("edited_since", self.verdict_index.get(edge.verdict_id))
        if arriving and change.after:
            newest = arriving[0].verdict_id
            return self.grants.refusal(newest) or Reason("other_base", self.verdict_index.get(newest))
        return Reason("never_judged")

    def leaving(self, path: str, state: State) -> list[Edge]:
        """The edges that a chain may take from a state."""
        if (path, state) not in self._left_by:
            index = self.verdict_index
            query = index.leaving_or_requested if self.grants.with_requests else index.leaving
            self._left_by[path, state] = query(path, state)
        return self._left_by[path, state]


def verdicts_of(edges: list[Edge]) -> list[str]:
    ids = [verdict_id for edge in edges for verdict_id in edge.through or [edge.verdict_id]]
    return list(dict.fromkeys(ids))


def _walk_back(came_by: dict[State, Edge | None], last: Edge) -> list[Edge]:
    edges = [last]
    while earlier := came_by[edges[-1].change.before]:
        edges.append(earlier)
    return edges[::-1]
