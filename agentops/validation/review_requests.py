"""Asks for a review, and lists the reviews that wait for someone."""

import contextlib
from typing import cast

from agentops import gate
from agentops.errors import AgentOpsError
from agentops.events.ledger import ledger
from agentops.events.review_request import ReviewRequest
from agentops.events.verdict import Verdict
from agentops.git.repo import Repo
from agentops.state import own_intents, review_queue, validity
from agentops.state.event_index import EventIndex, Filter
from agentops.state.review_queue import WaitingReview
from agentops.store.event import Actor, Event
from agentops.validation import review


def request(repo: Repo, actor: Actor, prefix: str | None) -> Event[ReviewRequest]:
    """Only for a verdict that a review could pass. Asking again gives the earlier request."""
    with contextlib.closing(EventIndex(repo)) as event_index, validity.in_force(repo) as in_force:
        verdict = event_index.get(_on_the_work_in_hand(event_index) if prefix is None else prefix, Verdict)
        review.reviewable_facts(event_index, verdict)
        if earlier := in_force.review_request(verdict.id):
            return event_index.get(earlier, ReviewRequest)
        event = ledger(repo).append(verdict.subject, ReviewRequest(verdict.body.intent, verdict.id), actor)
        in_force.verdict_index.refresh()  # So that the commit hook has nothing to catch up on.
    return event


def waiting_for(repo: Repo, actor: Actor) -> list[WaitingReview]:
    """Those of which the actor is not an author."""
    with contextlib.closing(EventIndex(repo)) as event_index, validity.in_force(repo) as in_force:
        waiting = review_queue.waiting(event_index, in_force)
        loaded = event_index.load([each.id for each in waiting])
        verdicts = {event.id: cast(Event[Verdict], event) for event in loaded}
        return [each for each in waiting if not review.own_identity(repo, actor, verdicts[each.id], each.authors)]


def _on_the_work_in_hand(event_index: EventIndex) -> str:
    """The last verdict on the current intent. After a switch to a new branch there is none, but the gate knows it."""
    repo = event_index.repo
    repo.require_work_tree()
    intent = own_intents.current(event_index)
    if intent and (last := event_index.latest(Filter([Verdict.type], intent.id))):
        return last.id
    uncommitted = gate.gate_preview(repo, ["**"])
    for result in (uncommitted, gate.gate_current_branch(repo)):
        for each in result.uncovered:
            if each.event and each.code in ("not_passed", "awaits_review"):
                return each.event
        if result.requested:
            return result.requested[0].by[-1]
    raise AgentOpsError("this work has no NOT_PROVEN verdict to review; first run: ao validate -m TITLE")
