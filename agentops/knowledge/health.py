"""Counts that show whether learnings are being made, brought back and kept true."""

import contextlib
import time
from collections import Counter

import msgspec

from agentops.git.repo import Repo
from agentops.knowledge import pool
from agentops.knowledge.anchors import PathLocator
from agentops.knowledge.overlaps import Note, Pair, overlaps
from agentops.knowledge.score import score_of
from agentops.state.learnings import FirstTry, Learnings, Stored
from agentops.state.shown import Shown


class Share(msgspec.Struct, frozen=True):
    """`rate` is None when there is nothing to count."""

    count: int
    of: int
    rate: float | None


class Health(msgspec.Struct, frozen=True):
    """`statuses` covers every learning. The other counts cover the active ones."""

    learnings: int
    statuses: dict[str, int]
    kinds: dict[str, int]
    maturities: dict[str, int]
    proposals: int
    retrieved: Share
    used: Share
    stale: Share
    stale_ids: dict[str, str]
    first_try_with_learnings: Share
    first_try_without: Share
    duplicates: list[Pair]
    contradictions: list[Pair]


def health(repo: Repo) -> Health:
    """Retrieved means shown here or cited anywhere. Used means declared, found helpful, or cited by a PASS."""
    with contextlib.closing(Learnings(repo)) as store, contextlib.closing(Shown(repo)) as notes:
        tally = _Tally(PathLocator(store), notes.ever())
        for page in store.pages():
            tally.add(page)
        tries = store.first_tries()
    overlapping = overlaps(tally.active)
    return Health(
        learnings=tally.statuses.total(),
        statuses=dict(tally.statuses),
        kinds=dict(tally.kinds),
        maturities=dict(tally.maturities),
        proposals=len(pool.pending(repo)),
        retrieved=_share(tally.retrieved, len(tally.active)),
        used=_share(tally.used, tally.retrieved),
        stale=_share(len(tally.stale), tally.anchored),
        stale_ids=tally.stale,
        first_try_with_learnings=_passes(tries[True]),
        first_try_without=_passes(tries[False]),
        duplicates=overlapping.duplicates,
        contradictions=overlapping.contradictions,
    )


class _Tally:
    """Takes the learnings a page at a time, since their histories together can be too large to hold."""

    def __init__(self, locator: PathLocator, shown: set[str]) -> None:
        self._locator = locator
        self._shown = shown
        self._now = time.time()
        self.statuses: Counter[str] = Counter()
        self.kinds: Counter[str] = Counter()
        self.maturities: Counter[str] = Counter()
        self.active: list[Note] = []
        self.stale: dict[str, str] = {}
        self.anchored = self.retrieved = self.used = 0

    def add(self, page: list[Stored]) -> None:
        active = []
        for each in page:
            score = score_of(each, self._now)
            self.statuses[score.status] += 1
            if score.status == "active":
                active.append(each)
                self.kinds[each.body.kind] += 1
                self.maturities[score.maturity] += 1
        retrieved = [each for each in active if each.last_cited or each.votes or each.id in self._shown]
        self.retrieved += len(retrieved)
        self.used += sum(map(_was_used, retrieved))
        self.anchored += sum(bool(each.anchors) for each in active)
        self.stale.update(self._locator.staleness(active))
        self.active += [Note(each.id, each.body.text, each.body.paths) for each in active]


def _was_used(learning: Stored) -> bool:
    return learning.declared or any(learning.votes.values()) or any(map(any, learning.outcomes.values()))


def _passes(tries: FirstTry) -> Share:
    return _share(tries.passed, tries.intents)


def _share(count: int, of: int) -> Share:
    return Share(count, of, round(count / of, 3) if of else None)
