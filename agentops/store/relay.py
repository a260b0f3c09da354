"""Hands checked entries from one process to another, which costs far less than reading and checking them again."""

import itertools
from collections.abc import Iterator
from multiprocessing.connection import Connection

import msgspec

from agentops.store import codec
from agentops.store.definition import Definition
from agentops.store.event import Event
from agentops.store.read import Entry

_BATCH = 50
_END = b"[]"


class _SentEntry(msgspec.Struct, gc=False):
    commit: str
    event: Event[msgspec.Raw] | None  # type: ignore[type-var]
    problem: str | None
    invalid: bool


def send(entries: Iterator[Entry], connection: Connection) -> Iterator[Entry]:
    """Yields the entries too. Each is sent as it passes."""
    while batch := list(itertools.islice(entries, _BATCH)):
        connection.send_bytes(msgspec.json.encode(batch))
        yield from batch
    connection.send_bytes(_END)


def receive(definition: Definition, connection: Connection) -> Iterator[Entry]:
    """Raises EOFError if the sender stops early."""
    decode = msgspec.json.Decoder(list[_SentEntry]).decode
    while batch := decode(connection.recv_bytes()):
        for sent in batch:
            if sent.event is None:
                yield Entry(sent.commit, None, sent.problem, sent.invalid)
            else:
                body = codec.parse(sent.event.body, definition.types[sent.event.type])
                yield Entry(sent.commit, msgspec.structs.replace(sent.event, body=body))  # type: ignore[arg-type]
