"""Picks the verdicts and waivers to export. Other tools know nothing of revocations, so only those that count go."""

import itertools
from collections.abc import Iterator

import msgspec

from agentops import gate
from agentops.audit import verdicts
from agentops.events.intent import Intent
from agentops.events.ledger import ledger
from agentops.events.verdict import Result, Verdict
from agentops.state.event_index import EventIndex
from agentops.state.validity import Validity, in_force
from agentops.store.event import Body, Event

_AT_ONCE = 2000


class Skipped(msgspec.Struct, frozen=True):
    id: str
    reason: str


class Exported(msgspec.Struct, frozen=True):
    event: Event[Body]
    intent: Event[Body] | None


def select(event_index: EventIndex, types: list[str], ids: list[str]) -> Iterator[Exported | Skipped]:
    """Those of `types` among `ids`, or all of them. An intent's id stands for its verdicts."""
    repo = event_index.repo
    events = ledger(repo).events_at(event_index.commits_in_order(types, ids=ids, intents=ids))
    with in_force(repo) as validity:
        while some := list(itertools.islice(events, _AT_ONCE)):
            named = event_index.load(list({_intent_id(event) for event in some}))
            intents = {event.id: event for event in named if isinstance(event.body, Intent)}
            for event in some:
                objection = _objection(validity, event)
                yield Skipped(event.id, objection) if objection else Exported(event, intents.get(_intent_id(event)))


def _intent_id(event: Event[Body]) -> str:
    return event.body.intent if isinstance(event.body, Verdict) else ""


def _objection(validity: Validity, event: Event[Body]) -> str | None:
    if lapse := verdicts.lapse_in_words(validity, event.id):
        return lapse
    grants = not isinstance(event.body, Verdict) or event.body.result is Result.PASS
    if grants and not gate.accepts(validity, event.id):
        return "short of what the policy asks for"
    return None
