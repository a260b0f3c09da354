"""Events as bytes: the JSON payload and the commit message around it. See docs/reference/ledger-format.md."""

import functools
import re
from collections.abc import Callable
from typing import Annotated, Any, TypeVar

import msgspec
from blake3 import blake3

from agentops.errors import AgentOpsError
from agentops.scrub import one_line, scrub
from agentops.store import free_text
from agentops.store.definition import Definition, Invalid, Unreadable
from agentops.store.definition import Origin as Origin
from agentops.store.event import Actor, Body, Event

FORMAT_VERSION = 1
MAX_EVENT_BYTES = 32 << 20
MAX_TEXT_CHARACTERS = free_text.MAX_CHARACTERS
MAX_CLOCK = 2**53


T = TypeVar("T")

_decoder: Callable[[type], msgspec.json.Decoder[Any]] = functools.cache(msgspec.json.Decoder)


class Head(msgspec.Struct, frozen=True, gc=False):
    """The keys that every format version keeps, so that any release can follow the chain."""

    v: int
    parents: list[str]
    clock: Annotated[int, msgspec.Meta(ge=1, le=MAX_CLOCK)]


class _Envelope(Head, frozen=True):
    type: str
    subject: str
    time: Annotated[str, msgspec.Meta(pattern=r"\A[0-9]{4}-[0-9]{2}-[0-9]{2}T[0-9]{2}:[0-9]{2}:[0-9]{2}Z\Z")]
    actor: Actor
    body: msgspec.Raw


class Sealed(msgspec.Struct, frozen=True, gc=False):
    """A message whose payload hashes to the id that it claims."""

    id: str
    head: Head
    payload: bytes


def next_clock(parent_clocks: list[int]) -> int:
    return min(max(parent_clocks) + 1, MAX_CLOCK) if parent_clocks else 1


def encode(
    definition: Definition, subject: str, body: Body, *, actor: Actor, parents: list[str], clock: int, time: str
) -> tuple[bytes, list[str]]:
    """The commit message of a new event with its free text scrubbed, and the fields that scrubbing changed."""
    fields, changed = free_text.scrubbed(body, body.verbatim)
    subject = free_text.storable(subject)
    title = scrub(subject)
    if title != subject and not changed:
        changed.append("subject")
    actor = msgspec.convert(free_text.scrubbed(actor, ())[0], Actor)
    stored = msgspec.Raw(msgspec.json.encode(fields))
    envelope = _Envelope(
        FORMAT_VERSION, parents, clock, body.type, one_line(title, 100) or body.type, time, actor, stored
    )
    return _seal(definition, envelope), changed


def reseal(definition: Definition, payload: bytes, *, parents: list[str], clock: int) -> bytes:
    """The commit message of the same event in another place."""
    return _seal(definition, msgspec.structs.replace(parse(payload, _Envelope), parents=parents, clock=clock))


def _seal(definition: Definition, envelope: _Envelope) -> bytes:
    payload = _escape_unprintable(msgspec.json.encode(envelope))
    if len(payload) > MAX_EVENT_BYTES:
        raise AgentOpsError(f"the {envelope.type} is over the limit of {MAX_EVENT_BYTES >> 20} MiB for one event")
    return _message(definition, blake3(payload).hexdigest(), envelope, payload)


def unseal(message: bytes) -> Sealed:
    parts = message.split(b"\n\n", 2)
    if len(parts) != 3 or len(parts[1]) > MAX_EVENT_BYTES:
        raise Invalid("the message holds no event")
    _, payload, trailers = parts
    event_id = blake3(payload).hexdigest()
    if not trailers.startswith(b"Event-Id: %b\n" % event_id.encode()):
        raise Invalid("the payload does not hash to its Event-Id")
    try:
        # Nearly every payload is in this release's format, and then `decode` need not parse it again.
        return Sealed(event_id, parse(payload, _Envelope), payload)
    except Invalid:
        return Sealed(event_id, parse(payload, Head), payload)


def is_sealed(message: bytes) -> bool:
    try:
        unseal(message)
    except Invalid:
        return False
    return True


def decode(definition: Definition, sealed: Sealed, message: bytes) -> Event[Body]:
    """The event, once the message says what the payload says and the validator of its type accepts it."""
    if sealed.head.v != FORMAT_VERSION:
        raise Unreadable(f"it has format version {sealed.head.v}")
    envelope = sealed.head if isinstance(sealed.head, _Envelope) else parse(sealed.payload, _Envelope)
    if message != _message(definition, sealed.id, envelope, sealed.payload):
        raise Invalid("the message does not say what the payload says")
    kind = definition.types.get(envelope.type)
    if kind is None:
        raise Unreadable(f"it has the unknown type {one_line(envelope.type, 40)}")
    body = parse(envelope.body, kind)
    event = Event(
        sealed.id,
        envelope.type,
        envelope.subject,
        envelope.parents,
        envelope.clock,
        envelope.time,
        envelope.actor,
        body,
    )
    if len(sealed.payload) > free_text.LONGEST_STORED:
        free_text.require_readable(event, body.verbatim)
    if validator := definition.validators.get(kind):
        try:
            validator(event)
        except ValueError as error:
            raise Invalid(str(error)) from error
    return event


def _message(definition: Definition, event_id: str, envelope: _Envelope, payload: bytes) -> bytes:
    heading, extra = definition.labels(envelope.type, event_id, bytes(envelope.body))
    subject = f"{heading}: {envelope.subject}"
    trailers = f"Event-Id: {event_id}\nEvent-Type: {envelope.type}\n"
    for key, value in extra.items():
        trailers += f"{key}: {value}\n"
    if "\n" in subject or trailers.count("\n") != 2 + len(extra):
        raise Invalid("its subject or a trailer spans lines")
    return b"\n\n".join((subject.encode(), payload, trailers.encode()))


def parse(data: bytes | msgspec.Raw, kind: type[T]) -> T:
    try:
        parsed: T = _decoder(kind).decode(data)
    except (msgspec.DecodeError, ValueError, RecursionError) as error:
        raise Invalid(f"the payload is malformed: {error}") from error
    return parsed


def _escape_unprintable(payload: bytes) -> bytes:
    """Plain `git log` prints the payload, and git rewrites Unicode's non-characters, which would break the hash."""
    text = payload.decode()
    if text.isprintable():
        return payload
    return re.sub(r"[^ -~]", lambda found: found[0] if found[0].isprintable() else _escape(found[0]), text).encode()


def _escape(char: str) -> str:
    return "\\u" + char.encode("utf-16-be").hex(" ", 2).replace(" ", "\\u")
