"""Each command that no other suite times, at every ledger size. Then the two that read the whole ledger."""

import itertools
import json
import shlex

from agentops.events.ledger import LEDGER_REF
from benchmarks.harness import AO, PYTHON_START, Timed

JUDGE = """
import json, sys
criteria = json.load(sys.stdin)["intent"]["criteria"]
answers = [dict(id=c["id"], result="PASS", reason="fine", evidence=["src/notes.txt:1"]) for c in criteria]
print(json.dumps({"criteria": answers, "findings": []}))
"""
PLAN = {
    "title": "Fix",
    "scope": ["src"],
    "criteria": [{"text": "Fix", "check": "grep fixed src/fix.txt"}],
    "steps": ["Fix"],
}
WORKER = f"case $AGENTOPS_PHASE in plan) echo '{json.dumps(PLAN)}';; implement) echo fixed > src/fix.txt;; esac"
POLICY = f"""
[judges.quick]
command = {json.dumps([PYTHON_START[0], "-ISc", JUDGE])}
[workers.quick]
command = {json.dumps(["sh", "-c", WORKER])}
"""
GOALS = "goals:\n  - {id: fixed, description: It is fixed, check: grep -q fixed src/fix.txt, weight: 5}\n"
PREPARE = """
    git add -A && ao waive -m Policy && git commit -qm Policy && git push -q --no-verify
    ao learn 'The webhook queue drops an upload after 8 retries' --path src/app.py
    ao item new 'Retire the old limiter' && ao handoff new 'The retry is half done'
    ao intent new 'Retry' --scope src --check 'grep -q retry src/notes.txt' && echo retry > src/notes.txt
    ao validate
"""
EDIT = "echo edit {n} >> src/notes.txt"
UNPROVEN = """
    echo 'value = "{n}"' >> src/app.py
    AGENTOPS_CONTEXT=agent ao validate -m Edit --judge none --json || [ $? = 3 ]
"""
FIX = "ao intent new Fix --scope src --check 'grep fixed src/fix.txt' --json"
ANSWER = {"criteria": [{"id": "c1", "result": "PASS", "evidence": ["src/notes.txt:1"]}]}
# The command, shell text to run untimed before it, its exit code, and its target. {n} counts the runs.
COMMANDS = (
    ("--help", "", 0, None),
    ("init", "", 0, None),
    ("status", "", 0, 7),
    ("log -n 20", "", 0, 10),
    ("log -n 20 --type verdict --type learning", "", 0, None),
    ("log -n 20 --type verdict --path src/app.py", "", 0, None),
    ("show {learning}", "", 0, None),
    ("intent list -n 20", "", 0, None),
    ("intent show", "", 0, None),
    ("check", "", 0, None),
    ("gate commit", "git add -A", 0, None),
    ("gate push", "", 0, None),
    ("validate", EDIT, 0, None),
    ("validate --judge quick", EDIT, 0, None),
    ("council --judge quick", EDIT, 0, None),
    ("review {printed} --answer {notes}/answer.json", UNPROVEN, 0, None),
    ("review --request {printed}", UNPROVEN, 0, None),
    ("review --list", "", 0, None),
    ("waive -m Urgent", EDIT, 0, None),
    ("revoke {printed} -m Wrong", f"{EDIT} && ao waive -m Urgent --json", 0, None),
    ("intent new 'Step {n}' --scope src --check false", "", 0, None),
    ("intent close", "ao intent new Step --scope src --check false", 0, None),
    ("sync", "", 0, None),
    ("doctor", "ao sync", 0, None),
    ("learn 'Reset the webhook cursor before batch {n}' --path src/app.py", "", 0, None),
    ("search 'webhook upload'", "", 0, 7),
    ("inject 'webhook upload'", "", 0, 12),
    ("knowledge cite {learning}", "", 0, None),
    ("knowledge feedback {learning} --helpful", "", 0, None),
    ("knowledge pool list", "", 0, None),
    ("knowledge retro", "", 0, None),
    ("knowledge health", "", 0, None),
    ("item new 'Task {n}'", "", 0, None),
    ("item list", "", 0, None),
    ("handoff new 'Step {n} is done'", "", 0, None),
    ("handoff list", "", 0, None),
    ("template list", "", 0, None),
    ("template render triage --item {printed}", "ao item new 'Task {n}' --json", 0, None),
    ("import {notes}/{n}.md", "echo 'Reset the lease cursor before batch {n} of sync.py' > {notes}/{n}.md", 0, None),
    ("goals measure", "git reset -q --hard", 1, None),
    ("rpi start {printed} --worker quick", FIX, 0, None),
    ("rpi status", "", 0, None),
    ("crank --dry-run {printed}", "ao intent new Plan --scope src --check false --json", 0, None),
    ("evolve --worker quick --max-cycles 1", "", 0, None),
    ("run triage --dry-run --item {printed}", "ao item new 'Task {n}' --json", 0, None),
    ("completion bash", "", 0, None),
    ("demo", "", 0, None),
    ("setup claude", "", 0, None),
)


def run(bench):
    (bench.folder / "learnings").mkdir()
    (bench.folder / "learnings/answer.json").write_text(json.dumps(ANSWER))
    repos = [prepared(bench, events) for events in bench.sizes]
    for command, before, code, most in COMMANDS:
        timed = tuple(repeatable(bench, repo, command, before, code) for repo in repos)
        bench.compare(label(command), timed, "Python's start", PYTHON_START, most, runs=21 if most else 4)

    log = Timed(["git", "log", "--format=%B", LEDGER_REF], repos[-1])
    for command, most in (("verify", 2.5), ("rebuild", 7)):
        timed = tuple(Timed([*AO, command], repo) for repo in repos)
        bench.compare(f"`ao {command}`", timed, "`git log` of the largest ledger", log, most, runs=3)
        bench.memory(f"`ao {command}`", timed[-1], 300)
    report_cache_size(bench, repos[-1], bench.large)
    unpublished = Timed([*AO, "status"], prepared(bench, bench.large, publish=False))
    bench.compare(f"`ao status`, {bench.large:,} events unpublished", unpublished, "Python's start", PYTHON_START, 7)


def label(command):
    words = itertools.takewhile(lambda word: word[0] not in "'{", command.split())
    return f"`ao {' '.join(words)}`"


def report_cache_size(bench, repo, events):
    cache, packed = (_megabytes(repo / ".git" / folder) for folder in ("agentops/cache", "objects/pack"))
    against = f"the packed ledger ({packed:,.0f} MB)"
    bench.report(f"the cache of {events:,} events", f"{cache:,.0f} MB", against, cache / packed, 1)


def _megabytes(folder):
    return sum(file.stat().st_size for file in folder.iterdir()) / 2**20


def prepared(bench, events, publish=True):
    repo = bench.repo(events)
    with (repo / ".agentops.toml").open("a") as policy:
        policy.write(POLICY)
    (repo / "GOALS.yaml").write_text(GOALS)
    bench.sh(repo, PREPARE)
    if publish:
        # As if the team had the synthetic events already. Sending them would take minutes.
        bench.sh(repo, f"cp .git/objects/pack/* {repo}.git/objects/pack/ && ao sync")
    return repo


def repeatable(bench, repo, command, before, code):
    """`{printed}` is the id that the shell text printed."""
    learning = json.loads(bench.sh(repo, "ao log -n 1 --type learning --json"))["id"]
    timed, numbers = Timed([], repo, code=code), itertools.count()

    def next_run():
        values = {"n": f"{repo.name}-{next(numbers)}", "learning": learning, "notes": bench.folder / "learnings"}
        said = bench.sh(repo, before.format(**values))
        values["printed"] = json.loads(said)["id"] if "{printed}" in command else ""
        timed.argv = [*AO, *shlex.split(command.format(**values))]

    timed.before = next_run
    return timed
