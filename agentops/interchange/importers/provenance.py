"""The original AgentOps' provenance ledger: a hash chain of links, imported whole or not at all."""

import contextlib
import json
import re
from collections.abc import Iterator
from datetime import datetime
from decimal import Decimal
from pathlib import Path
from typing import Annotated, Literal

import msgspec

from agentops import documents
from agentops.events.imported import ImportedLink
from agentops.events.ledger import ledger
from agentops.git.repo import Repo
from agentops.interchange.importers import ImportReport
from agentops.interchange.importers._strict_json import JsonDocument, declares
from agentops.interchange.verdict_v2 import Digest, sha256
from agentops.state.event_index import EventIndex
from agentops.store.event import Actor

MAX_CHARACTERS = 64 << 20


class _Payload(msgspec.Struct, frozen=True, kw_only=True, omit_defaults=True):
    """The hashed fields, in the order in which they are hashed."""

    schema_version: Literal["agentops-sdlc-provenance.v1"]
    from_id: str
    from_type: str
    to_id: str
    to_type: str
    relation: str
    evidence_ref: str = ""
    trust_tier: str
    ts: str
    reviewer_family: str = ""
    degraded: bool = False
    rounds: int = 0
    duration_s: float = 0
    tokens_est: int = 0
    evidence_path: str = ""


class _Line(_Payload, frozen=True, kw_only=True):
    prev_hash: str = ""
    payload_hash: Digest
    hash: Digest
    bead_id: str = ""
    merge_sha: str = ""


_OPTIONAL = [field.name for field in msgspec.structs.fields(_Line) if not field.required and field.name != "prev_hash"]
_REQUIRED = {field.name for field in msgspec.structs.fields(_Payload) if field.required}


def recognises(path: Path) -> bool:
    return declares(path, "agentops-sdlc-provenance.v1")


def run(repo: Repo, actor: Actor, path: Path) -> ImportReport:
    links = list(_checked(path))
    with contextlib.closing(EventIndex(repo)) as event_index:
        earlier = ledger(repo).events_at(event_index.commits_in_order([ImportedLink.type]))
        known = {each.body.digest for each in earlier if isinstance(each.body, ImportedLink)}
    new = [(link, when) for link, when in links if link.digest not in known]
    ledger(repo).append_batch(lambda batch: [batch.add(_subject(link), link, when) for link, when in new], actor)
    return ImportReport(str(path), "provenance links", len(new), len(links) - len(new))


def _checked(path: Path) -> Iterator[tuple[ImportedLink, float]]:
    previous = ""
    # Not splitlines: U+2028 may stand raw inside a line.
    for number, text in enumerate(documents.read_text(str(path), MAX_CHARACTERS).split("\n"), 1):
        if not text.strip():
            continue
        document = JsonDocument(path, text, _Line, number)
        line = document.typed
        if line.payload_hash != sha256(_as_go_writes(line)):
            raise document.refuse("", "the line does not hash to its payload_hash: it was edited")
        if line.prev_hash != previous:
            raise document.refuse("", "its prev_hash is not the hash of the line before: one was dropped or moved")
        if line.hash != sha256(f"{line.payload_hash}\n{previous}".encode()):
            raise document.refuse("", "its hash does not follow from payload_hash and prev_hash")
        try:
            when = msgspec.convert(line.ts, Annotated[datetime, msgspec.Meta(tz=True)]).timestamp()
        except msgspec.ValidationError as error:
            raise document.refuse("", f"ts is no RFC 3339 time: {line.ts!r}") from error
        previous = line.hash
        details = {name: str(value) for name in _OPTIONAL if (value := getattr(line, name))}
        ends = (line.from_id, line.from_type, line.relation, line.to_id, line.to_type)
        yield ImportedLink(line.hash, *ends, line.trust_tier, details), when


def _as_go_writes(line: _Line) -> bytes:
    values = ((name, getattr(line, name)) for name in _Payload.__struct_fields__)
    fields = (f'"{name}":{_go_value(value)}' for name, value in values if value or name in _REQUIRED)
    return f"{{{','.join(fields)}}}".encode()


def _go_value(value: object) -> str:
    if isinstance(value, float):
        return format(Decimal(repr(value)).normalize(), "f" if 1e-6 <= abs(value) < 1e21 else "e")
    return re.sub("[<>&\u2028\u2029]", lambda found: f"\\u{ord(found[0]):04x}", json.dumps(value, ensure_ascii=False))


def _subject(link: ImportedLink) -> str:
    """`ao why COMMIT` finds a link by its subject, so the target comes first, where it is never cut off."""
    return f"{link.to_id} from {link.from_type} {link.from_id}"
