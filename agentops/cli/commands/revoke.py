import click

from agentops.cli.options import complete_id, json_option
from agentops.git.repo import Repo
from agentops.render import events, output
from agentops.store.event import short
from agentops.validation import overrides


@click.command("revoke")
@click.argument("prefix", metavar="ID", shell_complete=complete_id("verdict", "waiver", "learning"))
@click.option("-m", "--reason", required=True, help="Why it should no longer count.")
@json_option
def command(prefix: str, reason: str, as_json: bool) -> None:
    """Withdraw a verdict, a waiver, a council or a learning.

    The event stays in the ledger, but no longer counts. ID can also be a ledger commit that `ao verify` calls invalid.
    Only a person can revoke.

    \b
    ao revoke 3fa9c1e2 -m 'The judge misread the criterion'
    """
    revocation = overrides.revoke(Repo.open(), prefix, reason)
    output.emit(events.flat(revocation), lambda _: [f"revoked {short(revocation.body.target)}"], as_json=as_json)
