import click

from agentops.cli.options import json_option
from agentops.git.repo import Repo
from agentops.render import output
from agentops.state.upkeep import rebuild
from agentops.wording import plural


@click.command("rebuild")
@json_option
def command(as_json: bool) -> None:
    """Throw the cache away and rebuild it from the ledger.

    It changes no event. You need it only if you suspect the cache, which otherwise repairs itself.
    The output of earlier checks is lost, since only the cache holds it.
    """
    count = rebuild(Repo.open())
    output.emit({"events": count}, lambda _: [f"rebuilt from {plural(count, 'event')}"], as_json=as_json)
