from typing import get_args

import click

from agentops.cli.options import json_option
from agentops.events.learning import Kind
from agentops.git.repo import Repo
from agentops.process import background
from agentops.render import knowledge, output
from agentops.state import moment
from agentops.wording import plural


@click.command("search")
@click.argument("query", nargs=-1)
@click.option("--all", "everything", is_flag=True, help="Also search intents, findings, handoffs and items.")
@click.option("--transcripts", is_flag=True, help="Search this repository's past agent conversations instead.")
@click.option("--path", multiple=True, type=click.Path(), help="Rank learnings about this path higher. Repeatable.")
@click.option(
    "--kind",
    "kinds",
    multiple=True,
    type=click.Choice(get_args(Kind), case_sensitive=False),
    help="Only learnings of this kind. Repeatable.",
)
@click.option(
    "--retired",
    is_flag=True,
    help="Include learnings that were replaced or revoked, have expired, or were dropped as unhelpful.",
)
@click.option(
    "-n",
    "--limit",
    type=click.IntRange(1, 1_000_000),
    default=20,
    metavar="N",
    help="List at most this many. Default: 20.",
)
@json_option
def command(
    query: tuple[str, ...],
    everything: bool,
    transcripts: bool,
    path: tuple[str, ...],
    kinds: tuple[str, ...],
    retired: bool,
    limit: int,
    as_json: bool,
) -> None:
    """Find learnings, the best match first.

    The query is plain words, with no operators. With --path and no query, it lists what is known about the path.
    Put -- before a query that starts with a dash.

    \b
    ao search retry backoff
    ao search --all 'flaky upload test'
    ao search --transcripts 'why the cache key changed'
    ao search -- --no-verify
    """
    if transcripts:
        if not query or everything or path or kinds or retired:
            raise click.UsageError("--transcripts takes a query, and none of --all, --path, --kind and --retired.")
        _search_transcripts(" ".join(query), limit, as_json)
        return
    if not query and not path:
        raise click.UsageError("Give a query or --path.")
    repo = moment.open_without_policy()
    background.start(repo.head)
    from agentops.knowledge.search import search

    paths = [repo.relative(each) for each in path]
    hits = search(repo, " ".join(query), paths=paths, kinds=kinds, limit=limit, everything=everything, retired=retired)
    for hit in hits:
        output.emit(hit, knowledge.hit, as_json=as_json)
    if not hits and not as_json:
        from agentops.render.behind import warn_if_no_ledger

        output.warn("nothing found")
        warn_if_no_ledger(repo)


def _search_transcripts(query: str, limit: int, as_json: bool) -> None:
    from agentops.knowledge.transcript_search import search_transcripts

    found = search_transcripts(Repo.open(), query, limit)
    for hit in found.hits:
        output.emit(hit, knowledge.transcript_hit, as_json=as_json)
    if not found.hits and not as_json:
        output.warn(f"nothing found in this repository's {plural(found.conversations, 'conversation')}")
