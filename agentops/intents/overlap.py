"""Whether two write scopes could ever hold the same path, and whose open work a new intent may collide with."""

import itertools
import os
import re
from collections.abc import Iterable
from typing import cast

import msgspec

from agentops import paths
from agentops.events.intent import Intent
from agentops.events.verdict import Verdict
from agentops.runtimes.identity import UNKNOWN_AGENT
from agentops.state.event_index import EventIndex, Filter
from agentops.store.event import Event

_SPECIAL = re.compile(r"[*?\[\]\\]")
_OPEN_INTENTS = 300
_MOST_ASKED = 15
_MOST_NAMED = 5


class Collision(msgspec.Struct, frozen=True):
    """Another's open intent, and the patterns of its scope that the new one may share."""

    id: str
    title: str
    author: str
    branch: str | None
    patterns: list[str]


def open_intents(event_index: EventIndex) -> list[Event[Intent]]:
    """The newest of them, which a new intent is compared with."""
    listed = [each.id for each in event_index.select(Filter([Intent.type], open_only=True), _OPEN_INTENTS)]
    return cast(list[Event[Intent]], event_index.load(listed))


def collisions(event_index: EventIndex, intent: Event[Intent], others: list[Event[Intent]]) -> list[Collision]:
    """Newest first."""
    near = [each for each in others if not _in_turn(intent, each) and may_overlap(each.body.scope, intent.body.scope)]
    if not near:
        return []
    from agentops.state.landings import Landings

    # Whether work has landed is a question for git, so it is asked only of the newest that were ever judged.
    landings, asked, found = Landings(event_index), 0, []
    for other in sorted(near, key=lambda each: each.clock, reverse=True):
        if event_index.latest(Filter([Verdict.type], other.id)):
            asked += 1
            if asked > _MOST_ASKED or landings.is_done(other.id):
                continue
        author = other.actor.email
        if other.actor.agent:
            author += " with an agent" if other.actor.agent == UNKNOWN_AGENT else f" with {other.actor.agent}"
        patterns = [each for each in other.body.scope if may_overlap([each], intent.body.scope)]
        found.append(Collision(other.id, other.subject, author, other.body.branch, patterns))
        if len(found) == _MOST_NAMED:
            break
    return found


def _in_turn(intent: Event[Intent], other: Event[Intent]) -> bool:
    """One author does the work of one branch in turn, and a dependency is done first."""
    same_author = other.actor.context == intent.actor.context
    return (same_author and other.body.branch == intent.body.branch) or other.id in intent.body.depends_on


def may_overlap(one: Iterable[str], other: Iterable[str]) -> bool:
    """In doubt, they may."""
    return any(_patterns_meet(a, b) for a, b in itertools.product(map(_parts, one), map(_parts, other)))


def _parts(pattern: str) -> list[str]:
    """A name means everything under it too, and `[id]` may well be a folder's."""
    parts = ["**" if part == "." else part for part in os.path.normpath(pattern).split("/")]
    return parts if "*" in parts[-1] or "?" in parts[-1] else [*parts, "**"]


def _patterns_meet(one: list[str], other: list[str]) -> bool:
    leading = itertools.takewhile(lambda pair: "**" not in pair[0] + "/" + pair[1], zip(one, other, strict=False))
    return all(_names_meet(a, b) for a, b in (*leading, (one[-1], other[-1])))


def _names_meet(one: str, other: str) -> bool:
    """Names that differ only in letter case are one file on macOS."""
    if not _SPECIAL.search(one) and not _SPECIAL.search(other):
        return one.casefold() == other.casefold()
    for name, glob in ((one, other), (other, one)):
        if not _SPECIAL.search(name):
            return name in paths.Patterns([glob]) or name.lower() in paths.Patterns([glob.lower()])
    a, b = _SPECIAL.split(one.lower()), _SPECIAL.split(other.lower())
    return (a[0].startswith(b[0]) or b[0].startswith(a[0])) and (a[-1].endswith(b[-1]) or b[-1].endswith(a[-1]))
