import os
import shutil

import msgspec
import pytest

from agentops.events.intent import Criterion, Intent
from agentops.events.ledger import ledger
from agentops.events.verdict import Candidate, Result, Revocation, Verdict, Waiver
from agentops.git import commits
from agentops.git.changes import Change
from agentops.state.event_index import EventIndex, Filter
from agentops.state.event_scan import ScannedIndexes
from agentops.state.verdict_index import VerdictIndex
from agentops.store.read import Reader
from tests.state.test_verdict_index import ACTOR, INTENT, STATES, answers, push_unchecked, random_ledger, verdict
from tests.world import LEDGER


def event_answers(index, ids, intents):
    return [
        index.count(),
        index.problems(),
        [index.matching(each) for each in ids],
        index.load(ids),
        [list(index.select(Filter([Verdict.type], each))) for each in intents],
        list(index.commits_in_order(intents=intents)),
    ]


def test_one_pass_answers_as_both_caches_do_and_counts_no_invalid_event(world, monkeypatch):
    monkeypatch.setattr("agentops.state.verdict_scan._FEWEST_READS", 1000)
    repo = world.plain().open()
    store = ledger(repo)
    ids = random_ledger(repo, 3)
    intent = store.append("Work", Intent("Work", ["a"], [Criterion("c1", "works")]), ACTOR)
    (last,) = commits.read(repo, [store.tip()], "--no-walk")
    store.join(commits.write(repo, last.message, last.parents, 1, commits.Person("Bob", "b@example.com"), sign=False))
    candidate = Candidate([Change("a", *STATES[:2])])
    forged = msgspec.structs.replace(verdict(candidate, Result.FAIL), result=Result.PASS)
    invalid = [push_unchecked(repo, forged), push_unchecked(repo, Waiver("why", candidate), clock_step=2)]
    push_unchecked(repo, Revocation(store.tip(), "forged"))
    ids += [intent.id, *invalid]
    scanned = ScannedIndexes(repo)

    from_events = event_answers(scanned.events(repo), ids, [INTENT, intent.id])
    from_verdicts = answers(scanned.verdicts(repo), ids)

    assert not os.path.exists(EventIndex(repo).file)
    assert not os.path.exists(VerdictIndex(repo).file)
    assert from_events == event_answers(EventIndex(repo), ids, [INTENT, intent.id])
    assert from_verdicts == answers(VerdictIndex(repo), ids)
    assert len(scanned.events(repo).problems()) == 1
    assert scanned.events(repo).load(invalid) == []
    assert list(scanned.events(repo).select(Filter())) == list(EventIndex(repo).select(Filter()))


def test_the_check_of_a_first_sync_holds_until_the_ledger_moves(world, ann, monkeypatch):
    monkeypatch.setattr("agentops.state.verdict_scan._FEWEST_READS", 1000)
    intent = ledger(ann.open()).append("Work", Intent("Work", ["a"], [Criterion("c1", "works")]), ACTOR)
    ids = [intent.id, *random_ledger(ann.open(), 4)]
    ledger(ann.open()).sync()
    repo = world.clone("ci", init=False).open()
    ledger(repo).sync(send=False)
    with monkeypatch.context() as patch:
        patch.delattr(Reader, "entries")
        scanned = ScannedIndexes(repo)

    intents = [INTENT, intent.id]
    assert event_answers(scanned.events(repo), ids, intents) == event_answers(EventIndex(repo), ids, intents)
    assert answers(scanned.verdicts(repo), ids) == answers(VerdictIndex(repo), ids)

    push_unchecked(repo, Revocation(ids[1], "why"), clock_step=2)
    assert len(ScannedIndexes(repo).events(repo).problems()) == 1

    repo.run("push", "-q", "origin", LEDGER)
    later = world.clone("later", init=False).open()
    ledger(later).sync(send=False)
    assert len(ScannedIndexes(later).events(later).problems()) == 1


@pytest.mark.slow
def test_a_job_without_a_cache_reports_what_one_with_a_cache_does(repo, tmp_path):
    base = repo.git("rev-parse", "HEAD")
    repo.edit("src/a.txt", 1, "wrong")
    repo.judged(judge="no", code=1)
    repo.edit("src/a.txt", 1, "right")
    repo.judged()
    allowed = repo.commit()
    repo.edit("src/b.txt", 1, "revoked")
    repo.ao("revoke", repo.judged("Other")["id"], "-m", "Not wanted")
    blocked = repo.sneak()
    push_unchecked(repo.open(), Waiver("why", Candidate([Change("a")])), clock_step=2)
    cache = repo.path / ".git/agentops/cache"

    def job(head, code):
        summary, report = tmp_path / "summary.md", tmp_path / "quality.json"
        summary.write_text("")
        options = ("gate", "ci", f"{base}..{head}", "--code-quality", str(report))
        said = repo.ao(*options, code=code, GITHUB_STEP_SUMMARY=str(summary))
        return said.out, said.err, report.read_text(), summary.read_text()

    for head, code in ((allowed, 0), (blocked, 1)):
        shutil.rmtree(cache)
        cold = job(head, code)
        assert not list(cache.glob("catalog-*.sqlite"))
        assert not list(cache.glob("rulings-*.sqlite"))
        assert job(head, code) == cold
        assert list(cache.glob("catalog-*.sqlite"))
    for part in ("ledger broken", "**Earlier FAILs**", "**Revocations**"):
        assert part in cold[-1]
