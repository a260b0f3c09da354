from collections.abc import Iterator

import click

from agentops.cli.options import json_option
from agentops.git.repo import Repo
from agentops.interchange.importers import ImportReport, import_paths
from agentops.render import output
from agentops.runtimes.identity import current_actor


@click.command("import")
@click.argument("paths", metavar="PATH...", nargs=-1, required=True, type=click.Path())
@json_option
def command(paths: tuple[str, ...], as_json: bool) -> int:
    """Import learnings, verdicts and items from other tools' files.

    PATH is a file or a folder. The format is recognised from the content, and a second import adds only what is new.
    If a file cannot be imported, it is named, the others are still imported, and the exit code is 2.

    \b
    ao import .agents/learnings
    """
    repo, code = Repo.open(), 0
    for report in import_paths(repo, current_actor(repo), paths):
        if report.error:
            output.warn(report.error if report.path in report.error else f"{report.path}: {report.error}")
            code = 2
        else:
            output.emit(report, _words, as_json=as_json)
    return code


def _words(report: ImportReport) -> Iterator[str]:
    known = f", {report.known:,} already there" if report.known else ""
    counts = f"{report.kind}, {report.imported:,} imported{known}"
    yield f"{report.path}: {'skipped, not a known kind' if report.kind == 'unknown' else counts}"
    yield from (f"  {note}" for note in report.notes)
