import sys
from collections.abc import Iterator

import click

from agentops.cli.options import json_option
from agentops.git.repo import Repo
from agentops.install.doctor import Diagnosis, diagnose
from agentops.render import output


@click.command("doctor")
@click.option("--interpreter", is_flag=True, hidden=True, help="Print the path of this Python, for the git hooks.")
@json_option
def command(interpreter: bool, as_json: bool) -> int:
    """Check the hooks, policy, ledger, remote, judges and tracker.

    It prints a fix for each problem, and exits 1 if it found any.
    """
    if interpreter:
        click.echo(sys.executable)
        return 0
    diagnosis = diagnose(Repo.open())
    output.emit(diagnosis, _words, as_json=as_json)
    return 0 if diagnosis.ok else 1


def _words(diagnosis: Diagnosis) -> Iterator[str]:
    for area in diagnosis.checked:
        problems = [each for each in diagnosis.problems if each.area == area]
        for each in problems:
            yield f"{area:<9} {each.problem}"
            yield f"{'':<9} fix: {each.fix}"
        if not problems:
            yield f"{area:<9} ok"
