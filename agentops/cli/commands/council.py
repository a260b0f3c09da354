from typing import Any, get_args

import click

from agentops.cli import options
from agentops.cli.panel_options import panel_options
from agentops.events.council import Mode
from agentops.events.intent import Intent
from agentops.git.repo import Repo
from agentops.judges.council import CouncilRequest, aimed_at, convene, proposed_learnings
from agentops.judges.panel import Panel
from agentops.knowledge import pool
from agentops.render import councils
from agentops.render.progress import Reporter
from agentops.runtimes.identity import current_actor


@click.command("council")
@click.argument("target", required=False)
@click.option(
    "--mode",
    type=click.Choice(get_args(Mode)),
    help="What to ask. Default: premortem for an intent, and otherwise validate.",
)
@click.option(
    "--intent", metavar="ID", shell_complete=options.complete_id(Intent.type), help="The intent to ask about."
)
@click.option(
    "--file", "files", multiple=True, metavar="PATH", help="A file to assess, or - for standard input. Repeatable."
)
@options.source_options
@click.option(
    "--judge",
    "judges",
    multiple=True,
    metavar="NAME",
    help="An agent program, or a name under [judges] in the policy. Repeatable.",
)
@panel_options
@options.json_option
def command(
    target: str | None,
    mode: Mode | None,
    intent: str | None,
    files: tuple[str, ...],
    base: str | None,
    staged: bool,
    commits: str | None,
    as_json: bool,
    **panel: Any,
) -> int:
    """Ask several independent judges for advice.

    TARGET is a file, an intent's id, a pull request or a question. The default is your present change. The advice is
    recorded, but does not count as a verdict. For a verdict, run `ao validate --council`.

    The mode validate asks whether the target is sound, and premortem asks what could go wrong with an intent.
    postmortem asks what an intent's verdicts teach, duel collects ideas and has the judges vote on them, and research
    answers a question from the repository.

    Exits 0 for PASS, 1 for FAIL and 3 for WARN. A postmortem, duel or research exits 0 once a member has answered.

    \b
    ao council --preset security-audit --debate
    ao council 'PR 42'
    ao council --mode premortem --mixed
    ao council --mode postmortem 3fa9c1e2
    ao council docs/plan.md --perspective 'cost: what it takes to run'
    ao council --mode duel 'How could start-up be twice as fast?'
    """
    repo = Repo.open()
    source = options.source(base, staged, commits) if base or staged or commits is not None else None
    request = CouncilRequest(mode, intent, files, source=source, panel=Panel(**panel))
    request = request if target is None else aimed_at(request, target)
    event = convene(repo, current_actor(repo), request, Reporter())
    pooled = pool.propose(repo, proposed_learnings(event, event.body.intent))
    return councils.report(event, pooled, as_json=as_json)
