from collections.abc import Iterator

import click

from agentops.cli.options import json_option
from agentops.errors import AgentOpsError
from agentops.events.ledger import BORROWED_VARIABLE, ledger
from agentops.git.repo import Repo
from agentops.render import output
from agentops.store.event import short
from agentops.store.sync import Synced
from agentops.wording import plural


@click.command("sync")
@click.argument("remote", required=False)
@click.option("--fetch", "fetch_only", is_flag=True, help="Only receive events, and send none.")
@click.option("--recover", is_flag=True, help="Repair the ledger, here and on the remote, and publish it again.")
@click.option(
    "--borrow",
    is_flag=True,
    help=f"Keep REMOTE's events out of your ledger, and print an id. They count while {BORROWED_VARIABLE} holds it.",
)
@json_option
def command(remote: str | None, fetch_only: bool, recover: bool, borrow: bool, as_json: bool) -> int:
    """Exchange events with the team's remote.

    You seldom need it, because `git fetch` brings the team's events and the push hook publishes yours.
    REMOTE can be another remote or a URL, such as the fork that a pull request comes from.

    \b
    ao sync
    ao sync --fetch https://example.com/contributor/fork.git
    """
    store = ledger(Repo.open())
    if borrow:
        if remote is None or recover:
            raise AgentOpsError("--borrow needs a remote or a URL, and does not go with --recover")
        tip = store.borrow(remote)
        output.emit({"borrowed": tip}, lambda _: [tip] if tip else [], as_json=as_json)
        return 0
    synced = store.sync(remote, send=not fetch_only, recover=recover)
    output.emit(synced, _words, as_json=as_json)
    return 1 if synced.invalid and not fetch_only else 0


def _words(synced: Synced) -> Iterator[str]:
    yield from synced.repairs
    if synced.new_ids:
        yield "an event before these was lost or invalid, so they have new ids:"
        yield from output.table((short(old), f"is now {short(new)}") for old, new in synced.new_ids.items())
    if synced.remote:
        yield f"{synced.remote}: received {plural(synced.received, 'event')}, sent {synced.sent:,}"
    else:
        yield "the ledger is sound, and there is no remote to sync with"
    yield from output.table((each.commit, f"invalid, counts for nothing: {each.problem}") for each in synced.invalid)
    if synced.invalid:
        yield f"next: ao revoke {short(synced.invalid[0].commit)} -m REASON"
