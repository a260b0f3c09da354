"""Starts, resumes and cancels runs. Resuming is starting again, with the recorded steps standing in for their work."""

import contextlib
import os
import shutil
import tempfile
from collections.abc import Iterator, Mapping
from typing import Any

from msgspec.structs import replace

from agentops.errors import AgentOpsError
from agentops.events.ledger import ledger
from agentops.events.run import Resumption, Run, RunEnd
from agentops.events.verdict import Result
from agentops.git import worktrees
from agentops.git.repo import Repo
from agentops.knowledge.retro import retro
from agentops.process import family
from agentops.process.progress import Progress
from agentops.runs import crank, evolve, names, postmortem, publishing, rpi, starting, status, workers
from agentops.runs.objective import Objective
from agentops.runs.run_dir import LAST_ERROR, RunDir, state_home
from agentops.runs.runner import Approver, Runner, RunStopped, StepError
from agentops.runs.task_worktree import TaskWorktree
from agentops.scrub import one_line
from agentops.state.runs import History, own_events
from agentops.store.event import Actor, short

_DRIVERS = {"rpi": rpi.drive, "crank": crank.drive, "evolve": evolve.drive}
# A killed runner's lock is held until its children have been ended.
_TAKE_OVER_SECONDS = 5
_CANCEL_SECONDS = 120


def start(
    repo: Repo, actor: Actor, body: Run, progress: Progress, approve: Approver, objective: Objective | None = None
) -> str:
    """Returns the run's id once it has ended."""
    home = state_home(repo)
    run = ledger(repo).append(_title(body), body, actor)
    run_dir = RunDir(repo, run.id)
    run_dir.create(home, os.path.basename(repo.root), {rpi.OBJECTIVE: objective} if objective else {})
    with run_dir.held(_TAKE_OVER_SECONDS) as lock:
        progress.note(f"run {short(run.id)}: worker {body.options.worker}, judge {body.options.judge}")
        _drive(Runner(repo, actor, History(run, body.options, [], None), progress, approve), lock)
    return run.id


def resume(
    repo: Repo, actor: Actor, run_id: str, changed: Mapping[str, Any], progress: Progress, approve: Approver
) -> None:
    """`changed` holds new values for the run's options."""
    with _local_run_dir(repo, run_id).held(_TAKE_OVER_SECONDS) as lock:
        history = status.history(repo, run_id)
        end = history.end
        if end and end.state == "finished" and not _asks_for_more(end, changed):
            return
        if own_events(repo, run_id) is None:
            raise AgentOpsError(
                f"run {short(run_id)} is from an earlier release, which did not note which steps are its own; "
                f"keep its work with `ao rpi cancel {short(run_id)}`, and start a new run"
            )
        runner = Runner(repo, actor, replace(history, options=replace(history.options, **changed)), progress, approve)
        if runner.options.repairs < history.options.repairs:
            raise AgentOpsError(f"--repairs is the total for the run, so it cannot go below {history.options.repairs}")
        starting.require_able(repo, runner.policy, runner.options)
        runner.run_dir.record(history.run.subject, Resumption(run_id, runner.options), actor)
        family.end(run_id)
        _clear_up(runner, spare_tmux=True)
        _drive(runner, lock)


def cancel(repo: Repo, actor: Actor, run_id: str) -> None:
    """A runner that is alive sees the request and clears up. After a dead one, this does."""
    starting.require_no_worker()
    run_dir = _local_run_dir(repo, run_id)
    run_dir.cancel_request.touch()
    with run_dir.held(_CANCEL_SECONDS):
        history = status.history(repo, run_id)
        if history.end:
            run_dir.clear()
            return
        runner = Runner(repo, actor, history, Progress(), lambda *_: False)
        family.end(run_id)
        _clear_up(runner, spare_tmux=False)
        _record_end(runner, RunEnd(run_id, "cancelled", Result.NOT_PROVEN, "it was cancelled"))


def _asks_for_more(end: RunEnd, changed: Mapping[str, Any]) -> bool:
    publishes = bool(changed.get("push") or changed.get("pull_request"))
    return publishes or (bool(changed) and end.result is not Result.PASS)


def _local_run_dir(repo: Repo, run_id: str) -> RunDir:
    run_dir = RunDir(repo, run_id)
    if not run_dir.exists():
        raise AgentOpsError(f"run {short(run_id)} was started in another clone, and its work is there")
    return run_dir


def _drive(runner: Runner, lock: int) -> None:
    end = RunEnd(runner.run.id, "error", Result.NOT_PROVEN)
    runner.run_dir.write(LAST_ERROR, "")
    try:
        with family.tied(runner.run.id, lock), _own_temporary_folder(runner):
            result, reason = _DRIVERS[runner.run.body.kind](runner)
            end = replace(end, state="error" if runner.had_error else "finished", result=result, reason=reason)
            if end.state == "finished":
                end = replace(end, postmortem=postmortem.hold(runner))
                end = _published(runner, end)
    except RunStopped as stop:
        end = replace(end, state=stop.state, result=Result.NOT_PROVEN, reason=str(stop))
    except StepError as error:
        end = replace(end, reason=str(error))
    except AgentOpsError as error:
        end = replace(end, reason="it could not go on")
        runner.run_dir.write(LAST_ERROR, str(error))
    except BaseException:
        _clear_up(runner, spare_tmux=True)
        runner.progress.note(f"next: ao rpi resume {short(runner.run.id)}")
        raise
    _clear_up(runner, spare_tmux=False)
    for task in runner.ends.values():
        if task.verdict:
            retro(runner.repo, task.intent)
    _record_end(runner, end)


def _published(runner: Runner, end: RunEnd) -> RunEnd:
    options = runner.options
    if not (options.push or options.pull_request) or runner.tip() == runner.run.body.base:
        return end
    try:
        publishing.push(runner)
        end = replace(end, pushed=True)
        if options.pull_request:
            end = replace(end, pull_request=publishing.open_pull_request(runner, end.result))
    except AgentOpsError as error:
        runner.run_dir.write(LAST_ERROR, str(error))
        reason = "the pull request could not be opened" if end.pushed else "the branch could not be pushed"
        return replace(end, state="error", result=Result.NOT_PROVEN, reason=reason)
    return end


def _record_end(runner: Runner, end: RunEnd) -> None:
    body = replace(end, reason=one_line(end.reason, 800), tasks=list(runner.ends.values()))
    runner.run_dir.record(runner.run.subject, body, runner.actor)


@contextlib.contextmanager
def _own_temporary_folder(runner: Runner) -> Iterator[None]:
    """Throw-away checkouts go where they can be found after a kill."""
    folder = runner.run_dir.home / "tmp"
    folder.mkdir(parents=True, exist_ok=True)
    outer, tempfile.tempdir = tempfile.tempdir, str(folder)
    try:
        yield
    finally:
        tempfile.tempdir = outer


def _clear_up(runner: Runner, *, spare_tmux: bool) -> None:
    """Save each task's work, and remove its worktree."""
    home, spared = runner.run_dir.home, False
    if not home.exists() and (busy := runner.run_dir.activities()):
        # The folders were deleted after a kill, and git still lists their worktrees and branches.
        for task in (*busy, names.INTEGRATION):
            TaskWorktree(runner, task).home.mkdir(parents=True)
    for worktree in [TaskWorktree(runner, folder.name) for folder in (home / "tasks").glob("*")]:
        if spare_tmux and workers.left_in_tmux(worktree):
            spared = True
        else:
            workers.end_tmux_session(worktree)
            worktree.leave()
    shutil.rmtree(home / "tmp" if spared else home, ignore_errors=True)
    runner.run_dir.clear()
    # A kill may have come between a commit's step and its branch.
    if runner.tip() != runner.run.body.base:
        with contextlib.suppress(AgentOpsError):
            worktrees.advance(runner.repo, names.branch(runner.run), runner.tip())


def _title(run: Run) -> str:
    if len(run.assignments) > 1:
        return f"{run.assignments[0].title} and {len(run.assignments) - 1} more"
    return run.assignments[0].title if run.assignments else run.goal or "Evolve toward the goals"
