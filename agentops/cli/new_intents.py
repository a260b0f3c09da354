"""The part of `ao intent new` that reads a plan or an issue, and says what it understood."""

import contextlib
from collections.abc import Iterable, Iterator

import click
import msgspec

from agentops import intents
from agentops.events.intent import Intent, Kind
from agentops.git.repo import Repo
from agentops.intents import overlap
from agentops.intents.intent_file import Draft
from agentops.render import events, output
from agentops.render import plans as words
from agentops.runtimes.identity import current_actor
from agentops.state.event_index import EventIndex
from agentops.store.event import Event, short

split_option = click.option(
    "--split",
    is_flag=True,
    help="Make one intent for each task group or requirement of --file, or for each open child of --item.",
)


class Made(msgspec.Struct, frozen=True):
    """`remarks` is None unless it was read from a plan or an issue."""

    intent: Event[Intent]
    remarks: list[str] | None
    overlaps: list[overlap.Collision]

    def flat(self) -> dict[str, object]:
        return events.flat(self.intent) | {"remarks": self.remarks or [], "overlaps": self.overlaps}

    def lines(self) -> Iterator[str]:
        yield f"intent {short(self.intent.id)}: {self.intent.subject}"
        if self.remarks is not None:
            yield from words.understood(self.intent, self.remarks)


def one(
    repo: Repo, given: Draft, file: str | None, item: str | None, revises: Event[Intent] | None, kind: Kind | None
) -> Made:
    """`given` holds what the command line says."""
    draft, actor = given, current_actor(repo)
    remarks: list[str] | None = None
    if file:
        from agentops.intents import plans

        (planned,) = plans.read(repo, file, given, adds_to_another=bool(revises or item))
        draft, remarks = planned.draft, planned.remarks
    if item is None:
        intent = intents.freeze(repo, actor, draft, revises, kind=kind)
    else:
        from agentops.items import issue_intents

        intent, about_blockers = issue_intents.freeze_one(repo, actor, draft, item, revises, kind)
        remarks = [*(remarks or []), *about_blockers]
    (made,) = _with_overlaps(repo, [(intent, remarks)])
    return made


def split(repo: Repo, given: Draft, file: str | None, item: str | None, kind: Kind | None, *, as_json: bool) -> None:
    from agentops.intents import plans
    from agentops.items import issue_intents

    if file and not item:
        parts = plans.read(repo, file, given, split=True)
    elif item and not file:
        parts = plans.with_given(issue_intents.planned(repo, item), given)
    else:
        raise click.UsageError("--split goes with either --file or --item.")
    frozen = issue_intents.freeze_parts(repo, current_actor(repo), parts, kind)
    for made in _with_overlaps(repo, zip(frozen, [part.remarks for part in parts], strict=True)):
        _report(made, as_json=as_json)
    if not as_json:
        output.emit(frozen, words.several, as_json=False)


def _report(made: Made, *, as_json: bool) -> None:
    output.emit(made.flat(), lambda _: made.lines(), as_json=as_json)


def _with_overlaps(repo: Repo, with_remarks: Iterable[tuple[Event[Intent], list[str] | None]]) -> Iterator[Made]:
    with contextlib.closing(EventIndex(repo)) as event_index:
        others = overlap.open_intents(event_index)
        for intent, remarks in with_remarks:
            overlaps = overlap.collisions(event_index, intent, others)
            for each in overlaps:
                output.warn(words.collision(each))
            yield Made(intent, remarks, overlaps)
