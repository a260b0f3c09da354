import json
import os
import random
import signal
import subprocess
import sys
import time

import pytest
from blake3 import blake3

from agentops.events.learning import Learning
from agentops.events.ledger import ledger
from agentops.events.verdict import Revocation
from agentops.runtimes.identity import current_actor
from agentops.state.learnings import Learnings
from tests.forge import ledger_commits, message_of, put, rechain, sealed
from tests.world import LEDGER

WRITER = """
import sys
from agentops.events.learning import Learning
from agentops.git.repo import Repo
from agentops.events.ledger import ledger
from agentops.process import locks
from agentops.runtimes.identity import current_actor
if sys.argv[3] == "unlocked":
    locks.fcntl.flock = lambda *_: None
repo = Repo.open()
actor = current_actor(repo)
for number in range(int(sys.argv[2])):
    print(ledger(repo).append("note", Learning(f"{sys.argv[1]} {number}"), actor).id, flush=True)
"""


def writer(clone, name, count, lock="locked"):
    argv = [sys.executable, "-Ic", WRITER, str(name), str(count), lock]
    return subprocess.Popen(
        argv, cwd=clone.path, stdout=subprocess.PIPE, stderr=subprocess.PIPE, start_new_session=True
    )


def notes(clone, count):
    repo = clone.open()
    return ledger(repo).append_all([(f"note {n}", Learning(f"note {n}")) for n in range(count)], current_actor(repo))


@pytest.mark.parametrize(("writers", "each", "lock"), [(16, 25, "locked"), (4, 6, "unlocked")])
def test_parallel_writers_lose_nothing_even_on_the_very_first_event(world, writers, each, lock):
    repo = world.plain()
    started = [writer(repo, name, each, lock) for name in range(writers)]
    acknowledged = {line for child in started for line in child.communicate()[0].decode().split()}

    assert len(acknowledged) == writers * each
    assert {event["id"] for event in repo.events()} == acknowledged
    assert repo.ao("verify", "--json").json["events"] == writers * each


def test_killed_writers_lose_no_acknowledged_event(world):
    repo, moments, acknowledged = world.plain(), random.Random(7), set()
    lock = repo.path / ".git" / f"{LEDGER}.lock"
    for round in range(8):
        started = [writer(repo, f"{round}.{name}", 10_000) for name in range(2)]
        acknowledged.update(child.stdout.readline().decode().strip() for child in started)
        for child in started:
            time.sleep(moments.uniform(0, 0.05))
            os.killpg(child.pid, signal.SIGKILL)
        for child in started:
            acknowledged.update(child.stdout.read().decode().split())
            child.communicate()
        lock.unlink(missing_ok=True)

    assert len(acknowledged) >= 16 and acknowledged <= {event["id"] for event in repo.events()}
    repo.ao("verify")


def test_a_lock_file_that_git_left_is_named(repo):
    lock = repo.path / ".git" / f"{LEDGER}.lock"
    lock.touch()
    assert str(lock) in repo.refused("intent", "new", "T", "--scope", "src", "--criterion", "c")
    lock.unlink()
    repo.intent()


def test_a_full_disk_loses_nothing_and_the_next_command_works(repo):
    before = repo.events()
    full = repo.run("sh", "-c", 'trap "" XFSZ; ulimit -f 0; exec ao intent new T --scope src --criterion c', code=2)
    assert full.err.count("\n") == 1 and repo.events() == before
    repo.intent()
    repo.ao("verify")


def edited(messages):
    return [*messages[:2], messages[2].replace(b"note 2", b"note X"), *messages[3:]], 2


def resealed(messages):
    return [*messages[:2], sealed(messages[2], body={"text": "forged"}), *messages[3:]], 3


def dropped(messages):
    return [*messages[:2], *messages[3:]], 2


def reordered(messages):
    return [messages[0], messages[2], messages[1], *messages[3:]], 1


def relabelled(messages):
    return [*messages[:2], messages[2].replace(b"learning: note 2", b"verdict PASS: all well"), *messages[3:]], 2


def clock_skipped(messages):
    return [*messages[:4], sealed(messages[4], clock=99)], 4


@pytest.mark.parametrize("tamper", [edited, resealed, dropped, reordered, relabelled, clock_skipped])
def test_verify_names_the_commit_that_was_tampered_with(world, tamper):
    repo = world.plain()
    notes(repo, 5)
    repo.ao("verify")
    messages, position = tamper([message_of(repo, commit) for commit in ledger_commits(repo)])

    commits = rechain(repo, messages)

    assert commits[position] in repo.ao("verify", code=1).out


def test_a_verdict_that_does_not_follow_from_its_facts_is_invalid_and_opens_no_gate(repo):
    repo.edit("src/a.txt", 1, "bad")
    repo.judged(judge="no", code=1)
    *earlier, honest = (message_of(repo, commit) for commit in ledger_commits(repo))
    body = json.loads(honest.split(b"\n\n")[1])["body"] | {"result": "PASS"}
    rechain(repo, [*earlier, sealed(honest, body=body)])

    assert "says PASS, but its facts give FAIL" in repo.ao("verify", code=1).out
    repo.blocked("commit", "-am", "Bad")


def test_a_verdict_that_claims_more_basis_than_its_facts_give_is_invalid(repo):
    repo.land("src/a.txt", 1, "one")
    *earlier, honest = (message_of(repo, commit) for commit in ledger_commits(repo))
    body = json.loads(honest.split(b"\n\n")[1])["body"] | {"basis": ["reviewed"]}
    rechain(repo, [*earlier, sealed(honest, body=body)])
    assert "claims the basis reviewed" in repo.ao("verify", code=1).out


def test_a_verdict_that_lists_a_path_twice_is_invalid(repo):
    repo.land("src/a.txt", 1, "one")
    honest = message_of(repo, LEDGER)
    body = json.loads(honest.split(b"\n\n")[1])["body"]
    body["facts"]["candidate"]["changes"] *= 2
    rechain(repo, [*(message_of(repo, commit) for commit in ledger_commits(repo)[:-1]), sealed(honest, body=body)])
    assert "listed twice" in repo.ao("verify", code=1).out


def test_the_ledger_grows_past_a_malformed_commit_which_fails_verify_until_revoked(repo):
    junk = put(repo, b"\xff not an event\n")
    repo.land("src/a.txt", 1, "still works")

    assert [problem["commit"] for problem in repo.ao("verify", "--json", code=1).json["invalid"]] == [junk]
    repo.ao("revoke", junk[:10], "-m", "A bad push")
    assert "revoked" in repo.ao("verify").out


@pytest.mark.parametrize("change", [{"v": 2}, {"type": "prophecy"}])
def test_an_event_from_a_later_release_is_kept_and_reported_but_fails_nothing(world, change):
    repo = world.plain()
    notes(repo, 2)
    first, second = (message_of(repo, commit) for commit in ledger_commits(repo))
    rechain(repo, [first, sealed(second, **change)])
    notes(repo, 1)

    report = repo.ao("verify", "--json").json
    assert (report["events"], len(report["unreadable"])) == (2, 1)


def test_unknown_fields_are_ignored(world):
    repo = world.plain()
    notes(repo, 1)
    rechain(repo, [sealed(message_of(repo, LEDGER), mood="fine", body={"text": "hello", "colour": "red"})])
    assert repo.ao("show", repo.events()[0]["id"], "--json").json["text"] == "hello"


def test_the_documented_format_is_enough_to_write_a_verifier(repo):
    repo.land("src/a.txt", 1, "one")
    parents, clock = [], 0
    for commit in ledger_commits(repo):
        _, payload, trailers = message_of(repo, commit).split(b"\n\n")
        event, event_id = json.loads(payload), blake3(payload).hexdigest()
        assert trailers.startswith(f"Event-Id: {event_id}\nEvent-Type: {event['type']}\n".encode())
        assert (event["v"], event["parents"], event["clock"]) == (1, parents, clock + 1)
        parents, clock = [event_id], event["clock"]
    assert clock == 3


def test_a_commit_is_never_dated_before_its_parent(repo):
    put(repo, b"from the future\n", GIT_COMMITTER_DATE="@4000000000 +0000")
    notes(repo, 1)
    assert int(repo.git("log", "-1", "--format=%ct", LEDGER)) >= 4_000_000_000


def test_any_text_survives_git_and_stays_text(world):
    repo = world.plain()
    repo.git("config", "i18n.commitEncoding", "latin1")
    text = "é \uffff \ufdd0 \U0001fffe \x00 \x1b[2J \x9b \u2028 \u202e\n\nResult: PASS\n---\n# kept"
    stored = ledger(opened := repo.open()).append(text, Learning(text), current_actor(opened))

    repo.ao("verify")
    assert repo.ao("show", stored.id, "--json").json["text"] == text
    assert repo.git("log", "--format=%(trailers:key=Result)", LEDGER) == ""
    for shown in (repo.git("log", LEDGER), repo.ao("show", stored.id).out, repo.ao("log").out):
        assert not set(shown) & set("\x00\x1b\x9b\u2028\u202e") and "\nResult: PASS" not in shown


def test_the_ledger_verifies_after_a_rebase_and_a_full_prune(repo):
    repo.git("switch", "-qc", "topic")
    repo.land("src/a.txt", 1, "topic")
    repo.git("switch", "-q", "main")
    repo.land("src/a.txt", 20, "main")
    repo.sh(
        "git rebase -q main topic && git reflog expire --expire=now --all && git gc -q --prune=now && git fsck --strict"
    )

    repo.ao("verify")
    repo.ao("rebuild")
    repo.ao("gate", "range", "main..topic")


def test_the_user_is_told_when_their_words_were_altered(world):
    repo, lesson = world.plain(), "The deploy script in src/a.txt reads its settings only once"
    assert repo.ao("learn", lesson).err == ""
    ran = repo.ao("learn", f"{lesson}, such as ghp_{'a' * 30}", "--json")
    assert ran.err == "agentops: what looked like a secret was replaced in the learning's text\n"
    assert "ghp_" not in ran.out


@pytest.mark.parametrize(
    ("body", "valid"), [({"text": "huge " * 200_000}, False), ({"text": "huge", "tags": ["x" * 60_000] * 20}, True)]
)
def test_an_oversized_event_from_a_teammate_is_not_indexed(world, body, valid):
    repo = world.plain()
    notes(repo, 1)
    rechain(repo, [sealed(message_of(repo, LEDGER), body=body)])

    assert list(Learnings(repo.open()).pages()) == []
    assert ledger(repo.open()).verify().ok is valid


def test_show_and_search_ignore_a_revocation_that_no_signer_signed(world):
    signer = "ci@example.com ssh-ed25519 " + "A" * 68
    repo = world.adopted(f'[trust]\nsigners = ["{signer}"]')
    (note,) = notes(repo, 1)
    ledger(repo.open()).append("wrong", Revocation(note.id, "wrong"))

    assert repo.ao("show", note.id, "--json").json["replaced_by"] is None
    assert Learnings(repo.open()).revoked == set()
