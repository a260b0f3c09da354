"""The gate for commits that are already made."""

import contextlib
from collections.abc import Callable

from msgspec.structs import replace

from agentops.errors import IncompleteHistory
from agentops.gate import decide, reasons, starts
from agentops.gate.reasons import Reason
from agentops.gate.request import GateRequest, Start
from agentops.gate.result import Action, GateResult, Span, Uncovered
from agentops.git import history
from agentops.git.repo import Repo
from agentops.state import trunks
from agentops.state.verdict_index import VerdictIndex

OpenIndex = Callable[[Repo], VerdictIndex]


def gate_range(repo: Repo, target: str, source: str, open_index: OpenIndex | None = None) -> GateResult:
    """What merging `source` into `target` would meet, as in a pull request."""
    from agentops.state import verdict_scan

    open_index = open_index or verdict_scan.for_one_question
    request = starts.for_trunk(repo, trunks.of_team(repo, target), target, source)
    if history.is_ancestor(repo, target, source):
        result = _answer(repo, request, open_index)
    else:
        result = _answer_for_merge(repo, request, target, source, open_index)
    if not result.allowed:
        result.blocked = Span(target, source)
    return result


def over_commits(verdict_index: VerdictIndex, request: GateRequest, action: Action) -> GateResult:
    """The net change, and with `every_commit` each commit as well."""
    result = decide.answer(verdict_index, request, action)
    if not (result.allowed and request.policy.gate.every_commit):
        return result
    repo = verdict_index.repo
    known = [f"^{start.commit}" for start in request.starts if start.commit and not start.setup_only]
    adoptions = [start.commit for start in request.starts if start.setup_only]
    for commit in history.commits(repo, "--reverse", "--topo-order", *request.tips, *known, "--"):
        if commit in repo.shallow:
            raise IncompleteHistory
        single = replace(
            request,
            starts=[Start(parent) for parent in history.parents(repo, commit)] or [Start(None)],
            end=commit,
            tips=[commit],
            trunks=[*request.tips, *request.trunks],
            setup_is_free=commit in adoptions,
        )
        alone = decide.answer(verdict_index, single, action)
        if not alone.allowed:
            alone.uncovered = [
                replace(each, reason=reasons.in_commit(commit, each.reason), commit=commit) for each in alone.uncovered
            ]
            return alone
    return result


def _answer(repo: Repo, request: GateRequest, open_index: OpenIndex) -> GateResult:
    with contextlib.closing(open_index(repo)) as verdict_index:
        return over_commits(verdict_index, request, "range")


def _answer_for_merge(repo: Repo, request: GateRequest, target: str, source: str, open_index: OpenIndex) -> GateResult:
    from agentops.git import trees

    if repo.shallow and not history.merge_bases(repo, [source], [target]):
        raise IncompleteHistory
    with trees.scratch_objects(repo) as scratch:
        merged = trees.merge(scratch, target, source)
        if merged.conflicts:
            conflicts = [Uncovered.because(path, Reason("conflict")) for path in merged.conflicts]
            return GateResult("range", False, len(conflicts), conflicts)
        published = [target, *request.trunks]
        of_merge = replace(request, end=merged.tree, whole_in=[merged.tree], trunks=published)
        return _answer(scratch, of_merge, open_index)
