"""The gate for a commit or a merge commit."""

import contextlib

from msgspec.structs import replace

from agentops import policy
from agentops.errors import PolicyError
from agentops.gate import decide
from agentops.gate.request import INDEX, GateRequest, Start
from agentops.gate.result import GateResult, allow
from agentops.git.repo import Repo
from agentops.policy import Gate, Policy
from agentops.state.verdict_index import VerdictIndex


def gate_commit(repo: Repo, *, allow_parts: bool = True) -> GateResult:
    """What committing the index would meet. Some of the hunks of a PASS may be committed before the others."""
    repo = repo.at_one_moment()
    request = _request(repo)
    gate = request.policy.gate
    # Asking for the branch starts a process, which the default policy has no need of.
    if gate.branches != Gate().branches and not request.policy.gates_branch(repo.branch()):
        return allow("commit")
    with contextlib.closing(VerdictIndex(repo)) as verdict_index:
        # Under `every_commit`, the push would refuse a commit that holds only a part.
        result = _answer(verdict_index, request, allow_parts=allow_parts and not gate.every_commit)
    if gate.commit == "warn":
        result.allowed = True
    return result


def gate_tree(repo: Repo, parent: str, tree: str, rules: Policy) -> GateResult:
    """What a commit of this tree on this one parent would meet, under the given policy."""
    with contextlib.closing(VerdictIndex(repo)) as verdict_index:
        return decide.answer(verdict_index, GateRequest([Start(parent)], tree, [parent], rules), "commit")


def passes_at_once(repo: Repo, head: str, tree: str) -> bool:
    """Whether `gate_commit` would allow this tree as the index, before it looks at any branch or setting of git's."""
    rules = policy.at(repo, head)
    if rules is None:
        return False
    with contextlib.closing(VerdictIndex(repo)) as verdict_index:
        return _quick_answer(verdict_index, GateRequest([Start(head)], tree, [head], rules)).allowed


def _quick_answer(verdict_index: VerdictIndex, request: GateRequest) -> GateResult:
    """Most commits are exactly what passed on HEAD, and that takes no look at the branches."""
    return decide.answer(verdict_index, request, "commit", carry=False, explain=False)


def _request(repo: Repo) -> GateRequest:
    head = repo.head()
    request = GateRequest([Start(head)], INDEX, [head] if head else [], Policy())
    if rules := policy.at(repo, head):
        return replace(request, policy=rules)
    try:
        added = policy.in_tree(repo, INDEX)
    except PolicyError:
        added = Policy()  # The result will say what is wrong with it.
    return replace(request, policy=added, setup_is_free=True) if added else request


def _answer(verdict_index: VerdictIndex, request: GateRequest, *, allow_parts: bool) -> GateResult:
    repo = verdict_index.repo
    merged = repo.merge_heads()
    if not merged:
        quick = _quick_answer(verdict_index, request)
        if quick.allowed:
            return quick
    from agentops.gate import base, retired
    from agentops.state import trunks

    head, branch = request.starts[0].commit, repo.branch()
    team = trunks.of_team(repo, head)
    if not request.setup_is_free and retired.is_retired(repo, team, head):
        return retired.let_through("commit")
    request = replace(request, allow_parts=allow_parts, allow_requested=not (branch and team.includes(branch)))
    return decide.answer(verdict_index, base.with_all_starts(verdict_index, team, request, merged), "commit")
