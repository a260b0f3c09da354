from collections.abc import Iterator

import click

from agentops.cli.options import json_option
from agentops.events.ledger import ledger
from agentops.git.repo import Repo
from agentops.render import output
from agentops.store.event import short
from agentops.store.verify import VerifyReport
from agentops.wording import plural


@click.command("verify")
@json_option
def command(as_json: bool) -> int:
    """Check that the ledger is intact.

    It checks each event's hash and its links to earlier events, and that each verdict follows from its facts.
    Exits 1 if the ledger is damaged or holds an invalid event.
    """
    repo = Repo.open()
    report = ledger(repo).verify()
    output.emit(report, _words, as_json=as_json)
    return 0 if report.ok else 1


def _words(report: VerifyReport) -> Iterator[str]:
    if report.damage:
        yield "ledger damaged:"
        yield from (f"  {problem}" for problem in report.damage)
    elif report.invalid:
        yield f"ledger broken at {plural(len(report.invalid), 'commit')}:"
    else:
        yield f"ledger valid: {plural(report.events, 'event')}"
    for label, problems in (("invalid", report.invalid), ("revoked", report.revoked), ("skipped", report.unreadable)):
        yield from output.table((each.commit, f"{label}: {each.problem}") for each in problems)
    if report.damage or len(report.invalid) > 1:
        yield "next: ao sync --recover"
    elif report.invalid:
        yield f"next: find out how it got there, then: ao revoke {short(report.invalid[0].commit)} -m REASON"
    elif report.left_out:
        yield f"the ref was moved off {plural(report.left_out, 'event')} that this clone wrote"
        yield "to bring them back: ao sync --recover"
