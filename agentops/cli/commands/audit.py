import sys

import click

from agentops.audit.report import DEFAULT_LIMIT, audit
from agentops.cli.options import json_option
from agentops.git.repo import Repo
from agentops.render import audit as render
from agentops.render import output


@click.command("audit")
@click.argument("revisions", metavar="[RANGE]", required=False)
@click.option("--format", "form", type=click.Choice(["text", "json", "markdown", "html"], case_sensitive=False))
@click.option(
    "-n", "--limit", type=click.IntRange(1, 10**9), help=f"Only the newest commits. Without A..B: {DEFAULT_LIMIT}."
)
@json_option
def command(revisions: str | None, form: str | None, limit: int | None, as_json: bool) -> int:
    """Show how each commit's changes were covered, and by whom.

    RANGE is A..B, or one revision for its history; the default is HEAD. Exits 1 if a change is uncovered or the
    ledger is broken.

    \b
    ao audit
    ao audit origin/main..HEAD --format markdown
    ao audit --format html > audit.html
    """
    if as_json and form not in (None, "json"):
        raise click.UsageError(f"--json does not go with --format {form}.")
    if form == "html" and sys.stdout.isatty():
        raise click.UsageError("Send the page to a file: ao audit --format html > audit.html")
    found = audit(repo := Repo.open(), revisions, limit)
    if form == "html":
        from agentops.audit.overview import overview
        from agentops.render.page import page

        sys.stdout.buffer.write(page(found, overview(repo, found)).encode())
    else:
        output.emit(found, render.markdown if form == "markdown" else render.words, as_json=as_json or form == "json")
    return 0 if found.ok else 1
