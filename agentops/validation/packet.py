"""What a judge is given."""

import itertools
from collections.abc import Iterator

import msgspec

from agentops.events.base import Event
from agentops.events.council import Mode
from agentops.events.intent import Intent
from agentops.events.verdict import Answer, CheckRun, Finding, Result, Verdict
from agentops.git import changes
from agentops.state.catalog import Catalog, Filter
from agentops.validation.candidates import Taken

_EARLIER_VERDICTS = 10


class Asked(msgspec.Struct, frozen=True):
    id: str
    text: str
    check: str | None = None


class Brief(msgspec.Struct, frozen=True):
    """An intent as a judge sees it. A council that has no intent is given one with an empty id."""

    id: str
    title: str
    criteria: list[Asked]
    scope: list[str] = []
    non_goals: list[str] = []
    notes: str = ""


class Document(msgspec.Struct, frozen=True):
    name: str
    text: str


class Peer(msgspec.Struct, frozen=True):
    """A sealed answer, opened for the debate. `own` marks that of the member who is asked."""

    member: str
    own: bool
    criteria: list[Answer]
    findings: list[Finding]


class Packet(msgspec.Struct, frozen=True, omit_defaults=True):
    """The frozen intent and the facts. The author's own account of the work is never part of it.

    Only councils fill the fields that have defaults. `vote` is the second round of a duel.
    """

    intent: Brief
    paths: list[str]
    diff: str
    checks: list[CheckRun]
    earlier_findings: list[Finding]
    mode: Mode = "validate"
    question: str = ""
    documents: list[Document] = []
    perspective: str = ""
    peers: list[Peer] = []
    vote: bool = False

    @property
    def criteria(self) -> list[str]:
        return [criterion.id for criterion in self.intent.criteria]

    @property
    def judges_a_change(self) -> bool:
        return self.mode == "validate" and bool(self.diff)


def brief(intent: Event[Intent]) -> Brief:
    body = intent.body
    criteria = [Asked(each.id, each.text, each.check) for each in body.criteria]
    return Brief(intent.id, body.title, criteria, body.scope, body.non_goals, body.notes)


def build(catalog: Catalog, intent: Brief, taken: Taken, checks: list[CheckRun]) -> Packet:
    judged = taken.candidate.changes
    return Packet(
        intent=intent,
        paths=[change.path for change in judged],
        diff=changes.patch(catalog.repo, taken.without(catalog.repo, judged), taken.tree),
        checks=checks,
        earlier_findings=earlier_findings(catalog, intent.id) if intent.id else [],
    )


def earlier_verdicts(catalog: Catalog, intent_id: str) -> list[Verdict]:
    """The last few, newest first. Revising an intent does not leave its verdicts behind."""
    found = (each.id for one in _lineage(catalog, intent_id) for each in catalog.select(Filter([Verdict.type], one)))
    events = catalog.load(list(itertools.islice(found, _EARLIER_VERDICTS)))
    return [event.body for event in events if isinstance(event.body, Verdict)]


def _lineage(catalog: Catalog, intent_id: str | None) -> Iterator[str]:
    while intent_id and [each.type for each in catalog.matching(intent_id)] == [Intent.type]:
        yield intent_id
        intent_id = catalog.get(intent_id, Intent).body.revises


def earlier_findings(catalog: Catalog, intent_id: str) -> list[Finding]:
    found: dict[str, Finding] = {}
    for judgement in (j for verdict in earlier_verdicts(catalog, intent_id) for j in verdict.facts.judgements):
        failed = [Finding(f"{a.id}: {a.reason}", a.evidence) for a in judgement.answers if a.result is Result.FAIL]
        found = {finding.summary: finding for finding in (*judgement.findings, *failed)} | found
    return list(found.values())
