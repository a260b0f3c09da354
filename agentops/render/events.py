"""Events as words."""

import functools
import re
from collections.abc import Iterator
from typing import Any, cast

import msgspec

from agentops import times
from agentops.audit.verdicts import outcome
from agentops.events.council import Council, advice_of
from agentops.events.findings import findings_of
from agentops.events.intent import Intent
from agentops.events.rule import is_closed
from agentops.events.verdict import Candidate, CheckRun, Judgement, Result, Verdict, Waiver
from agentops.git.changes import Change
from agentops.render import evidence
from agentops.render.output import table
from agentops.state.event_index import Summary
from agentops.store.event import Body, Event, short

_NESTED = (msgspec.Struct, dict, list, tuple)


def flat(event: Event[Body]) -> dict[str, Any]:
    """An event for `--json`: the body's fields beside the envelope's, defaults included."""
    envelope = msgspec.structs.asdict(event)
    body = envelope.pop("body")
    fields = msgspec.structs.asdict(body)
    if isinstance(body, Verdict):
        fields["basis"] = body.bases()
        fields["findings"] = findings(cast(Event[Verdict], event))
    return envelope | {key: value for key, value in fields.items() if key not in envelope}


def findings(event: Event[Verdict]) -> list[dict[str, Any]]:
    """Those of this verdict, and the earlier ones that it was given."""
    facts = event.body.facts
    states = {each.id: (each, "open") for each in findings_of(event)}
    for each in facts.objections:
        if each.kind == "finding" and each.id not in states:
            judged_again = any(judgement.judge == each.judge and judgement.answers for judgement in facts.judgements)
            is_fixed = is_closed(each, facts) or (judged_again and event.body.result is Result.FAIL)
            states[each.id] = (each, "fixed" if is_fixed else "open")
    return [
        {"id": each.id, "state": state, "summary": each.text, "evidence": each.evidence, "judge": each.judge}
        for each, state in states.values()
    ]


def line(summary: Summary) -> str:
    kind = f"{summary.type} {summary.result}" if summary.result else summary.type
    return f"{short(summary.id)}  {times.minute(summary.time)}  {kind:<18}  {summary.subject}"


def full(event: Event[Body]) -> Iterator[str]:
    actor = event.actor
    yield f"{event.type} {event.id}"
    session = f" as {actor.context}" if actor.agent else ""
    yield f"by {actor.name} <{actor.email}>{session}, {event.time}"
    yield ""
    lines = list(details(event.body))
    if not any(event.subject.removesuffix("…") in each for each in lines):
        yield f"subject: {event.subject}"
    yield from lines
    if isinstance(event.body, Verdict):
        for finding in findings_of(cast(Event[Verdict], event)):
            yield from paragraph(f"finding {finding.id}: ", finding.text)


@functools.singledispatch
def details(body: Body) -> Iterator[str]:
    """Any type, as an outline of the fields that were set."""
    yield from _outline(body)


def _outline(value: object) -> Iterator[str]:
    if isinstance(value, msgspec.Struct):
        stored = msgspec.to_builtins(value)
        fields = [field for field in msgspec.structs.fields(value) if field.encode_name in stored]
        value = {field.name.replace("_", " "): getattr(value, field.name) for field in fields}
    if isinstance(value, dict):
        for key, item in value.items():
            lines = list(_outline(item))
            if not isinstance(item, _NESTED):
                yield from paragraph(f"{key}: ", "\n".join(lines))
            elif lines:
                yield f"{key}:"
                yield from (f"  {each}" for each in lines)
    elif isinstance(value, list | tuple):
        for item in value:
            yield from paragraph("- ", "\n".join(_outline(item)))
    elif isinstance(value, bool):
        yield "yes" if value else "no"
    elif value is not None:
        text = str(value)
        yield short(text) if re.fullmatch(r"[0-9a-f]{64}", text) else text


@details.register
def _(body: Intent) -> Iterator[str]:
    yield from paragraph("title: ", body.title)
    if not body.kind_inferred:
        yield f"kind: {body.kind}"
    yield f"scope: {', '.join(body.scope)}"
    if body.revises:
        yield f"revises: {short(body.revises)}"
    for criterion in body.criteria:
        parts = [criterion.text] if criterion.text else []
        if criterion.check:
            parts.append(f"$ {criterion.check}")
        yield from paragraph(f"{criterion.id}: ", "\n".join(parts))
    for non_goal in body.non_goals:
        yield from paragraph("non-goal: ", non_goal)
    yield from paragraph("notes: ", body.notes)


@details.register
def _(body: Verdict) -> Iterator[str]:
    yield f"{body.result} on intent {short(body.intent)}"
    yield from paragraph("basis: ", ", ".join(body.bases()))
    yield from (f"  {reason}" for reason in body.reasons)
    linked = {"reviews": body.reviews, "council": body.council, "premortem": body.facts.premortem}
    yield from (f"{label}: {short(event_id)}" for label, event_id in linked.items() if event_id)
    yield f"authors: {', '.join(body.facts.authors)}"
    yield from candidate(body.facts.candidate)
    for run in body.facts.checks:
        yield from check(run)
    yield from evidence.details(body.facts.evidence)
    for each in body.facts.judgements:
        yield from judgement(each)


@details.register
def _(body: Waiver) -> Iterator[str]:
    yield from paragraph("reason: ", body.reason)
    yield from candidate(body.candidate)


@details.register
def _(body: Council) -> Iterator[str]:
    yield f"{body.result} in mode {body.mode}" + (f" on intent {short(body.intent)}" if body.intent else "")
    yield from paragraph("question: ", body.question)
    yield from paragraph("paths: ", ", ".join(body.paths))
    yield from members(body)


def members(council: Council) -> Iterator[str]:
    """Every answer of both rounds is shown, so that dissent is never summed away."""
    if len({member.result for member in council.members}) > 1:
        yield "not unanimous: " + ", ".join(f"{member.name} {member.result}" for member in council.members)
    for member in council.members:
        yield from judgement(member.sealed, f"{member.name} {advice_of(member.sealed)}")
        if member.second:
            stance = "votes" if council.mode == "duel" else f"{member.result} after the debate"
            yield from judgement(member.second, f"{member.name} {stance}")
    for each in council.proposals:
        votes = (("backed", each.backed_by), ("opposed", each.opposed_by))
        support = "".join(f"; {verb} by {', '.join(names)}" for verb, names in votes if names)
        label = f"{each.kind} {each.id}: " if council.mode == "duel" else f"{each.kind}: "
        yield from paragraph(label, f"{each.text}{_cited(each.paths).rstrip()}\n(from {each.by}{support})")


def candidate(changed: Candidate) -> Iterator[str]:
    notes = dict.fromkeys(changed.outside, ", outside the scope") | dict.fromkeys(changed.exempt, ", exempt")
    yield f"changes from {short(changed.base) if changed.base else 'nothing'}:"
    yield from table((change.path, _verb(change) + notes.get(change.path, "")) for change in changed.changes)


def check(run: CheckRun) -> Iterator[str]:
    name = f"check {run.criterion}" if run.criterion else "required check"
    yield f"{name} {outcome(run)}: {run.command}"
    if run.outcome != "passed" and run.tail:
        yield from (f"  | {text}" for text in run.tail.split("\n"))


def judgement(given: Judgement, title: str | None = None) -> Iterator[str]:
    if title is None and given.is_by_person:
        title = "reviewer"
    elif title is None:
        title = f"judge {given.judge} as {given.perspective}" if given.perspective else f"judge {given.judge}"
    about = [given.independence, given.context, given.model]
    if given.seconds:
        about.append(f"{given.seconds:.1f}s")
    if given.cost_usd:
        about.append(f"${given.cost_usd:.3f}")
    elif given.tokens:
        about.append(f"{given.tokens:,} tokens")
    heading = f"{title} ({', '.join(filter(None, about))})"
    yield f"{heading}: {given.error}" if given.error else heading
    for answer in given.answers:
        yield from paragraph(f"  {answer.id} {answer.result}: ", answer.reason + _cited(answer.evidence))
    for finding in given.findings:
        yield from paragraph("  finding: ", finding.summary + _cited(finding.evidence))


def paragraph(label: str, text: str) -> Iterator[str]:
    """Further lines are indented, so that none of them can pass for a field."""
    if text:
        first, *rest = text.split("\n")
        yield label + first
        yield from (" " * len(label) + each for each in rest)


def _cited(evidence: list[str]) -> str:
    """Never empty, so that an answer without a reason still gets its line."""
    return f" [{', '.join(evidence)}]" if evidence else " "


def _verb(change: Change) -> str:
    if change.before is None:
        return "added"
    return "deleted" if change.after is None else "changed"
