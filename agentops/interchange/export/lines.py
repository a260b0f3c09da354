"""Events as JSON Lines, and the JSON Schema of a line."""

from collections.abc import Iterator
from typing import Any

from agentops import schemas
from agentops.events.ledger import TYPES, ledger
from agentops.state.event_index import EventIndex
from agentops.store import codec
from agentops.store.event import Actor, EventId


def lines(event_index: EventIndex, ids: list[str]) -> Iterator[bytes]:
    """Each stored payload with its id put in front, so that a reader can check the id. No ids means all."""
    wanted = event_index.commits_in_order(ids=ids, intents=ids)
    for commit in ledger(event_index.repo).reader.commits_at(wanted):
        sealed = codec.unseal(commit.message)
        yield b'{"id":"%b",%b' % (sealed.id.encode(), sealed.payload.lstrip()[1:].replace(b"\n", b" "))


def schema() -> dict[str, Any]:
    (event_id, actor, *bodies), definitions = schemas.components([EventId, Actor, *TYPES.values()])
    envelope = {
        "id": event_id,
        "v": {"const": codec.FORMAT_VERSION},
        "parents": {"type": "array", "items": event_id},
        "clock": {"type": "integer", "minimum": 1, "maximum": codec.MAX_CLOCK},
        "type": {"enum": sorted(TYPES)},
        "subject": {"type": "string"},
        "time": {"type": "string", "format": "date-time"},
        "actor": actor,
        "body": {"type": "object"},
    }
    return {
        "$schema": "https://json-schema.org/draft/2020-12/schema",
        "title": "AgentOps event",
        "type": "object",
        "properties": envelope,
        "required": [key for key in envelope if key != "id"],
        "allOf": [
            {"if": {"properties": {"type": {"const": name}}}, "then": {"properties": {"body": body}}}
            for name, body in zip(TYPES, bodies, strict=True)
        ],
        "$defs": definitions,
    }
