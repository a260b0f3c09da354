"""What the suites and the probes showed, as words."""

from collections.abc import Iterator

from agentops.events.evidence import Evidence
from agentops.events.verdict import Result, Verdict
from agentops.store.event import short
from agentops.wording import first_lines, listed, plural


def summary(verdict: Verdict) -> Iterator[str]:
    """A few lines. What the verdict's reasons say already is left out."""
    facts = verdict.facts
    if verdict.result is Result.PASS:
        yield from details(facts.evidence)
        for run in facts.checks:
            if run.red_before:
                yield f"red to green: check {run.criterion}"
    elif facts.evidence.flaky:
        yield _flaky(facts.evidence)


def details(evidence: Evidence) -> Iterator[str]:
    for suite in evidence.suites:
        counts = {"passed": suite.passed, "failed": suite.failed, "skipped": suite.skipped}
        said = ", ".join(f"{count:,} {word}" for word, count in counts.items() if count) or "no tests"
        if suite.failed and not evidence.failed:
            said += "; none fails because of this change"
        yield f"suite {suite.name}: {said if suite.outcome == 'ran' else suite.outcome.replace('_', ' ')}"
    if evidence.failed:
        yield f"failed: {listed([each.test for each in evidence.failed])}"
    if evidence.red_to_green:
        yield f"red to green: {listed(evidence.red_to_green, 3)}"
    if others := [test for test in evidence.added if test not in evidence.red_to_green]:
        yield f"added: {listed(others, 3)}"
    yield from first_lines([f"retired: {each.test} ({each.how})" for each in evidence.retired], 20)
    if evidence.flaky:
        yield _flaky(evidence)
    if evidence.reverts:
        yield f"reverts: {short(evidence.reverts)}"
    yield from _probes(evidence)


def _flaky(evidence: Evidence) -> str:
    return f"flaky, so it proves nothing: {listed(evidence.flaky)}"


def _probes(evidence: Evidence) -> Iterator[str]:
    unnoticed = dict.fromkeys(each.function or each.path for each in evidence.probes if not each.noticed_by)
    noticed = dict.fromkeys(each.function or each.path for each in evidence.probes)
    if reached := [name for name in noticed if name not in unnoticed]:
        yield f"noticed when broken: {listed(reached)}"
    if unnoticed:
        yield f"no test notices when broken: {listed(list(unnoticed))}"
    yield from first_lines([f"{each.path}: {each.how}" for each in evidence.probes if each.is_breakage], 20)
    if evidence.unprobed:
        yield f"not probed: {plural(evidence.unprobed, 'function')}"
