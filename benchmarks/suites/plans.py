"""Plans of many tasks, many reviews that wait, and long text for the guard and the scrubber."""

import itertools
import json

from benchmarks.harness import AO, PYTHON_START, Timed

START = "Python's start"


def run(bench):
    for tasks in (12, 20 if bench.quick else 200):
        _plan(bench, tasks)
    _reviews(bench, 5 if bench.quick else 30)
    _long_text(bench)


def _plan(bench, tasks):
    repo, plan, rounds = bench.repo(), bench.folder / "plan.md", itertools.count()

    def write():
        """An intent that says the same would be used again."""
        boxes = f"- [ ] It returns {next(rounds)}\n" * 10
        plan.write_text("".join(f"## Task {n}: Add m{n}\nFiles: `src/m{n}.py`\n{boxes}\n" for n in range(tasks)))

    split = Timed([*AO, "intent", "new", "--file", str(plan), "--split"], repo, before=write)
    bench.compare(f"`ao intent new --file --split`, {tasks} tasks", split, START, PYTHON_START, runs=1)
    waves = Timed([*AO, "crank", "--dry-run"], repo)
    bench.compare(f"`ao crank --dry-run`, {tasks} intents", waves, START, PYTHON_START, runs=3)


def _reviews(bench, count):
    repo = bench.repo()
    for number in range(count):
        bench.sh(repo, f"git switch -qc topic{number} main && echo 'value = 1' > src/m{number}.py")
        bench.sh(repo, f"ao validate -m 'Add m{number}' || true; ao review --request; git add -A; git commit -qm Add")
    again = Timed([*AO, "review", "--request"], repo)
    bench.compare(f"`ao review --request`, {count} requests", again, START, PYTHON_START, runs=5)
    bench.sh(repo, "git switch -q main && git config user.email reviewer@example.com")
    listing = Timed([*AO, "review", "--list"], repo)
    bench.compare(f"`ao review --list`, {count} requests", listing, START, PYTHON_START, runs=5)


def _long_text(bench):
    repo = bench.repo()
    script = "".join(f"name=file{n}; cp $name backup/ && echo $name | xargs wc -l\n" for n in range(1000))
    call = {"tool_name": "Bash", "tool_input": {"command": script + "git commit -n"}}
    guard = Timed([*AO, "hook", "PreToolUse"], repo, json.dumps(call).encode())
    bench.compare("PreToolUse hook, a denial in a script of 1,000 lines", guard, START, PYTHON_START, runs=5)
    bench.compare("`ao setup claude`", Timed([*AO, "setup", "claude"], repo), START, PYTHON_START, runs=5)
