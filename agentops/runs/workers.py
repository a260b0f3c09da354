"""Starts a task's workers, here or in tmux, and picks up one that an earlier runner left in tmux."""

import shutil
from collections.abc import Callable
from pathlib import Path
from typing import Any

import msgspec

from agentops.errors import AgentOpsError
from agentops.events.run import Phase
from agentops.git.repo import Repo
from agentops.policy import POLICY_FILE, Policy
from agentops.process import bounded, family, pane, tmux
from agentops.runs import names
from agentops.runs.runner import StepResult
from agentops.runs.task_worktree import TaskWorktree
from agentops.runtimes import headless, programs
from agentops.runtimes.job import Job, Launch, Reply
from agentops.store.event import Actor, short

MARK = "AGENTOPS_WORKER"
RUNTIME_TIMEOUT = 3600
_READ_ONLY = ("research", "plan", "commit")


class WorkerRequest(msgspec.Struct, frozen=True):
    phase: Phase
    prompt: str
    attempt: int = 0
    intent: str | None = None
    allow: tuple[str, ...] = ()
    schema: dict[str, Any] | None = None


def choose(repo: Repo, rules: Policy, name: str | None) -> str:
    """The one that was named, else the policy's, else the runtime the caller is in, else one that is installed."""
    name = name or rules.loop.worker or programs.default(repo.env)
    if name is None:
        raise AgentOpsError(f"there is no worker: install an agent program, or commit [workers.NAME] in {POLICY_FILE}")
    if name not in (known := [*rules.workers, *programs.NAMES]):
        raise AgentOpsError(f"the committed policy has no worker named {name!r}; choose from: {', '.join(known)}")
    if name not in rules.workers:
        programs.require(name)
    return name


def author(worktree: TaskWorktree) -> Actor:
    """All who write for a task share one identity, so each is an author of whatever the last one leaves."""
    runner = worktree.runner
    return Actor(
        runner.actor.name, runner.actor.email, f"worker:{short(runner.run.id)}/{worktree.task}", runner.options.worker
    )


def ask(worktree: TaskWorktree, request: WorkerRequest, enter: Callable[[], object]) -> Reply:
    """`enter` makes the worktree ready. It is not called for a worker that is already at work there."""
    runner, folder = worktree.runner, _pane_folder(worktree) / f"{request.phase}-{request.attempt}"

    def tick(seconds: float) -> None:
        worktree.progress.waiting(request.phase, seconds)

    if not folder.exists():
        enter()
    job = _job(worktree, request)
    reply = _in_tmux(worktree, job, folder, tick) if runner.options.tmux else headless.run(job, tick)
    family.end(job.env[family.MARK])
    runner.run_dir.write(f"{worktree.task}-{request.phase}-{request.attempt + 1}", reply.text)
    for denied in reply.denied:
        worktree.progress.note(f"was denied: {denied}; the policy's loop.allow lists what a worker may run")
    return reply


def ask_to_read(worktree: TaskWorktree, request: WorkerRequest, base: str) -> Reply:
    """A worker that changes nothing, on the files of `base`."""
    runner = worktree.runner
    tree = runner.tree_of(base)
    if runner.options.worker not in runner.policy.workers:
        return ask(worktree, request, lambda: worktree.checkout(base, tree))
    # A command may run anything, and is not held to reading.
    reply = ask(worktree, request, lambda: worktree.enter(base, tree))
    worktree.invalidate()
    return reply


def step_result(reply: Reply) -> StepResult:
    return StepResult(
        outcome="error" if reply.error else "done",
        detail=f"worker {reply.runtime} failed" if reply.error else "",
        output=reply.error or "",
        context=reply.context,
        cost_usd=reply.cost_usd,
        tokens=reply.tokens,
    )


def left_in_tmux(worktree: TaskWorktree) -> bool:
    """Whether a worker is at work there, or has finished and its reply has not been read."""
    folders = list(_pane_folder(worktree).glob("*"))
    session = names.session(worktree.runner.run, worktree.task)
    return bool(folders) and (tmux.is_running(session) or any(map(tmux.has_ended, folders)))


def end_tmux_session(worktree: TaskWorktree) -> None:
    if _pane_folder(worktree).exists():
        family.end(f"{names.tmux_family(worktree.runner.run)}/{worktree.task}")
        tmux.close(names.session(worktree.runner.run, worktree.task))
        shutil.rmtree(_pane_folder(worktree), ignore_errors=True)


def _job(worktree: TaskWorktree, request: WorkerRequest) -> Job:
    runner, reads = worktree.runner, request.phase in _READ_ONLY
    defined = runner.policy.workers.get(runner.options.worker)
    inherited = bounded.clean_environment()
    env = {name: value for name, value in worktree.env.items() if inherited.get(name) != value}
    env |= {
        MARK: "1",
        family.MARK: f"{names.tmux_family(runner.run) if runner.options.tmux else runner.run.id}/{worktree.task}",
        "AGENTOPS_RUN": runner.run.id,
        "AGENTOPS_PHASE": request.phase,
        "AGENTOPS_ATTEMPT": str(request.attempt + 1),
        "AGENTOPS_INTENT": request.intent or "",
    }
    return Job(
        runtime=runner.options.worker,
        role="reader" if reads and not defined else "worker",
        prompt=request.prompt,
        folder=str(worktree.folder),
        command=defined.command if defined else (),
        schema=request.schema,
        model=runner.options.model,
        timeout=defined.timeout if defined else RUNTIME_TIMEOUT,
        max_cost_usd=runner.allowance(worktree.task),
        env=env if reads else env | {"AGENTOPS_CONTEXT": author(worktree).context},
        allow=() if reads else (*request.allow, *runner.policy.loop.allow),
    )


def _in_tmux(worktree: TaskWorktree, job: Job, folder: Path, tick: Callable[[float], None]) -> Reply:
    session, context = names.session(worktree.runner.run, worktree.task), folder / "context"
    try:
        if not folder.exists():
            folder.mkdir(parents=True)
            started = headless.launch(job, str(folder))
            context.write_text(started.context)
            env, prompt = bounded.clean_environment(), started.stdin.decode()
            command = pane.Command(
                started.standalone(), started.cwd, env, prompt, job.timeout, headless.MAX_OUTPUT_BYTES
            )
            tmux.start(session, folder, command)
        worktree.progress.note(f"is in tmux: {tmux.attach_command(session)}")
        ending = tmux.wait(session, folder, tick)
    except AgentOpsError:
        end_tmux_session(worktree)
        raise
    reply = headless.read(job, Launch([], job.folder, context=context.read_text()), ending)
    end_tmux_session(worktree)
    return reply


def _pane_folder(worktree: TaskWorktree) -> Path:
    return worktree.home / "tmux"
