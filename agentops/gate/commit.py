"""The gate for a commit or a merge commit."""

import contextlib

import msgspec

from agentops import policy
from agentops.errors import PolicyError
from agentops.gate import decide
from agentops.gate.question import INDEX, Answer, Question, Start, allow
from agentops.git import history
from agentops.git.repo import Repo
from agentops.policy import Gate, Policy
from agentops.state.rulings import Rulings


def gate_commit(repo: Repo) -> Answer:
    head = repo.head()
    question = Question([Start(head)], INDEX, [head] if head else [], Policy())
    if rules := policy.at(repo, head):
        question = msgspec.structs.replace(question, policy=rules)
    else:
        question = _adopting(repo, question)
    if question.policy.gate.branches != Gate().branches and not question.policy.gates_branch(repo.branch()):
        return allow("commit")
    with contextlib.closing(Rulings(repo)) as rulings:
        # Most commits are exactly what was judged on HEAD, and that takes no look at the history.
        if not (merged := repo.merge_heads()):
            answer = decide.answer(rulings, question, "commit", thorough=False)
        if merged or not answer.allowed:
            answer = decide.answer(rulings, with_all_starts(rulings, question, merged), "commit")
    if not answer.allowed:
        from agentops.gate import advice

        answer.next = advice.for_commit(repo, answer)
        answer.allowed = question.policy.gate.commit == "warn"
    return answer


def with_all_starts(rulings: Rulings, question: Question, merged: list[str]) -> Question:
    """Add the merged heads, and the merge bases with the trunks."""
    from agentops.gate import base, trunks

    repo, head = rulings.repo, question.starts[0].commit
    team = trunks.find(repo, trunks.remote_branches(repo), head)
    tips = [*question.tips, *merged]
    bases = history.merge_bases(repo, tips, team.tips)
    # With no trunk to measure from, a verdict that reaches back over unjudged commits starts where they begin.
    older = [] if team.tips and team.policy else [base.footing(rulings, team, head).base]
    commits = dict.fromkeys([head, *merged, *bases, *older])
    starts = [Start(commit, trunk=commit in bases) for commit in commits]
    return msgspec.structs.replace(question, starts=starts, tips=tips, trunks=team.tips)


def _adopting(repo: Repo, question: Question) -> Question:
    try:
        added = policy.in_tree(repo, INDEX)
    except PolicyError:
        added = Policy()  # The answer will say what is wrong with it.
    return msgspec.structs.replace(question, policy=added, setup_is_free=True) if added else question
