import contextlib
import multiprocessing
import os
import random
import re
import shutil
import sqlite3
import zlib
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest

from agentops.events.ledger import DEFINITION, ledger
from agentops.events.verdict import Candidate, Revocation, Waiver
from agentops.gate import gate_commit
from agentops.git.changes import Change
from agentops.git.repo import Repo
from agentops.runtimes.identity import current_actor
from agentops.state import upkeep
from agentops.state.event_index import EventIndex, Filter
from agentops.state.memo import Memo
from agentops.state.verdict_index import VerdictIndex
from agentops.store import postings, relay
from agentops.store.read import Entry
from agentops.store.seal import Seal
from benchmarks.synth import Synthesiser
from tests.state.test_verdict_index import answers
from tests.world import LEDGER

PAGE = 16_384  # Of the verdict index.


def contents(repo):
    """What the core projections say about every event and path."""
    with contextlib.closing(EventIndex(repo)) as events, contextlib.closing(VerdictIndex(repo)) as verdicts:
        summaries = list(events.select(Filter()))
        on_paths = {path: list(events.select(Filter(path=path))) for path in events.paths()}
        ids = [each.id for each in summaries]
        return summaries, list(events.commits_in_order()), on_paths, answers(verdicts, ids)


@pytest.mark.parametrize("seed", range(5))
def test_a_rebuilt_projection_equals_the_incremental_one(world, seed):
    clone, dice = world.plain(), random.Random(seed)
    repo = clone.open()
    actor, set_aside = current_actor(repo), []
    synthesiser = Synthesiser(actor, 100, seed)
    for _ in range(14):
        move = dice.choice(["append", "append", "append", "revoke", "diverge", "join"])
        if move == "revoke" and (verdict := EventIndex(repo).latest(Filter(["verdict"]))):
            ledger(repo).append("wrong", Revocation(verdict.id, "wrong"), actor)
        elif move == "diverge" and (tip := ledger(repo).tip()):
            set_aside.append(tip)
            older = repo.resolve(f"{tip}~{dice.randint(1, 9)}")
            clone.git("update-ref", *([LEDGER, older] if older else ["-d", LEDGER]))
        elif move == "join" and set_aside:
            ledger(repo).join(set_aside.pop())
        else:
            ledger(repo).append_batch(lambda batch: synthesiser.fill(batch, dice.randint(1, 8)), actor)
        if dice.random() < 0.7:
            contents(repo)
    for tip in set_aside:
        ledger(repo).join(tip)

    incremental = contents(repo)
    upkeep.rebuild(repo)

    assert all(incremental)
    assert contents(repo) == incremental


def test_a_rebuild_hands_every_type_of_event_to_its_second_process_unchanged(world):
    repo = world.plain().open()
    for bundle in sorted((Path(__file__).parents[2] / "fixtures").glob("*.bundle")):
        repo.run("fetch", str(bundle), f"+{LEDGER}:{LEDGER}")
        entries = list(ledger(repo).reader.entries([repo.resolve(LEDGER)]))
        entries.append(Entry("0" * 40, None, "forged", invalid=True))
        ours, theirs = multiprocessing.Pipe()
        with ours, theirs, ThreadPoolExecutor(1) as pool:
            received = pool.submit(list, relay.receive(DEFINITION, theirs))
            assert list(relay.send(iter(entries), ours)) == entries
            assert received.result() == entries
        assert len(entries) > 1


def deleted(file):
    shutil.rmtree(file.parent, ignore_errors=True)


def overwritten(file):
    file.write_bytes(b"not a database" * 100)


def cut_short(file):
    os.truncate(file, 5000)


def rotten_inside(file):
    with file.open("r+b") as opened:
        opened.seek(4096)
        opened.write(b"\xff" * (file.stat().st_size - 4096))


def emptied_of_tables(file):
    with sqlite3.connect(file) as db:
        db.executescript("DROP TABLE IF EXISTS records; DROP TABLE IF EXISTS events")
    db.close()


def test_deleting_or_corrupting_the_cache_changes_no_answer(repo):
    repo.edit("src/a.txt", 1, "judged")
    repo.judged()
    repo.edit("src/b.txt", 1, "not judged")
    repo.git("add", "-A")
    expected = repo.events(), repo.ao("gate", "commit", "--json", code=1).json
    for damage in (deleted, overwritten, cut_short, rotten_inside, emptied_of_tables):
        for file in list(repo.path.glob(".git/agentops/cache/*.sqlite")):
            damage(file)
        assert (repo.events(), repo.ao("gate", "commit", "--json", code=1).json) == expected, damage


def test_a_git_directory_that_cannot_be_written_can_still_be_read(world):
    clone = world.adopted()
    intent = clone.intent()
    clone.edit("src/a.txt", 1, "judged")
    clone.judged()
    clone.git("add", "-A")
    # Permissions do not stop root, but a file in the folder's place does.
    shutil.rmtree(clone.path / ".git/agentops")
    clone.write(".git/agentops", "")

    assert intent in [event["id"] for event in clone.events()]
    assert clone.ao("gate", "commit", "--json").json["covered"]


def test_a_stale_cache_that_cannot_be_written_catches_up_in_memory(repo, monkeypatch):
    first = repo.intent("First")
    repo.events()
    second = repo.intent("Second")
    waiver = Waiver("why", Candidate([Change("src/a.txt")]))
    waiver_id = ledger(repo.open()).append("why", waiver, current_actor(repo.open())).id
    connect = sqlite3.connect

    def read_only(file, **options):
        return connect(file if file == ":memory:" else f"file:{file}?mode=ro", uri=True, **options)

    monkeypatch.setattr(sqlite3, "connect", read_only)
    assert [each.id for each in EventIndex(Repo.open(str(repo.path))).select(Filter(["intent"]))] == [second, first]
    assert VerdictIndex(repo.open()).get(waiver_id)


def cache_with_a_revoked_pass(repo):
    repo.edit("src/a.txt", 1, "revoked")
    repo.ao("revoke", repo.judged()["id"], "-m", "Wrong")
    repo.git("add", "-A")
    index = VerdictIndex(repo.open())
    index.refresh()
    index.close()
    return Path(index.file)


def test_a_revocation_that_is_edited_out_of_every_file_still_blocks(repo):
    file = cache_with_a_revoked_pass(repo)
    times = os.stat(file)
    with contextlib.closing(sqlite3.connect(file, isolation_level=None)) as db:
        bucket = postings.bucket_of(f"revocation {VerdictIndex(repo.open()).revocation_targets()[0]}")
        assert db.execute("DELETE FROM buckets WHERE number = ?", (bucket,)).rowcount == 1
        assert db.execute("DELETE FROM checksums WHERE bucket = ?", (bucket,)).rowcount == 1
    os.utime(file, ns=(times.st_atime_ns, times.st_mtime_ns))
    assert not gate_commit(repo.open()).allowed


def test_rot_that_leaves_no_trace_in_the_file_system_turns_no_block_into_a_pass(repo, monkeypatch):
    file = cache_with_a_revoked_pass(repo)
    monkeypatch.setattr(Seal, "is_intact", lambda seal: all(map(os.path.exists, seal._files)))
    sound, dice = file.read_bytes(), random.Random(1)
    (target,) = VerdictIndex(repo.open()).revocation_targets()
    posting = (zlib.crc32(f"revocation {target}".encode()) & 0xFFFF).to_bytes(2)
    telling = b"|".join(map(re.escape, (bytes.fromhex(target), posting)))
    sectors = {start: bytes(512) for start in range(0, len(sound), PAGE)}
    bits = {
        found.start(): bytes([sound[found.start()] ^ 1 << dice.randrange(8)]) for found in re.finditer(telling, sound)
    }
    for start, rot in (sectors | bits).items():
        file.write_bytes(sound[:start] + rot + sound[start + len(rot) :])
        assert not gate_commit(repo.open()).allowed, start


def test_a_page_that_the_disk_never_wrote_turns_no_block_into_a_pass(repo, monkeypatch):
    repo.edit("src/a.txt", 1, "revoked")
    passed = repo.judged()["id"]
    repo.git("add", "-A")
    file = Path(VerdictIndex(repo.open()).file)
    before = file.read_bytes()
    repo.ao("revoke", passed, "-m", "Wrong")
    assert not gate_commit(repo.open()).allowed
    after = file.read_bytes()
    monkeypatch.setattr(Seal, "is_intact", lambda seal: all(map(os.path.exists, seal._files)))

    for start in range(0, len(before), PAGE):
        file.write_bytes(after[:start] + before[start : start + PAGE] + after[start + PAGE :])
        assert not gate_commit(repo.open()).allowed, start


def test_a_memo_that_has_rotted_is_a_miss(world):
    memo = Memo(world.plain().open())
    memo.put("signature", "commit", b"good")
    assert memo.get("signature", "commit") == b"good"
    memo.rows("UPDATE memo SET value = ?", b"gooe")
    assert memo.get("signature", "commit") is None


def test_rebuild_names_a_disk_that_is_full_or_cannot_be_written(repo):
    # Without -B, Python would leave its own compiled files cut short.
    full = repo.run("sh", "-c", 'trap "" XFSZ; ulimit -f 8; exec python -B -m agentops rebuild', code=2)
    assert "cannot be written" in full.err
    shutil.rmtree(repo.path / ".git/agentops")
    repo.write(".git/agentops", "")
    assert "cannot be written" in repo.refused("rebuild")
