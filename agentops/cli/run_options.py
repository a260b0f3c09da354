"""What rpi, crank and evolve share on the command line."""

import contextlib
import math
import re
import select
import sys
from collections.abc import Callable
from typing import Any

import click

from agentops.cli.options import F, json_option
from agentops.events.intent import Intent
from agentops.events.run import Run
from agentops.git import changes
from agentops.git.repo import Repo
from agentops.render import events, output
from agentops.render import runs as words
from agentops.render.progress import Reporter
from agentops.runs import runs, status
from agentops.runs.objective import Objective
from agentops.store.event import Actor, Event, short

_SECONDS = {"": 1, "s": 1, "m": 60, "h": 3600}
_POLL_SECONDS = 0.1


class RunReporter(Reporter):
    """A run goes on when nobody reads its progress any more."""

    def note(self, text: str) -> None:
        with contextlib.suppress(OSError):
            super().note(text)

    def waiting(self, text: str, seconds: float) -> None:
        with contextlib.suppress(OSError):
            super().waiting(text, seconds)


def duration(ctx: click.Context, param: click.Parameter, text: str | None) -> float | None:
    if text is None:
        return None
    found = re.fullmatch(r"(\d{1,9}(?:\.\d+)?) ?([smh]?)", text.strip().lower())
    if not found or not float(found[1]):
        raise click.BadParameter(f"{text!r} is not a time; write it as 90s, 30m or 2h.")
    return float(found[1]) * _SECONDS[found[2]]


def _amount(ctx: click.Context, param: click.Parameter, value: float | None) -> float | None:
    if value is not None and not 0 < value < math.inf:
        raise click.BadParameter("it must be a number of dollars above 0.")
    return value


def limits(command: F) -> F:
    for option in (
        json_option,
        click.option(
            "--pr", "pull_request", is_flag=True, default=None, help="Push the branch and open a pull request."
        ),
        click.option("--push", is_flag=True, default=None, help="Push the branch when the run has finished."),
        click.option(
            "--max-cost",
            "max_cost_usd",
            type=float,
            callback=_amount,
            metavar="USD",
            help="Stop after spending this many dollars. The worker must report its cost, as claude does.",
        ),
        click.option(
            "--max-time",
            "max_seconds",
            callback=duration,
            metavar="TIME",
            help="Stop after this long, such as 90s, 30m or 2h.",
        ),
        click.option(
            "--repairs",
            type=click.IntRange(0, 100),
            metavar="N",
            help="Send failed work back to a worker up to N times.",
        ),
    ):
        option(command)
    return command


def working(command: F) -> F:
    limits(command)
    for option in (
        click.option(
            "--no-postmortem",
            "skip_postmortem",
            is_flag=True,
            help="Skip the last step, in which the judge proposes learnings and next work.",
        ),
        click.option("--tmux", is_flag=True, help="Run workers in tmux, where they outlive this terminal."),
        click.option(
            "--test-first", is_flag=True, help="Have one worker write failing tests before another writes the code."
        ),
        click.option("--premortem", is_flag=True, help="Have a council look for risks in each intent before the work."),
        click.option(
            "--judge",
            metavar="NAME",
            help="Who judges the work: an agent program, or a name under [judges] in the policy.",
        ),
        click.option("--model", metavar="MODEL", help="The model that the worker's agent program uses."),
        click.option(
            "--worker",
            metavar="NAME",
            help="Who does the work: an agent program, or a name under [workers] in the policy.",
        ),
    ):
        option(command)
    return command


jobs_option = click.option(
    "-j",
    "--jobs",
    type=click.IntRange(1, 64),
    default=4,
    metavar="N",
    help="Run this many workers at a time. Default: 4.",
)


def given(options: dict[str, Any]) -> dict[str, Any]:
    return {name: value for name, value in options.items() if value is not None}


def start(repo: Repo, actor: Actor, run: Run, objective: Objective | None = None, *, as_json: bool) -> int:
    if run.options.first_phase != "validate" and (changes.unstaged(repo) or changes.staged(repo, run.base)):
        RunReporter().note(f"agentops: the run starts from commit {short(run.base)}, without your uncommitted changes")
    return words.report(
        status.of(repo, runs.start(repo, actor, run, RunReporter(), approve, objective)), as_json=as_json
    )


def approve(intents: list[Event[Intent]], tick: Callable[[], None]) -> bool:
    for intent in intents:
        output.say([f"intent {short(intent.id)}: {intent.subject}", *events.details(intent.body)], sys.stderr)
    output.say(["Run these checks and implement this plan? [y/N]"], sys.stderr)
    while not select.select([sys.stdin], [], [], _POLL_SECONDS)[0]:
        tick()
    return sys.stdin.readline().strip().lower() in ("y", "yes")
