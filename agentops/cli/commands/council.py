from typing import Any, get_args

import click

from agentops.cli import options
from agentops.cli.panel_options import panel_options
from agentops.events.council import Mode
from agentops.events.intent import Intent
from agentops.git.repo import Repo
from agentops.render import councils
from agentops.render.progress import Reporter
from agentops.runtimes.identity import current_actor
from agentops.validation.council import Request, aimed_at, convene
from agentops.validation.panel import Panel


@click.command("council")
@click.argument("target", required=False)
@click.option("--mode", type=click.Choice(get_args(Mode)), help="Default: premortem for an intent, else validate.")
@click.option("--intent", metavar="ID", shell_complete=options.complete_id(Intent.type), help="The intent it is about.")
@click.option("--file", "files", multiple=True, metavar="PATH", help="A file to assess, or - for stdin. Repeatable.")
@options.source_options
@click.option("--judge", "judges", multiple=True, metavar="NAME", help="claude, codex or the policy's. Repeatable.")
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
    """Ask several sealed judges for advice.

    TARGET is a file, an intent's id or a question, and defaults to the change. Advice is recorded but opens no gate.
    Exits 0 for PASS, 1 for FAIL and 3 for WARN.

    \b
    ao council --preset security-audit --debate
    ao council --mode premortem --mixed
    ao council docs/plan.md --perspective 'cost: what it takes to run'
    ao council --mode duel 'How could start-up be twice as fast?'
    """
    repo = Repo.open()
    source = options.source(base, staged, commits) if base or staged or commits is not None else None
    request = Request(mode, intent, files, source=source, panel=Panel(**panel))
    request = request if target is None else aimed_at(request, target)
    return councils.report(convene(repo, current_actor(repo), request, Reporter()), as_json=as_json)
