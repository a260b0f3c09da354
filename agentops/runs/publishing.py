"""On request, pushes a run's branch and opens its pull request."""

import re
from collections.abc import Iterator

from agentops.errors import AgentOpsError
from agentops.events.intent import Intent
from agentops.events.ledger import ledger
from agentops.events.run import Options
from agentops.events.verdict import Result, Verdict
from agentops.evidence import checks
from agentops.git import remotes
from agentops.git.repo import Repo
from agentops.items.trackers import Trackers
from agentops.items.trackers.forge import Forge, PullRequest
from agentops.process import bounded
from agentops.runs import names
from agentops.runs.runner import Runner, TaskProgress
from agentops.scrub import one_line
from agentops.state import trunks
from agentops.store.event import short


def require_able(repo: Repo, options: Options) -> None:
    """Asked before any work, so that a long run does not end in an error that could have been foreseen."""
    if options.push or options.pull_request:
        _remote(repo)
    if options.pull_request and (problem := _forge(repo).setup_problem()):
        raise AgentOpsError(f"a pull request cannot be opened: {problem[0]}; run: {problem[1]}")


def push(runner: Runner) -> None:
    """With the user's hooks, as they would push it. The verdicts go along, whether or not a hook sends them."""
    repo, remote, ref = runner.repo, _remote(runner.repo), f"refs/heads/{names.branch(runner.run)}"
    progress = TaskProgress(runner, "push")
    ledger(repo).sync(remote)
    ending = bounded.run(
        ["git", "push", "--set-upstream", "--", remote, f"{ref}:{ref}"],
        cwd=repo.root,
        timeout=runner.policy.validate.timeout,
        merge_output=True,
        on_tick=lambda seconds: progress.waiting(f"to {remote}", seconds),
    )
    if ending.exit_code != 0:
        raise AgentOpsError(f"git push failed: {checks.tail(ending.stdout, repo.root)[-500:] or 'it timed out'}")


def open_pull_request(runner: Runner, result: Result) -> str:
    """Returns its URL. Unless all of the run has passed, it is a draft."""
    forge = _forge(runner.repo)
    body = "\n".join(_description(runner, forge, result))
    title = one_line(runner.run.subject, 200)
    request = PullRequest(title, body, names.branch(runner.run), _base_branch(runner), draft=result is not Result.PASS)
    return forge.open_pull_request(request)


def _description(runner: Runner, forge: Forge, result: Result) -> Iterator[str]:
    yield f"Made by the hands-free run `{short(runner.run.id)}`. `ao show ID` prints any of these in full."
    yield ""
    items = [runner.run.body.item] if result is Result.PASS else []
    for end in runner.ends.values():
        line = f"- {_as_text(end.title)}: {end.result}"
        if end.commit and end.verdict:
            verdict = runner.load(end.verdict, Verdict).body
            line += f" `{short(end.verdict)}` ({', '.join(verdict.bases())})"
            item = runner.load(end.intent, Intent).body.item
            if item != runner.run.body.item:
                items.append(item)
        elif end.result is not Result.PASS:
            line += ", not included"
        yield line
    own_issue = re.compile(rf"{forge.name}:{re.escape(forge.project)}#(\d+)")
    for item in dict.fromkeys(items):
        if found := own_issue.fullmatch(item or ""):
            yield f"\nCloses #{found[1]}"


def _as_text(text: str) -> str:
    """In a code span it mentions nobody, closes nothing and is no markup."""
    return "`" + one_line(text, 200).replace("`", "'") + "`"


def _base_branch(runner: Runner) -> str:
    """The branch that the run started on if the remote has it, else the remote's default."""
    known = trunks.remote_branches(runner.repo)
    if runner.run.body.branch in known.tips:
        return runner.run.body.branch
    there = [name for name in runner.policy.gate.trunks if name in known.tips]
    return known.default or (there[0] if there else runner.run.body.branch or "main")


def _remote(repo: Repo) -> str:
    if remote := remotes.team_remote(repo):
        return remote
    raise AgentOpsError("there is no remote to push to; add one, or leave out --push and --pr")


def _forge(repo: Repo) -> Forge:
    for tracker in Trackers(repo).all.values():
        if isinstance(tracker, Forge) and tracker.in_use():
            return tracker
    raise AgentOpsError("the remote is on no known GitHub, GitLab or Azure DevOps; give --push instead of --pr")
