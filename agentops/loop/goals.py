"""Measures goals, looks back on them, and finds the ones that measure nothing."""

import contextlib
import itertools
import os
import re
from collections.abc import Iterator, Sequence
from typing import Literal, cast

import msgspec

from agentops.errors import AgentOpsError
from agentops.events.base import Actor, Event
from agentops.events.run import Measurement, Reading
from agentops.events.verdict import Result, fingerprint
from agentops.git.repo import Repo
from agentops.ledger.append import append
from agentops.loop import protected
from agentops.loop.goal_file import Goal, GoalFile
from agentops.process import plain
from agentops.scrub import one_line, scrub
from agentops.state.catalog import Catalog, Filter
from agentops.validation import checks
from agentops.validation.progress import Progress

_RECENT = 200
_SHOWN = 10


class Measured(msgspec.Struct, frozen=True):
    """`tails` hold the output of the goals that did not pass. They are not recorded."""

    event: Event[Measurement]
    tails: dict[str, str]

    @property
    def result(self) -> Result:
        outcomes = {reading.outcome for reading in self.event.body.readings}
        return Result.FAIL if "failed" in outcomes else Result.PASS if outcomes == {"passed"} else Result.NOT_PROVEN


class Standing(msgspec.Struct, frozen=True):
    """A goal with its last outcomes under its present check, oldest first."""

    id: str
    check: str
    weight: int
    description: str
    history: list[str]


class Problem(msgspec.Struct, frozen=True):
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
) -> Measured:
    """One after the other, because builds and test suites share their folders."""
    if unknown := sorted(set(only).difference(goal.id for goal in goals)):
        raise AgentOpsError(f"there is no goal {unknown[0]!r}; see: ao goals list")
    chosen, commit = [goal for goal in goals if not only or goal.id in only], repo.head()
    ran = {goal: checks.run(checks.Check(goal.check, timeout), repo.root, progress, role="goal") for goal in chosen}
    readings = [Reading(goal.id, goal.weight, each.digest, each.outcome, each.seconds) for goal, each in ran.items()]
    body = Measurement(readings, commit, run, partial=len(chosen) < len(goals))
    subject = f"{len(body.passing())} of {len(readings)} goals pass, score {body.score():g}"
    tails = {goal.id: each.tail for goal, each in ran.items() if each.outcome != "passed"}
    return Measured(append(repo, actor, subject, body), tails)


def history(repo: Repo, limit: int) -> list[Event[Measurement]]:
    """Newest first."""
    with contextlib.closing(Catalog(repo)) as catalog:
        ids = [each.id for each in catalog.select(Filter([Measurement.type]), limit)]
        return cast(list[Event[Measurement]], catalog.load(ids))


def standings(repo: Repo, goals: Sequence[Goal]) -> list[Standing]:
    """What runs measured is left out: it is about their own branches, and about changes that they dropped."""
    seen: dict[tuple[str, str], list[str]] = {}
    for reading in itertools.chain(*(each.body.readings for each in history(repo, _RECENT) if not each.body.run)):
        seen.setdefault((reading.id, reading.digest), []).append(reading.outcome)
    return [
        Standing(
            g.id, scrub(g.check), g.weight, g.description, seen.get((g.id, fingerprint(g.check)), [])[:_SHOWN][::-1]
        )
        for g in goals
    ]


def lint(repo: Repo, file: GoalFile) -> list[Problem]:
    """It runs no check."""
    found = [Problem("error", text) for text in file.problems]
    first_with: dict[str, str] = {}
    for goal in file.goals:
        found += [Problem("error", f"goal {goal.id} {flaw}") for flaw in _flaws(repo, goal)]
        if re.search(r"(\A|\|\||;)\s*(true|:|exit 0|echo\b[^;&|]*)\s*\Z", goal.check) and "exit 1" not in goal.check:
            found.append(Problem("warning", f"goal {goal.id} has a check that cannot fail"))
        if (twin := first_with.setdefault(goal.check, goal.id)) != goal.id:
            found.append(Problem("warning", f"goal {goal.id} has the same check as {twin}"))
        if not goal.description:
            found.append(Problem("warning", f"goal {goal.id} has no description to tell a worker what it is for"))
    return found


def _flaws(repo: Repo, goal: Goal) -> Iterator[str]:
    if scrub(goal.check) != goal.check:
        yield "seems to hold a secret; pass it in an environment variable"
    parsed = plain.capture(["/bin/sh", "-n"], stdin=goal.check.encode(errors="replace"))
    if parsed.returncode:
        yield f"has a check that /bin/sh cannot read: {one_line(scrub(parsed.stderr.decode(errors='replace')), 200)}"
    for script in protected.scripts(goal.check):
        if not os.path.exists(os.path.join(repo.root, script)):
            yield f"runs {script}, which does not exist"
