"""`ao why`, `ao audit` and `ao export`, beside Python's start and plain `git log`."""

import time
from functools import partial

from agentops.events.intent import Criterion, Intent
from agentops.events.ledger import LEDGER_REF, ledger
from agentops.events.rule import verdict_on
from agentops.events.verdict import Candidate, CheckRun, Facts
from agentops.git import changes, graph
from agentops.git.repo import Repo
from agentops.runtimes.identity import current_actor
from agentops.store.event import fingerprint
from benchmarks.harness import AO, PYTHON_START, Timed

START = "Python's start"
HOT = "src/app.py"
OTHER = "src/other.py"


def run(bench):
    commits = 20 if bench.quick else 200
    repos = [bench.repo(events) for events in bench.sizes]
    for repo in repos:
        bench.sh(repo, f"echo 'other = 1' > {OTHER} && git add -A && ao waive -m Other && git commit -qm Other")
    verdicts = [judged_history(repo, commits)[commits // 2] for repo in repos]

    def at_each_size(*arguments):
        return tuple(Timed([*AO, *arguments], repo) for repo in repos)

    bench.compare("`ao why` on a hot file, by ledger size", at_each_size("why", HOT), START, PYTHON_START, 10)
    bench.compare("`ao why` on a folder", at_each_size("why", "src"), START, PYTHON_START, 10)
    bench.compare("`ao why` on the root", at_each_size("why", "."), START, PYTHON_START, 10)
    bench.compare("`ao why` on a commit", at_each_size("why", "HEAD~5"), START, PYTHON_START, 10)
    by_id = tuple(Timed([*AO, "why", verdict], repo) for verdict, repo in zip(verdicts, repos, strict=True))
    bench.compare("`ao why` on a verdict", by_id, START, PYTHON_START, 10)

    for form in ("text", "json", "markdown", "html"):
        ten = at_each_size("audit", "HEAD~10..HEAD", "--format", form)
        bench.compare(f"`ao audit` of 10 commits as {form}", ten, START, PYTHON_START, runs=5)
    raw = Timed(["git", "log", "--raw", f"-{commits}"], repos[-1])
    bench.compare(f"`ao audit` of {commits} commits", at_each_size("audit"), "`git log --raw`", raw, runs=5)

    log = Timed(["git", "log", "--format=%B", LEDGER_REF], repos[-1])
    for arguments in (
        "audit --format html",
        *(f"export --format {form}" for form in ("jsonl", "in-toto", "verdict.v2")),
    ):
        timed = at_each_size(*arguments.split())
        bench.compare(f"`ao {arguments}`, whole ledger", timed, "`git log` of the ledger", log, runs=1)
        bench.memory(f"`ao {arguments}`", timed[-1], 300)
    for repo in repos:
        bench.sh(repo, f"echo unjudged >> {HOT} && git commit -qam Unjudged --no-verify")
    bench.compare("`ao why` on a hot file that is uncovered", at_each_size("why", HOT), START, PYTHON_START, 10)
    for which, path in (("another file", OTHER), ("that file", HOT)):
        anew = tuple(Timed([*AO, "why", HOT], repo, before=partial(new_verdict, bench, repo, path)) for repo in repos)
        bench.compare(f"the same, first call after a verdict on {which}", anew, START, PYTHON_START, 12)


def new_verdict(bench, repo, path):
    """A PASS on a comment that is never committed."""
    bench.sh(repo, f"echo '# {time.time_ns()}' >> {path} && ao validate -m Comment --base HEAD && git reset -q --hard")


def judged_history(folder, count):
    """Commits that each edit the hot file and have a PASS, a day apart. Returns the verdicts' ids."""
    repo = Repo.open(str(folder))
    start, content, script = repo.head(), (folder / HOT).read_text(), ""
    for number in range(count):
        content += f"step{number} = {number}\n"
        title, date = f"Add step {number}", int(time.time()) - (count - number) * 86_400
        script += f"commit refs/heads/main\ncommitter Ann <ann@example.com> {date} +0000\ndata {len(title)}\n{title}\n"
        script += f"from {start}\n" * (number == 0) + f"M 100644 inline {HOT}\ndata {len(content)}\n{content}\n"
    repo.run("fast-import", "--quiet", stdin=script.encode())
    repo.run("reset", "-q", "--hard")
    actor = current_actor(repo)

    def judge(batch, node):
        command = f"grep -q step{node.subject.split()[-1]} {HOT}"
        intent = batch.add(node.subject, Intent(node.subject, ["src"], [Criterion("c1", check=command)]))
        candidate = Candidate(list(changes.between(repo, node.parent, node.id).values()), node.parent)
        check = CheckRun(command, fingerprint(command), "passed", "c1", red_before=True)
        return batch.add(node.subject, verdict_on(intent.id, Facts(candidate, [actor.context], ["c1"], [check]))).id

    nodes = graph.walk(repo, ["HEAD", f"^{start}"], "--reverse")
    return ledger(repo).append_batch(lambda batch: [judge(batch, node) for node in nodes], actor)
