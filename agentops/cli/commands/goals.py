import click

from agentops import policy
from agentops.cli.options import json_option
from agentops.events.run import Measurement
from agentops.git.repo import Repo
from agentops.render import goals as words
from agentops.render import output
from agentops.render.progress import Reporter
from agentops.render.verdicts import EXIT_CODES
from agentops.runs import goal_file, goals
from agentops.runtimes.identity import current_actor
from agentops.store.event import Event
from agentops.wording import plural

file_option = click.option("--file", metavar="FILE", help="Read the goals from this file instead.")


@click.group("goals")
def command() -> None:
    """Measure the project against its goals.

    A goal is a shell command that should pass, with a weight from 1 to 10. Goals are listed in GOALS.md or GOALS.yaml
    at the repository root.

    \b
    # GOALS.yaml
    goals:
      - id: tests-pass
        description: The test suite passes
        check: pytest -q
        weight: 8
    """


@command.command()
@click.argument("only", metavar="[GOAL]...", nargs=-1)
@click.option(
    "--timeout",
    type=click.IntRange(1, 86_400),
    metavar="SECONDS",
    help="The time limit of each check. Default: validate.timeout in the policy.",
)
@file_option
@json_option
def measure(only: tuple[str, ...], timeout: int | None, file: str | None, as_json: bool) -> int:
    """Run the goals' checks, and record the results.

    Exits 0 if all pass, 1 if one fails, and 3 if one timed out or could not start.

    \b
    ao goals measure
    ao goals measure tests-pass --timeout 60
    """
    repo = Repo.open()
    every = goal_file.in_work_tree(repo, file).checked().goals
    seconds = timeout or (policy.in_work_tree(repo) or policy.Policy()).validate.timeout
    now = goals.measure(repo, current_actor(repo), every, seconds, Reporter(), only=only)
    value = words.flat(now.event) | {"result": now.result, "output": now.tails}
    output.emit(value, lambda _: words.measured(now), as_json=as_json)
    return EXIT_CODES[now.result]


@command.command("list")
@file_option
@json_option
def list_(file: str | None, as_json: bool) -> None:
    """List the goals with their recent results.

    Results are shown oldest first: + for passed, - for failed, and ? for a check that timed out or could not start.
    """
    repo = Repo.open()
    every = goal_file.in_work_tree(repo, file).checked().goals
    width = max(len(goal.id) for goal in every)
    for goal in goals.with_history(repo, every):
        output.emit(goal, lambda each: [words.with_history(each, width)], as_json=as_json)


@command.command()
@click.option(
    "-n", "--limit", type=click.IntRange(0), default=20, metavar="N", help="List at most this many. Default: 20."
)
@json_option
def history(limit: int, as_json: bool) -> None:
    """List measurements, newest first.

    \b
    ao goals history -n 5
    """
    for event in goals.history(Repo.open(), limit):
        _print_measurement(event, as_json=as_json)


def _print_measurement(event: Event[Measurement], *, as_json: bool) -> None:
    output.emit(words.flat(event), lambda _: [words.line(event)], as_json=as_json)


@command.command()
@file_option
@json_option
def lint(file: str | None, as_json: bool) -> int:
    """Find goals that are malformed or cannot fail.

    It runs no check. Exits 1 for an error, and 0 if there are only warnings.
    """
    repo = Repo.open()
    read = goal_file.in_work_tree(repo, file)
    problems = goals.lint(repo, read)
    summary = f"{read.name}: {plural(len(read.goals), 'goal')}, {plural(len(problems), 'problem')}"
    lines = [summary, *(f"  {each.level}: {each.text}" for each in problems)]
    output.emit({"file": read.name, "goals": len(read.goals), "problems": problems}, lambda _: lines, as_json=as_json)
    return int(any(each.level == "error" for each in problems))
