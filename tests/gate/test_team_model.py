"""Random everyday git over several clones, against a model that knows only lines.

Each edit puts a new word on one of a few spaced lines. The model holds the line changes that were judged and
have not landed yet. It knows nothing of blobs, chains or merges.

Faults strike between the moves. They may cost no acknowledged event, and change no answer of the gate.
"""

import itertools
import os
import random
import shlex
import shutil

import pytest

from agentops.errors import AgentOpsError
from agentops.events.ledger import ledger
from agentops.gate import gate_range
from agentops.process.progress import Progress
from agentops.runtimes.identity import current_actor
from agentops.validation.validate import ValidationRequest, validate
from tests.world import tool

FILES = ("src/a.txt", "src/b.txt")
LINES = (1, 5, 9, 13, 17, 21, 25, 29)
MOVES = {"work": 8, "sneak": 1, "judge": 1, "amend": 2, "revert": 2, "squash": 2, "rebase": 4, "merge": 2, "push": 4}
SEEDS = range(int(os.environ.get("AGENTOPS_TEST_SEEDS", 3)))
FAULTS = ("kill", "odd_fetch", "damage_caches", "move_clone")
ODD_REFSPECS = ("+refs/agentops/*:refs/agentops/*", "+refs/agentops/ledger*:refs/agentops/ledger*")
# Stands in for git, and kills its caller after a given number of calls.
KILLER = """#!/bin/sh
{git} "$@"; code=$?
echo >>"$CALLS"
[ "$(wc -l <"$CALLS")" -eq "$KILL_AT" ] && kill -9 $PPID
exit $code
"""


class Team:
    def __init__(self, world, seed):
        self.world = world
        self.dice = random.Random(seed)
        self.clones = [world.team(), world.clone("bob"), world.clone("cat")]
        self.fresh = world.clone("fresh", init=False)
        self.judged = set()
        self.pushes = []
        self.acknowledged = set()
        self.fault_dice = random.Random(f"faults {seed}")
        self.words = (f"word {number}" for number in range(10_000))
        world.guard_origin()

    def lines(self, clone, revision):
        texts = {name: clone.git("show", f"{revision}:{name}") if revision else clone.read(name) for name in FILES}
        return {(name, line): text.split("\n")[line - 1] for name, text in texts.items() for line in LINES}

    def net(self, clone, revision):
        before, after = self.lines(clone, clone.git("merge-base", "HEAD", "origin/main")), self.lines(clone, revision)
        return {(place, before[place], after[place]) for place in before if before[place] != after[place]}

    def edit(self, clone):
        for name in self.dice.sample(FILES, self.dice.randint(1, 2)):
            clone.edit(name, self.dice.choice(LINES), next(self.words))

    def judge(self, clone):
        repo = clone.open()
        try:
            validate(repo, current_actor(repo), ValidationRequest(title="Work", judge="yes"), Progress())
            self.acknowledged.add(next(ledger(repo).events()).id)
        except AgentOpsError as error:
            assert "nothing to judge" in str(error)
        self.judged |= self.net(clone, None)
        clone.honest = True

    def work(self, clone, *options):
        self.edit(clone)
        self.judge(clone)
        clone.git("commit", "-qam", "Work", *options)

    def sneak(self, clone):
        self.edit(clone)
        clone.sneak()
        clone.honest = False

    def amend(self, clone):
        if clone.git("rev-list", "--no-merges", "origin/main..HEAD", "--not", "HEAD^@"):
            self.work(clone, "--amend", "--allow-empty")

    def revert(self, clone):
        recent = clone.git("rev-list", "--no-merges", "-3", "HEAD", "--", "src").split()[:-1]
        if not recent or clone.run("git", "revert", "-n", self.dice.choice(recent), code=None).code:
            clone.git("reset", "-q", "--hard")
        elif self.dice.random() < 0.6:
            self.judge(clone)
            clone.git("commit", "-qm", "Revert", "--allow-empty")
        else:
            clone.git("commit", "-qm", "Revert", "--allow-empty", "--no-verify")
            clone.honest = False

    def squash(self, clone):
        clone.git("reset", "-q", "--soft", clone.git("merge-base", "HEAD", "origin/main"))
        clone.git("commit", "-qm", "Squash", "--allow-empty", *([] if self.is_honest(clone) else ["--no-verify"]))

    def rebase(self, clone):
        self.catch_up(clone, "rebase")

    def merge(self, clone):
        self.catch_up(clone, "merge", "--no-edit", *([] if self.is_honest(clone) else ["--no-verify"]))

    def catch_up(self, clone, way, *options):
        clone.git("fetch", "-q")
        if (ran := clone.run("git", way, *options, "origin/main", code=None)).code:
            assert "CONFLICT" in ran.text, ran.text
            clone.sh(f"git {way} --abort && git reset -q --hard origin/main")
            clone.honest = True

    def push(self, clone):
        self.dice.choice([self.rebase, self.merge])(clone)
        old, net = clone.git("rev-parse", "origin/main"), self.net(clone, "HEAD")
        ran = clone.run("git", "push", code=None)
        assert ran.code == 0 or ("agentops: push blocked" in ran.text and "remote:" not in ran.text), ran.text
        assert ran.code or net <= self.judged, f"unjudged content reached the trunk: {net - self.judged}"
        assert not (ran.code and self.is_honest(clone)), f"judged work was blocked: {ran.text}"
        assert self.fresh_clone_allows(clone, old) == (ran.code == 0)
        if not ran.code:
            self.judged -= net
            clone.honest = True
        if net:
            self.pushes.append(ran.code == 0)

    def kill(self, clone):
        self.world.here.write("killer/git", KILLER.format(git=shlex.quote(shutil.which("git"))), executable=True)
        self.world.here.write("killer/calls", "")
        killer = {"CALLS": self.world.folder / "killer/calls", "KILL_AT": self.fault_dice.randint(3, 24)}
        path = f"{self.world.folder / 'killer'}:{os.environ['PATH']}"
        lesson = f"The loader of src/a.txt stops at byte {self.fault_dice.randrange(10**6)} of a line"
        command = self.fault_dice.choice([["sync"], ["learn", lesson]])
        ran = clone.ao(*command, "--json", code=None, PATH=path, **killer)
        assert ran.code in (0, -9), ran.text
        if ran.code == 0 and command[0] == "learn":
            self.acknowledged.add(ran.json["id"])

    def odd_fetch(self, clone):
        clone.git("fetch", "-q", "--prune", "origin", self.fault_dice.choice(ODD_REFSPECS))
        if self.fault_dice.random() < 0.5:
            clone.sh("git reflog expire --expire=now --all && git prune")
            # One more fetch would wipe the last sign that no person moved the ref. test_fetch.py has that case.
            ledger(clone.open()).state()

    def damage_caches(self, clone):
        for file in sorted(clone.path.glob(".git/agentops/cache/*")):
            content = bytearray(file.read_bytes())
            start = self.fault_dice.randrange(len(content) + 1)
            content[start : start + 512] = self.fault_dice.choice([bytes(512), b"", self.fault_dice.randbytes(512)])
            file.write_bytes(content)

    def move_clone(self, clone):
        clone.path = clone.path.rename(f"{clone.path} moved")

    def is_honest(self, clone):
        return getattr(clone, "honest", True)

    def fresh_clone_allows(self, clone, old):
        """It has only what was published: the ledger, the trunk, and the tip that was pushed."""
        ledger(clone.open()).sync()
        self.fresh.git("fetch", "-q", str(clone.path), "+HEAD:refs/heads/proposed")
        ledger(repo := self.fresh.open()).sync(send=False)
        return gate_range(repo, old, repo.commit("proposed")).allowed


def use_sha256_and_reftable(world):
    world.install(tool("git", "conda/bin"))
    world.here.git("config", "--global", "init.defaultObjectFormat", "sha256")
    world.here.git("config", "--global", "init.defaultRefFormat", "reftable")


@pytest.mark.slow
@pytest.mark.parametrize("seed", SEEDS)
def test_no_unjudged_content_lands_and_no_judged_work_is_blocked(world, seed):
    if seed % 3 == 2:
        use_sha256_and_reftable(world)
    team = Team(world, seed)
    faults = itertools.cycle(FAULTS)
    for move in team.dice.choices(list(MOVES), list(MOVES.values()), k=50):
        clone = team.dice.choice(team.clones)
        print(clone.path.name, move)
        getattr(team, move)(clone)
        if team.fault_dice.random() < 0.3:
            fault = next(faults)
            print(clone.path.name, fault)
            getattr(team, fault)(clone)
    for clone in team.clones:
        team.rebase(clone)
        team.work(clone)
        team.push(clone)
    assert sum(team.pushes) >= 3
    published = ledger(world.origin.open())
    assert team.acknowledged <= {event.id for event in published.events()}
    assert published.verify().ok
