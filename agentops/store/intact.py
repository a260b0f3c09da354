"""What a clone's first sync found when it checked the whole store, so that a report need not check it again."""

import contextlib
from collections.abc import Iterable

from agentops.store import codec
from agentops.store.cache import Cache
from agentops.store.event import fingerprint
from agentops.store.read import Reader


class _Intact(Cache):
    name = "intact"
    schema = "CREATE TABLE intact (key TEXT PRIMARY KEY, events INTEGER)"


def note(reader: Reader, tips: Iterable[str], events: int) -> None:
    """Every commit up to `tips` holds a valid event."""
    with contextlib.closing(_Intact(reader.repo)) as intact:
        intact.rows("INSERT OR REPLACE INTO intact VALUES (?, ?)", _key(reader, tips), events)


def known_count(reader: Reader) -> int | None:
    """The number of events, if the store as it now stands was noted as intact. No event counts because of this."""
    with contextlib.closing(_Intact(reader.repo)) as intact:
        events: int | None = intact.value("SELECT events FROM intact WHERE key = ?", _key(reader, reader.tips()))
    return events


def _key(reader: Reader, tips: Iterable[str]) -> str:
    return fingerprint([reader.definition.signature(), codec.FORMAT_VERSION, sorted(set(tips))])
