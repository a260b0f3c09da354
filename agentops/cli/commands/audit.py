import sys

import click

from agentops.audit.report import audit
from agentops.cli.options import json_option
from agentops.git.repo import Repo
from agentops.render import audit as render
from agentops.render import output
from agentops.render.behind import warn_if_behind


@click.command("audit")
@click.argument("revisions", metavar="[RANGE]", required=False)
@click.option(
    "--format",
    "form",
    type=click.Choice(["text", "json", "markdown", "html"], case_sensitive=False),
    help="The form of the report. Default: text.",
)
@click.option("-n", "--limit", type=click.IntRange(1, 10**9), metavar="N", help="Report only the newest N commits.")
@json_option
def command(revisions: str | None, form: str | None, limit: int | None, as_json: bool) -> int:
    """Report which commits have a PASS or a waiver, and from whom.

    RANGE is A..B, or one revision, which stands for its history since the commit that added .agentops.toml.
    The default is HEAD. Exits 1 if a change has neither a PASS nor a waiver, or if the ledger is broken.

    \b
    ao audit
    ao audit origin/main..HEAD --format markdown
    ao audit --format html > audit.html
    """
    if as_json and form not in (None, "json"):
        raise click.UsageError(f"--json does not go with --format {form}.")
    if form == "html" and sys.stdout.isatty():
        raise click.UsageError("Send the page to a file: ao audit --format html > audit.html")
    repo = Repo.open().at_one_moment()
    found = audit(repo, revisions, limit)
    if form == "html":
        from agentops.audit.overview import overview
        from agentops.render.page import page

        pieces = page(repo, found, overview(repo, found, whole_ledger=found.start is None))
        sys.stdout.buffer.writelines(piece.encode() for piece in pieces)
    elif form == "markdown":
        from agentops.audit.overview import overview
        from agentops.render.markdown import markdown

        output.say(markdown(found, overview(repo, found)), sys.stdout)
    else:
        output.emit(found, render.words, as_json=as_json or form == "json")
    if not found.ok:
        warn_if_behind(repo)
    return 0 if found.ok else 1
