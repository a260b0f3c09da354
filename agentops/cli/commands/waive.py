import click

from agentops.cli import options
from agentops.git.repo import Repo
from agentops.render import events, output
from agentops.store.event import short
from agentops.validation import overrides


@click.command("waive")
@click.option("-m", "--reason", required=True, help="Why these changes need no PASS.")
@options.source_options
@options.json_option
def command(reason: str, base: str | None, staged: bool, commits: str | None, as_json: bool) -> None:
    """Let your present changes through without a PASS.

    The waiver covers exactly this content, and shows in every audit. Only a person can waive.

    \b
    ao waive -m 'Production is down; reviewed on the call'
    ao waive -m 'Lock file update' --range origin/main..HEAD
    """
    waiver = overrides.waive(Repo.open(), reason, options.source(base, staged, commits))
    lines = [f"waiver {short(waiver.id)}: {waiver.subject}", *events.candidate(waiver.body.candidate)]
    output.emit(events.flat(waiver), lambda _: lines, as_json=as_json)
