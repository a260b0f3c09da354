"""Measures goals, looks back on them, and finds the ones that measure nothing."""

import contextlib
import os
from collections.abc import Iterator, Mapping, Sequence
from typing import Literal, cast

import msgspec

from agentops import shell
from agentops.errors import AgentOpsError
from agentops.events.ledger import ledger
from agentops.events.run import Measurement, Reading
from agentops.events.verdict import Result
from agentops.evidence import checks
from agentops.git.repo import Repo
from agentops.process import plain
from agentops.process.progress import Progress
from agentops.runs.goal_file import Goal, GoalFile
from agentops.scrub import one_line, scrub
from agentops.state.event_index import EventIndex, Filter
from agentops.store.event import Actor, Event, fingerprint

_RECENT = 200
_SHOWN = 10
_HIDES_FAILURE = {"always": "that cannot fail", "pipe": "whose pipe hides a failure"}


class Measured(msgspec.Struct, frozen=True):
    """`tails` hold the output of the goals that did not pass. They are not recorded."""

    event: Event[Measurement]
    tails: dict[str, str]

    @property
    def result(self) -> Result:
        outcomes = {reading.outcome for reading in self.event.body.readings}
        if "failed" in outcomes:
            return Result.FAIL
        return Result.PASS if outcomes == {"passed"} else Result.NOT_PROVEN


class GoalHistory(msgspec.Struct, frozen=True):
    """A goal with its last outcomes under its present check, oldest first."""

    id: str
    check: str
    weight: int
    description: str
    history: list[str]


class GoalProblem(msgspec.Struct, frozen=True):
    level: Literal["error", "warning"]
    text: str


def measure(
    repo: Repo,
    actor: Actor,
    goals: Sequence[Goal],
    timeout: float,
    progress: Progress,
    *,
    only: Sequence[str] = (),
    run: str | None = None,
    env: Mapping[str, str] | None = None,
) -> Measured:
    """One after the other, because builds and test suites share their folders."""
    if unknown := sorted(set(only).difference(goal.id for goal in goals)):
        raise AgentOpsError(f"there is no goal {unknown[0]!r}; see: ao goals list")
    chosen = [goal for goal in goals if not only or goal.id in only]
    commit = repo.head()
    ran = {
        goal: checks.run(checks.Check(goal.check, timeout), repo.root, progress, role="goal", env=env)
        for goal in chosen
    }
    readings = [Reading(goal.id, goal.weight, each.digest, each.outcome, each.seconds) for goal, each in ran.items()]
    body = Measurement(readings, commit, run, partial=len(chosen) < len(goals))
    subject = f"{len(body.passing())} of {len(readings)} goals pass, score {body.score():g}"
    tails = {goal.id: each.tail for goal, each in ran.items() if each.outcome != "passed"}
    return Measured(ledger(repo).append(subject, body, actor), tails)


def history(repo: Repo, limit: int) -> list[Event[Measurement]]:
    """Newest first."""
    with contextlib.closing(EventIndex(repo)) as event_index:
        ids = [each.id for each in event_index.select(Filter([Measurement.type]), limit)]
        return cast(list[Event[Measurement]], event_index.load(ids))


def with_history(repo: Repo, goals: Sequence[Goal]) -> list[GoalHistory]:
    """What runs measured is left out: it is about their own branches, and about changes that they dropped."""
    seen: dict[tuple[str, str], list[str]] = {}
    for event in history(repo, _RECENT):
        if not event.body.run:
            for reading in event.body.readings:
                seen.setdefault((reading.id, reading.digest), []).append(reading.outcome)
    found = []
    for goal in goals:
        newest = seen.get((goal.id, fingerprint(goal.check)), [])[:_SHOWN]
        found.append(GoalHistory(goal.id, scrub(goal.check), goal.weight, goal.description, newest[::-1]))
    return found


def lint(repo: Repo, file: GoalFile) -> list[GoalProblem]:
    """It runs no check."""
    found = [GoalProblem("error", text) for text in file.problems]
    first_with: dict[str, str] = {}
    for goal in file.goals:
        found += [GoalProblem("error", f"goal {goal.id} {flaw}") for flaw in _flaws(repo, goal)]
        if hidden := shell.hides_failure(goal.check):
            found.append(GoalProblem("warning", f"goal {goal.id} has a check {_HIDES_FAILURE[hidden]}"))
        if (twin := first_with.setdefault(goal.check, goal.id)) != goal.id:
            found.append(GoalProblem("warning", f"goal {goal.id} has the same check as {twin}"))
        if not goal.description:
            found.append(GoalProblem("warning", f"goal {goal.id} has no description to tell a worker what it is for"))
    return found


def _flaws(repo: Repo, goal: Goal) -> Iterator[str]:
    if scrub(goal.check) != goal.check:
        yield "seems to hold a secret; pass it in an environment variable"
    parsed = plain.capture(["/bin/sh", "-n"], stdin=goal.check.encode(errors="replace"))
    if parsed.returncode:
        yield f"has a check that /bin/sh cannot read: {one_line(scrub(parsed.stderr.decode(errors='replace')), 200)}"
    for script in shell.scripts(goal.check):
        if not os.path.exists(os.path.join(repo.root, script)):
            yield f"runs {script}, which does not exist"
