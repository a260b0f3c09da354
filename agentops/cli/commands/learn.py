import click

from agentops import documents
from agentops.cli.options import complete_id, json_option
from agentops.events.base import short
from agentops.events.intent import Intent
from agentops.git.repo import Repo
from agentops.knowledge.learn import learn
from agentops.render import events, output
from agentops.runtimes.identity import current_actor
from agentops.state.catalog import Catalog


@click.command("learn")
@click.argument("text")
@click.option("--path", multiple=True, type=click.Path(), help="A file that it is about. Repeatable.")
@click.option("--intent", shell_complete=complete_id(Intent.type), help="The intent that it came from.")
@json_option
def command(text: str, path: tuple[str, ...], intent: str | None, as_json: bool) -> None:
    """Record something that the next piece of work should know.

    \b
    ao learn 'The limiter counts retries, so back off before it' --path src/limit.py
    """
    repo = Repo.open()
    source = Catalog(repo).find(intent, Intent).id if intent else None
    text = documents.read_text("-") if text == "-" else text
    learning = learn(repo, current_actor(repo), text, [repo.relative(each) for each in path], source)
    output.emit(
        events.flat(learning), lambda _: [f"learning {short(learning.id)}: {learning.subject}"], as_json=as_json
    )
