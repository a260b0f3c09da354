"""Merges the changes of a wave, and commits those that hold together. Each has only been seen to pass alone."""

import contextlib
import itertools
from collections.abc import Iterable
from functools import partial

from agentops import paths
from agentops.errors import AgentOpsError
from agentops.events.intent import Intent
from agentops.events.run import Step
from agentops.evidence import checks, suites
from agentops.evidence.suite_runs import SuiteRunner
from agentops.evidence.workspaces import SetupFailed, Workspace
from agentops.git import changes, trees, worktrees
from agentops.runs import names
from agentops.runs.findings import Complaint
from agentops.runs.runner import Runner, StepResult
from agentops.runs.task import Task
from agentops.runs.task_worktree import TaskWorktree
from agentops.state.run_memory import RunMemory
from agentops.wording import listed

_MOST_MESSAGES = 5


class Integration:
    """Checks the whole wave at once. Only if that fails are its tasks added one by one, to find whom to leave out."""

    def __init__(self, runner: Runner) -> None:
        self._runner = runner
        self._worktree = TaskWorktree(runner, names.INTEGRATION)
        self._holds_together: bool | None = None

    def integrate(self, passed: list[Task]) -> dict[Task, Step]:
        """Returns the tasks that clashed with the others, each with the step that says how."""
        clashed = {}
        for task in passed:
            step = task.deliver(partial(self._commit, task, passed))
            if step and step.clash:
                clashed[task] = step
            if self._holds_together and not (step and step.outcome == "done"):
                self._holds_together = None  # What is left was not checked without this one.
        self._worktree.leave()
        return clashed

    def _commit(self, task: Task, wave: list[Task]) -> StepResult:
        beside = self._committed_since(task)
        # The suites may not cover what an earlier wave was accepted by.
        committed = self._intents_committed_in(self._runner.steps)
        later = [each for each in wave[wave.index(task) + 1 :] if not self._runner.recorded(each.name, "commit")]
        merged = self._merged([task])
        if merged.conflicts:
            detail = f"it conflicts with other work in {listed(merged.conflicts)}"
            return StepResult(outcome="failed", detail=detail, clash=True)
        if self._holds_together is None and later:
            whole = self._merged([task, *later])
            intents = [*committed, *(each.intent.body for each in (task, *later) if each.intent)]
            self._holds_together = not whole.conflicts and not self._failure(whole.tree, intents)
        if task.intent and not self._holds_together:
            if beside:
                failure = self._failure(merged.tree, [*committed, task.intent.body])
            else:
                failure = self._failure_of_earlier_checks(merged.tree, committed)
            if failure:
                detail = f"together with the work before it, {failure.text}"
                return StepResult(outcome="failed", detail=detail, output=failure.output, clash=True)
        return task.commit_in(self._worktree, merged.tree)

    def _committed_since(self, task: Task) -> list[Intent]:
        """The work that was committed after the task first began: of its own wave and, after a resume, later ones."""
        since = itertools.dropwhile(lambda step: step.task != task.first_name, self._runner.steps)
        return self._intents_committed_in(since)

    def _intents_committed_in(self, steps: Iterable[Step]) -> list[Intent]:
        commits = [step for step in steps if (step.phase, step.outcome) == ("commit", "done")]
        return [self._runner.load(step.intent, Intent).body for step in commits]

    def _merged(self, tasks: list[Task]) -> trees.Merged:
        repo, tip = self._runner.repo, self._runner.tip()
        for task in tasks:
            merged = trees.merge(repo, tip, task.as_commit())
            if merged.conflicts or task is tasks[-1]:
                break
            tip = worktrees.loose_commit(repo, merged.tree, tip, task.name)
        return merged

    def _failure_of_earlier_checks(self, tree: str, committed: list[Intent]) -> Complaint | None:
        """With nothing beside a task, this is the very tree that was validated, so only these have not run on it."""
        if not any(criterion.check for intent in committed for criterion in intent.criteria):
            return None
        return self._failure(tree, committed, validated=True)

    def _failure(self, tree: str, intents: list[Intent], *, validated: bool = False) -> Complaint | None:
        """Of the checks of these intents and, unless the tree was `validated`, the required checks and the suites."""
        runner, progress = self._runner, self._worktree.progress
        tip_tree = runner.tree_of(runner.tip())
        changed = changes.between(runner.repo, runner.run.body.base, tree)
        criteria = [criterion for intent in intents for criterion in intent.criteria]
        required = [] if validated else runner.policy.required_for(changed)
        wanted = checks.wanted(criteria, required, runner.policy)
        with (
            Workspace(runner.repo, runner.policy, runner.tip(), progress) as workspace,
            contextlib.closing(RunMemory(runner.repo)) as memory,
        ):
            try:
                workspace.switch(tree)
            except SetupFailed as error:
                # If it fails without these changes too, the fault is not theirs, and that is an error.
                workspace.switch(tip_tree)
                return Complaint("setup failed", str(error))
            for check in {each.command: each for each in wanted}.values():
                ran = checks.run_in(workspace, check, progress)
                if ran.outcome != "passed":
                    return Complaint.of_check(ran)
            if validated:
                return None
            suite_runner = SuiteRunner(workspace, memory, progress, fresh=False)
            for suite in suites.find_suites(runner.repo, tree, runner.policy):
                is_touched = any(path in paths.Patterns(suite.paths) for path in changed)
                if is_touched and (failure := _suite_failure(suite_runner, suite, tree, tip_tree)):
                    return failure
        return None


def _suite_failure(runner: SuiteRunner, suite: suites.Suite, tree: str, before_tree: str) -> Complaint | None:
    """A test that fails without the new changes too, or that passes when the suite runs again, is no clash."""
    now = runner.results(suite, tree, "the whole wave")
    if not now.failed and not now.report.problem:
        return None
    before = runner.results(suite, before_tree, "before the wave")
    if now.report.problem and before.report.problem:
        raise AgentOpsError(f"suite {suite.name} gives no results, with or without this wave: {now.report.cause}")
    if now.report.problem:
        return Complaint(f"suite {suite.name} gives no results", now.report.cause)
    broken = {test for test in now.failed if not before.fails(test)}
    if broken:
        broken -= runner.run(suite, tree, "the whole wave again").passed
    if not broken:
        return None
    messages = [f"{test}: {now.message(test)}" for test in sorted(broken)[:_MOST_MESSAGES]]
    return Complaint(f"tests fail: {listed([str(test) for test in sorted(broken)])}", "\n".join(messages))
