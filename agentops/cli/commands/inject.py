import click

from agentops.cli.options import complete_id, json_option
from agentops.events.intent import Intent
from agentops.git.repo import Repo
from agentops.knowledge.inject import BUDGET, MOST, inject
from agentops.knowledge.signals import intent_at_hand
from agentops.render import output


@click.command("inject")
@click.argument("query", nargs=-1)
@click.option("--path", multiple=True, type=click.Path(), help="A file or folder to be worked on. Repeatable.")
@click.option("--intent", metavar="ID", shell_complete=complete_id(Intent.type), help="Default: this branch's.")
@click.option("--budget", type=click.IntRange(0), default=BUDGET, help=f"At most this many tokens (default: {BUDGET}).")
@click.option("-n", "--limit", type=click.IntRange(1), default=MOST, help=f"At most this many (default: {MOST}).")
@json_option
def command(
    query: tuple[str, ...], path: tuple[str, ...], intent: str | None, budget: int, limit: int, as_json: bool
) -> None:
    """Print the learnings that bear on the work, ready for a prompt.

    With no query and no path, the work is the current intent. When nothing is relevant, nothing is printed.
    The intent's next verdict cites what was shown.

    \b
    ao inject
    ao inject 'retry the webhook delivery' --path src/webhook.py --budget 500
    """
    repo = Repo.open()
    paths = [repo.relative(each) for each in path]
    shown = inject(repo, " ".join(query), intent=intent_at_hand(repo, intent), paths=paths, budget=budget, limit=limit)
    output.emit(shown, lambda each: each.text.splitlines(), as_json=as_json)
