"""Where was I, and what next."""

import msgspec

from agentops import paths, policy
from agentops.events.base import short
from agentops.events.intent import Intent
from agentops.events.verdict import Result, Verdict
from agentops.gate import commit
from agentops.gate.question import Answer, Uncovered
from agentops.git import remotes, trees
from agentops.git.repo import Repo
from agentops.ledger import sync
from agentops.session import git_hooks
from agentops.state.catalog import Catalog, Filter, Summary
from agentops.state.handoffs import HandoffNote
from agentops.work import handoffs


class ItemStatus(msgspec.Struct, frozen=True):
    """The item of the current intent. `changed` and `state` are None unless its tracker was asked."""

    id: str
    changed: bool | None = None
    state: str | None = None


class Status(msgspec.Struct, frozen=True):
    """`changed` and `uncovered` are about the work tree: what a commit of it would meet."""

    branch: str | None
    gate_active: bool
    inactive_hooks: list[str]
    intent: Summary | None
    item: ItemStatus | None
    verdict: Summary | None
    handoff: HandoffNote | None
    changed: int
    uncovered: list[Uncovered]
    events: int
    unpublished: int
    problems: int
    next: str


def status(repo: Repo, *, refresh: bool = False) -> Status:
    """Only `refresh` uses the network."""
    repo.require_work_tree()
    policy.in_work_tree(repo)
    catalog, branch, inactive = Catalog(repo), repo.branch(), git_hooks.inactive(repo)
    email = repo.env.get("GIT_COMMITTER_EMAIL") or repo.config("user.email") or ""
    intent = catalog.current_intent(branch, email)
    verdict = catalog.latest(Filter([Verdict.type], intent.id)) if intent else None
    asked = catalog.get(intent.id, Intent).body if intent else None
    item = _item(repo, asked, refresh) if asked else None
    scope = paths.Patterns(asked.scope if asked else ["**"])
    with trees.scratch_objects(repo) as scratch, trees.everything_staged(scratch, scope) as (staged, _):
        answer = commit.gate_commit(staged)
    remote = remotes.team_remote(repo)
    problems = catalog.problems()
    return Status(
        branch=branch,
        gate_active=not inactive,
        inactive_hooks=inactive,
        intent=intent,
        item=item,
        verdict=verdict,
        handoff=handoffs.current(catalog, branch, email),
        changed=answer.changed,
        uncovered=answer.uncovered,
        events=catalog.count(),
        unpublished=sync.unpublished(repo, remote) if remote else 0,
        problems=len(problems),
        next="ao init"
        if inactive
        else "ao verify"
        if any(p.invalid for p in problems)
        else _next(intent, item, verdict, answer),
    )


def _item(repo: Repo, intent: Intent, refresh: bool) -> ItemStatus | None:
    if not (intent.item and refresh):
        return ItemStatus(intent.item) if intent.item else None
    from agentops.work import issue_intents

    drift = issue_intents.drift(repo, intent.item, intent.item_digest)
    return ItemStatus(intent.item, drift.changed, drift.state)


def _next(intent: Summary | None, item: ItemStatus | None, verdict: Summary | None, answer: Answer) -> str:
    if intent and item and item.changed:
        from shlex import quote

        return f"ao intent new --revises {short(intent.id)} --item {quote(item.id)}"
    if answer.uncovered:
        return "ao validate" if intent else "ao validate -m TITLE --check COMMAND"
    if answer.changed:
        return "git commit"
    if intent and not (verdict and verdict.result == Result.PASS):
        return "make the change, then: ao validate"
    return "ao intent new TITLE --scope GLOB --check COMMAND"
