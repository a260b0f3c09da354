import click

from agentops import intents
from agentops.cli.options import complete_id, json_option
from agentops.events.intent import Intent
from agentops.evidence import in_place
from agentops.git.repo import Repo
from agentops.render import events, output
from agentops.render.progress import Reporter
from agentops.runtimes.identity import current_actor
from agentops.state.event_index import EventIndex


@click.command("check")
@click.argument("prefix", metavar="[INTENT]", required=False, shell_complete=complete_id(Intent.type))
@json_option
def command(prefix: str | None, as_json: bool) -> int:
    """Run an intent's checks in your work tree, and record nothing.

    Use it while you work, for example to see a new test fail before you write the code. It also runs the checks that
    the policy requires. INTENT defaults to the current intent. Exits 0 if all checks pass, 1 if one fails, and 3 if one
    timed out or could not start.
    """
    repo = Repo.open()
    intent = intents.resolve(EventIndex(repo), current_actor(repo), prefix)
    runs = in_place.run_checks(repo, intent.body, Reporter(), with_required=True)
    outcomes = {run.outcome for run in runs}
    lines = [line for run in runs for line in events.check(run)] or ["the intent has no checks"]
    output.emit(
        {"intent": intent.id, "passed": outcomes <= {"passed"}, "checks": runs}, lambda _: lines, as_json=as_json
    )
    if "failed" in outcomes:
        return 1
    return 0 if outcomes <= {"passed"} else 3
