"""The ways on after a verdict that is not a PASS."""

from collections.abc import Iterator

from msgspec.structs import replace

from agentops.events.findings import findings_of
from agentops.events.rule import Lacks, decide, gaps, is_closed
from agentops.events.verdict import Facts, Result, Verdict
from agentops.store.event import Event, short
from agentops.wording import listed

# What the author can do about each gap. All that apply are needed.
_EDITS = {
    Lacks.RETIRED_TEST: "put the test back and make it pass",
    Lacks.EARLIER_TEST: "bring back what failed, under the same name, and make it pass every time",
    Lacks.PROBE: "add a test that checks what that code does, or take the edit out",
    Lacks.RED_TO_GREEN: "add a test that fails without the change",
    Lacks.KIND: "take out the edits that are of another kind",
}


def after_verdict(event: Event[Verdict]) -> str | None:
    """All the ways on, in one line."""
    return ", or ".join(ways_on(event)) or None


def ways_on(event: Event[Verdict], again: str = "ao validate") -> list[str]:
    """Every honest one, the likeliest first. `again` is the command that validates the same job."""
    verdict, facts = event.body, event.body.facts
    if verdict.result is Result.PASS:
        return []
    if facts.moved:
        return [f"let the files settle, put what the checks write into .gitignore, then: {again}"]
    if verdict.result is Result.FAIL:
        return list(_after_fail(event, again))
    lacking = {gap.lacks for gap in gaps(facts)}
    if Lacks.RESULT in lacking:
        return list(_after_missing_result(facts, again))
    if Lacks.PREMORTEM in lacking and facts.premortem_failed:
        return [f"ao intent new --revises {short(verdict.intent)}, then: ao council --mode premortem"]
    if Lacks.PREMORTEM in lacking:
        return [f"ao council --mode premortem {short(verdict.intent)} && ao validate {short(verdict.intent)}"]
    ways = [*_by_the_author(event, lacking, again), *_by_a_judge(facts, lacking, again)]
    ways.append(f"have someone who is not an author run: ao review {short(event.id)}")
    ways.append("to get it to a reviewer on a branch: ao review --request")
    return ways


def _after_fail(event: Event[Verdict], again: str) -> Iterator[str]:
    verdict, facts = event.body, event.body.facts
    if facts.standing_fail:
        yield "change the work"
        yield f"have a person run: ao revoke {short(facts.standing_fail)} -m REASON"
    elif set(facts.candidate.outside) - set(facts.candidate.exempt):
        yield "undo those"
        yield f"replace the scope: ao intent new --revises {short(verdict.intent)} --scope GLOB..."
        yield f"if they are another job's, name this job's paths: {again} --only PATH"
    else:
        yield f"fix it, then: {again}"
        if findings := findings_of(event):
            yield f"if a finding is wrong, have a person run: ao review --refute {findings[0].id} -m REASON"


def _after_missing_result(facts: Facts, again: str) -> Iterator[str]:
    yield f"fix it, then: {again}"
    for suite in facts.evidence.suites:
        if suite.outcome != "ran" and suite.name != "setup":
            yield f'have a person say in .agentops.toml how it runs, under [suites."{suite.name}"]'
            return


def _by_the_author(event: Event[Verdict], lacking: set[Lacks], again: str) -> Iterator[str]:
    verdict, facts = event.body, event.body.facts
    if edits := [edit for lacks, edit in _EDITS.items() if lacks in lacking]:
        yield f"{'; and '.join(edits)}, then: {again}"
    unexcused = [each.test for each in facts.evidence.retired if not each.excuse]
    if Lacks.RETIRED_TEST in lacking and set(unexcused) <= set(facts.evidence.red_to_green):
        yield f"if you meant to change what a test expects, name it in the title or a check: {listed(unexcused, 10)}"
    if not lacking.isdisjoint({Lacks.RED_TO_GREEN, Lacks.KIND}) and not _stays_a_change(event):
        yield f"if behaviour is meant to stay the same, say so: {_with_kind(verdict, again)}"
    if Lacks.SUITE in lacking:
        yield "add tests first, or have a person name the project's suite under [suites] in .agentops.toml"
    if Lacks.CRITERION in lacking and not facts.judgements and not facts.inherited:
        revise = f"ao intent new --revises {short(verdict.intent)}"
        yield f"give each criterion a check that can fail: {revise} --check COMMAND"


def _stays_a_change(event: Event[Verdict]) -> bool:
    """An agent cannot call code a refactor once it was called a change, as this verdict's own title may have done."""
    from agentops.evidence import titles  # Compiling its patterns would slow the commit hook.

    facts = event.body.facts
    if facts.declared_change:
        return True
    return facts.by_agent and not facts.evidence.inert and titles.claims_a_change(event.subject)


def _with_kind(verdict: Verdict, again: str) -> str:
    """Of two --kind options, the last counts."""
    kind = "refactor"
    if verdict.facts.evidence.inert:
        kind = "test" if verdict.facts.evidence.added else "docs"
    return f"{again if ' -m ' in again else 'ao validate -m TITLE'} --kind {kind}"


def _by_a_judge(facts: Facts, lacking: set[Lacks], again: str) -> Iterator[str]:
    if Lacks.ANSWER in lacking:
        yield f"{again} once the judge works"
        if decide(replace(facts, judgements=[])).result is Result.PASS:
            yield f"the tests alone prove this change, so unless the policy names the judge: {again} --judge none"
    elif Lacks.FINDING in lacking:
        finding = next(each for each in facts.objections if each.kind == "finding" and not is_closed(each, facts))
        if finding.judge != "review":
            yield f"fix what it says, and let its judge look again: {again} --judge {finding.judge}"
        yield f"if it is wrong, have a person run: ao review --refute {finding.id} -m REASON"
    elif facts.judgements:
        if Lacks.CRITERION in lacking:
            yield f"supply what the judge missed, then: {again}"
    elif Lacks.PERSON not in lacking and all("judged" in each.any_of for each in facts.required_bases):
        yield f"ask a judge: {again} --judge NAME"
