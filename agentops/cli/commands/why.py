from collections.abc import Iterator

import click

from agentops.audit.why import Coverage, Trace, why
from agentops.cli.options import json_option
from agentops.events.base import short
from agentops.git.repo import Repo
from agentops.render import events, output


@click.command("why")
@click.argument("target", metavar="PATH|ID|COMMIT", type=click.Path())
@json_option
def command(target: str, as_json: bool) -> None:
    """Show who asked for a change, who judged it and what was learned.

    \b
    ao why src/limit.py
    ao why HEAD~2
    """
    output.emit(why(Repo.open(), target), _words, as_json=as_json)


def _words(trace: Trace) -> Iterator[str]:
    if trace.kind == "path":
        yield f"{trace.target}: " + (
            f"last changed in commit {short(trace.commit)}" if trace.commit else "not committed"
        )
    else:
        yield f"{trace.kind} {short(trace.target)}"
    yield from output.table((each.path, _covered(each)) for each in trace.coverage)
    for intent in trace.intents:
        yield ""
        yield f"{events.line(intent)}  ({intent.context})"
        yield from (f"  {events.line(e)}  ({e.context})" for e in trace.events if e.intent == intent.id != e.id)
    known = {intent.id for intent in trace.intents}
    if others := [each for each in trace.events if each.intent not in known]:
        yield ""
        yield from (f"{events.line(each)}  ({each.context})" for each in others)


def _covered(coverage: Coverage) -> str:
    rulings = ", ".join(f"{each.result or each.type} {short(each.id)} ({each.subject})" for each in coverage.by)
    return ": ".join(filter(None, (coverage.rule, rulings, coverage.reason)))
