"""Listing work items offline, and `ao status` on a large ledger."""

import random

from agentops.events.ledger import ledger
from agentops.events.work import Handoff, ItemEdit
from agentops.git.repo import Repo
from agentops.runtimes.identity import current_actor
from agentops.state.items import CHOICES
from benchmarks.harness import AO, PYTHON_START, Timed
from benchmarks.synth import NOUNS, VERBS

START = "Python's start"


def run(bench):
    count, folder = bench.large // 10, bench.repo(events=bench.large)
    repo = Repo.open(str(folder))
    ledger(repo).append_all([*_items(count), *_handoffs(count // 10)], current_actor(repo))
    bench.sh(folder, "ao intent new 'Raise a value' --scope src --criterion 'It is higher' && ao sync")
    bench.sh(folder, "echo 'value0 = 1' >> src/app.py && ao status")
    listed = len(bench.sh(folder, "ao item list").splitlines())
    for options in ([], ["--json"], ["--priority", "high", "--tag", "billing", "retry"]):
        what = f"`{' '.join(['ao item list', *options])}`, {listed:,} open items"
        bench.compare(what, Timed([*AO, "item", "list", *options], folder), START, PYTHON_START, most=15)
    what = f"`ao status` with an intent, an edit and a handoff, over {bench.large:,} events"
    bench.compare(what, Timed([*AO, "status"], folder), START, PYTHON_START, most=7)


def _items(count):
    """Each is tracked, and then triaged."""
    pick = random.Random(1)
    for number in range(1, count + 1):
        key, (noun, other) = f"github:acme/app#{number}", pick.sample(NOUNS, 2)
        title = f"{pick.choice(VERBS).capitalize()} the {noun} of the {other}"
        url = f"https://github.example.com/acme/app/issues/{number}"
        yield title, ItemEdit(key, title, "issue", "open", url)
        sized = {name: pick.choice(CHOICES[name]) for name in ("priority", "difficulty", "risk")}
        summary = f"The {noun} keeps a stale {other} after a restart, so the second request fails"
        yield title, ItemEdit(key, status="triaged", **sized, summary=summary, notes=summary * 5, tags=[noun, other])


def _handoffs(count):
    for number in range(count):
        yield "Half done", Handoff("Half done", ["Finish it"], branch="main" if number % 50 == 0 else f"work/{number}")
