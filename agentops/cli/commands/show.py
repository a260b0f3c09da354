from typing import Any, cast

import click

from agentops.audit.verdicts import LAPSES
from agentops.cli.options import complete_id, json_option
from agentops.events.verdict import Verdict
from agentops.git.repo import Repo
from agentops.render import events, output
from agentops.state import outputs, validity
from agentops.state.event_index import EventIndex
from agentops.state.validity import Validity
from agentops.store.event import Body, Event


@click.command("show")
@click.argument("prefix", metavar="ID", shell_complete=complete_id())
@json_option
def command(prefix: str, as_json: bool) -> None:
    """Show one event in full.

    For a verdict that this clone made, it also shows the end of the output of its checks and failed tests.

    \b
    ao show 3fa9c1e2
    """
    repo = Repo.open()
    event_index = EventIndex(repo)
    (event,) = event_index.load([event_index.find(prefix).id])
    with validity.in_force(repo) as in_force:
        revocation = in_force.revocation(event.id)
        lapse = in_force.lapse(event.id)
        refuted = _refutations(event_index, in_force, event)
    replacement = event_index.find(revocation) if revocation else event_index.revision_of(event.id)
    event, test_output = _with_local_output(repo, event)
    lines = [*events.full(event), *test_output]
    lines += [line for finding, reason in refuted.items() for line in events.paragraph(f"refuted {finding}: ", reason)]
    if replacement:
        lines += ["", f"no longer stands: {events.line(replacement)} (by {replacement.context})"]
    elif lapse:
        lines += ["", f"does not count: {LAPSES[lapse]}"]
    fields: dict[str, Any] = events.flat(event) | {
        "replaced_by": replacement.id if replacement else None,
        "lapse": lapse,
    }
    if refuted:
        fields["findings"] = [
            each | {"state": "refuted"} if each["id"] in refuted else each for each in fields["findings"]
        ]
    output.emit(fields, lambda _: lines, as_json=as_json)


def _refutations(event_index: EventIndex, in_force: Validity, event: Event[Body]) -> dict[str, str]:
    """The reason for each finding of a verdict that a person has refuted since, by the finding's id."""
    if not isinstance(event.body, Verdict) or not event.body.facts.judgements:
        return {}
    from agentops.evidence import objections

    own = {finding["id"] for finding in events.findings(cast(Event[Verdict], event))}
    found = objections.refutations(event_index, in_force, event.body.touched_paths())
    return {each.finding: each.reason for each in found if each.finding in own}


def _with_local_output(repo: Repo, event: Event[Body]) -> tuple[Event[Body], list[str]]:
    """The clone that ran a verdict's checks and tests has their output. The ledger does not."""
    if not isinstance(event.body, Verdict):
        return event, []
    lines: list[str] = []
    for test, text in outputs.of(repo, event.id).tests.items():
        lines += events.paragraph(f"{test}: ", text)
    return outputs.with_output(repo, cast(Event[Verdict], event)), lines
