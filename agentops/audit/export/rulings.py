"""Picks the verdicts and waivers to export. Other tools know nothing of revocations, so only those that stand go."""

from collections.abc import Iterator

import msgspec

from agentops.audit import doubts
from agentops.events.base import Body, Event
from agentops.events.intent import Intent
from agentops.events.verdict import Result, Verdict
from agentops.gate.standing import Standing
from agentops.ledger import read
from agentops.state import listing
from agentops.state.catalog import Catalog


class Skipped(msgspec.Struct, frozen=True):
    id: str
    reason: str


class Ruled(msgspec.Struct, frozen=True):
    event: Event[Body]
    intent: Event[Body] | None


def standing(catalog: Catalog, types: list[str], ids: list[str]) -> Iterator[Ruled | Skipped]:
    """Those of `types` among `ids`, or all of them. An intent's id stands for its verdicts."""
    repo = catalog.repo
    named = [getattr(event.body, "intent", None) or event.id for event in catalog.load(ids)]
    wanted = listing.commits_in_order(catalog, [Intent.type, *types], ids=ids, intents=named)
    intents: dict[str, Event[Body]] = {}
    with doubts.today(repo) as weights:
        for event in read.events_at(repo, wanted):
            intent = getattr(event.body, "intent", "")
            if isinstance(event.body, Intent):
                intents[event.id] = event
            elif not ids or event.id in ids or intent in ids:
                objection = _objection(weights, event)
                yield Skipped(event.id, objection) if objection else Ruled(event, intents.get(intent))


def _objection(weights: Standing, event: Event[Body]) -> str | None:
    if doubt := doubts.doubt(weights, event):
        return doubt
    if isinstance(event.body, Verdict) and event.body.result is not Result.PASS:
        return None
    return "short of what the policy asks for" if weights.weigh(event.id)[1] else None
