"""What the ledger says about the work in an audit: its intents with their evidence, and the learnings."""

from collections import Counter

import msgspec

from agentops import times
from agentops.audit import verdicts
from agentops.audit.report import Audit
from agentops.audit.shelf import Shelf
from agentops.audit.verdicts import JudgeRow, Row, VerdictRow
from agentops.events.imported import ImportedVerdict
from agentops.events.intent import Closure, Criterion, Intent
from agentops.events.learning import Learning
from agentops.events.ledger import ledger
from agentops.events.verdict import Verdict
from agentops.git.repo import Repo
from agentops.state.event_index import EventIndex
from agentops.state.indexes import CACHED, Indexes
from agentops.state.validity import Validity
from agentops.store.event import Body, Event


class CommitLink(Row):
    """An audited commit that rests on `verdict`."""

    id: str
    subject: str
    author: str
    verdict: str


class IntentRow(Row):
    """An intent and its verdicts, oldest first. `state` is closed, revised, revoked, imported or empty.

    `deciding` is the id of the newest PASS that a commit rests on, or else of the newest verdict that counts.
    """

    id: str
    time: str
    title: str
    by: str
    criteria: list[Criterion] = []
    scope: list[str] = []
    non_goals: list[str] = []
    item: str | None = None
    state: str = ""
    verdicts: list[VerdictRow] = []
    commits: list[CommitLink] = []
    deciding: str | None = None


class LearningRow(Row):
    """`state` is revoked, superseded or empty."""

    id: str
    time: str
    text: str
    kind: str
    paths: list[str] = []
    intent: str | None = None
    state: str = ""


class Overview(msgspec.Struct, frozen=True):
    """Lists are newest first. `verdicts` has the number of those that count, by day and result."""

    intents: Shelf[IntentRow]
    learnings: Shelf[LearningRow]
    verdicts: dict[tuple[str, str], int]


def overview(repo: Repo, audit: Audit, *, whole_ledger: bool = False, indexes: Indexes = CACHED) -> Overview:
    """The intents behind the audited commits, or all of them."""
    types = [kind.type for kind in (Intent, Verdict, Closure, Learning, ImportedVerdict)]
    with indexes.opened(repo) as (event_index, validity):
        if whole_ledger:
            wanted = event_index.commits_in_order(types)
        elif behind := _intents_behind(event_index, audit):
            wanted = event_index.commits_in_order(types, intents=behind)
        else:
            wanted = iter(())
        fold = _Fold(event_index, validity, audit)
        for event in ledger(repo).events_at(wanted):
            fold.take(event)
    return Overview(fold.intents, fold.learnings, fold.verdicts)


def _intents_behind(event_index: EventIndex, audit: Audit) -> list[str]:
    found: set[str | None] = {fail.intent for fail in audit.fails}
    found.update(grant.intent for change in audit.changes() for grant in change.by)
    blocking = {change.blocked_by for change in audit.changes()}
    found.update(event_index.find(event_id).intent for event_id in blocking if event_id)
    return [intent for intent in found if intent]


class _Fold:
    """Takes events parents first."""

    def __init__(self, event_index: EventIndex, validity: Validity, audit: Audit) -> None:
        self._event_index = event_index
        self._validity = validity
        self._revoked = validity.revoked()
        self._resting: dict[str, list[CommitLink]] = {}
        for commit in audit.commits:
            for grant_id in commit.grant_ids():
                link = CommitLink(commit.id, commit.subject, commit.author, grant_id)
                self._resting.setdefault(grant_id, []).append(link)
        self.intents = Shelf(IntentRow)
        self.learnings = Shelf(LearningRow)
        self.verdicts: Counter[tuple[str, str]] = Counter()

    def take(self, event: Event[Body]) -> None:
        body = event.body
        if isinstance(body, Intent):
            self._take_intent(event, body)
        elif isinstance(body, Verdict):
            self._take_verdict(event, body)
        elif isinstance(body, Closure) and (closed := self.intents.get(body.intent)):
            closed.state = "closed"
        elif isinstance(body, Learning):
            self._take_learning(event, body)
        elif isinstance(body, ImportedVerdict):
            self._take_imported(event, body)

    def _take_intent(self, event: Event[Body], body: Intent) -> None:
        row = IntentRow(
            id=event.id,
            time=event.time,
            title=body.title,
            by=event.actor.context,
            criteria=body.criteria,
            scope=body.scope,
            non_goals=body.non_goals,
            item=body.item,
            state="revoked" if event.id in self._revoked else "",
        )
        self.intents.add(row)
        if body.revises and (revised := self.intents.get(body.revises)):
            revised.state = "revised"

    def _take_verdict(self, event: Event[Body], body: Verdict) -> None:
        row = verdicts.row(self._event_index, self._validity, event, body)
        if not row.doubt:
            self.verdicts[times.day(event.time), body.result.value] += 1
        intent = self.intents.get(body.intent)
        if intent is None:
            return
        intent.verdicts.append(row)
        resting = self._resting.get(event.id, [])
        if resting or not (intent.commits or row.doubt):
            intent.deciding = event.id
        intent.commits += resting

    def _take_learning(self, event: Event[Body], body: Learning) -> None:
        row = LearningRow(event.id, event.time, body.text, body.kind, body.paths, body.intent)
        self.learnings.add(row)
        if event.id in self._revoked:
            row.state = "revoked"
            return
        for old in filter(None, map(self.learnings.get, body.supersedes)):
            old.state = "superseded"

    def _take_imported(self, event: Event[Body], body: ImportedVerdict) -> None:
        row = VerdictRow(event.id, event.time, body.outcome, body.judge or "unknown", body.paths)
        row.judges = [JudgeRow(row.by, False, body.answers, body.findings)]
        row.doubt = verdicts.lapse_in_words(self._validity, event.id)
        author = body.author or "unknown"
        self.intents.add(IntentRow(event.id, event.time, event.subject, author, state="imported", verdicts=[row]))
