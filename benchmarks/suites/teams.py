"""A long range, and syncing a few events into a small ledger and a large one."""

import itertools
import random

from agentops.events.intent import Criterion, Intent
from agentops.events.ledger import LEDGER_REF, ledger
from agentops.events.rule import verdict_on
from agentops.events.verdict import Candidate, CheckRun, Facts
from agentops.git import changes
from agentops.git.repo import Repo
from agentops.runtimes.identity import current_actor
from agentops.store.event import fingerprint
from benchmarks.harness import AO, PYTHON_START, Timed
from benchmarks.synth import synthesise

# What a CI job does before the gate. The ledger's objects stay, so that nothing is downloaded again.
FIRST_SYNC = """rm -rf .git/agentops
git for-each-ref --format='delete %(refname)' refs/agentops | git update-ref --stdin
ao sync --fetch"""


def run(bench):
    count = 50 if bench.quick else 1000
    repo = bench.repo(bench.large, files=1000)
    judge_each(repo, write_commits(bench, repo, count))
    bench.sh(repo, "ao rebuild")
    span = "origin/main..long"
    commands = [Timed([*AO, "gate", "range", span], repo), Timed(["git", "log", "--raw", span], repo), PYTHON_START]
    ours, log, start = bench.medians(commands, 9)
    against = f"`git log --raw` plus Python's start ({(log + start) * 1000:,.0f} ms)"
    bench.report(f"`ao gate range`, {count:,} commits", f"{ours * 1000:,.0f} ms", against, ours / (log + start), 10)
    whole_log = Timed(["git", "log", "--format=%B", LEDGER_REF], repo)
    for what, commits in (("5 commits", "long~5..long"), (f"{count:,} commits", span)):
        cold = Timed([*AO, "gate", "range", commits], repo, before=lambda: bench.sh(repo, "rm -rf .git/agentops"))
        bench.compare(f"`ao gate range` with no cache, {what}", cold, "`git log` of the ledger", whole_log, 2, runs=5)
    bench.sh(repo, "ao sync")
    ci = [*AO, "gate", "ci", "long~5..long"]
    for what, script in (("after a first `ao sync --fetch`", FIRST_SYNC), ("with no cache", "rm -rf .git/agentops")):
        cold = Timed(ci, repo, before=lambda script=script: bench.sh(repo, script))
        bench.compare(f"`ao gate ci` {what}, 5 commits", cold, "`git log` of the ledger", whole_log, 2, runs=3)

    small, large = (syncing(bench, events) for events in (1000, bench.large))
    for way, position in (("sends", 0), ("receives", 1)):
        what = f"`ao sync` {way} 10 events, ledger of {bench.large:,}"
        bench.compare(what, large[position], "ledger of 1,000", small[position], 1.2, runs=9)


def write_commits(bench, repo, count):
    """Each commit edits up to three files, and a third of them edit the same hot file."""
    dice, script = random.Random(7), []
    for number in range(count):
        script += ["commit refs/heads/long", f"committer Bench <bench@example.com> {1_800_000_000 + number} +0000"]
        script += ["data 4", "Edit", *(["from refs/heads/main"] if number == 0 else [])]
        names = [f"lib/{each // 100}/{each}.txt" for each in dice.sample(range(1000), dice.randint(1, 3))]
        for name in names + ["src/app.py"] * (number % 3 == 0):
            script += [f"M 100644 inline {name}", "data <<END", f"{name} {number}", "END"]
    bench.sh(repo, "git fast-import --quiet", "\n".join([*script, ""]).encode())
    return bench.sh(repo, "git rev-list --reverse main^..long").split()


def judge_each(folder, commits):
    repo = Repo.open(str(folder))
    actor = current_actor(repo)
    edits = [(base, changes.between(repo, base, commit)) for base, commit in itertools.pairwise(commits)]
    check = CheckRun("make test", fingerprint("make test"), "passed", "c1", red_before=True)

    def fill(batch):
        for base, changed in edits:
            intent = batch.add("Edit", Intent("Edit", ["**"], [Criterion("c1", check=check.command)]))
            facts = Facts(Candidate(list(changed.values()), base, commits[0]), [actor.context], ["c1"], [check])
            batch.add("Edit", verdict_on(intent.id, facts))

    ledger(repo).append_batch(fill, actor)


def syncing(bench, events):
    """One clone that has 10 events to send, and another that has 10 to receive."""
    writer = bench.repo(events)
    reader = writer.with_name(f"{writer.name}-reader")
    bench.sh(writer, f"ao sync && git clone -q file://{writer}.git {reader} && cd {reader} && ao init")

    def write_and_publish():
        synthesise(writer, 10)
        bench.sh(writer, "ao sync")

    send = Timed([*AO, "sync"], writer, before=lambda: synthesise(writer, 10))
    return send, Timed([*AO, "sync"], reader, before=write_and_publish)
