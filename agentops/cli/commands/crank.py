from typing import Any

import click

from agentops.cli import run_options
from agentops.cli.options import complete_id
from agentops.events.intent import Intent
from agentops.events.run import Options
from agentops.git.repo import Repo
from agentops.render import output, runs
from agentops.runs import starting
from agentops.runtimes.identity import current_actor


@click.command("crank")
@click.argument("intents", metavar="[INTENT]...", nargs=-1, shell_complete=complete_id(Intent.type))
@run_options.jobs_option
@click.option("--dry-run", is_flag=True, help="Print which intents would be built together, and start nothing.")
@click.option("--swarm", is_flag=True, help="Refuse to start unless all the intents can be built at the same time.")
@run_options.working
def command(intents: tuple[str, ...], dry_run: bool, swarm: bool, as_json: bool, **options: Any) -> int:
    """Have agents build many intents in parallel, and commit what passes.

    With no INTENT, it takes the open intents that this clone made on this branch. The intents that they depend on are
    built too. The commits go on one new branch. Watch, resume or cancel the run with `ao rpi`.
    Exits 0 if every intent was committed, 1 if one failed, and otherwise 3.

    \b
    ao crank --dry-run
    ao crank --jobs 8 --repairs 1
    ao crank 3fa9c1e2 77b0d4aa --swarm --tmux
    """
    repo = Repo.open()
    actor = current_actor(repo)
    assignments = starting.arranged(repo, intents, swarm=swarm)
    if dry_run:
        waves = [[a.intent for a in assignments if a.wave == n + 1] for n in range(assignments[-1].wave)]
        output.emit({"waves": waves, "assignments": assignments}, lambda _: runs.waves(assignments), as_json=as_json)
        return 0
    run = starting.crank(repo, assignments, Options(**run_options.given(options)))
    return run_options.start(repo, actor, run, as_json=as_json)
