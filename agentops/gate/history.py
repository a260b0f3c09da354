"""The gate for history: each commit under the policy that it was made under, and ranges of them."""

from collections.abc import Collection, Sequence
from functools import cached_property

import msgspec
from msgspec.structs import replace

from agentops import paths, policy
from agentops.errors import IncompleteHistory
from agentops.gate import decide, starts
from agentops.gate.request import GateRequest, Start
from agentops.gate.result import GateResult, allow
from agentops.git import changes, graph, history
from agentops.git.graph import CommitNode
from agentops.policy import POLICY_FILE, Policy
from agentops.state import trunks
from agentops.state.verdict_index import VerdictIndex


class CommitResult(msgspec.Struct, frozen=True):
    """`changed` is against the first parent, exempt paths included. Before adoption, nothing is uncovered."""

    changed: list[str]
    result: GateResult
    before_adoption: bool = False


class RangeResult(msgspec.Struct, frozen=True):
    result: GateResult
    policy: Policy


class HistoryGate:
    """Looks at the history of `tip`. `start` is where the range of interest begins."""

    def __init__(self, verdict_index: VerdictIndex, tip: str, start: str | None = None) -> None:
        self._verdict_index = verdict_index
        self._repo = verdict_index.repo
        self._tip = tip
        self._start = start
        self._policies: dict[str | None, Policy | None] = {}

    def commits(self, nodes: Sequence[CommitNode], only: Collection[str] = ()) -> dict[str, CommitResult]:
        """Each commit against its parents. A merge answers only for what it did not take over from them.

        `nodes` are newest first, and `only` narrows the answer to some files and folders.
        """
        narrowed = _patterns(only)
        changed = changes.of_commits(self._repo, {node.id: node.parents for node in nodes})
        found = {}
        # Going from old to new, the policy is read only where it changes.
        for node in reversed(nodes):
            if node.id in self._repo.shallow:
                raise IncompleteHistory
            if POLICY_FILE not in changed[node.id]:
                self._policies[node.id] = self.policy_at(node.parent)
            found[node.id] = self._commit(node, changed[node.id], narrowed)
        return found

    def range(self, start: str, end: str, only: Collection[str] = ()) -> RangeResult:
        """The net change, when `start` is the target."""
        target = replace(self.team, tips=[start], policy=self.policy_at(start))
        request = replace(starts.for_branch(self._repo, target, None, end), trunks=self._published)
        result = decide.answer(self._verdict_index, replace(request, only=_patterns(only)), "range")
        return RangeResult(result, request.policy)

    def policy_at(self, commit: str | None) -> Policy | None:
        if commit not in self._policies:
            self._policies[commit] = policy.at(self._repo, commit)
        return self._policies[commit]

    @cached_property
    def branches(self) -> trunks.Branches:
        return trunks.team_branches(self._repo)

    @cached_property
    def team(self) -> trunks.Trunks:
        return trunks.find(self._repo, self.branches, self._tip)

    @cached_property
    def adopter(self) -> str | None:
        """The commit whose history tells when the gate began, and whose policy holds for branches older than that."""
        for commit in self._published:
            if self.policy_at(commit):
                return commit
        head = self._repo.head()
        return head if self.policy_at(head) else None

    @cached_property
    def _published(self) -> list[str]:
        return [commit for commit in (self._start, *self.team.tips, self._tip) if commit]

    def _commit(self, node: CommitNode, net: changes.Changes, only: paths.Patterns | None) -> CommitResult:
        changed = [path for path in net if not only or path in only]
        inherited = self._policy_of_parents(node)
        early = inherited is None and self._predates_adoption(node.id)
        added = self.policy_at(node.id) if early else None
        request = GateRequest(
            self._starts(node, net),
            node.id,
            [node.id],
            inherited or added or self.policy_at(self.adopter) or Policy(),
            whole_in=[node.id, self._tip],
            setup_is_free=added is not None,
            only=only,
        )
        if added or not early:
            return CommitResult(changed, self._answer(request))
        result = allow("commit")
        if any(self._verdict_index.recent(path, 1) for path in changed):
            result.covered = self._quick_answer(request).covered
        return CommitResult(changed, result, before_adoption=True)

    def _policy_of_parents(self, node: CommitNode) -> Policy | None:
        for parent in node.parents:
            if found := self.policy_at(parent):
                return found
        return None

    def _starts(self, node: CommitNode, net: changes.Changes) -> list[Start]:
        """A merge needs a verdict to drop what the trunk had, whichever parent brought that along."""
        if len(node.parents) < 2:
            return [Start(node.parent, net=net)]
        trunk = self._mainline.newest_under(node.parents)
        commits = dict.fromkeys(commit for commit in (*node.parents, trunk) if commit)
        return [Start(commit, trunk=commit == trunk) for commit in commits]

    def _answer(self, request: GateRequest) -> GateResult:
        # Most commits are exactly what passed, and that takes no look at the trunks.
        quick = self._quick_answer(request)
        if quick.allowed:
            return quick
        return decide.answer(self._verdict_index, replace(request, trunks=self._published), "commit")

    def _quick_answer(self, request: GateRequest) -> GateResult:
        return decide.answer(self._verdict_index, request, "commit", carry=False, explain=False)

    def _predates_adoption(self, commit: str) -> bool:
        return self._since_adoption is not None and commit not in self._since_adoption

    @cached_property
    def _since_adoption(self) -> set[str] | None:
        if not self.adopter:
            return None
        # The commits that added and deleted the policy, in turns and newest first.
        turns = graph.comings_and_goings(self._repo, self.adopter, POLICY_FILE)
        # Putting the policy back begins anew only if the gate let it go.
        while len(turns) > 2 and not self._may_remove_policy(turns[1]):
            del turns[:2]
        return set(history.commits(self._repo, self._tip, f"^{turns[0]}", "--")) if turns else None

    def _may_remove_policy(self, commit: str) -> bool:
        parent = starts.first_parent(self._repo, commit)
        rules = self.policy_at(parent) or Policy()
        request = GateRequest([Start(parent)], commit, [commit], rules, only=_patterns([POLICY_FILE]))
        return self._answer(request).allowed

    @cached_property
    def _mainline(self) -> graph.Line:
        main = self.team.tips[0] if self.team.tips else self._start or self._tip
        return graph.Line(self._repo, main, self._tip)


def _patterns(only: Collection[str]) -> paths.Patterns | None:
    return paths.Patterns(map(paths.literal, only)) if only else None
