import click

from agentops.cli import status
from agentops.cli.options import json_option


@click.command("status")
@click.option("--refresh", is_flag=True, help="Ask the tracker whether the intent's issue has changed.")
@json_option
def command(refresh: bool, as_json: bool) -> None:
    """Show where the work stands, and what to run next.

    It shows the current intent, its last verdict, and the changed paths that have no PASS.
    """
    status.show(refresh=refresh, as_json=as_json)
