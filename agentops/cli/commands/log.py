import time

import click

from agentops import times
from agentops.cli.options import complete_id, json_option
from agentops.events.intent import Intent
from agentops.events.ledger import TYPES
from agentops.git.repo import Repo
from agentops.render import events, output
from agentops.state.event_index import EventIndex, Filter


@click.command("log")
@click.option(
    "--type",
    "types",
    multiple=True,
    type=click.Choice(sorted(TYPES), case_sensitive=False),
    metavar="TYPE",
    help="Only events of this type, such as intent, verdict, waiver or learning. Repeatable.",
)
@click.option("--intent", shell_complete=complete_id(Intent.type), metavar="ID", help="Only events about this intent.")
@click.option("--path", type=click.Path(), help="Only events about this file or folder.")
@click.option(
    "--since",
    metavar="WHEN",
    help="Only events from this time on: an ISO date or time (UTC unless it has an offset), or '3 days ago'.",
)
@click.option("--until", metavar="WHEN", help="Only events up to this time. A date includes its whole day.")
@click.option("-n", "--limit", type=click.IntRange(0), metavar="N", help="List at most this many.")
@json_option
def command(
    types: tuple[str, ...],
    intent: str | None,
    path: str | None,
    since: str | None,
    until: str | None,
    limit: int | None,
    as_json: bool,
) -> None:
    """List events, newest first.

    \b
    ao log -n 20
    ao log --type verdict --path src --since '2 weeks ago'
    """
    repo = Repo.open()
    event_index = EventIndex(repo)
    where = repo.relative(path) if path else None
    wanted = Filter(
        types=types,
        intent=event_index.find(intent, Intent).id if intent else None,
        path=None if where == "." else where,
        since=times.stamp(times.past(since, time.time())) if since else None,
        until=times.stamp(times.past(until, time.time(), end_of_day=True)) if until else None,
    )
    for summary in event_index.select(wanted, limit):
        output.emit(summary, lambda each: [events.line(each)], as_json=as_json)
    if not event_index.count():
        from agentops.render.behind import warn_if_no_ledger

        warn_if_no_ledger(repo)
