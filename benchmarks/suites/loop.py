"""Eight independent tasks whose workers sleep, against one."""

import json
import time

from benchmarks.harness import AO

TASKS = 8


def run(bench):
    sleep = 2 if bench.quick else 10
    one, _ = crank(bench, 1, sleep)
    eight, integration = crank(bench, TASKS, sleep)
    bench.report(
        f"`ao crank`, {TASKS} workers that sleep {sleep} s",
        f"{eight:.1f} s",
        f"one such task ({one:.1f} s) plus integration ({integration:.1f} s)",
        eight / (one + integration),
        most=1.5,
    )


def crank(bench, tasks, sleep):
    """The seconds in all, and those of the integration."""
    repo = bench.repo()
    work = f"sleep {sleep}; touch \"$(sed -n 's/^scope: //p')\""
    worker = f"[workers.sleeper]\ncommand = {json.dumps(['sh', '-c', work])}\n"
    (repo / ".agentops.toml").write_text(f'{worker}[[validate.required]]\nrun = "test -e src/app.py"\n')
    bench.sh(repo, "ao waive -m Worker && git commit -qam Worker")
    for number in range(tasks):
        bench.sh(repo, f"ao intent new 'Add {number}' --scope src/{number} --check 'test -e src/{number}' --no-run")
    started = time.perf_counter()
    report = json.loads(bench.sh(repo, f"'{AO[0]}' crank --jobs {TASKS} --worker sleeper --json 2>/dev/null"))
    seconds = time.perf_counter() - started
    return seconds, sum(step["seconds"] for step in report["steps"] if step["phase"] == "commit")
