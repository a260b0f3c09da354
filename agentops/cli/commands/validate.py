from typing import Any, get_args

import click

from agentops import documents
from agentops.cli import options
from agentops.cli.panel_options import panel_options
from agentops.events.intent import Intent, Kind
from agentops.git.repo import Repo
from agentops.install import remembered_answer
from agentops.install.gate_state import gate_off
from agentops.judges.panel import Panel
from agentops.render import output, verdicts
from agentops.render.progress import Reporter
from agentops.runtimes.identity import current_actor
from agentops.store.codec import MAX_EVENT_BYTES
from agentops.validation.validate import ValidationRequest, validate


@click.command("validate", cls=options.daily_first("-m", "--kind", "--check", "--only", "--staged", "--json"))
@click.argument("intent", required=False, shell_complete=options.complete_id(Intent.type))
@click.option("-m", "--title", help="Make the intent too, with this title and with the changed paths as its scope.")
@click.option(
    "--kind",
    type=click.Choice(get_args(Kind), case_sensitive=False),
    help="With -m: the sort of work. By default it is read from the title or the changed files.",
)
@click.option(
    "--only",
    multiple=True,
    metavar="PATH",
    help="Of the uncommitted changes, take only those under this path. Repeatable.",
)
@click.option("--check", multiple=True, metavar="COMMAND", help="With -m: a command that must pass. Repeatable.")
@options.source_options
@click.option(
    "--judge",
    "judges",
    multiple=True,
    metavar="NAME",
    help="An agent program, a name under [judges] in the policy, or none. Repeatable with --council.",
)
@click.option("--fresh", is_flag=True, help="Run every test and check again, and reuse no earlier result.")
@click.option(
    "--checks-from",
    metavar="FILE",
    help="For a CI job that signs: run no tests, and take their results from another job's --json output.",
)
@click.option(
    "--council",
    is_flag=True,
    help="Ask several judges, who must all pass the change. The next six options choose them.",
)
@panel_options
@options.json_option
def command(
    intent: str | None,
    title: str | None,
    kind: Kind | None,
    only: tuple[str, ...],
    check: tuple[str, ...],
    base: str | None,
    staged: bool,
    commits: str | None,
    judges: tuple[str, ...],
    fresh: bool,
    checks_from: str | None,
    council: bool,
    as_json: bool,
    **panel_settings: Any,
) -> int:
    """Test the change against its intent and record the verdict.

    It runs the project's tests and the intent's checks in a clean copy of your work, and then asks the judge if there
    is one. By default it takes what `git add -A` would commit, and INTENT is the current intent.
    Exits 0 for PASS, 1 for FAIL and 3 for NOT_PROVEN.

    \b
    ao validate -m 'Fix the limit'
    ao validate -m 'Split the parser' --kind refactor
    ao validate
    ao validate --range origin/main..HEAD
    ao validate --council --mixed
    """
    if title is not None and intent:
        raise click.UsageError("Give an intent or -m, not both.")
    if check and title is None:
        raise click.UsageError("--check goes with -m: an intent's checks are frozen.")
    if kind and title is None:
        raise click.UsageError("--kind goes with -m: an intent's kind is frozen.")
    if only and commits is not None:
        raise click.UsageError("--only leaves out uncommitted changes, so it does not go with --range.")
    if not council and (judges[1:] or Panel(**panel_settings) != Panel()):
        raise click.UsageError("Several judges, and the options that choose them, go with --council.")
    repo, panel = Repo.open(), Panel(judges, **panel_settings) if council else None
    report = None if checks_from is None else documents.read_text(checks_from, 2 * MAX_EVENT_BYTES)
    source = options.source(base, staged, commits)
    judge = judges[0] if judges else None
    chosen = tuple(repo.relative(path) for path in only)
    request = ValidationRequest(intent, title, check, source, judge, fresh, panel, report, kind, chosen)
    result = validate(repo, current_actor(repo), request, Reporter())
    code = verdicts.report(result, as_json=as_json)
    if code == 0 and result.tree:
        remembered_answer.remember(repo, result.tree)
    if commits is None and (off := gate_off(repo)):
        output.warn(f"warning: the gate is not active: {off.problem}; fix: {off.fix}")
    return code
