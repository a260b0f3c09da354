"""Learnings that duplicate or contradict each other."""

import random

import pytest

from agentops.events.learning import Learning
from agentops.knowledge import claims
from agentops.knowledge.overlaps import Note, overlaps
from tests.knowledge.test_knowledge import seed


def among(*texts):
    return overlaps([Note(str(n), text, []) for n, text in enumerate(texts)])


@pytest.mark.parametrize(
    ("expected", "one", "other"),
    [
        ("negation", "Cache the token", "Do not cache the token"),
        ("negation", "Always squash migrations before a release", "Never squash migrations before a release"),
        ("negation", "Cache the token to save a round trip", "Never cache the token, it expires hourly"),
        ("negation", "The parser is thread safe", "The parser isn't thread safe"),
        ("negation", "Use pnpm, not yarn", "Use yarn instead of pnpm"),
        ("negation", "Commit fixups with --no-verify", "Never commit fixups with --no-verify"),
        ("number", "Retry the upload 3 times", "Retry the upload 5 times, since the bucket is slow"),
        ("opposite", "Enable keepalive for the billing client", "Disable keepalive for the billing client"),
        ("opposite", "The pager drops colour codes without -R", "The pager keeps colour codes without -R"),
        ("order", "Run migrations before the deploy", "Run migrations after the deploy"),
        ("order", "Lock accounts before orders", "Lock orders before accounts"),
        ("choice", "Use pnpm to install packages", "Use npm to install packages"),
        ("duplicate", "Run make proto before pytest", "Before pytest, you have to run make proto first"),
        ("duplicate", "The token must not be cached", "Never cache the token"),
        ("duplicate", "Run migrations before the deploy", "Deploy after you run the migrations"),
        ("duplicate", "Never deploy without smoke tests", "Always deploy with smoke tests"),
        (None, "Cache tokens in staging", "Never cache tokens in production"),
        (None, "Retry uploads on 503", "Never retry uploads on 400"),
        (None, "Restart the billing worker nightly", "Restart the search worker nightly"),
        (None, "Use pnpm for the frontend", "Use uv for the backend"),
        (None, "Cache the token", "The token is a JWT, and the cache is Redis on port 6379"),
    ],
)
def test_pairs(expected, one, other):
    for found in (among(one, other), among(other, one)):
        labels = [pair.conflict for pair in found.contradictions] + ["duplicate" for _ in found.duplicates]
        assert labels == ([expected] if expected else [])


def test_the_comparisons_grow_in_step_with_the_learnings(monkeypatch):
    pick, vocabulary = random.Random(1), [f"{a}{b}x" for a in "bcdfg" for b in "aeiou"]
    noise = [" ".join(pick.sample(vocabulary, 6)) for _ in range(2000)]
    compared = []
    monkeypatch.setattr("agentops.knowledge.overlaps._are_close", lambda *pair: compared.append(pair) or True)
    monkeypatch.setattr(claims, "are_duplicates", lambda *pair: False)
    found = among("Cache the token", *noise, "Never cache the token")
    assert [(pair.older, pair.newer) for pair in found.contradictions] == [("0", "2001")]
    assert len(compared) < 25 * len(noise)


def test_health_names_the_pairs_until_one_is_retired(world):
    repo = world.plain()
    wrong, right, old, new, *_ = seed(
        repo,
        Learning("Cache the token", ["src"]),
        Learning("Never cache the token", ["src/a.txt"]),
        Learning("Run make proto before pytest"),
        Learning("Run make proto first, before pytest"),
        Learning("Sort the entries by name", ["src/a.txt"]),
        Learning("Do not sort the entries by name", ["src/b.txt"]),
    )
    found = repo.ao("knowledge", "health", "--json").json
    assert [(pair["older"], pair["newer"]) for pair in found["contradictions"]] == [(wrong, right)]
    assert [(pair["older"], pair["newer"]) for pair in found["duplicates"]] == [(old, new)]

    repo.ao("revoke", wrong, "-m", "Tokens expire")
    printed = repo.ao("knowledge", "health").out
    assert "contradict" not in printed
    assert f"{old[:8]}   Run make proto before pytest" in printed
