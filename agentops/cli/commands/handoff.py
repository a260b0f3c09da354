import click

from agentops import documents
from agentops.cli.options import complete_id, json_option
from agentops.events.intent import Intent
from agentops.events.work import Handoff
from agentops.git.repo import Repo
from agentops.items import handoffs
from agentops.render import handoffs as words
from agentops.render import output
from agentops.runtimes.identity import current_actor
from agentops.state.event_index import EventIndex
from agentops.state.handoffs import Handoffs
from agentops.store.event import short

handoff_argument = click.argument(
    "prefix", metavar="[HANDOFF]", required=False, shell_complete=complete_id(Handoff.type)
)


@click.group("handoff")
def command() -> None:
    """Leave a note for whoever continues the work."""


@command.command()
@click.argument("summary", default="")
@click.option("--next", "next_steps", multiple=True, metavar="TEXT", help="A next step. Repeatable.")
@click.option("--blocker", multiple=True, metavar="TEXT", help="What stands in the way. Repeatable.")
@click.option("--question", multiple=True, metavar="TEXT", help="What is still undecided. Repeatable.")
@click.option(
    "--for",
    "recipient",
    default="",
    metavar="WHO",
    help="Who it is for: an email address, a git user name or an agent's name.",
)
@click.option(
    "--intent",
    shell_complete=complete_id(Intent.type),
    metavar="ID",
    help="The intent that it is about. Default: the current intent.",
)
@click.option("--item", metavar="REF", help="The item that it is about. Default: the intent's item.")
@json_option
def new(
    summary: str,
    next_steps: tuple[str, ...],
    blocker: tuple[str, ...],
    question: tuple[str, ...],
    recipient: str,
    intent: str | None,
    item: str | None,
    as_json: bool,
) -> None:
    """Record where the work stands, and what comes next.

    Give - as SUMMARY to read it from standard input.

    \b
    ao handoff new 'Backoff works, jitter is missing' --next 'Add jitter' --blocker 'CI has no Redis'
    """
    repo = Repo.open()
    note = handoffs.new(
        repo,
        current_actor(repo),
        documents.read_text("-") if summary == "-" else summary,
        next_steps=next_steps,
        blockers=blocker,
        questions=question,
        recipient=recipient,
        intent=intent,
        item=item,
    )
    lines = [f"handoff {short(note.id)}: {words.headline(note)}"]
    if note.uncommitted_count:
        lines.append(f"  uncommitted: {words.left_behind(note)}")
    output.emit(note, lambda _: lines, as_json=as_json)


@command.command("list")
@click.option("--all", "everything", is_flag=True, help="Include closed handoffs.")
@click.option("--for", "recipient", metavar="WHO", help="Only those for this person or agent.")
@click.option("--item", metavar="REF", help="Only those about this work item.")
@click.option("-n", "--limit", type=click.IntRange(0, 2**31), metavar="N", help="List at most this many.")
@json_option
def list_(everything: bool, recipient: str | None, item: str | None, limit: int | None, as_json: bool) -> None:
    """List open handoffs, newest first.

    \b
    ao handoff list --for codex
    """
    repo = Repo.open()
    if item is not None:
        from agentops.items.items import key_of

        item = key_of(repo, item)
    for note in Handoffs(repo).select(closed_too=everything, item=item, recipient=recipient, limit=limit):
        output.emit(note, lambda each: [words.line(each)], as_json=as_json)


@command.command()
@handoff_argument
@json_option
def show(prefix: str | None, as_json: bool) -> None:
    """Show a handoff in full.

    HANDOFF defaults to the one that `ao status` names.

    \b
    ao handoff show 3fa9c1e2
    """
    repo = Repo.open()
    output.emit(handoffs.resolve(EventIndex(repo), current_actor(repo), prefix), words.full, as_json=as_json)


@command.command()
@handoff_argument
@click.option("-m", "--reason", default="", help="What became of it.")
@json_option
def close(prefix: str | None, reason: str, as_json: bool) -> None:
    """Close a handoff that has been dealt with.

    HANDOFF defaults to the one that `ao status` names.

    \b
    ao handoff close -m 'Jitter is in'
    """
    repo = Repo.open()
    actor = current_actor(repo)
    note = handoffs.close(repo, actor, handoffs.resolve(EventIndex(repo), actor, prefix), reason)
    output.emit(note, lambda _: [f"closed {short(note.id)}: {note.subject}"], as_json=as_json)
