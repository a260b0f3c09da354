from typing import Any

import click

from agentops.cli import run_options
from agentops.events.run import Options
from agentops.git.repo import Repo
from agentops.runs import starting
from agentops.runtimes.identity import current_actor


@click.command("evolve")
@click.option(
    "--max-cycles",
    type=click.IntRange(1, 500),
    default=1,
    metavar="N",
    help="Work on at most this many goals. Default: 1.",
)
@run_options.working
def command(as_json: bool, **options: Any) -> int:
    """Have an agent work on the project's failing goals, one at a time.

    It reads the goals from the last commit, and starts with the failing goal that has the highest weight. A change
    that breaks another goal is dropped, and the others go on one new branch. Once every goal passes, it takes up the
    tasks that earlier runs proposed.

    To stop after the present goal, create the file .agentops-stop at the repository root.
    Exits 0 if every goal passes in the end, 1 if some do not, and 3 if it stopped early.

    \b
    ao evolve --max-cycles 3
    ao evolve --max-cycles 10 --repairs 1 --max-time 2h
    """
    repo = Repo.open()
    actor = current_actor(repo)
    run = starting.evolving(repo, Options(**run_options.given(options)))
    return run_options.start(repo, actor, run, as_json=as_json)
