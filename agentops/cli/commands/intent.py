import itertools
from collections.abc import Iterator
from typing import get_args

import click
import msgspec

from agentops import intents, paths, policy, times
from agentops.cli import new_intents
from agentops.cli.options import complete_id, json_option
from agentops.events.intent import Closure, Intent, Kind
from agentops.events.verdict import CheckRun, Verdict
from agentops.evidence import in_place, persons_tests
from agentops.git.repo import Repo
from agentops.intents.intent_file import Draft
from agentops.render import events, output
from agentops.render.progress import Reporter
from agentops.runtimes.identity import current_actor
from agentops.state.event_index import EventIndex, Filter, Summary
from agentops.state.landings import Landings
from agentops.status.next_step import next_step
from agentops.store.event import Event, short
from agentops.wording import plural

intent_argument = click.argument("prefix", metavar="[INTENT]", required=False, shell_complete=complete_id(Intent.type))


class _ScopeTakesSeveral(click.Command):
    """Lets --scope take every word up to the next option, which click cannot."""

    def parse_args(self, ctx: click.Context, args: list[str]) -> list[str]:
        valued = {
            name for each in self.params if isinstance(each, click.Option) and not each.is_flag for name in each.opts
        }
        words, option, titled = iter(args), "", False
        given: list[str] = []
        more: list[int] = []
        for word in words:
            if word.startswith("-"):
                option = word.partition("=")[0]
                titled |= option in ("--file", "--revises", "--item", "--")
                given.append(word)
                if word == "--":
                    given += words
                elif word in valued:
                    given += itertools.islice(words, 1)
            elif option == "--scope":
                more.append(len(given))
                given.append(word)
            else:
                titled = True
                given.append(word)
        # With no title anywhere else, the last of those words is the title.
        for index in more if titled else more[:-1]:
            given[index] = f"--scope={given[index]}"
        return super().parse_args(ctx, given)


@click.group("intent")
def command() -> None:
    """Record what a change should do, and which paths it may touch.

    The current intent is the newest open one that this clone made or named on this branch.
    """


@command.command(cls=_ScopeTakesSeveral)
@click.argument("title", required=False)
@click.argument("stray", nargs=-1, metavar="")
@click.option(
    "--kind",
    type=click.Choice(get_args(Kind)),
    help="The sort of work. Default: change, or what a title such as 'docs: Explain retries' says.",
)
@click.option(
    "--scope",
    multiple=True,
    metavar="GLOB...",
    help="The files, folders or globs that may change, from the repository root. It takes several.",
)
@click.option("--check", multiple=True, metavar="COMMAND", help="A shell command that must pass. Repeatable.")
@click.option("--criterion", multiple=True, metavar="TEXT", help="Something that a judge must confirm. Repeatable.")
@click.option("--non-goal", multiple=True, metavar="TEXT", help="Something that is not wanted. Repeatable.")
@click.option(
    "--file", metavar="FILE", help="Read the intent from a Markdown plan or its folder, or with - from standard input."
)
@click.option("--item", metavar="REF", help="Take the title and criteria from an issue: a number, key, URL or bead id.")
@new_intents.split_option
@click.option("--revises", metavar="INTENT", help="Replace this intent, and keep the parts that you do not give again.")
@click.option(
    "--depends-on",
    multiple=True,
    metavar="INTENT",
    shell_complete=complete_id(Intent.type),
    help="An intent that has to be done first. Repeatable.",
)
@click.option("--no-run", is_flag=True, help="Do not run the checks now.")
@json_option
def new(
    title: str | None,
    stray: tuple[str, ...],
    kind: Kind | None,
    scope: tuple[str, ...],
    check: tuple[str, ...],
    criterion: tuple[str, ...],
    non_goal: tuple[str, ...],
    file: str | None,
    item: str | None,
    split: bool,
    revises: str | None,
    depends_on: tuple[str, ...],
    no_run: bool,
    as_json: bool,
) -> None:
    """Record an intent before the work starts.

    Its checks are run once, so that you can see them fail. With no check and no criterion, the title is the criterion.
    You have to give --scope, unless you declare the kind, in which case it defaults to all paths.
    An intent cannot be edited afterwards, but --revises replaces it.

    \b
    ao intent new 'Add retry backoff' --scope src tests --check 'pytest tests/test_retry.py'
    ao intent new 'Split the loader' --kind refactor
    ao intent new --file plan.md
    ao intent new --file specs/001-search --split
    ao intent new --item 42 --scope src tests
    """
    if stray:
        raise click.UsageError("Put the title in quotes, and the paths after --scope.")
    repo = Repo.open()
    repo.require_work_tree()
    policy.in_work_tree(repo)
    criteria = [*((text, None) for text in criterion), *(("", each) for each in check)]
    draft = Draft(title or "", [paths.from_native(each) for each in scope], criteria, list(non_goal))
    draft.depends_on += depends_on
    if split and revises:
        raise click.UsageError("--split does not go with --revises.")
    if split:
        new_intents.split(repo, draft, file, item, kind, as_json=as_json)
        return
    old = EventIndex(repo).get(revises, Intent) if revises else None
    if not (draft.criteria or file or item or old):
        draft.criteria = [(draft.title, None)]
    if not (draft.scope or old or file) and (kind or intents.kind_from_title(draft.title)):
        draft.scope = ["**"]
    made = new_intents.one(repo, draft, file, item, old, kind)
    persons_tests.note(repo, made.intent)
    runs = [] if no_run else in_place.run_checks(repo, made.intent.body, Reporter(), with_required=False)
    output.emit(made.flat() | {"checks": runs}, lambda _: _made(repo, made, runs), as_json=as_json)


@command.command("list")
@click.option("--all", "everything", is_flag=True, help="Include intents that are done, closed or revised.")
@click.option(
    "--ready",
    is_flag=True,
    help="Only intents that can be started now, because this branch has the work that they depend on.",
)
@click.option("-n", "--limit", type=click.IntRange(0), metavar="N", help="List at most this many.")
@json_option
def list_(everything: bool, ready: bool, limit: int | None, as_json: bool) -> None:
    """List open intents with their last results, newest first.

    An intent is done, and no longer open, once the work of its last PASS is on a trunk.

    \b
    ao intent list --all -n 20
    ao intent list --ready
    """
    from agentops.runs import waves

    event_index = EventIndex(Repo.open())
    head = event_index.repo.head() if ready else None
    landings = Landings(event_index)
    listed = done = 0
    for intent in event_index.select(Filter([Intent.type], open_only=not everything)):
        if listed == limit:
            break
        state = _ended(event_index, intent) if everything else None
        state = state or ("done" if landings.is_done(intent.id) else "open")
        if state == "done" and not everything:
            done += 1
            continue
        if head and not (state == "open" and waves.is_ready(event_index, intent.id, head)):
            continue
        verdict = event_index.latest(Filter([Verdict.type], intent.id))
        row = _Row(intent.id, intent.subject, intent.time, verdict.result if verdict else None, state)
        output.emit(row, _row_words, as_json=as_json)
        listed += 1
    if done and not as_json:
        output.warn(f"left out {plural(done, 'intent')} whose work is done and has landed; see: ao intent list --all")


class _Row(msgspec.Struct):
    id: str
    title: str
    time: str
    result: str | None
    state: str


def _row_words(row: _Row) -> Iterator[str]:
    yield f"{short(row.id)}  {times.day(row.time)}  {row.state:<7}  {row.result or 'no verdict':<10}  {row.title}"


def _ended(event_index: EventIndex, intent: Summary) -> str | None:
    if event_index.latest(Filter([Closure.type], intent.id)):
        return "closed"
    return "revised" if event_index.replaced_by(intent.id) else None


@command.command()
@intent_argument
@json_option
def show(prefix: str | None, as_json: bool) -> None:
    """Show an intent and what has happened to it.

    INTENT defaults to the current intent.

    \b
    ao intent show 3fa9c1e2
    """
    event_index = EventIndex(Repo.open())
    intent = event_index.get(prefix, Intent) if prefix else _last_intent(event_index)
    since = [each for each in event_index.select(Filter(intent=intent.id), 50) if each.id != intent.id]
    lines = list(events.full(intent))
    if intent.body.item:
        lines.append(f"item: {intent.body.item}")
    for dependency in intent.body.depends_on:
        lines += [f"depends on: {short(each.id)} {each.subject}" for each in event_index.matching(dependency)]
    if since:
        lines += ["", *map(events.line, since)]
    output.emit(events.flat(intent) | {"events": since}, lambda _: lines, as_json=as_json)


@command.command()
@intent_argument
@click.option("-m", "--reason", default="", help="Why it needs no more work.")
@json_option
def close(prefix: str | None, reason: str, as_json: bool) -> None:
    """Close an intent that needs no more work.

    INTENT defaults to the current intent. Its verdicts still count.

    \b
    ao intent close -m 'Shipped in 1.4'
    """
    repo = Repo.open()
    event_index, actor = EventIndex(repo), current_actor(repo)
    intent = event_index.get(prefix, Intent) if prefix is not None else _last_intent(event_index)
    closure = intents.close(event_index, actor, intent, reason)
    output.emit(
        events.flat(closure), lambda _: [f"closed {short(closure.body.intent)}: {closure.subject}"], as_json=as_json
    )


def _last_intent(event_index: EventIndex) -> Event[Intent]:
    """Reading and closing are for an intent that is done too."""
    return intents.resolve(event_index, current_actor(event_index.repo), None, include_done=True)


def _made(repo: Repo, made: new_intents.Made, runs: list[CheckRun]) -> Iterator[str]:
    yield from made.lines()
    if runs and all(run.outcome == "passed" for run in runs):
        yield "its checks pass already, so a PASS will need a new test that fails without the change, or a judge"
    # An agent gets the learnings from its hooks.
    if not made.intent.actor.agent:
        from agentops.knowledge.inject import for_scope
        from agentops.render import knowledge

        yield from knowledge.on_scope(for_scope(repo, made.intent.body))
    yield f"next: {next_step(repo, made.intent)}"
