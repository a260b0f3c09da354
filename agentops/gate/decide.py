"""The one function that answers for every entry point."""

import contextlib
from collections.abc import Callable

import msgspec

from agentops import paths, policy
from agentops.errors import AgentOpsError
from agentops.gate.chain import Chains, verdicts_of
from agentops.gate.grants import Grants
from agentops.gate.reasons import Reason
from agentops.gate.reconstruct import EditReconstructor
from agentops.gate.request import INDEX, GateRequest, Start
from agentops.gate.result import Action, Covered, GateResult, Rule, Uncovered
from agentops.gate.spent import PathHistory
from agentops.gate.whole import Completeness, Tree
from agentops.git import changes, history
from agentops.git.changes import Change
from agentops.git.repo import Repo
from agentops.policy import POLICY_FILE
from agentops.state.validity import Validity
from agentops.state.verdict_index import WAIVER, Edge, VerdictIndex

_HOOK_MANAGERS = (".pre-commit-config.yaml", "prek.toml", "lefthook.yml", ".lefthook.yml", ".husky", ".beads/hooks")
_HOOKS = ("**/pre-commit", "**/pre-merge-commit", "**/pre-push", "**/*.before-agentops")
_AGENTS = (".claude", ".codex", ".cursor", ".gemini", ".opencode", ".agents/skills", ".mcp.json")
_COPILOT = (".github/hooks/agentops.json", ".github/skills", ".github/agentops-files.json")
_OTHERS = (POLICY_FILE, ".github/workflows/agentops.yml", "AGENTS.md", "CLAUDE.md")

# These need no verdict in the commit that adds the policy.
SETUP_FILES = paths.Patterns((*_HOOK_MANAGERS, *_HOOKS, *_AGENTS, *_COPILOT, *_OTHERS))

_SPLIT_VERDICTS = 5  # How many of a path's newest verdicts a part may belong to.


class _Origin(msgspec.Struct):
    """A start's net changes to the end, and which paths it can vouch for."""

    commit: str | None
    net: changes.Changes
    vouches: Callable[[str], bool]


def answer(
    verdict_index: VerdictIndex, request: GateRequest, action: Action, *, carry: bool = True, explain: bool = True
) -> GateResult:
    """Without `carry`, only chains are tried. Without `explain`, an uncovered path just reads as never judged."""
    with contextlib.ExitStack() as cleanup:
        origins = _origins(verdict_index.repo, request, cleanup)
        changed = _changed_paths(request, origins)
        gated = [path for path in changed if _needs_verdict(request, path)]
        search = cleanup.enter_context(contextlib.closing(_Search(verdict_index, request, origins, gated)))
        search.try_chains()
        if carry:
            search.try_carrying()
        if request.allow_parts:
            search.try_parts()
        if request.allow_requested:
            search.try_requests()
        reasons = {path: Reason("never_judged") for path in gated if path not in search.covered}
        if explain:
            reasons |= search.reasons()
    if POLICY_FILE in changed:
        try:
            policy.in_tree(verdict_index.repo, request.end)
        except AgentOpsError as error:
            reasons[POLICY_FILE] = Reason("bad_policy", detail=str(error))
    found = [search.covered[path] for path in gated if path not in reasons]
    uncovered = [Uncovered.because(path, reasons[path]) for path in sorted(reasons)]
    covered = [each for each in found if each.rule != "requested"]
    requested = [each for each in found if each.rule == "requested"]
    return GateResult(action, not uncovered, len(found) + len(uncovered), uncovered, covered, requested=requested)


def _changed_paths(request: GateRequest, origins: list[_Origin]) -> list[str]:
    """The paths that differ from every start that can vouch for them."""
    differing = {path for origin in origins for path in origin.net}
    if request.only:
        differing = {path for path in differing if path in request.only}
    return sorted(path for path in differing if all(path in each.net for each in origins if each.vouches(path)))


def _needs_verdict(request: GateRequest, path: str) -> bool:
    if request.setup_is_free and path in SETUP_FILES:
        return False
    return request.policy.gates(path)


class _Search:
    """Looks for what covers each gated path, from each origin in turn."""

    def __init__(
        self, verdict_index: VerdictIndex, request: GateRequest, origins: list[_Origin], gated: list[str]
    ) -> None:
        self.covered: dict[str, Covered] = {}
        self._verdict_index = verdict_index
        self._repo = verdict_index.repo
        self._request = request
        self._gated = gated
        self._grants = Grants(Validity(verdict_index, request.policy))
        self._reconstructor = EditReconstructor(self._repo, [*request.tips, *request.trunks])
        self._overruled: dict[str, Reason] = {}
        self._near_misses: dict[str, Reason] = {}
        self._end_trees = [self._end_tree(name, origins[0]) for name in request.whole_in]
        self._searches = [(origin, self._chains_from(origin, self._grants)) for origin in origins]

    def close(self) -> None:
        self._reconstructor.close()

    def try_chains(self) -> None:
        for origin, chains in self._searches:
            for change in self._open_changes(origin).values():
                if edges := chains.find(change):
                    self._accept(origin, Covered(change, _rule_of(edges), verdicts_of(edges)))

    def try_carrying(self) -> None:
        if len(self.covered) == len(self._gated):
            return
        from agentops.gate.carry import RebaseMatcher

        for origin, chains in self._searches:
            wanted = self._open_changes(origin)
            matcher = RebaseMatcher(chains, self._reconstructor, origin.commit, self._request.tips, wanted)
            with contextlib.closing(matcher):
                for change in wanted.values():
                    if edges := matcher.find(change):
                        self._accept(origin, Covered(change, "carried", verdicts_of(edges)))
            self._near_misses |= matcher.near_misses

    def try_parts(self) -> None:
        for origin, chains in self._searches:
            for change in self._open_changes(origin).values():
                if edge := self._split_pass(chains, change):
                    self._accept(origin, Covered(change, "part", verdicts_of([edge])))

    def try_requests(self) -> None:
        """Only exact and chained: a request is for the very content that the reviewer will be shown."""
        if len(self.covered) == len(self._gated) or not self._verdict_index.any_requests():
            return
        grants = Grants(self._grants.validity, with_requests=True)
        for origin, _ in self._searches:
            chains = self._chains_from(origin, grants)
            for change in self._open_changes(origin).values():
                if edges := chains.find(change):
                    self._accept(origin, Covered(change, "requested", verdicts_of(edges)))
                elif (reason := chains.why_uncovered(change)).code == "not_whole":
                    self._near_misses[change.path] = reason

    def reasons(self) -> dict[str, Reason]:
        found: dict[str, Reason] = {}
        for origin, chains in self._searches:
            for path, change in self._open_changes(origin).items():
                if path not in found:
                    known = self._overruled.get(path) or self._near_misses.get(path)
                    found[path] = known or self._why_uncovered(chains, change)
        return found

    def _why_uncovered(self, chains: Chains, change: Change) -> Reason:
        reason = chains.why_uncovered(change)
        if reason.code == "edited_since" and self._request.whole_in:
            for edge in self._verdict_index.leaving(change.path, change.before)[:_SPLIT_VERDICTS]:
                if edge.verdict_id == reason.event and self._reconstructor.is_part(edge.change, change):
                    return Reason("partial", reason.verdict, missing=change.path)
        return reason

    def _split_pass(self, chains: Chains, change: Change) -> Edge | None:
        for edge in self._verdict_index.recent(change.path, _SPLIT_VERDICTS):
            verdict = self._verdict_index.get(edge.verdict_id)
            if verdict is None or verdict.kind == WAIVER:
                continue
            if self._reconstructor.is_part(edge.change, change) and not chains.objection(edge):
                return edge
        return None

    def _open_changes(self, origin: _Origin) -> changes.Changes:
        return {path: origin.net[path] for path in self._gated if path not in self.covered and origin.vouches(path)}

    def _accept(self, origin: _Origin, found: Covered) -> None:
        if found.rule != "exact" and (fail_id := self._overruling_fail(found, origin.net)):
            self._overruled[found.change.path] = Reason("overruled", self._verdict_index.get(fail_id))
        else:
            self.covered[found.change.path] = found

    def _overruling_fail(self, found: Covered, net: changes.Changes) -> str | None:
        """A judge failed these very changes, and what covers them is the same work in pieces or on another base."""
        for fail_id in self._verdict_index.judge_fails_on(found.change):
            failed = self._grants.gated_changes(fail_id)
            if not self._grants.validity.counts(fail_id) or any(net.get(each.path) != each for each in failed):
                continue
            waived = any(each and each.kind == WAIVER for each in map(self._verdict_index.get, found.by))
            passed_paths = {each.path for verdict_id in found.by for each in self._grants.gated_changes(verdict_id)}
            if not waived and passed_paths <= {each.path for each in failed}:
                return fail_id
        return None

    def _end_tree(self, name: str, origin: _Origin) -> Tree:
        if name != self._request.end:
            return Tree(self._repo, name, {})
        return Tree(self._repo, name, {path: change.after for path, change in origin.net.items()})

    def _chains_from(self, origin: _Origin, grants: Grants) -> Chains:
        path_history = PathHistory(self._repo, origin.commit, self._request.tips, set(self._gated))
        if not self._end_trees:
            return Chains(grants, path_history, None)
        start_tree = None
        if origin.commit:
            start_tree = Tree(self._repo, origin.commit, {path: change.before for path, change in origin.net.items()})
        completeness = Completeness(grants, path_history, self._reconstructor, start_tree, self._end_trees)
        return Chains(grants, path_history, completeness)


def _rule_of(edges: list[Edge]) -> Rule:
    if any(edge.through for edge in edges):
        return "carried"
    return "exact" if len(edges) == 1 else "chained"


def _origins(repo: Repo, request: GateRequest, cleanup: contextlib.ExitStack) -> list[_Origin]:
    def net(source: Repo, start: str | None) -> changes.Changes:
        return changes.staged(source, start) if request.end == INDEX else changes.between(source, start, request.end)

    trunks = [start.commit for start in request.starts if start.trunk and start.commit]
    origins = [
        _Origin(each.commit, each.net or net(repo, each.commit), _vouching(repo, each, trunks))
        for each in request.starts
    ]
    heads = history.independent(repo, [each.commit for each in request.starts if each.commit and not each.setup_only])
    if len(heads) == 2:
        from agentops.git import trees

        # Where two starts changed one file, git's own merge of them is trusted as they are.
        scratch = cleanup.enter_context(trees.scratch_objects(repo))
        merged = trees.merge(scratch, *heads)
        not_from_merge = {*net(scratch, merged.tree), *merged.conflicts}
        origins.append(_Origin(None, {}, lambda path: path not in not_from_merge))
    return origins


def _vouching(repo: Repo, start: Start, trunks: list[str]) -> Callable[[str], bool]:
    """A start cannot vouch for a path that a trunk has changed since the two parted."""
    if start.setup_only:
        return lambda path: path in SETUP_FILES
    if start.trunk:
        return lambda path: True
    outdated: set[str] = set()
    for trunk in trunks:
        shared = history.merge_bases(repo, [start.commit], [trunk]) if start.commit else []
        if shared != [trunk]:
            outdated.update(changes.between(repo, shared[0] if shared else None, trunk))
    return lambda path: path not in outdated
