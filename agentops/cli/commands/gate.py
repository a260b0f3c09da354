import sys

import click
import msgspec

from agentops import gate
from agentops.cli import gate_ci
from agentops.cli.options import json_option
from agentops.git import history, remotes
from agentops.git.repo import Repo
from agentops.install import dry_run
from agentops.render import output
from agentops.render.behind import warn_if_no_ledger
from agentops.render.gate import code_quality as code_quality_report
from agentops.render.gate import report
from agentops.state import moment
from agentops.wording import plural


@click.group("gate")
def command() -> None:
    """Check that each changed path has a PASS or a waiver.

    This is what the git hooks ask. It runs no tests. Each subcommand exits 1 if the change is blocked.
    """


command.add_command(gate_ci.command)


@command.command()
@json_option
def commit(as_json: bool) -> int:
    """Check the staged changes, as the commit hook does."""
    repo = moment.open_repo()
    return _report(repo, gate.gate_commit(repo), as_json)


@command.command()
@click.argument("remote", required=False)
@click.argument("url", required=False)
@json_option
def push(remote: str | None, url: str | None, as_json: bool) -> int:
    """Check the commits that a push would send.

    With no arguments, it checks the current branch. With REMOTE and URL, as git passes them to a pre-push hook, it
    reads the pushed refs from standard input and also publishes the ledger.
    """
    repo = Repo.open()
    updates = [] if sys.stdin.isatty() else gate.parse_updates(sys.stdin.buffer.read(), receiving=False)
    if remote is None and not updates:
        return _report(repo, gate.gate_current_branch(repo), as_json)
    result = gate.gate_push(repo, remote or remotes.team_remote(repo) or "", updates, dry_run.is_running)
    return _report(repo, result, as_json)


@command.command()
@json_option
def receive(as_json: bool) -> int:
    """Check a push on the server, as a pre-receive hook."""
    updates = gate.parse_updates(sys.stdin.buffer.read(), receiving=True)
    repo = Repo.open()
    return report(repo, gate.gate_receive(repo, updates), as_json=as_json)


@command.command("range")
@click.argument("commits", metavar="A..B")
@click.option(
    "--code-quality", type=click.Path(dir_okay=False), help="Also write GitLab's Code Quality report to this file."
)
@json_option
def range_(commits: str, code_quality: str | None, as_json: bool) -> int:
    """Check the changes that merging B would make to A.

    The policy is read from A. This is the command for any CI system, and it needs the full history.

    \b
    ao sync --fetch && ao gate range origin/main..HEAD
    """
    repo = Repo.open().at_one_moment()
    result = gate.gate_range(repo, *history.parse_range(repo, commits))
    if code_quality:
        with open(code_quality, "wb") as file:
            file.write(msgspec.json.encode(code_quality_report(result)))
    if result.uncovered:
        warn_if_no_ledger(repo)
    return _report(repo, result, as_json)


def _report(repo: Repo, result: gate.GateResult, as_json: bool) -> int:
    if not (result.uncovered or result.requested or result.retired or as_json):
        output.say([f"{result.action} allowed: {plural(result.changed, 'gated path')}, all covered"], sys.stdout)
    return report(repo, result, as_json=as_json)
