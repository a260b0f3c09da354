"""The commit hook's shell lines let through only what the gate itself would."""

import contextlib
import random
import shutil

import pytest

from agentops import gate
from agentops.errors import AgentOpsError
from agentops.evidence.candidates import Source
from agentops.git import trees
from agentops.git.remotes import FETCHED
from agentops.install import remembered_answer
from agentops.validation import overrides
from tests.world import LEDGER

NOTE = ".git/agentops-install/answer"
ASKED_THE_GATE = 9


@pytest.fixture
def no_python(world):
    """Settings under which the hook fails in its own way as soon as it starts Python."""
    world.here.write("stand-in/python", f"#!/bin/sh\nexit {ASKED_THE_GATE}\n", executable=True)
    world.here.write("stand-in/agentops", "")
    python = world.folder / "stand-in/python"
    return {"GIT_CONFIG_COUNT": 1, "GIT_CONFIG_KEY_0": "agentops.python", "GIT_CONFIG_VALUE_0": python}


def is_remembered(clone, no_python, **env):
    hook = clone.git("rev-parse", "--path-format=absolute", "--git-path", "hooks/pre-commit")
    ran = clone.run(hook, code=None, **no_python, **env)
    assert ran.code in (0, ASKED_THE_GATE)
    assert ran.text == ""
    return ran.code == 0


def test_the_commit_after_a_pass_starts_no_python_and_the_push_still_asks_the_gate(world, no_python):
    ann = world.team()
    ann.edit("src/a.txt", 1, "judged")
    ann.judged()
    ann.git("commit", "-qam", "Judged", **no_python)
    ann.git("push", "-q", code=1, **no_python)
    ann.git("push", "-q")


def test_any_difference_is_left_to_the_gate(world, no_python):
    ann = world.adopted()
    ann.edit("src/a.txt", 1, "judged")
    verdict = ann.judged()
    ann.git("add", "-A")
    tip, note = ann.tip(), ann.read(NOTE)
    assert is_remembered(ann, no_python)
    assert not is_remembered(ann, no_python, AGENTOPS_BORROWED_LEDGER=tip)

    differences = [
        ("git update-index --chmod=+x src/a.txt", "git update-index --chmod=-x src/a.txt"),
        ("git rm -q --cached src/b.txt && git add -N src/b.txt", "git add src/b.txt"),
        (f"git update-index --add --cacheinfo 160000,{tip},module", "git update-index --force-remove module"),
        ("git rev-parse HEAD^ > .git/MERGE_HEAD", "rm .git/MERGE_HEAD"),
        ("git rev-parse HEAD > .git/shallow", "rm .git/shallow"),
        ("git reset -q --soft HEAD^", "git reset -q --soft HEAD@{1}"),
        (f"git update-ref {FETCHED}/branch {tip}", f"git update-ref -d {FETCHED}/branch"),
    ]
    ann.git("config", "diff.ignoreSubmodules", "all")
    for make, undo in differences:
        ann.sh(make)
        assert not is_remembered(ann, no_python), make
        ann.sh(undo)
        assert is_remembered(ann, no_python), undo

    lines = note.splitlines(keepends=True)
    for damaged in ("", lines[0] + "\n", "".join(lines[:-1]), "".join(["--\n", *lines[1:]])):
        ann.write(NOTE, damaged)
        assert not is_remembered(ann, no_python), damaged
    ann.write(NOTE, note)

    ann.sh(f"git update-ref refs/older {tip}^ && git update-ref refs/old {tip}")
    ann.ao("revoke", verdict["id"], "-m", "Wrong")
    ann.sh(f"git fetch -q . +refs/older:{LEDGER} && git fetch -q . +refs/old:{LEDGER}")
    assert ann.tip() == tip
    assert "revoked" in ann.blocked("commit", "-m", "Revoked")


class Steps:
    """What may happen in a clone between a verdict and a commit."""

    def __init__(self, clone, seed):
        self.clone = clone
        self.random = random.Random(seed)
        self.waivers = []
        self.tips = []

    def edit(self):
        self.clone.edit(self.random.choice(["src/a.txt", "src/b.txt"]), 1, self.random.choice("xyz"))
        self.clone.git("add", "-A")

    def cover(self):
        self.edit()
        with contextlib.suppress(AgentOpsError):  # The edit may have changed nothing.
            self.waivers.append(overrides.waive(self.clone.open(), "Covered", Source()).id)
            self.tips.append(self.clone.tip())
        self.remember()

    def remember(self):
        repo = self.clone.open()
        remembered_answer.remember(repo, trees.index_tree(repo))

    def revoke(self):
        if self.waivers:
            overrides.revoke(self.clone.open(), self.waivers.pop(), "Wrong")

    def fetch_an_older_ledger_over_ours(self):
        if self.tips:
            self.clone.git("update-ref", "refs/old", self.tips[-1])
            self.clone.git("fetch", "-q", ".", f"+refs/old:{LEDGER}")

    def commit(self):
        self.clone.git("commit", "-qm", "Step", "--no-verify", "--allow-empty")

    def move_head(self):
        self.clone.git("reset", "-q", "--soft", self.random.choice(self.clone.git("rev-list", "HEAD").split()[:-1]))

    def undo_in_a_commit(self):
        self.clone.sh("git commit -qm Done --no-verify --allow-empty && git checkout -q HEAD^ -- src")
        self.clone.sh("git commit -qm Undone --no-verify --allow-empty && git checkout -q HEAD^ -- src")

    def unstage(self):
        self.clone.git("reset", "-q", "--", "src/a.txt")

    def drop_the_cache(self):
        shutil.rmtree(self.clone.path / ".git/agentops/cache", ignore_errors=True)


@pytest.mark.parametrize("seed", range(2))
def test_the_shell_and_the_gate_never_disagree(world, no_python, seed):
    ann = world.adopted()
    steps = Steps(ann, seed)
    choices = [name for name in vars(Steps) if not name.startswith("_")] + ["cover"] * 3
    outcomes = set()
    for name in steps.random.choices(choices, k=45):
        getattr(steps, name)()
        # The shell goes first, since the gate repairs a ledger that a fetch has moved.
        outcome = (is_remembered(ann, no_python), gate.gate_commit(ann.open()).allowed)
        assert outcome != (True, False), name
        outcomes.add(outcome)
    assert outcomes == {(True, True), (False, True), (False, False)}
