import click

from agentops.cli.options import complete_id, json_option
from agentops.events.intent import Intent
from agentops.knowledge.inject import BUDGET, MOST, inject
from agentops.knowledge.signals import intent_at_hand
from agentops.render import output
from agentops.state import moment


@click.command("inject")
@click.argument("query", nargs=-1)
@click.option("--path", multiple=True, type=click.Path(), help="A file or folder to be worked on. Repeatable.")
@click.option(
    "--intent",
    metavar="ID",
    shell_complete=complete_id(Intent.type),
    help="The intent to be worked on. Default: the current intent.",
)
@click.option(
    "--budget",
    type=click.IntRange(0),
    default=BUDGET,
    metavar="N",
    help=f"Print at most this many tokens. Default: {BUDGET}.",
)
@click.option(
    "-n",
    "--limit",
    type=click.IntRange(1),
    default=MOST,
    metavar="N",
    help=f"Print at most this many learnings. Default: {MOST}.",
)
@json_option
def command(
    query: tuple[str, ...], path: tuple[str, ...], intent: str | None, budget: int, limit: int, as_json: bool
) -> None:
    """Print a briefing on the work, ready for a prompt.

    The briefing holds the current intent, its last verdict, the open handoff and the relevant learnings. An agent's
    hook gives it the same text when a session starts. With a QUERY or --path, only the learnings about those are
    printed, and nothing if there are none. The intent's next verdict records which learnings were shown.

    \b
    ao inject
    ao inject 'retry the webhook delivery' --path src/webhook.py --budget 500
    """
    repo = moment.open_repo()
    paths, work = [repo.relative(each) for each in path], intent_at_hand(repo, intent)
    if query or paths:
        shown = inject(repo, " ".join(query), intent=work, paths=paths, budget=budget, limit=limit)
    else:
        from agentops.agents.briefing import briefing

        shown = briefing(repo, work, budget=budget, limit=limit)
    output.emit(shown, lambda each: each.text.splitlines(), as_json=as_json)
