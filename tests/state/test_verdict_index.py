import contextlib
import os
import random
import shutil

import msgspec
import pytest

from agentops.events.ledger import DEFINITION, ledger
from agentops.events.review_request import ReviewRequest
from agentops.events.rule import verdict_on
from agentops.events.verdict import Answer, Candidate, CheckRun, Facts, Judgement, Link, Result, Revocation, Waiver
from agentops.git import commits
from agentops.git.changes import Change
from agentops.state.verdict_index import VerdictIndex
from agentops.state.verdict_scan import VerdictScan, skim
from agentops.store import codec, postings
from agentops.store.event import Actor
from tests.world import LEDGER

ACTOR = Actor("Ann", "ann@example.com", "ann@example.com")
INTENT = "1" * 64
PATHS = ["a", "b", "c<", 'sp\u00e4t "x"']
STATES = [None, f"100644 {'a' * 40}", f"100755 {'a' * 40}", f"100644 {'A' * 40}", "100644 odd"]


def answers(index, ids):
    """What the index says to every question about these events."""
    found = {
        "lists": (index.requested(), index.any_requests(), index.revocation_targets()),
        "failed": sorted(index.on_changes_that_a_judge_failed()),
    }
    for each in ids:
        verdict, changes = index.get(each), index.changes(each)
        found[each] = [verdict, changes, index.commits_of(each), index.revocations(each), index.requests(each)]
        if verdict:
            found[each] += [index.judge_fails(verdict.digest), index.authors(verdict.digest)]
        for change in changes:
            start, end = (change.path, change.before), (change.path, change.after)
            found[each, change] = [
                *(index.leaving(*start), index.leaving_or_requested(*start), index.leaving_after(*start, each)),
                *(index.arriving(*end), index.arriving(*end, 2), index.arriving_after(*end, each)),
                *(index.recent(change.path, 3), index.fails_from(*start), index.judge_fails_on(change)),
            ]
    return found


def verdict(candidate, result):
    checks = [] if result is Result.NOT_PROVEN else [CheckRun("test", "not hex", "passed", "c1", True)]
    judges = [Judgement("judge", "j", "started", "ab", [Answer("c1", result)])] if result is Result.FAIL else []
    return verdict_on(INTENT, Facts(candidate, ["ann"], ["c1"], checks, judges))


def any_body(dice, ids):
    changes = [Change(path, *dice.sample(STATES, 2)) for path in dice.sample(PATHS, dice.randint(1, 2))]
    links = [Link(Change("a", *dice.sample(STATES, 2)), ids[-1:])] if dice.random() < 0.2 else []
    candidate = Candidate(changes, "b" * 41, links=links)
    target = dice.choice(ids or [INTENT])
    others = [Waiver("why", candidate), Revocation(target, "why"), ReviewRequest(INTENT, target)]
    return dice.choice([*others, *(verdict(candidate, result) for result in Result)])


def random_ledger(repo, seed):
    dice, ids = random.Random(seed), []

    def fill(batch):
        for _ in range(20):
            ids.append(batch.add("Work", any_body(dice, ids)).id)

    store = ledger(repo)
    store.append_batch(fill, ACTOR)
    aside = store.tip()
    repo.run("update-ref", LEDGER, f"{aside}~12")
    store.append_batch(fill, ACTOR)
    store.join(aside)
    return ids


def push_unchecked(repo, body, *, clock_step=1, rewrite=lambda message: message):
    """Adds an event as any program could, past the writer's checks."""
    tip = ledger(repo).tip()
    (last,) = commits.read(repo, [tip], "--no-walk")
    sealed = codec.unseal(last.message)
    place = {"parents": [sealed.id], "clock": sealed.head.clock + clock_step, "time": "2026-01-01T00:00:00Z"}
    message, _ = codec.encode(DEFINITION, "Forged", body, actor=ACTOR, **place)
    person = commits.Person(ACTOR.name, ACTOR.email)
    repo.run("update-ref", LEDGER, commits.write(repo, rewrite(message), [tip], last.date, person, sign=False))
    return codec.unseal(message).id


@pytest.mark.parametrize(("seed", "reads", "makes_cache"), [(0, 1000, False), (1, 1000, False), (2, 5, True)])
def test_a_scan_answers_as_the_cache_does_and_counts_no_invalid_event(world, monkeypatch, seed, reads, makes_cache):
    monkeypatch.setattr("agentops.state.verdict_scan._FEWEST_READS", reads)
    repo = world.plain().open()
    ids = random_ledger(repo, seed)
    candidate = Candidate([Change("a", *STATES[:2])])
    invalid = [
        push_unchecked(repo, msgspec.structs.replace(verdict(candidate, Result.FAIL), result=Result.PASS)),
        push_unchecked(repo, verdict(candidate, Result.PASS), clock_step=2),
        push_unchecked(repo, Revocation(ids[0], "why"), clock_step=0),
        push_unchecked(repo, Waiver("why", candidate), rewrite=lambda message: message.replace(b"why", b"who")),
    ]

    scanned = answers(VerdictScan(repo, skim(ledger(repo).reader)), ids + invalid)

    assert os.path.exists(VerdictIndex(repo).file) == makes_cache
    assert scanned == answers(VerdictIndex(repo), ids + invalid)
    assert not any(each in repr(list(scanned.values())) for each in invalid)


def test_edges_are_the_stored_changes_newest_first_even_when_all_keys_collide(world, monkeypatch):
    repo = world.plain().open()
    ids = random_ledger(repo, 2)
    index = VerdictIndex(repo)
    expected = answers(index, ids)
    for path in PATHS:
        stored = [
            (event.id, change)
            for event in sorted(ledger(repo).events(), key=lambda event: (-event.clock, event.id))
            if isinstance(event.body, Waiver) or getattr(event.body, "result", None) is Result.PASS
            for change in getattr(event.body, "facts", event.body).candidate.changes
            if change.path == path
        ]
        assert [(edge.verdict_id, edge.change) for edge in index.recent(path, 99) if not edge.through] == stored
    index.close()

    shutil.rmtree(f"{repo.common_dir}/agentops/cache")
    monkeypatch.setattr(postings, "crc32", lambda key: 7)
    with contextlib.closing(VerdictIndex(repo)) as colliding:
        assert answers(colliding, ids) == expected


def test_an_open_index_sees_a_revocation_that_another_has_taken_in(world):
    repo = world.plain().open()
    waiver = ledger(repo).append("Work", Waiver("why", Candidate([Change("a")])), ACTOR)
    index = VerdictIndex(repo)
    assert index.revocations(waiver.id) == []

    revocation = ledger(repo).append("Wrong", Revocation(waiver.id, "why"), ACTOR)
    VerdictIndex(repo).refresh()

    assert index.revocations(waiver.id) == [revocation.id]


def test_a_range_is_gated_without_a_cache_until_the_clone_is_asked_again(repo):
    repo.edit("src/a.txt", 1, "judged")
    repo.judged()
    repo.edit("src/b.txt", 1, "not judged")
    repo.git("commit", "-qam", "Both", "--no-verify")
    cache = repo.path / ".git/agentops/cache"
    shutil.rmtree(cache)

    cold = repo.ao("gate", "range", "HEAD~1..HEAD", "--json", code=1).json
    assert not list(cache.glob("*.sqlite"))
    assert repo.ao("gate", "range", "HEAD~1..HEAD", "--json", code=1).json == cold
    assert list(cache.glob("rulings-*.sqlite"))
    assert [each["path"] for each in cold["uncovered"]] == ["src/b.txt"]
