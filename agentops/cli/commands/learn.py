import time
from typing import get_args

import click

from agentops import documents, times
from agentops.cli.options import complete_id, json_option
from agentops.errors import AgentOpsError
from agentops.events.intent import Intent
from agentops.events.learning import Kind, Learning
from agentops.events.verdict import Verdict
from agentops.git.repo import Repo
from agentops.knowledge.learn import learn
from agentops.render import knowledge, output
from agentops.runtimes.identity import current_actor
from agentops.state.event_index import EventIndex
from agentops.store.event import short


@click.command("learn")
@click.argument("text")
@click.option("--path", multiple=True, type=click.Path(), help="A file, folder or glob that it is about. Repeatable.")
@click.option(
    "--kind",
    type=click.Choice(get_args(Kind), case_sensitive=False),
    default="lesson",
    help="What sort of learning it is. A standard is a coding rule, which judges see too. Default: lesson.",
)
@click.option("--tag", "tags", multiple=True, help="One more word to find it by. Repeatable.")
@click.option("--intent", metavar="ID", shell_complete=complete_id(Intent.type), help="The intent it came from.")
@click.option("--verdict", metavar="ID", shell_complete=complete_id(Verdict.type), help="The verdict it came from.")
@click.option("--expires", metavar="WHEN", help="When it stops being shown: a date, or a span such as 90d.")
@click.option(
    "--supersedes",
    metavar="ID",
    multiple=True,
    shell_complete=complete_id(Learning.type),
    help="An older learning that this one replaces. Repeatable.",
)
@click.option("--force", is_flag=True, help="Record it even if it is refused as too vague.")
@json_option
def command(
    text: str,
    path: tuple[str, ...],
    kind: Kind,
    tags: tuple[str, ...],
    intent: str | None,
    verdict: str | None,
    expires: str | None,
    supersedes: tuple[str, ...],
    force: bool,
    as_json: bool,
) -> None:
    """Record something that the next piece of work should know.

    If a stored learning says the same, that one is renewed instead. Give - as TEXT to read it from standard input.

    \b
    ao learn 'The limiter counts retries, so back off before it' --path src/limit.py
    ao learn 'Raise ApiError, never ValueError' --kind standard --path 'src/api/**/*.py'
    """
    if "" in path:
        raise click.UsageError("A --path is empty.")
    repo = Repo.open()
    event_index = EventIndex(repo)
    intent_id = event_index.find(intent, Intent).id if intent else None
    verdict_id = None
    if verdict:
        found = event_index.find(verdict, Verdict)
        if intent_id and found.intent != intent_id:
            raise AgentOpsError(f"verdict {short(found.id)} is about another intent")
        intent_id, verdict_id = found.intent, found.id
    end = times.deadline(expires, time.time()) if expires else None
    if end is not None and end <= time.time():
        raise AgentOpsError(f"the expiry {expires} is in the past")
    draft = Learning(
        text=documents.read_text("-") if text == "-" else text,
        paths=[repo.relative(each) for each in path],
        intent=intent_id,
        kind=kind,
        tags=[tag for given in tags for tag in given.split(",")],
        verdict=verdict_id,
        expires=times.stamp(end) if end else None,
        supersedes=[event_index.find(old, Learning).id for old in supersedes],
    )
    output.emit(learn(repo, current_actor(repo), draft, force=force), knowledge.learned, as_json=as_json)
