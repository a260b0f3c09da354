"""A ledger of a million events: daily commands beside a ledger of 100, and the others beside one of 100,000."""

from benchmarks.harness import AO, Timed
from benchmarks.suites.commands import EDIT, label, prepared, repeatable, report_cache_size
from benchmarks.suites.gate import HOOK, push_hook

# The command, and shell text to run untimed before it.
DAILY = (
    ("status", ""),
    ("log -n 20", ""),
    ("log -n 20 --path src", ""),
    ("log -n 20 --since '1 hour ago'", ""),
    ("show {learning}", ""),
    ("intent list -n 20", ""),
    ("why src/app.py", ""),
    ("search 'webhook upload'", ""),
    ("inject 'webhook upload'", ""),
    ("inject --path src/app.py", ""),
    ("validate", EDIT),
    ("learn 'Reset the webhook cursor before batch {n}' --path src/app.py", ""),
    ("sync", "ao handoff new 'Step {n} is done'"),
)
WHOLE_LEDGER = (
    "verify",
    "doctor",
    "knowledge health",
    "audit --format html",
    *(f"export --format {form}" for form in ("jsonl", "in-toto", "verdict.v2")),
    "rebuild",
)


def run(bench):
    events = 10 * bench.large
    small, large, largest = (prepared(bench, each) for each in (100, bench.large, events))
    report_cache_size(bench, largest, events)

    def compare_daily(what, timed_in):
        bench.compare(f"{what}, {events:,} events", timed_in(largest), "100 events", timed_in(small), 1.2, runs=11)

    def in_both(script):
        bench.sh(small, script)
        bench.sh(largest, script)

    for command, before in DAILY:
        compare_daily(label(command), lambda repo, it=command, first=before: repeatable(bench, repo, it, first, 0))
    in_both("git add -A")
    compare_daily("commit hook", lambda repo: Timed(HOOK, repo))
    in_both("git commit -qm Retry")
    compare_daily("push hook", push_hook(bench))
    in_both("echo unjudged >> src/app.py && git add -A")
    compare_daily("commit hook that blocks", lambda repo: Timed(HOOK, repo, code=1))

    def compare_whole(what, timed_in):
        fewer, _ = timed_in(large).watched()
        seconds, megabytes = timed_in(largest).watched()
        against = f"{bench.large:,} events ({fewer:.1f} s)"
        bench.report(f"{what}, {events:,} events", f"{seconds:.1f} s", against, seconds / fewer, 11)
        bench.report_memory(what, megabytes, 500)

    def without_cache(repo):
        bench.sh(repo, "rm -rf .git/agentops/cache")
        return Timed([*AO, "gate", "range", "origin/main..HEAD"], repo)

    bench.sh(large, "git add -A && git commit -qm Retry && ao sync")
    for command in WHOLE_LEDGER:
        compare_whole(label(command), lambda repo, it=command: Timed([*AO, *it.split()], repo))
    compare_whole("`ao gate range` with no cache", without_cache)
