"""The verdict rule: facts in, result out.

Stored verdicts are checked against the version that they name. So a change in behaviour is a new version,
and the old one stays, as `rule_1` does.
"""

import enum
from collections.abc import Callable, Iterator

import msgspec

from agentops.events import rule_1
from agentops.events.evidence import Basis, Objection, RetiredTest
from agentops.events.rule_1 import Decision, named_check, some
from agentops.events.verdict import Answer, Facts, Judgement, Result, Verdict

RULE_VERSION = 2

_SUITE_PROBLEMS = {"not_started": "could not start", "timed_out": "timed out", "bad_report": "gave no usable report"}


class Lacks(enum.Enum):
    """Why a candidate that has not failed is still not proven."""

    RESULT = enum.auto()
    PREMORTEM = enum.auto()
    ANSWER = enum.auto()
    CRITERION = enum.auto()
    RETIRED_TEST = enum.auto()
    EARLIER_TEST = enum.auto()
    FINDING = enum.auto()
    PERSON = enum.auto()
    JUDGE = enum.auto()
    PROBE = enum.auto()
    RED_TO_GREEN = enum.auto()
    SUITE = enum.auto()
    KIND = enum.auto()
    REQUIRED_BASIS = enum.auto()


class Gap(msgspec.Struct, frozen=True):
    lacks: Lacks
    text: str


def decide(facts: Facts) -> Decision:
    """Doubt about what was judged outranks failure, which outranks missing evidence."""
    if problems := list(rule_1.integrity_problems(facts)):
        return Decision(Result.NOT_PROVEN, problems)
    if failures := [*rule_1.failures(facts), *_failed_tests(facts)]:
        return Decision(Result.FAIL, failures)
    bases = _bases(facts)
    if missing := _gaps(facts, bases):
        return Decision(Result.NOT_PROVEN, [gap.text for gap in missing])
    return Decision(Result.PASS, [], bases)


RULES: dict[int, Callable[[Facts], Decision]] = {1: rule_1.decide, RULE_VERSION: decide}


def verdict_on(intent: str, facts: Facts) -> Verdict:
    decision = decide(facts)
    return Verdict(intent, decision.result, RULE_VERSION, facts, decision.reasons, basis=decision.basis)


def gaps(facts: Facts) -> list[Gap]:
    """All that stands between these facts and a PASS, when nothing has failed."""
    return _gaps(facts, _bases(facts))


def _gaps(facts: Facts, bases: list[Basis]) -> list[Gap]:
    if unfinished := [*_missing_results(facts)]:
        return unfinished
    found = [*_missing_answers(facts), *_open_objections(facts), *_unseen_by_others(facts)]
    if not bases:
        return [*found, *_why_no_basis(facts)]
    return [*found, *_missing_required_bases(facts, bases)]


def basis_from_tests(facts: Facts) -> Basis | None:
    """The basis that the candidate earns with no judge."""
    evidence = facts.evidence
    probes_noticed = all(probe.noticed_by for probe in evidence.probes)
    if evidence.inert and facts.kind != "change":
        return "inert"
    if _went_from_red_to_green(facts) and probes_noticed:
        return "tested"
    if facts.kind == "change":
        return None
    if evidence.reverts:
        return "preserved"
    if facts.kind in ("refactor", "chore") and _has_suite(facts) and probes_noticed:
        return "preserved"
    return None


def open_criteria(facts: Facts) -> list[str]:
    """The criteria that have no evidence, or that any judge left in doubt and no later review settled."""
    proven = {run.criterion for run in facts.checks if run.outcome == "passed" and not run.cannot_fail}
    if facts.title_criteria and basis_from_tests(facts):
        proven.update(facts.title_criteria)
    return rule_1.unsettled(facts, proven)


def to_review(facts: Facts) -> list[str]:
    """What a reviewer has to answer. Where nothing is open, it is a judge that is missing, and they stand in."""
    return open_criteria(facts) or facts.criteria


def is_closed(finding: Objection, facts: Facts) -> bool:
    """A person closes a finding, and so does its own judge after a change that is not inert.

    Where the author is a person, who could as well revoke it, any judge will do.
    """
    for judgement in facts.judgements:
        if not judgement.answers or any(answer.result is not Result.PASS for answer in judgement.answers):
            continue
        if judgement.is_by_person:
            return True
        may_close = judgement.judge == finding.judge or not facts.by_agent
        if may_close and finding.content != facts.content:
            return True
    return False


def with_ideal_reviewer(facts: Facts) -> Facts:
    """The facts as they would be if a judge and a person passed everything. What still objects, nobody can cure."""
    answers = [Answer(each, Result.PASS, "", ["-"]) for each in facts.criteria]
    judge = Judgement("ideal", "\0", "declared", answers=answers)
    person = msgspec.structs.replace(judge, runtime="person")
    return msgspec.structs.replace(facts, judgements=[*facts.judgements, judge, person])


def _bases(facts: Facts) -> list[Basis]:
    found: list[Basis] = []
    if from_tests := basis_from_tests(facts):
        found.append(from_tests)
    if any(judgement.answers and not judgement.is_by_person for judgement in facts.judgements):
        found.append("judged")
    if _was_reviewed(facts):
        found.append("reviewed")
    return found


def _failed_tests(facts: Facts) -> Iterator[str]:
    if failed := [each.test for each in facts.evidence.failed]:
        yield f"{'a test fails' if len(failed) == 1 else 'tests fail'} with this change: {some(failed)}"


def _missing_results(facts: Facts) -> Iterator[Gap]:
    if not facts.criteria:
        yield Gap(Lacks.RESULT, "the intent has no criteria")
    for run in facts.checks:
        if run.outcome != "passed":
            problem = "timed out" if run.outcome == "timed_out" else "could not start"
            yield Gap(Lacks.RESULT, f"{named_check(run)} {problem}: {run.command}")
    for suite in facts.evidence.suites:
        if suite.outcome != "ran":
            yield Gap(Lacks.RESULT, f"suite {suite.name} {_SUITE_PROBLEMS[suite.outcome]}: {suite.command}")


def _missing_answers(facts: Facts) -> Iterator[Gap]:
    for text in rule_1.missing_premortem(facts):
        yield Gap(Lacks.PREMORTEM, text)
    for text in rule_1.silent_judges(facts):
        yield Gap(Lacks.ANSWER, text)
    inherited = {criterion.id: criterion.label for criterion in facts.inherited}
    cannot_fail = {run.criterion for run in facts.checks if run.cannot_fail}
    for criterion in open_criteria(facts):
        if criterion in facts.title_criteria and not _was_answered(facts):
            continue  # The gap is the missing basis, which is named by itself.
        text = f"criterion {criterion} has no evidence"
        if criterion in inherited:
            text += f", and a person asked for it: {inherited[criterion]}"
        elif criterion in cannot_fail:
            text += ": its check cannot fail"
        yield Gap(Lacks.CRITERION, text)


def _open_objections(facts: Facts) -> Iterator[Gap]:
    for each in facts.objections:
        if each.kind == "finding" and not is_closed(each, facts):
            yield Gap(Lacks.FINDING, f"finding {each.id} of judge {each.judge} is still open: {each.text}")
    if not facts.by_agent or not (facts.evidence.retired or facts.objections) or _was_answered(facts):
        return
    retired = [each for each in facts.evidence.retired if not each.excuse]
    for how in dict.fromkeys(each.how for each in retired):
        yield Gap(Lacks.RETIRED_TEST, _retired_text([each for each in retired if each.how == how]))
    listed = {each.test for each in facts.evidence.retired}
    unsettled = [each for each in facts.objections if each.kind != "finding" and not each.settled]
    if tests := [each.text for each in unsettled if each.text not in listed]:
        yield Gap(Lacks.EARLIER_TEST, f"failed on this work before, and has not passed since: {some(tests)}")


def _retired_text(retired: list[RetiredTest]) -> str:
    how, tests = retired[0].how, some([each.test for each in retired])
    count = "a test" if len(retired) == 1 else f"{len(retired):,} tests"
    if how == "rewritten":
        return f"the change rewrote {count} whose old version fails on the new code: {tests}"
    return f"the change {how} {count}: {tests}"


def _unseen_by_others(facts: Facts) -> Iterator[Gap]:
    if facts.by_agent and facts.changes_policy and not _was_reviewed(facts):
        yield Gap(Lacks.PERSON, "an agent changed the policy, which needs a person's review")
    if facts.judgements:
        return
    if facts.by_agent and facts.controls:
        yield Gap(Lacks.JUDGE, f"an agent changed what controls the gate or the tests: {some(facts.controls)}")
    if facts.require_judge:
        yield Gap(Lacks.JUDGE, "the policy requires a judge, and none took part")


def _why_no_basis(facts: Facts) -> Iterator[Gap]:
    """It yields at least once."""
    unnoticed = [probe for probe in facts.evidence.probes if not probe.noticed_by]
    for probe in unnoticed:
        where = f"{probe.function} breaks ({probe.path}, {probe.how})" if probe.function else f"{probe.path} breaks"
        yield Gap(Lacks.PROBE, f"no test notices when {where}")
    if _went_from_red_to_green(facts):
        return
    if facts.kind == "change":
        yield Gap(Lacks.RED_TO_GREEN, "no test or check went from red to green")
    elif facts.kind == "revert":
        yield Gap(Lacks.KIND, "the change does not exactly revert one commit")
    elif facts.kind == "docs":
        yield Gap(Lacks.KIND, "the kind is docs, but more than prose, comments, layout and annotations changed")
    elif facts.kind == "test":
        yield Gap(Lacks.KIND, "the kind is test, but the change is not only tests that a suite runs and passes")
    elif not _has_suite(facts):
        yield Gap(Lacks.SUITE, f"a {facts.kind} needs a suite that shows the old behaviour is kept, and none ran")


def _missing_required_bases(facts: Facts, earned: list[Basis]) -> Iterator[Gap]:
    for required in facts.required_bases:
        if set(earned).isdisjoint(required.any_of):
            wanted = " or ".join(required.any_of)
            yield Gap(Lacks.REQUIRED_BASIS, f"the policy requires the basis {wanted} for {required.path}")


def _went_from_red_to_green(facts: Facts) -> bool:
    return bool(facts.evidence.red_to_green) or any(run.red_before for run in facts.checks)


def _has_suite(facts: Facts) -> bool:
    return any(suite.passed for suite in facts.evidence.suites)


def _was_answered(facts: Facts) -> bool:
    return any(judgement.answers for judgement in facts.judgements)


def _was_reviewed(facts: Facts) -> bool:
    return any(judgement.answers and judgement.is_by_person for judgement in facts.judgements)
