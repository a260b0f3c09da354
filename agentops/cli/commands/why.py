import click

from agentops.cli.options import json_option
from agentops.render import output
from agentops.state import moment


@click.command("why")
@click.argument("target", metavar="PATH[:LINE]|ID|COMMIT|ITEM", type=click.Path())
@json_option
def command(target: str, as_json: bool) -> None:
    """Show who asked for a change, what proved it and what was learned.

    Give a file, one line of a file, an event's id, a commit, or an item such as an issue.

    \b
    ao why src/limit.py
    ao why src/limit.py:42
    ao why HEAD^
    ao why 3fa9c1e2
    ao why '#42'
    """
    repo = moment.open_repo()
    from agentops.audit.why import why
    from agentops.render import trace
    from agentops.render.behind import warn_if_behind, warn_if_no_ledger

    found = why(repo, target)
    output.emit(found, trace.words, as_json=as_json)
    if not found.tree:
        warn_if_no_ledger(repo)
    warn_if_behind(repo)
