"""The git hooks, beside Python's start and a hook that does nothing under pre-commit and prek."""

import itertools
import shlex

from benchmarks.harness import AO, PYTHON_START, Timed
from benchmarks.suites.audit import judged_history

NO_OP = """\
repos:
  - repo: local
    hooks:
      - {id: nothing, name: nothing, entry: "true", language: system, always_run: true, pass_filenames: false}
"""
HOOK = [".git/hooks/pre-commit"]
START = "Python's start"


def run(bench):
    repos = [bench.repo(events) for events in bench.sizes]
    hooks = tuple(Timed(HOOK, stage_passed(bench, repo)) for repo in repos)
    config = bench.folder / "no-op.yaml"
    config.write_text(NO_OP)
    prek, pre_commit = (Timed([peer, "run", "-c", config], repos[0]) for peer in ("prek", "pre-commit"))
    bench.compare("commit hook right after a PASS", hooks, "no-op `prek run`", prek, 0.75, runs=101)
    whole_commit(bench, config)

    for repo in repos:
        bench.sh(repo, "ao learn 'A later event makes the hook ask the gate' --path src/app.py")
    bench.compare("commit hook after a later event", hooks, START, PYTHON_START, 7, runs=21)
    bench.compare("commit hook after a later event", hooks, "no-op `pre-commit run`", pre_commit, 0.5)

    for repo in repos:
        bench.sh(repo, "git commit -qm Judged && ao sync")
    bench.compare("push hook, with its ledger fetch", tuple(map(push_hook(bench), repos)), START, PYTHON_START)
    bench.compare("pre-receive hook", tuple(map(receive_hook(bench), repos)), START, PYTHON_START)
    for repo in repos:
        bench.sh(repo, "git push -q && echo unjudged >> src/app.py && git add -A")
    blocked = tuple(Timed(HOOK, repo, code=1) for repo in repos)
    bench.compare("commit hook that blocks", blocked, START, PYTHON_START, 8)
    carried = tuple(Timed(HOOK, stage_carried(bench, repo)) for repo in repos)
    bench.compare("commit hook that carries a verdict on a hot file", carried, START, PYTHON_START, 8)
    large_hot_file(bench)
    large_repository(bench, config)


def whole_commit(bench, config):
    """What a user waits for, with every hook that `git commit` runs."""
    ours, theirs = bench.repo(bench.large), bench.repo()
    bench.sh(theirs, f"ao init --remove && prek install -c {config}")
    commit = ["git", "commit", "-qm", "Comment"]
    with_gate = Timed(commit, ours, before=lambda: stage_passed(bench, ours))
    with_prek = Timed(commit, theirs, before=lambda: bench.sh(theirs, "echo '# more' >> src/app.py && git add -A"))
    bench.compare("`git commit` right after a PASS", with_gate, "with a no-op prek hook", with_prek)


def large_hot_file(bench):
    """A blocked edit is the worst case: the gate first tries to carry the file's old verdicts."""
    repo = bench.repo()
    (repo / "src/app.py").write_text("".join(f'"module{n}": "sha512-{n * 7919:050d}",\n' for n in range(14_000)))
    bench.sh(repo, "git commit -qam Large --no-verify && git push -q --no-verify && git tag large")
    judged_history(repo, 10 if bench.quick else 200)
    squash = "git reset -q --hard $(git commit-tree HEAD^{tree} -p large -m Squashed)"
    for way, script in (("as judged", "true"), ("squashed", squash)):
        bench.sh(repo, f"{script} && git push -qf --no-verify && echo unjudged >> src/app.py && git add -A")
        what = f"commit hook that blocks, 1 MB file with 200 verdicts that landed {way}"
        bench.compare(what, Timed(HOOK, repo, code=1), START, PYTHON_START, runs=5)


def large_repository(bench, config):
    files = 500 if bench.quick else 50_000
    repo = bench.repo(bench.sizes[1], files)
    peer = Timed(["prek", "run", "-c", config], repo)
    for changed in (1, files // 5):
        rounds = itertools.count()

        def edit(changed=changed, rounds=rounds):
            word = f"edit {changed} {next(rounds)}"
            for number in range(changed):
                (repo / f"lib/{number // 100}/{number}.txt").write_text(f"{word} {number}\n")

        what = f"{changed:,} of {files:,} files changed"
        check = ["--check", "grep -q 'edit' lib/0/0.txt"]
        bench.sh(repo, f"ao intent new Edit --scope lib {shlex.join(check)}")
        add = Timed(["git", "add", "-A"], repo, before=edit)
        validate = Timed([*AO, "validate"], repo, before=edit)
        bench.compare(f"`ao validate`, {what}", validate, "`git add -A`", add, runs=3)
        bench.sh(repo, "ao validate && git add -A")
        bench.compare(f"commit hook, {what}", Timed(HOOK, repo), "no-op `prek run`", peer, runs=5)
        bench.compare(f"`ao status`, {what}", Timed([*AO, "status"], repo), START, PYTHON_START, runs=5)
        bench.sh(repo, "git commit -qm Edit && ao sync")
        bench.compare(f"push hook, {what}", push_hook(bench)(repo), START, PYTHON_START, runs=5)
        bench.sh(repo, "git reset -q --hard origin/main")


def stage_passed(bench, repo):
    bench.sh(repo, "echo '# passed' >> src/app.py && ao validate -m Comment")
    bench.sh(repo, "git add -A")
    return repo


def stage_carried(bench, repo):
    """An edit that passed, then laid over someone else's edit of the same file."""
    script = """
        git reset -q --hard
        echo '# carried' >> src/app.py && ao validate -m Carried && git stash -q
        { echo first; git show HEAD:src/app.py; } > src/app.py && git commit -qam Upstream --no-verify
        git push -q --no-verify && git stash pop -q && git add -A
    """
    bench.sh(repo, script)
    return repo


def push_hook(bench):
    def timed(repo):
        new, old = bench.sh(repo, "git rev-parse HEAD origin/main").split()
        line = f"refs/heads/main {new} refs/heads/main {old}\n"
        return Timed([".git/hooks/pre-push", "origin", f"{repo}.git"], repo, line.encode())

    return timed


def receive_hook(bench):
    def timed(repo):
        new, old = bench.sh(repo, "git push -q origin HEAD:refs/bench/next && git rev-parse HEAD @{u}").split()
        argv = [*PYTHON_START[:2], "-m", "agentops.hook", "pre-receive"]
        return Timed(argv, f"{repo}.git", f"{old} {new} refs/heads/main\n".encode())

    return timed
