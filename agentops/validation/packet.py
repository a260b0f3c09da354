"""What a judge is given, and the check of what it answers."""

import re

import msgspec

from agentops.errors import AgentOpsError
from agentops.events.base import Event
from agentops.events.intent import Intent
from agentops.events.verdict import Answer, CheckRun, Finding, Result, Verdict
from agentops.git import changes
from agentops.git.repo import Repo
from agentops.scrub import one_line
from agentops.state.catalog import Catalog, Filter
from agentops.validation.candidates import Taken

MAX_ANSWER_BYTES = 1 << 20
_EARLIER_VERDICTS = 10
_REASON_CHARACTERS = 2000


class BadAnswer(AgentOpsError):
    """The judge's answer cannot be used."""


class _Criterion(msgspec.Struct, frozen=True):
    id: str
    text: str
    check: str | None


class _Intent(msgspec.Struct, frozen=True):
    id: str
    title: str
    criteria: list[_Criterion]
    scope: list[str]
    non_goals: list[str]
    notes: str


class Packet(msgspec.Struct, frozen=True):
    """The frozen intent and the facts. The author's own account of the work is never part of it."""

    intent: _Intent
    paths: list[str]
    diff: str
    checks: list[CheckRun]
    earlier_findings: list[Finding]


class _Said(msgspec.Struct):
    id: str
    result: str
    reason: str = ""
    evidence: list[str] = []


class _Reply(msgspec.Struct):
    criteria: list[_Said]
    findings: list[Finding] = []


def build(catalog: Catalog, intent: Event[Intent], taken: Taken, checks: list[CheckRun]) -> Packet:
    body, judged = intent.body, taken.candidate.changes
    criteria = [_Criterion(each.id, each.text, each.check) for each in body.criteria]
    return Packet(
        intent=_Intent(intent.id, body.title, criteria, body.scope, body.non_goals, body.notes),
        paths=[change.path for change in judged],
        diff=changes.patch(catalog.repo, taken.without(catalog.repo, judged), taken.tree),
        checks=checks,
        earlier_findings=earlier_findings(catalog, intent.id),
    )


def earlier_findings(catalog: Catalog, intent_id: str) -> list[Finding]:
    earlier = catalog.load([each.id for each in catalog.select(Filter([Verdict.type], intent_id), _EARLIER_VERDICTS)])
    found: dict[str, Finding] = {}
    for judgement in (j for event in earlier if isinstance(event.body, Verdict) for j in event.body.facts.judgements):
        failed = [Finding(f"{a.id}: {a.reason}", a.evidence) for a in judgement.answers if a.result is Result.FAIL]
        found = {finding.summary: finding for finding in (*judgement.findings, *failed)} | found
    return list(found.values())


def read_answer(
    repo: Repo, reply: bytes, criteria: list[str], tree: str, changed: list[str]
) -> tuple[list[Answer], list[Finding]]:
    """Each criterion answered once, and every cited path in the candidate or deleted by it."""
    try:
        said = msgspec.json.decode(reply.decode("utf-8-sig"), type=_Reply)
    except (ValueError, RecursionError) as error:
        raise BadAnswer(f"the answer is not the JSON that was asked for: {error}") from error
    ids = [each.id for each in said.criteria]
    if missing := [criterion for criterion in criteria if criterion not in ids]:
        raise BadAnswer(f"it did not answer criterion {missing[0]}")
    if extra := [each for position, each in enumerate(ids) if each not in criteria or each in ids[:position]]:
        raise BadAnswer(f"it answered {one_line(extra[0], 40)!r}, which was not asked or was answered already")
    cited = {c for each in said.criteria for c in each.evidence} | {c for each in said.findings for c in each.evidence}
    readings = {citation: _readings(citation) for citation in cited}
    known = set(changed).union(
        changes.states(repo, tree, {p for each in readings.values() for p in each}) if cited else ()
    )
    if invented := sorted(citation for citation, paths in readings.items() if known.isdisjoint(paths)):
        raise BadAnswer(f"it cites {one_line(invented[0], 100)!r}, which is not a file of the candidate")
    answers = [Answer(a.id, _result(a.result), a.reason[:_REASON_CHARACTERS], a.evidence) for a in said.criteria]
    return answers, [Finding(each.summary[:_REASON_CHARACTERS], each.evidence) for each in said.findings]


def _readings(citation: str) -> set[str]:
    """A file's name may itself end like a line number."""
    names = {citation, re.sub(r":[0-9]{1,9}([-:,][0-9]{1,9}){0,20}\Z", "", citation)}
    inside = (name.removeprefix("./") for name in names if len(name) < 4096 and "\0" not in name)
    return {name for name in inside if name and name[0] != "/" and ".." not in name.split("/")}


def _result(word: str) -> Result:
    try:
        return Result(word.strip().upper())
    except ValueError as error:
        raise BadAnswer(f"its result {one_line(word, 40)!r} is not PASS, FAIL or NOT_PROVEN") from error
