import itertools
import re
from typing import TYPE_CHECKING

import click
import msgspec

from agentops.cli.options import F, json_option
from agentops.git.repo import Repo
from agentops.items.item_filter import ItemFilter
from agentops.render import items as words
from agentops.render import output
from agentops.state.items import CHOICES, Item, Items

if TYPE_CHECKING:
    from agentops.store.event import Actor

Texts = tuple[str, ...]

_FIELD_HELP = {
    **{name: f"One of: {', '.join(values)}." for name, values in CHOICES.items()},
    "owner": "Who is responsible.",
    "summary": "Your assessment, in a sentence or two.",
    "notes": "Analysis and decisions, or - to read them from standard input.",
    "title": "The title, for a task that is kept in the ledger.",
    "body": "The text, for a task that is kept in the ledger, or - to read it from standard input.",
}


def field_options(command: F) -> F:
    click.option("--tag", multiple=True, help="Add a tag. Repeatable.")(command)
    for name, meaning in reversed(_FIELD_HELP.items()):
        click.option(f"--{name}", help=meaning)(command)
    return command


def filter_options(command: F) -> F:
    for name, values in reversed({**CHOICES, "kind": ("issue", "pr", "task")}.items()):
        click.option(
            f"--{name}",
            multiple=True,
            type=click.Choice(values, case_sensitive=False),
            help=f"Only items of this {name}. Repeatable.",
        )(command)
    return command


@click.group("item")
def command() -> None:
    """Track issues, pull requests and tasks, with the team's own notes.

    REF is a number, a key such as PROJ-7 or github:acme/app#42, a URL, a bead id or a Markdown file.
    AgentOps only reads your tracker. The fields that you set are kept in the ledger.
    """


@command.command()
@click.argument("text", metavar="REF|TITLE", required=False)
@field_options
@json_option
def new(text: str | None, tag: Texts, as_json: bool, **texts: str | None) -> None:
    """Track an issue, or make a task.

    With REF, it fetches that issue from the tracker. With TITLE, it makes a task that exists only in the ledger.

    \b
    ao item new 42 --priority high
    ao item new 'Retire the old limiter' --tag cleanup
    """
    from agentops.items import items

    _report(items.new(*_caller(), text, items.changes(_read(texts), tag)), as_json)


@command.command("set")
@click.argument("reference", metavar="REF", required=False)
@click.option("--issue", "--pr", "--task", "named", hidden=True)
@field_options
@click.option(
    "--field", multiple=True, metavar="NAME=VALUE", help="Set a field by its name, as in risk=low. Repeatable."
)
@click.option("--untag", multiple=True, metavar="TAG", help="Remove a tag. Repeatable.")
@json_option
def set_(
    reference: str | None, named: str | None, field: Texts, tag: Texts, untag: Texts, as_json: bool, **texts: str | None
) -> None:
    """Set fields of an item. An empty value clears one.

    \b
    ao item set 42 --status triaged --risk low --summary 'The cursor loses its filter'
    """
    from agentops.items import items

    reference = reference or named
    if reference is None:
        raise click.UsageError("Missing argument 'REF'.")
    for pair in field:
        name, sign, value = pair.partition("=")
        name = name.strip().lower().removeprefix("local_")
        if not sign or name not in (*texts, "tags"):
            raise click.UsageError(f"Write --field as NAME=VALUE, with one of: {', '.join(texts)}, tags.")
        if name == "tags":
            tag += (re.sub(r'^\[|\]$|"', "", value.strip()),)
        else:
            texts[name] = value
    _report(items.edit(*_caller(), reference, items.changes(_read(texts), tag, untag)), as_json)


@command.command()
@click.argument("reference", metavar="REF")
@click.option("--wontfix", is_flag=True, help="Set the status to wontfix instead of done.")
@click.option("-m", "--summary", help="What came of it.")
@json_option
def close(reference: str, wontfix: bool, summary: str | None, as_json: bool) -> None:
    """Mark an item as done in the ledger.

    This does not close the issue in your tracker.

    \b
    ao item close 42
    """
    from agentops.items import items

    fields = items.changes({"status": "wontfix" if wontfix else "done", "summary": summary})
    _report(items.edit(*_caller(), reference, fields), as_json)


@command.command("list")
@click.argument("wanted", metavar="[WORD]...", nargs=-1)
@filter_options
@click.option("--owner", multiple=True, help="Only items of this owner. Repeatable.")
@click.option("--tag", multiple=True, help="Only items with this tag. Repeatable.")
@click.option("--all", "everything", is_flag=True, help="Include closed items.")
@click.option("--remote", is_flag=True, help="Ask the tracker, and list untracked items too.")
@click.option("--ready", is_flag=True, help="Ask the tracker, and list only items that can be started now.")
@click.option("--tracker", metavar="NAME", help="Like --remote, but ask this tracker instead of the repository's own.")
@click.option("-n", "--limit", type=click.IntRange(0, 2**31), metavar="N", help="List at most this many.")
@json_option
def list_(
    wanted: Texts,
    tag: Texts,
    everything: bool,
    remote: bool,
    ready: bool,
    tracker: str | None,
    limit: int | None,
    as_json: bool,
    **fields: Texts,
) -> None:
    """List tracked items, the most urgent first.

    Each WORD must occur in an item's key, title or summary. By default it reads only the ledger, and needs no network.

    \b
    ao item list --status triaged --priority high --priority critical
    ao item list --remote -n 20
    ao item list --ready
    """
    repo, chosen = Repo.open(), ItemFilter(fields, tag, wanted, everything)
    if ready:
        from agentops.items import items

        found = chosen.apply(items.ready(repo, tracker))
    elif remote or tracker:
        from agentops.items import items

        found = chosen.apply(items.live(repo, tracker, closed_too=chosen.closed_too))
    else:
        found = chosen.apply(Items(repo).select(closed_too=chosen.closed_too))
    rows = list(itertools.islice(found, limit))
    if as_json:
        for row in rows:
            output.emit(row, lambda _: (), as_json=True)
    elif rows:
        output.emit(rows, words.lines, as_json=False)
    else:
        output.warn("no items" + ("" if remote or tracker or ready else "; for those of the tracker, give --remote"))


@command.command()
@click.argument("reference", metavar="REF")
@click.option("--offline", is_flag=True, help="Show only what the ledger has, and do not ask the tracker.")
@json_option
def show(reference: str, offline: bool, as_json: bool) -> None:
    """Show an item with its text, intents, verdicts and handoffs.

    \b
    ao item show https://github.com/acme/app/issues/42
    """
    from agentops.items import items

    details = items.details(Repo.open(), reference, offline=offline)
    if details.problem:
        output.warn(f"showing only what the ledger has: {details.problem}")
    parts = msgspec.structs.asdict(details)
    issue, item = parts.pop("issue"), parts.pop("item")
    flat = (msgspec.structs.asdict(issue) if issue else {}) | msgspec.structs.asdict(item) | parts
    flat["body"] = (issue or item).body
    output.emit(flat, lambda _: words.full(details), as_json=as_json)


def _caller() -> tuple[Repo, "Actor"]:
    from agentops.runtimes.identity import current_actor

    repo = Repo.open()
    return repo, current_actor(repo)


def _read(texts: dict[str, str | None]) -> dict[str, str | None]:
    from agentops import documents

    return texts | {name: documents.read_text("-") for name in ("notes", "body") if texts[name] == "-"}


def _report(item: Item, as_json: bool) -> None:
    output.emit(item, lambda _: words.lines([item]), as_json=as_json)
