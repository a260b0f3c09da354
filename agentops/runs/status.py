"""Where a run stands: its events, and what only this clone knows."""

import contextlib
import shlex
from collections.abc import Container, Iterator

import msgspec
from msgspec.structs import replace

from agentops import paths
from agentops.errors import AgentOpsError
from agentops.events.run import Assignment, Kind, NextWork, Options, Run, Step, TaskEnd
from agentops.events.verdict import Result
from agentops.git import changes
from agentops.git import history as git_history
from agentops.git.repo import Repo
from agentops.git.uncommitted import uncommitted_paths
from agentops.knowledge import pool
from agentops.process import tmux
from agentops.runs import names
from agentops.runs.run_dir import LAST_ERROR, RunDir
from agentops.runs.runner import cost_of, explained, tip_of
from agentops.state.event_index import EventIndex
from agentops.state.runs import History, Runs

_MOST_STASHED_BY_NAME = 10


class RunSummary(msgspec.Struct, frozen=True):
    """`state` is how it ended, or running, interrupted, or elsewhere for another clone's run that has not ended."""

    id: str
    kind: Kind
    title: str
    time: str
    state: str
    result: Result | None


class RunStatus(RunSummary, frozen=True):
    """`now`, `attach` and `work` are by task: its phase, its tmux command, and the ref with its uncommitted work."""

    reason: str
    base: str
    branch: str | None
    commit: str | None
    intent: str | None
    verdict: str | None
    cost_usd: float
    options: Options
    tasks: list[TaskEnd]
    steps: list[Step]
    now: dict[str, str]
    attach: dict[str, str]
    work: dict[str, str]
    learnings: list[pool.ProposedLearning]
    logs: str | None
    waves: list[Assignment]
    postmortem: str | None
    next_work: list[NextWork]
    pushed: bool
    pull_request: str | None
    next: list[str]


def find(repo: Repo, prefix: str | None) -> str:
    """The run that was named, or else this clone's newest."""
    if prefix is not None:
        with contextlib.closing(EventIndex(repo)) as event_index:
            return event_index.find(prefix, Run).id
    with contextlib.closing(Runs(repo)) as runs:
        if found := next((each for each in runs.newest_first() if RunDir(repo, each).exists()), None):
            return found
    raise AgentOpsError("no run was started in this clone; run: ao rpi start GOAL")


def history(repo: Repo, run_id: str) -> History:
    with contextlib.closing(Runs(repo)) as runs:
        return runs.history(run_id)


def summaries(repo: Repo, limit: int | None) -> Iterator[RunSummary]:
    with contextlib.closing(Runs(repo)) as runs:
        for run_id in runs.newest_first()[:limit]:
            run_dir = RunDir(repo, run_id)
            yield _summary(run_dir, run_dir.is_held(), runs.history(run_id))


def of(repo: Repo, run_id: str) -> RunStatus:
    run_dir = RunDir(repo, run_id)
    # Asked first: a runner that ends between the two looks must not seem to have died.
    held, recorded = run_dir.is_held(), history(repo, run_id)
    run, steps, tip = recorded.run, recorded.steps, tip_of(recorded.steps)
    intents = [step.intent for step in steps if step.intent]
    verdicts = [step.event for step in steps if step.phase == "validate" and step.event]
    ends = recorded.end.tasks if recorded.end else []
    planned = [step.assignments for step in steps if step.assignments and run.body.kind == "rpi"]
    waves = planned[-1] if planned else run.body.assignments
    single = run.body.kind == "rpi" and len(waves) <= 1
    postmortem = recorded.end.postmortem if recorded.end else None
    cost = cost_of(steps) + ((postmortem.cost_usd or 0) if postmortem else 0)
    return RunStatus(
        **msgspec.structs.asdict(_summary(run_dir, held, recorded)),
        reason=_reason(run_dir, recorded),
        base=run.body.base,
        branch=names.branch(run) if tip else None,
        commit=tip,
        intent=intents[-1] if single and intents else None,
        verdict=verdicts[-1] if single and verdicts else None,
        cost_usd=round(cost, 6),
        options=recorded.options,
        tasks=[replace(each, reason=explained(each.reason, _last_output(run_dir, steps, each.task))) for each in ends],
        steps=[replace(step, detail=explained(step.detail, run_dir.output_of(step))) for step in steps],
        now=run_dir.activities(),
        attach=_attach_commands(run_dir, recorded),
        work={task: names.work_refs(run) + task for task in git_history.refs(repo, names.work_refs(run))[0]},
        learnings=[each for each in pool.pending(repo) if each.intent in intents],
        logs=str(run_dir.folder) if run_dir.exists() else None,
        waves=waves,
        postmortem=postmortem.council if postmortem else None,
        next_work=postmortem.next_work if postmortem else [],
        pushed=bool(recorded.end and recorded.end.pushed),
        pull_request=(recorded.end.pull_request or None) if recorded.end else None,
        next=list(_next_commands(repo, recorded)) if run_dir.exists() and not held else [],
    )


def _attach_commands(run_dir: RunDir, recorded: History) -> dict[str, str]:
    if not (run_dir.exists() and recorded.options.tmux):
        return {}
    tasks = sorted(folder.name for folder in (run_dir.home / "tasks").glob("*"))
    sessions = {task: names.session(recorded.run, task) for task in tasks}
    return {task: tmux.attach_command(session) for task, session in sessions.items() if tmux.is_running(session)}


def _next_commands(repo: Repo, recorded: History) -> Iterator[str]:
    branch = names.branch(recorded.run)
    for command in recorded.next_commands():
        if command != f"git merge {branch}":
            yield command
        elif (tip := repo.resolve(f"refs/heads/{branch}")) and not git_history.is_ancestor(repo, tip, "HEAD"):
            stash = _stash_command(repo, changes.between(repo, recorded.run.body.base, tip))
            yield f"{stash} && {command}" if stash else command


def _stash_command(repo: Repo, merged_paths: Container[str]) -> str | None:
    """Git refuses to merge over uncommitted edits, even if they are just what the merge would bring."""
    edited = [f":/{paths.native(paths.literal(path))}" for path in uncommitted_paths(repo) if path in merged_paths]
    if not edited:
        return None
    return f"git stash -u -- {shlex.join(edited)}" if len(edited) <= _MOST_STASHED_BY_NAME else "git stash -u"


def _reason(run_dir: RunDir, recorded: History) -> str:
    """Why it ended, with the output that only this clone has."""
    if recorded.end is None:
        return ""
    output = run_dir.read(LAST_ERROR)
    if not output and recorded.steps and (len(recorded.end.tasks) == 1 or recorded.end.state == "error"):
        output = run_dir.output_of(recorded.steps[-1])
    return explained(recorded.end.reason, output)


def _last_output(run_dir: RunDir, steps: list[Step], task: str) -> str:
    own = [step for step in steps if step.task == task]
    return run_dir.output_of(own[-1]) if own else ""


def _summary(run_dir: RunDir, held: bool, recorded: History) -> RunSummary:
    run, end = recorded.run, recorded.end
    state: str
    if end:
        state = end.state
    elif held:
        state = "running"
    else:
        state = "interrupted" if run_dir.exists() else "elsewhere"
    return RunSummary(run.id, run.body.kind, run.subject, run.time, state, end.result if end else None)
