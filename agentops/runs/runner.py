"""The process that drives a run: it records steps, replays those of an earlier runner, and keeps to the limits."""

import contextlib
import functools
import threading
import time
from collections.abc import Callable
from typing import Any, Literal, TypeVar

import msgspec

from agentops import policy
from agentops.errors import AgentOpsError
from agentops.events.intent import Intent
from agentops.events.run import Assignment, Ended, Phase, Step, TaskEnd
from agentops.events.verdict import Judgement
from agentops.git import worktrees
from agentops.git.repo import Repo
from agentops.judges.choice import NO_JUDGE
from agentops.judges.panel import Panel
from agentops.process import bounded
from agentops.process.progress import Progress
from agentops.runs import names
from agentops.runs.run_dir import RunDir
from agentops.scrub import one_line
from agentops.state.event_index import EventIndex
from agentops.state.runs import History
from agentops.store.event import Actor, Body, Event

B = TypeVar("B", bound=Body)
# It calls the function while it waits, so that a cancel or a limit gets through.
Approver = Callable[[list[Event[Intent]], Callable[[], None]], bool]

_PAID = ("research", "plan", "premortem", "tests", "implement", "validate")


class RunStopped(Exception):
    """The whole run stops. It is no AgentOpsError, so that nothing on the way takes it for a task's own failure."""

    def __init__(self, state: Ended, reason: str) -> None:
        super().__init__(reason)
        self.state = state


class StepError(Exception):
    """A task met an error, which is recorded. A resume tries that step again."""


class StepResult(msgspec.Struct, frozen=True, kw_only=True):
    """What a phase has to say for its step.

    `detail` goes into the ledger, so it holds only names, counts and what people and judges wrote. Whatever may quote a
    command's output goes in `output`, which stays in this clone.
    """

    outcome: Literal["done", "failed", "error"] = "done"
    detail: str = ""
    output: str = ""
    intent: str | None = None
    event: str | None = None
    commit: str | None = None
    context: str = ""
    set_aside: list[str] = []
    cost_usd: float | None = None
    tokens: int | None = None
    assignments: list[Assignment] = []
    item: str | None = None
    clash: bool = False


class Runner:
    """Tasks of one wave share it between their threads."""

    def __init__(self, repo: Repo, actor: Actor, history: History, progress: Progress, approve: Approver) -> None:
        self.repo, self.actor, self.progress, self.approve = repo, actor, progress, approve
        self.run, self.options, self.steps = history.run, history.options, list(history.steps)
        self.run_dir = RunDir(repo, self.run.id)
        # Read once, from before any worker's change.
        self.policy = policy.at(repo, self.run.body.base) or policy.Policy()
        self.ends: dict[str, TaskEnd] = {}
        self.side_by_side = 1
        self.interrupted = threading.Event()
        self.had_error = False
        self._started = time.monotonic()
        self._budget_lock = threading.Lock()
        self._reserved: dict[str, float] = {}
        self._loaded: dict[tuple[str, type[Body]], Event[Any]] = {}
        # It is given only the ids of commits, whose trees never change.
        self.tree_of = functools.cache(functools.partial(worktrees.tree_of, repo))

    def recorded(self, task: str, phase: Phase, attempt: int = 0) -> Step | None:
        key = (task, phase, attempt)
        return next((s for s in self.steps if (s.task, s.phase, s.attempt) == key and s.outcome != "error"), None)

    def step(
        self, task: str, phase: Phase, act: Callable[[], StepResult], *, attempt: int = 0, intent: str | None = None
    ) -> Step:
        """The step as it was recorded before, or else as `act` now does it."""
        if known := self.recorded(task, phase, attempt):
            return known
        self.check()
        if phase in _PAID:
            self.check_cost()
        started = time.monotonic()
        with self.run_dir.doing(task, phase):
            try:
                result = act()
            except AgentOpsError as error:
                result = StepResult(outcome="error", output=str(error))
            if result.outcome == "error" and self.interrupted.is_set():
                raise KeyboardInterrupt  # Ctrl-C reaches git too, which is no fault of the task.
            detail = one_line(result.detail, 600)
            output = bounded.redacted(result.output, str(self.run_dir.home))
            fields = msgspec.structs.asdict(
                msgspec.structs.replace(result, intent=result.intent or intent, detail=detail)
            )
            del fields["output"]
            body = Step(
                self.run.id, task, phase, attempt=attempt, seconds=round(time.monotonic() - started, 3), **fields
            )
            name = f"{phase} {attempt + 1}" if attempt else phase
            title = f"{task} {name} {result.outcome}"
            self.run_dir.keep_output(body, output)
            step = self.run_dir.record(title, body, self.actor).body
            self.steps.append(step)
        with self._budget_lock:
            self._reserved.pop(task, None)
            self._reserved.pop(names.INTEGRATION, None)
        self.progress.note(explained(title, explained(step.detail, output)))
        if step.outcome == "error":
            self.check_cost()
            self.had_error = True
            raise StepError(explained(f"{phase} could not be done", step.detail))
        return step

    def check(self) -> None:
        """Called many times a second while anything runs."""
        if self.interrupted.is_set():
            raise KeyboardInterrupt
        if self.run_dir.cancel_request.exists():
            raise RunStopped("cancelled", "it was cancelled")
        if (most := self.options.max_seconds) and time.monotonic() - self._started > most:
            raise RunStopped("exhausted", f"the time limit of {most:g} seconds is used up")

    def allowance(self, task: str) -> float | None:
        """What a task's worker may spend. It is held until the step ends, so that a wave keeps to the limit."""
        if (most := self.options.max_cost_usd) is None:
            return None
        with self._budget_lock:
            free = most - cost_of(self.steps) - sum(self._reserved.values())
            if free <= 0:
                raise self._out_of_money()
            self._reserved[task] = free / max(1, self.side_by_side - len(self._reserved))
            return self._reserved[task]

    @property
    def has_judge(self) -> bool:
        return self.options.judge not in (None, NO_JUDGE)

    @property
    def panel(self) -> Panel:
        """A council of the run's judge."""
        return Panel(judges=(self.options.judge,) if self.options.judge else ())

    def tip(self) -> str:
        return tip_of(self.steps) or self.run.body.base

    def load(self, event_id: str | None, kind: type[B]) -> Event[B]:
        """An event never changes, so each is read once."""
        key = (event_id or "", kind)
        if key not in self._loaded:
            with contextlib.closing(EventIndex(self.repo)) as event_index:
                self._loaded[key] = event_index.get(*key)
        return self._loaded[key]

    def check_cost(self) -> None:
        if (most := self.options.max_cost_usd) is not None and cost_of(self.steps) >= most:
            raise self._out_of_money()

    def _out_of_money(self) -> RunStopped:
        return RunStopped("exhausted", f"the cost limit of ${self.options.max_cost_usd:g} is used up")


class TaskProgress(Progress):
    """One task's progress. It is also how a limit or a cancel reaches the command that is running."""

    def __init__(self, runner: Runner, task: str) -> None:
        self._runner, self._task = runner, task

    def note(self, text: str) -> None:
        self._runner.progress.note(f"{self._task} {text}")

    def waiting(self, text: str, seconds: float) -> None:
        self._runner.check()
        if threading.current_thread() is threading.main_thread():
            self._runner.progress.waiting(f"{self._task} {text}", seconds)


def explained(text: str, cause: str) -> str:
    return ": ".join(filter(None, (text, one_line(cause, 600))))


def cost_of_judging(judgements: list[Judgement]) -> StepResult:
    costs = [each.cost_usd for each in judgements if each.cost_usd is not None]
    tokens = sum(each.tokens or 0 for each in judgements)
    return StepResult(cost_usd=sum(costs) if costs else None, tokens=tokens or None)


def cost_of(steps: list[Step]) -> float:
    return sum(step.cost_usd or 0 for step in steps)


def tip_of(steps: list[Step]) -> str | None:
    return next((s.commit for s in reversed(steps) if s.phase == "commit" and s.outcome == "done"), None)
