"""Questions to the event index that audits, exports and imports ask."""

from collections.abc import Sequence

from agentops.state.event_index import EventIndex, Summary


def commits_in_order(
    event_index: EventIndex, types: Sequence[str] = (), *, ids: Sequence[str] = (), intents: Sequence[str] = ()
) -> list[str]:
    return list(event_index.commits_in_order(types, ids=ids, intents=intents))


def mentioning(event_index: EventIndex, kind: str, text: str) -> list[str]:
    return event_index.mentioning(kind, text)


def latest_on(event_index: EventIndex, path: str, limit: int, *, folder: bool = False) -> tuple[list[Summary], bool]:
    return event_index.latest_on(path, limit)
