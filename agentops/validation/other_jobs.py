"""Tells one job's uncommitted changes from those of another that lies in the same work tree."""

from collections.abc import Callable, Sequence
from functools import cache

from agentops import intents, paths
from agentops.events.intent import Intent
from agentops.state.event_index import EventIndex, Filter
from agentops.state.landings import Landings
from agentops.store.event import Event

_RECENT_INTENTS = 50


def left_out(event_index: EventIndex, intent: Event[Intent] | None, only: Sequence[str]) -> Callable[[str], bool]:
    """A path is left out if it is not among `only`, or lies outside the scope and in that of another open intent."""
    if only:
        wanted = paths.Patterns(only)
        return lambda path: path not in wanted
    if intent is None:
        return lambda path: False
    scope = paths.Patterns(intent.body.scope)

    @cache
    def other_scopes() -> dict[str, paths.Patterns]:
        recent = event_index.select(Filter([Intent.type], open_only=True), _RECENT_INTENTS)
        own = [each.id for each in recent if each.id != intent.id and intents.made_here(event_index.repo, each.id)]
        others = [event_index.get(each, Intent) for each in own]
        return {each.id: paths.Patterns(each.body.scope) for each in others if each.body.branch == intent.body.branch}

    is_done = cache(Landings(event_index).is_done)

    def is_anothers(path: str) -> bool:
        return path not in scope and any(path in theirs and not is_done(id_) for id_, theirs in other_scopes().items())

    return is_anothers
