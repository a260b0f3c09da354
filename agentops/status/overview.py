"""All that `ao status` shows."""

import contextlib
from typing import TYPE_CHECKING

import msgspec
from msgspec.structs import replace

from agentops import policy
from agentops.events.intent import Intent
from agentops.events.work import Handoff
from agentops.gate import Uncovered
from agentops.git.repo import Repo
from agentops.process import background
from agentops.state import own_intents, review_queue, runs, validity
from agentops.state.event_index import EventIndex, Filter, Summary
from agentops.state.handoffs import HandoffNote
from agentops.state.review_queue import WaitingReview
from agentops.state.validity import Lapse
from agentops.status.next_step import next_step
from agentops.status.unpublished import unpublished
from agentops.status.work import ItemStatus, current_work

if TYPE_CHECKING:
    from agentops.install.gate_state import GateOff

_RETIRED = f"the trunk has deleted {policy.POLICY_FILE}"


class Status(msgspec.Struct, frozen=True):
    """`changed` and `uncovered` are what a commit of the work tree would meet, and `committed_uncovered` a push."""

    branch: str | None
    gate_active: bool
    gate_problem: str | None
    inactive_hooks: list[str]
    intent: Summary | None
    item: ItemStatus | None
    verdict: Summary | None
    verdict_revoked: bool
    verdict_lapse: Lapse | None
    own_requests: list[WaitingReview]
    to_review: list[WaitingReview]
    review_answer: Summary | None
    handoff: HandoffNote | None
    runs: list[runs.PendingRun]
    changed: int
    requested: int  # How many of the changed paths have no PASS, and may be committed for a review.
    uncovered: list[Uncovered]
    committed_uncovered: list[Uncovered]
    events: int
    unpublished: int
    problems: int
    next: str | None


def status(repo: Repo, *, refresh: bool = False) -> Status:
    """Only `refresh` uses the network."""
    repo.require_work_tree()
    repo = repo.at_one_moment()
    policy.in_work_tree(repo)
    count_unpublished = background.start(lambda: unpublished(repo))
    branch = repo.branch()
    email = repo.env.get("GIT_COMMITTER_EMAIL") or repo.config("user.email") or ""
    with contextlib.closing(EventIndex(repo)) as event_index, validity.in_force(repo) as in_force:
        reviews = review_queue.waiting(event_index, in_force)
        review_answer = review_queue.answer_on_head(event_index, in_force)
        has_handoffs = event_index.latest(Filter([Handoff.type])) is not None
        problems, events = event_index.problems(), event_index.count()
    # These import their modules while the work in hand waits for git.
    find_gate_off = background.start(lambda: _gate_off(repo))
    handoff = background.start(lambda: _handoff(repo, branch, email) if has_handoffs else None)
    work = current_work(repo)
    intent = work.intent
    off, not_published = find_gate_off(), count_unpublished()
    work = replace(
        work,
        item=_item(repo, intent.body if intent else _done_intent(repo), refresh),
        runs=runs.pending(repo),
        own_requests=[each for each in reviews if each.by == email],
        to_review=[each for each in reviews if email not in (each.by, *each.authors)],
        review_answer=review_answer,
        gate_fix=off.fix if off else None,
        ledger_is_invalid=any(each.invalid for each in problems),
    )
    gate_problem = off.problem if off else None
    if work.gate_is_retired:
        gate_problem = _RETIRED
    lapse = intent.lapse if intent else None
    return Status(
        branch=branch,
        gate_active=gate_problem is None,
        gate_problem=gate_problem,
        inactive_hooks=off.hooks if off else [],
        intent=intent.summary if intent else None,
        item=work.item,
        verdict=intent.verdict if intent else None,
        verdict_revoked=lapse == "revoked",
        verdict_lapse=lapse,
        own_requests=work.own_requests,
        to_review=work.to_review,
        review_answer=review_answer,
        handoff=handoff(),
        runs=work.runs,
        changed=work.uncommitted.changed,
        requested=len(work.uncommitted.requested),
        uncovered=work.uncommitted.uncovered,
        committed_uncovered=work.committed.uncovered if work.committed else [],
        events=events,
        unpublished=events if not_published is None else not_published,
        problems=len(problems),
        next=next_step(repo, work),
    )


def _gate_off(repo: Repo) -> "GateOff | None":
    from agentops.install.gate_state import gate_off

    return gate_off(repo)


def _handoff(repo: Repo, branch: str | None, email: str) -> HandoffNote | None:
    from agentops.items import handoffs

    return handoffs.first_to_read(repo, branch, email)


def _done_intent(repo: Repo) -> Intent | None:
    """Its item may still have to be closed."""
    with contextlib.closing(EventIndex(repo)) as event_index:
        done = own_intents.current(event_index, include_done=True)
        return event_index.get(done.id, Intent).body if done else None


def _item(repo: Repo, intent: Intent | None, refresh: bool) -> ItemStatus | None:
    if not (intent and intent.item):
        return None
    if not refresh:
        return ItemStatus(intent.item)
    from agentops.items import issue_intents

    drift = issue_intents.drift(repo, intent.item, intent.item_digest)
    return ItemStatus(intent.item, drift.changed, drift.state)
