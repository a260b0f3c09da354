"""Learnings as words."""

from collections.abc import Iterator
from typing import TYPE_CHECKING

from agentops.events.base import short
from agentops.scrub import one_line

if TYPE_CHECKING:
    from agentops.knowledge.learn import Learned
    from agentops.knowledge.pool import Proposal
    from agentops.knowledge.search import Hit


def learned(result: "Learned") -> Iterator[str]:
    verb = "reinforced learning" if result.reinforcement else "learning"
    yield f"{verb} {short(result.id)}: {one_line(result.text, 100)}"
    if result.similar:
        yield f"  much like {short(result.similar)}; see: ao show {short(result.similar)}"
    yield from (f"  {path} matches no file that git sees, so it cannot go stale" for path in result.unanchored)


def hit(found: "Hit") -> Iterator[str]:
    marks = [
        found.status if found.status != "active" else None,
        found.maturity if found.maturity != "provisional" else None,
        found.stale and f"stale: {found.stale}",
        *found.paths[:3],
    ]
    notes = ", ".join(filter(None, marks))
    yield f"{short(found.id)}  {found.kind:<8}  {one_line(found.text, 200)}" + (f"  [{notes}]" if notes else "")


def proposal(proposed: "Proposal") -> Iterator[str]:
    """In full: whoever accepts it must have seen all that becomes permanent."""
    about = f"  [{', '.join(proposed.paths)}]" if proposed.paths else ""
    yield f"{short(proposed.id)}  {proposed.kind:<8}  {one_line(proposed.text)}{about}"
