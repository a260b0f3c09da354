"""Full-text search in a cache that has the table `words` beside a table of documents with the same row numbers.

FTS5 picks the candidates. They are then scored by BM25F: a word in a document's title counts in full however long
the document is, and so does each repeat of a word in the query.
"""

import itertools
import math
import sqlite3
from collections import Counter

import msgspec

from agentops.errors import AgentOpsError
from agentops.state import words
from agentops.store.cache import Cache

SCHEMA = """CREATE VIRTUAL TABLE words USING fts5 (
    title, body, content = '', tokenize = "porter unicode61 remove_diacritics 2 categories 'L* N* M*'"
)"""
MAX_QUERY_CHARACTERS = 100_000
MOST_TERMS = 64
# Scoring costs a few microseconds a match, so the commonest words of a query only re-rank what the others found.
_MOST_SCORED = 4000
# FTS5 fixes BM25's k1 at 1.2. Weighing each occurrence at 0.4 makes it 3, so that repeats count for more.
_OCCURRENCE = 0.4
_TITLE = 0.7
_PAIR = 0.1
# At this weight one occurrence earns all that BM25 can give for a term.
_FULL = 1e9


class Match(msgspec.Struct, frozen=True, gc=False):
    """`relevance` is a share of the best match's score.

    Each query term weighs 1 if at most one document has it, and less the commoner it is. `weights` holds the terms
    that this document has, and `whole` is the weight of the whole query.
    """

    row: int
    relevance: float
    weights: dict[str, float]
    whole: float


class _Term(msgspec.Struct, frozen=True):
    """`phrase` is how FTS5 is asked for the word, and `count` is how many documents have it."""

    word: str
    phrase: str
    count: int
    emphasis: float


def add(db: sqlite3.Connection, row: int | None, title: str, body: str) -> None:
    values = (row, words.indexed(title), words.indexed(body))
    db.execute("INSERT INTO words (rowid, title, body) VALUES (?, ?, ?)", values)


def remove(db: sqlite3.Connection, row: int, title: str, body: str) -> None:
    """The index keeps no text, so it must be told again what was added."""
    values = (row, words.indexed(title), words.indexed(body))
    db.execute("INSERT INTO words (words, rowid, title, body) VALUES ('delete', ?, ?, ?)", values)


def check_query(query: str) -> None:
    if len(query) > MAX_QUERY_CHARACTERS:
        raise AgentOpsError(f"the query is over the limit of {MAX_QUERY_CHARACTERS:,} characters")


def find(cache: Cache, table: str, query: str, limit: int, where: str = "1", *, loose: bool = False) -> list[Match]:
    """The best matches first. With `loose`, a word that no document has may be the start of a longer one."""
    terms = _terms(cache, query, loose)
    present = sorted((term for term in terms if term.count), key=lambda term: term.count)
    if not present:
        return []
    rare = _rarest(present, limit)
    scores: dict[int, float] = {}
    if rare[0].count > _MOST_SCORED and len(present) > 1:
        # Even the rarest word is common. Its best matches would seldom have another, and scoring them all is slow.
        scores = _candidates(cache, table, f"{present[0].phrase} AND {present[1].phrase}", where, limit)
    if len(scores) < limit:
        scores |= _candidates(cache, table, " OR ".join(term.phrase for term in rare), where, limit)
    if not scores:
        return []
    among = f"FROM words WHERE words MATCH ? AND +rowid IN ({', '.join(map(str, scores))})"
    total = cache.value(f"SELECT max(rowid) FROM {table}")
    weights = {term.word: math.log1p(total / max(term.count, 1)) / math.log1p(total) for term in terms}
    held: dict[int, dict[str, float]] = {row: {} for row in scores}
    for term in present:
        rarity = math.log1p((total - term.count + 0.5) / (term.count + 0.5))
        for row, strength in _strengths(cache, term, among):
            scores[row] += term.emphasis * rarity * strength
            held[row][term.word] = weights[term.word]
    if pairs := _pairs(query, terms, rare):
        for row, score in cache.rows(f"SELECT rowid, -bm25(words, {_OCCURRENCE}, {_OCCURRENCE}) {among}", pairs):
            scores[row] += _PAIR * score
    whole = sum(weights.values())
    best = max(scores.values())
    matches = [Match(row, score / best, held[row], whole) for row, score in scores.items()]
    return sorted(matches, key=lambda match: -match.relevance)


def _candidates(cache: Cache, table: str, expression: str, where: str, limit: int) -> dict[int, float]:
    """The rows of FTS5's best matches, each with a score of 0."""
    rows = cache.rows(
        f"SELECT words.rowid FROM words JOIN {table} d ON d.rowid = words.rowid WHERE words MATCH ? AND {where} "
        f"ORDER BY bm25(words, {_OCCURRENCE + _TITLE}, {_OCCURRENCE}), d.clock DESC, d.id LIMIT ?",
        expression,
        limit,
    )
    return {row: 0.0 for (row,) in rows}


def _terms(cache: Cache, query: str, loose: bool) -> list[_Term]:
    """A word counts for more if the query repeats it, and twice if it is in the query's first line."""
    repeats = Counter(words.content(query))
    if loose and not repeats:
        repeats = Counter(words.terms(query))
    leading = set(words.terms(words.split_title(query)[0]))
    found = []
    for word, times in itertools.islice(repeats.items(), MOST_TERMS):
        emphasis = min(times, 5) ** 0.7 * (2 if word in leading else 1)
        found.append(_Term(word, *_phrase(cache, word, loose), emphasis))
    return found


def _phrase(cache: Cache, word: str, loose: bool) -> tuple[str, int]:
    """How to ask for a word, and how many documents have it."""
    # Terms hold only letters, digits and marks, so quoting makes any query plain text to FTS5.
    forms = [f'"{word}"']
    if loose and len(word) >= 4 and word.isalpha():
        # The stemmer knows only English. Other languages mostly inflect in the last two letters.
        forms.append(f'"{word if word.isascii() else word[: max(4, len(word) - 2)]}"*')
    for form in forms:
        if count := cache.value("SELECT count(*) FROM words WHERE words MATCH ?", form):
            return form, count
    return forms[0], 0


def _rarest(present: list[_Term], limit: int) -> list[_Term]:
    """The terms that pick the candidates."""
    running = itertools.accumulate(term.count for term in present)
    taken = max(sum(total <= _MOST_SCORED for total in running), 1)
    if sum(term.count for term in present[:taken]) < limit:
        taken += 1
    return present[:taken]


def _strengths(cache: Cache, term: _Term, among: str) -> list[tuple[int, float]]:
    """How much each candidate that has the term is about it, from 0 to 1."""
    query = (
        f"SELECT rowid, bm25(words, {_OCCURRENCE}, {_OCCURRENCE}) / bm25(words, {_FULL}, {_FULL}), "
        f"bm25(words, 1, 0) < 0 {among}"
    )
    found = []
    for row, saturation, in_title in cache.rows(query, term.phrase):
        # BM25 turns a frequency f, adjusted for length, into f / (f + 1). The title is added to f itself.
        frequency = saturation / (1 - saturation) + (_TITLE if in_title else 0)
        found.append((row, frequency / (frequency + 1)))
    return found


def _pairs(query: str, terms: list[_Term], rare: list[_Term]) -> str:
    """An FTS5 query for the words that stand side by side in this one."""
    present = {term.word for term in terms if term.count}
    rare_words = {term.word for term in rare}
    neighbours = dict.fromkeys(itertools.pairwise(words.terms(query)))
    pairs = [" ".join(pair) for pair in neighbours if present.issuperset(pair) and rare_words.intersection(pair)]
    return " OR ".join(f'"{pair}"' for pair in pairs[:MOST_TERMS])
