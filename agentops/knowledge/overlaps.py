"""Finds the learnings that duplicate or contradict each other, in time that grows in step with their number."""

import itertools
from collections import Counter
from collections.abc import Iterator, Sequence

import msgspec

from agentops.knowledge import claims, rank
from agentops.knowledge.claims import Conflict, Statement

_KEY_TERMS = 4
_RIVALS_PER_KEY = 3


class Note(msgspec.Struct, frozen=True, gc=False):
    """All that is compared of a learning."""

    id: str
    text: str
    paths: list[str]


class Pair(msgspec.Struct, frozen=True, gc=False):
    """`conflict` says how a contradiction shows."""

    older: str
    newer: str
    older_text: str
    newer_text: str
    conflict: Conflict | None = None


class Overlaps(msgspec.Struct, frozen=True):
    duplicates: list[Pair]
    contradictions: list[Pair]


def overlaps(learnings: Sequence[Note]) -> Overlaps:
    """They come oldest first. Each is paired with at most one older duplicate, and one that it contradicts."""
    statements = [claims.statement(each.text) for each in learnings]
    duplicates: dict[str, Pair] = {}
    contradictions: dict[str, Pair] = {}
    for older_number, newer_number in _candidates(statements):
        older, newer = learnings[older_number], learnings[newer_number]
        said = (statements[older_number], statements[newer_number])
        if not _may_meet(older.paths, newer.paths):
            continue
        conflict = claims.conflict(*said)
        if conflict or claims.are_duplicates(*said):
            found = contradictions if conflict else duplicates
            found.setdefault(newer.id, Pair(older.id, newer.id, older.text, newer.text, conflict))
    return Overlaps(list(duplicates.values()), list(contradictions.values()))


def _candidates(statements: Sequence[Statement]) -> Iterator[tuple[int, int]]:
    """Each statement is filed under a few keys, and meets only the last few that were filed under the same."""
    counts = Counter(term for each in statements for term in each.terms)
    filed: dict[int, tuple[int, ...]] = {}
    for number, each in enumerate(statements):
        rivals: set[int] = set()
        for key in {*_keys(each.subject, counts), *_keys(each.terms, counts)}:
            earlier = filed.get(key, ())
            rivals.update(earlier)
            filed[key] = (*earlier, number)[-_RIVALS_PER_KEY:]
        for rival in sorted(rivals, reverse=True):
            if _are_close(each, statements[rival]):
                yield rival, number


def _keys(terms: frozenset[str], counts: Counter[str]) -> Iterator[int]:
    """Texts that are much alike share two of their rarest terms. A term that no other text has is of no use."""
    shared = sorted((counts[term], term) for term in terms if counts[term] > 1)
    if shared:
        yield hash(tuple(shared))
    yield from map(hash, itertools.combinations(shared[:_KEY_TERMS], 2))


def _are_close(one: Statement, other: Statement) -> bool:
    """A quick test that every duplicate and contradiction passes."""
    if len(one.subject ^ other.subject) <= 2 or one.subject <= other.subject or other.subject <= one.subject:
        return True
    return len(one.terms & other.terms) >= 0.8 * min(len(one.terms), len(other.terms))


def _may_meet(paths: list[str], others: list[str]) -> bool:
    """Notes about different files can say the same, or the opposite, and both be needed."""
    return not paths or not others or rank.closeness(paths, others) > 0
