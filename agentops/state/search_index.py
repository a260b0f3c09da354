"""The searchable text of events other than learnings: intents, judges' findings, handoffs and items."""

import sqlite3

import msgspec

from agentops.events.intent import Intent
from agentops.events.verdict import Result, Verdict
from agentops.state import fulltext, words
from agentops.state.packing import pack_hex, pack_time, unpack_hex, unpack_time
from agentops.state.revocable import RevocableProjection
from agentops.store.event import Body, Event

FINDING = "finding"

_MOST_BYTES_OF_ONE_EVENT = 1 << 20


class Passage(msgspec.Struct, frozen=True, gc=False):
    """`id` is that of the event that holds the text. `evidence` is what a judge cited for a finding."""

    id: str
    type: str
    time: str
    text: str
    intent: str | None = None
    evidence: list[str] = []


class SearchIndex(RevocableProjection):
    name = "passages"
    schema = f"""
        CREATE TABLE passages (
            id BLOB, part INTEGER, clock INTEGER, type TEXT, time INTEGER, text TEXT, intent BLOB, evidence BLOB
        );
        CREATE UNIQUE INDEX passages_by_id ON passages (substr(id, 1, 16), part);
        CREATE INDEX findings ON passages (clock) WHERE type = '{FINDING}';
        {fulltext.SCHEMA}
    """

    def fold(self, db: sqlite3.Connection, event: Event[Body], commit: str) -> None:
        super().fold(db, event, commit)
        room = _MOST_BYTES_OF_ONE_EVENT
        for part, passage in enumerate(passages_of(event)):
            evidence = msgspec.msgpack.encode(passage.evidence)
            room -= len(passage.text.encode()) + len(evidence)
            if room < 0:
                return
            place = (bytes.fromhex(event.id), part, event.clock)
            content = (passage.type, pack_time(passage.time), passage.text, pack_hex(passage.intent), evidence)
            added = db.execute("INSERT OR IGNORE INTO passages VALUES (?, ?, ?, ?, ?, ?, ?, ?)", place + content)
            if added.rowcount:
                title, rest = words.split_title(passage.text)
                fulltext.add(db, added.lastrowid, title, " ".join([rest, *passage.evidence]))

    def matches(self, query: str, limit: int) -> list[tuple[fulltext.Match, Passage]]:
        found = fulltext.find(self, "passages", query, limit, f"d.id {self.not_revoked}", loose=True)
        return [(match, self._load("d.rowid = ?", match.row)[0]) for match in found]

    def findings(self, limit: int) -> list[Passage]:
        """Newest first."""
        return self._load(
            f"type = '{FINDING}' AND d.id {self.not_revoked} ORDER BY clock DESC, id, part LIMIT ?", limit
        )

    def _load(self, where: str, *parameters: object) -> list[Passage]:
        rows = self.rows(f"SELECT id, type, time, text, intent, evidence FROM passages d WHERE {where}", *parameters)
        return [
            Passage(event_id.hex(), kind, unpack_time(time), text, unpack_hex(intent), msgspec.msgpack.decode(evidence))
            for event_id, kind, time, text, intent, evidence in rows
        ]


def passages_of(event: Event[Body]) -> list[Passage]:
    """A body makes itself searchable by having a method `searchable_text()`."""
    body = event.body
    if isinstance(body, Verdict):
        judgements = body.facts.judgements
        if not judgements:
            return []
        said = {each.summary: each.evidence for judged in judgements for each in judged.findings}
        said |= {a.reason: a.evidence for judged in judgements for a in judged.answers if a.result is Result.FAIL}
        return [
            Passage(event.id, FINDING, event.time, text, body.intent, cited) for text, cited in said.items() if text
        ]
    if isinstance(body, Intent):
        parts = [body.title, *(criterion.label for criterion in body.criteria), *body.non_goals, body.notes]
        text = "\n".join(filter(None, dict.fromkeys(parts)))
    else:
        text = body.searchable_text() if hasattr(body, "searchable_text") else ""
    return [Passage(event.id, event.type, event.time, text, getattr(body, "intent", None))] if text else []
