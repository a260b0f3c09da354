"""The three ways in which the gate decides about a merge must agree: git, pygit2 and the look at added lines."""

import contextlib
import os
import random

from agentops.git.blobs import Blobs
from agentops.git.library_merge import LibraryMerger

LINES = [b"a\n", b"b\n", b"}\n", b"\n", b"dos\r\n", b"caf\xe9\n", b"\xf0\x9f\x99\x82\n"]


def edited(dice, lines):
    start = dice.randrange(len(lines) + 1)
    new = dice.choices([*LINES, b"new %d\n" % dice.randrange(3)], k=dice.randrange(3))
    return [*lines[:start], *new, *lines[start + dice.randrange(3) :]]


def test_git_and_the_library_merge_alike_and_invent_no_lines(repo, tmp_path_factory):
    dice, library = random.Random(1), LibraryMerger(str(tmp_path_factory.mktemp("objects")))
    opened, results = repo.open(), []
    for _ in range(150):
        lines = dice.choices(LINES, k=dice.randrange(16))
        sides = (lines, edited(dice, edited(dice, lines)), edited(dice, lines))
        base, ours, theirs = (b"".join(side)[: dice.choice([None, None, None, -1])] for side in sides)
        if len({base, ours, theirs}) < 3:
            continue
        with contextlib.closing(Blobs(opened)) as blobs:
            merged = blobs.merge(base, ours, theirs)
        assert merged == library.merge(base, ours, theirs)
        assert set((merged or b"").splitlines()) <= {*ours.splitlines(), *theirs.splitlines()}
        results.append(merged)
    assert 10 < results.count(None) < len(results) - 10


def test_blobs_are_read_after_one_that_is_missing_or_corrupt(repo):
    opened = repo.open()
    good, bad = (opened.text("hash-object", "-w", "--stdin", stdin=content) for content in (b"good\n", b"bad\n"))
    file = repo.path / ".git/objects" / bad[:2] / bad[2:]
    content = file.read_bytes()
    file.unlink()
    file.write_bytes(content[:-6])

    with contextlib.closing(Blobs(opened)) as blobs:
        found = [blobs.read(each) for each in ("0" * 39 + "1", opened.head(), "HEAD:src/a.txt", bad, good)]
    assert found == [None, None, None, None, b"good\n"]


def test_blobs_that_a_partial_clone_lacks_leave_no_files_open(world, ann):
    world.origin.git("config", "uploadpack.allowFilter", "true")
    lacking = ann.git("rev-parse", "HEAD:src/a.txt", "HEAD:.agentops.toml").split()
    partial = world.clone("partial", "--filter=blob:none", "--no-checkout", init=False)

    with contextlib.closing(Blobs(partial.open())) as blobs:
        open_before = len(os.listdir("/dev/fd"))
        assert [blobs.read(blob) for blob in lacking] == [None, None]
        # One reader may still be running, with its two pipes.
        assert len(os.listdir("/dev/fd")) <= open_before + 2
