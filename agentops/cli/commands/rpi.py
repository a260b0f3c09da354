import os
import shlex
import sys
import time
from typing import Any

import click

from agentops.cli import run_options
from agentops.cli.options import complete_id, json_option
from agentops.events.run import Run
from agentops.git.repo import Repo
from agentops.render import output
from agentops.render import runs as words
from agentops.runs import runs, starting, status, targets
from agentops.runtimes.identity import current_actor

_WATCH_SECONDS = 0.5

run_argument = click.argument("prefix", metavar="[RUN]", required=False, shell_complete=complete_id(Run.type))


class _Rpi(click.Group):
    def resolve_command(
        self, ctx: click.Context, args: list[str]
    ) -> tuple[str | None, click.Command | None, list[str]]:
        """`ao rpi phased GOAL` and `ao rpi GOAL` start a run too. A single word may be a typo, and starts none."""
        if args[0] == "phased":
            args = ["start", *args[1:]]
        elif args[0] not in self.commands and not ctx.resilient_parsing:
            if not any(" " in word for word in args) and not os.path.exists(args[0]):
                ctx.fail(f"No such command {args[0]!r}. To start a run: ao rpi start {shlex.quote(args[0])}")
            args = ["start", *args]
        return super().resolve_command(ctx, args)


class _FirstPhase(click.Choice[str]):
    """It takes the original AgentOps' names as well."""

    def convert(self, value: Any, param: click.Parameter | None, ctx: click.Context | None) -> str:
        original_names = {"discovery": "research", "implementation": "implementation", "validation": "validate"}
        return original_names.get(value.lower()) or super().convert(value, param, ctx)


@click.group("rpi", cls=_Rpi)
def command() -> None:
    """Have agents research, plan and implement a goal, hands-free.

    The subcommands status, list, resume and cancel also work on the runs of `ao crank` and `ao evolve`.

    \b
    ao rpi start 'Retry failed uploads with backoff' --repairs 2
    ao rpi status --watch
    """


@command.command()
@click.argument("target", metavar="GOAL|PLAN|ISSUE|INTENT")
@click.option(
    "--from",
    "first_phase",
    type=_FirstPhase(["research", "plan", "implement", "validate"], case_sensitive=False),
    metavar="PHASE",
    help="Start at research, plan, implement or validate. The last judges a copy of your uncommitted work.",
)
@click.option("--interactive", is_flag=True, help="Show the plan, and go on only if you approve it.")
@run_options.jobs_option
@run_options.working
def start(target: str, first_phase: Any, as_json: bool, **options: Any) -> int:
    """Start a run, which commits its work if it gets a PASS.

    Give a GOAL in words, a PLAN as a file or a folder, an ISSUE or an epic from your tracker, or an INTENT's id. With -
    the goal is read from standard input. Large work is split into several intents.

    The run works in worktrees of its own, commits on a new branch, and pushes only if you ask. --repairs defaults to 0
    for an intent, and otherwise to 2.
    Exits 0 for PASS, 1 for FAIL and 3 for NOT_PROVEN or a run that stopped early.

    \b
    ao rpi start 'Retry failed uploads with backoff' --interactive
    ao rpi start specs/001-search --pr
    ao rpi start 42
    ao rpi start 3fa9c1e2 --repairs 2 --max-time 30m
    """
    if target == "-" and options["interactive"]:
        raise click.UsageError("--interactive reads your answer from standard input, so the goal cannot be -.")
    repo = Repo.open()
    actor = current_actor(repo)
    if first_phase == "implementation":
        # There, it only means to skip the research. A goal still has to become an intent.
        first_phase = "implement" if targets.is_intent(repo, target) else "plan"
    run, objective = starting.rpi(repo, target, first_phase, run_options.given(options))
    return run_options.start(repo, actor, run, objective, as_json=as_json)


@command.command("status")
@run_argument
@click.option("--watch", is_flag=True, help="Follow the run until it ends, and exit with its exit code.")
@json_option
def status_(prefix: str | None, watch: bool, as_json: bool) -> int:
    """Show the steps of a run.

    RUN defaults to the newest run of this clone.

    \b
    ao rpi status
    ao rpi status 3fa9c1e2 --watch
    """
    repo = Repo.open()
    run_id = status.find(repo, prefix)
    shown, seen = set[str](), None
    while True:
        now = status.of(repo, run_id)
        if now != seen:
            output.emit(now, lambda each: [line for line in words.full(each) if line not in shown], as_json=as_json)
            sys.stdout.flush()
            shown.update(words.full(now))
            seen = now
        if not watch or now.state != "running":
            return words.exit_code(now) if watch else 0
        time.sleep(_WATCH_SECONDS)


@command.command("list")
@click.option("-n", "--limit", type=click.IntRange(0), metavar="N", help="List at most this many.")
@json_option
def list_(limit: int | None, as_json: bool) -> None:
    """List runs, newest first.

    \b
    ao rpi list -n 5
    """
    for summary in status.summaries(Repo.open(), limit):
        output.emit(summary, lambda each: [words.line(each)], as_json=as_json)


@command.command()
@run_argument
@run_options.limits
def resume(prefix: str | None, as_json: bool, **options: Any) -> int:
    """Continue a run that stopped.

    RUN defaults to the newest run of this clone. No finished phase is repeated.
    --repairs and --max-cost are totals for the whole run. --max-time counts from now.

    \b
    ao rpi resume
    ao rpi resume 3fa9c1e2 --repairs 3
    """
    repo = Repo.open()
    run_id = status.find(repo, prefix)
    runs.resume(
        repo, current_actor(repo), run_id, run_options.given(options), run_options.RunReporter(), run_options.approve
    )
    return words.report(status.of(repo, run_id), as_json=as_json)


@command.command()
@run_argument
@json_option
def cancel(prefix: str | None, as_json: bool) -> None:
    """Stop a run and its workers.

    RUN defaults to the newest run of this clone. Its unfinished work is saved under refs/agentops/work.

    \b
    ao rpi cancel 3fa9c1e2
    """
    repo = Repo.open()
    run_id = status.find(repo, prefix)
    runs.cancel(repo, current_actor(repo), run_id)
    words.report(status.of(repo, run_id), as_json=as_json)
