"""The verdict rule: facts in, result out.

Stored verdicts are checked against the version that they name. So a change in behaviour is a new version,
and the old function stays.
"""

from collections.abc import Callable, Iterator

import msgspec

from agentops.events.base import short
from agentops.events.verdict import CheckRun, Facts, Result, Verdict

RULE_VERSION = 1


class Decision(msgspec.Struct, frozen=True):
    result: Result
    reasons: list[str]


def decide(facts: Facts) -> Decision:
    """Doubt about what was judged outranks failure, which outranks missing evidence."""
    if reasons := list(_integrity_doubts(facts)):
        return Decision(Result.NOT_PROVEN, reasons)
    if reasons := list(_failures(facts)):
        return Decision(Result.FAIL, reasons)
    if reasons := list(_missing_evidence(facts)) or list(_missing_independence(facts)):
        return Decision(Result.NOT_PROVEN, reasons)
    return Decision(Result.PASS, [])


RULES: dict[int, Callable[[Facts], Decision]] = {RULE_VERSION: decide}


def verdict_on(intent: str, facts: Facts) -> Verdict:
    decision = decide(facts)
    return Verdict(intent, decision.result, RULE_VERSION, facts, decision.reasons)


def open_criteria(facts: Facts) -> list[str]:
    """The criteria that have no evidence, or that a judge left in doubt."""
    answers = [answer for judgement in facts.judgements for answer in judgement.answers]
    proven = {run.criterion for run in facts.checks if run.outcome == "passed"}
    proven.update(answer.id for answer in answers if answer.result is Result.PASS and answer.evidence)
    proven.difference_update(answer.id for answer in answers if answer.result is Result.NOT_PROVEN)
    return [criterion for criterion in facts.criteria if criterion not in proven]


def _integrity_doubts(facts: Facts) -> Iterator[str]:
    if not facts.candidate.changes:
        yield "the candidate is empty"
    if facts.moved:
        yield f"the candidate changed while it was judged: {_some(facts.moved)}"
    if not facts.authors or not all(facts.authors):
        yield "the author's identity is missing"
    for judgement in facts.judgements:
        if not judgement.context:
            yield f"the identity of judge {judgement.judge} is missing"
        elif judgement.context in facts.authors:
            yield f"judge {judgement.judge} is an author of this change"


def _failures(facts: Facts) -> Iterator[str]:
    if facts.standing_fail:
        yield f"a judge gave these exact changes a FAIL in {short(facts.standing_fail)}"
    for run in facts.checks:
        if run.outcome == "failed":
            yield f"{_name(run)} failed with exit code {run.exit_code}: {run.command}"
    for judgement in facts.judgements:
        for answer in judgement.answers:
            if answer.result is Result.FAIL:
                yield f"judge {judgement.judge} failed {answer.id}: {answer.reason}"
    if strays := sorted(set(facts.candidate.outside).difference(facts.candidate.exempt)):
        yield f"changed outside the scope: {_some(strays)}"


def _missing_evidence(facts: Facts) -> Iterator[str]:
    if not facts.criteria:
        yield "the intent has no criteria"
    for run in facts.checks:
        if run.outcome != "passed":
            yield f"{_name(run)} {'timed out' if run.outcome == 'timed_out' else 'could not start'}: {run.command}"
    for judgement in facts.judgements:
        if judgement.error is not None or not judgement.answers:
            yield f"judge {judgement.judge} gave no usable answer: {judgement.error or 'it was empty'}"
    for criterion in open_criteria(facts):
        yield f"criterion {criterion} has no evidence"


def _missing_independence(facts: Facts) -> Iterator[str]:
    if facts.judgements:
        return
    if facts.require_judge:
        yield "the policy requires a judge, and none took part"
    elif not any(run.red_before for run in facts.checks):
        yield "no judge took part, and no check went from red to green"


def _name(run: CheckRun) -> str:
    return f"check {run.criterion}" if run.criterion else "required check"


def _some(paths: list[str]) -> str:
    return ", ".join(paths[:5]) + (f" and {len(paths) - 5} more" if len(paths) > 5 else "")
