"""A council's advice."""

from collections.abc import Iterator

from agentops import wording
from agentops.events.council import Advice, Council
from agentops.knowledge import pool
from agentops.render import events, output
from agentops.store.event import Event, short

_EXIT_CODES = {Advice.PASS: 0, Advice.FAIL: 1, Advice.WARN: 3}


def report(event: Event[Council], pooled: list[pool.ProposedLearning], *, as_json: bool) -> int:
    """Print it, and return the exit code. A mode that gathers ideas or facts succeeds once a member has answered."""
    output.emit(events.flat(event) | {"pooled": pooled}, lambda _: _words(event, pooled), as_json=as_json)
    council = event.body
    gathered = council.mode not in ("validate", "premortem") and council.answered
    return 0 if gathered else _EXIT_CODES[council.result]


def _words(event: Event[Council], pooled: list[pool.ProposedLearning]) -> Iterator[str]:
    council = event.body
    yield f"council {council.result} {short(event.id)}: {event.subject}"
    yield from events.members(council)
    if pooled:
        yield f"{wording.plural(len(pooled), 'learning')} added to this clone's pool"
        yield f"next: ao knowledge pool accept {' '.join(short(each.id) for each in pooled)}"
    if any(each.kind == "work" for each in council.proposals):
        yield "to keep a piece of proposed work: ao item new TITLE"
    if council.mode == "premortem" and council.intent and council.result is Advice.FAIL:
        yield f"next: ao intent new --revises {short(council.intent)} --criterion TEXT"
    elif council.mode == "validate" and council.digest:
        yield "this is advice and opens no gate; for a verdict: ao validate --council"
