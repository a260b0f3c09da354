"""One goal or intent on its way to a commit."""

from collections.abc import Callable, Iterable

from msgspec.structs import replace

from agentops import gate
from agentops.events.intent import Intent
from agentops.events.run import Assignment, Step, TaskEnd
from agentops.events.verdict import Result, Verdict
from agentops.git import trees, worktrees
from agentops.policy import Policy
from agentops.runs import committing, names, prompts, protected
from agentops.runs.building import Building
from agentops.runs.findings import Complaint
from agentops.runs.objective import Objective
from agentops.runs.planning import NOTHING_LEFT, Planning, PremortemFailed
from agentops.runs.runner import Runner, StepError, StepResult
from agentops.runs.task_worktree import TaskWorktree
from agentops.scrub import one_line
from agentops.store.event import Event


class Task:
    """If `plan` gives no intents, or `build` is false, it has ended. `goal_checks` are out of its workers' reach."""

    def __init__(
        self,
        runner: Runner,
        name: str,
        title: str,
        intent: Event[Intent] | None = None,
        goal_checks: Iterable[str] = (),
    ) -> None:
        self.runner = runner
        self.name = name
        # A task that is done again after a clash has a new name, and still reports under this one.
        self.first_name = name
        self.title = title
        self.intent = intent
        self.worktree = TaskWorktree(runner, name)
        self.base = runner.run.body.base
        self.repairs = runner.options.repairs
        self.verdict: Event[Verdict] | None = None
        self._fixed = protected.files(runner.policy, runner.options.worker, goal_checks)
        self._clash: list[Complaint] = []
        self._judged_commits: dict[tuple[str, str], str] = {}
        self.end(Result.NOT_PROVEN, "it has not finished")

    def begin(self, item: str | None = None) -> None:
        """Start from the tip of the run's branch."""
        result = StepResult(commit=self.runner.tip(), detail=self.title, item=item)
        step = self.runner.step(self.name, "begin", lambda: result, intent=self.intent.id if self.intent else None)
        self.base = step.commit or self.base

    def plan(self, objective: Objective | None = None) -> list[Assignment]:
        """It needs an `objective` unless it has its intent. If the plan is one intent, that becomes its own."""
        given = [Assignment(self.intent.id, self.title)] if self.intent else []
        objective = objective or Objective(prompts.describe(self.intent.body) if self.intent else self.title)
        try:
            assignments = Planning(self.worktree, self.base, self._fixed).settle(objective, given, self.repairs)
        except PremortemFailed as failure:
            self.end(Result.FAIL, str(failure), out_of_repairs=not (given or objective.parts))
            return []
        except StepError as error:
            self.end(Result.NOT_PROVEN, str(error))
            return []
        if not assignments:
            self.end(Result.NOT_PROVEN, NOTHING_LEFT)
        elif len(assignments) == 1:
            self.intent = self.runner.load(assignments[0].intent, Intent)
            self.end(Result.NOT_PROVEN, "it has not finished")
        return assignments

    def build(self, *, may_be_met: bool = False) -> bool:
        """Whether it has a PASS to commit. With `may_be_met`, a judge may find that there was nothing left to do."""
        assert self.intent
        notes = Planning(self.worktree, self.base, self._fixed).notes(self.intent.id)
        building = Building(self.worktree, self.base, self.intent, self._fixed, notes, may_be_met=may_be_met)
        try:
            built = building.build(self.repairs, self._clash)
        except StepError as error:
            self.end(Result.NOT_PROVEN, str(error))
            return False
        self.verdict = built.verdict
        if built.result is Result.PASS and built.verdict:
            self.end(Result.NOT_PROVEN, "it passed, and is not committed")
            return True
        self.end(built.result, built.reason, out_of_repairs=built.out_of_repairs)
        return False

    def redo(self, clash: Step, number: int) -> None:
        """Go on from the tip of the run's branch, with the work so far merged onto it."""
        runner, earlier_ref, earlier_work = self.runner, self.worktree.ref, self.as_commit()
        self.name = f"{self.first_name}-{number}"
        self.worktree = TaskWorktree(runner, self.name)
        self._clash = [Complaint(clash.detail, runner.run_dir.output_of(clash))]

        def act() -> StepResult:
            self.worktree.keep(runner.tip(), trees.merge(runner.repo, runner.tip(), earlier_work).tree)
            return StepResult(commit=runner.tip(), detail=self.title)

        step = runner.step(self.name, "begin", act, intent=self.intent.id if self.intent else None)
        self.base, self.verdict = step.commit or self.base, None
        if not any(each.set_aside for each in runner.steps if each.task == clash.task):
            worktrees.delete_ref(runner.repo, earlier_ref)

    def judged_tree(self) -> str:
        return self.runner.tree_of(self.as_commit())

    def as_commit(self) -> str:
        """What was judged, as a commit on no branch, for merging."""
        assert self.verdict
        repo, key = self.runner.repo, (self.base, self.verdict.id)
        if key not in self._judged_commits:
            tree = trees.apply(repo, self.base, self.verdict.body.facts.candidate.changes)
            self._judged_commits[key] = worktrees.loose_commit(repo, tree, self.base, self.name)
        return self._judged_commits[key]

    def commit_in(self, worktree: TaskWorktree, tree: str) -> StepResult:
        assert self.intent and self.verdict
        if objection := self._objection(tree):
            return StepResult(outcome="failed", detail=f"its PASS does not cover the commit: {objection}")
        return committing.commit(worktree, tree, self.intent, self.verdict.id)

    def deliver(self, act: Callable[[], StepResult]) -> Step | None:
        """The commit step, and with it the task's end. None after an error."""
        runner = self.runner
        try:
            step = runner.step(self.name, "commit", act, intent=self.intent.id if self.intent else None)
        except StepError as error:
            self.end(Result.NOT_PROVEN, str(error))
            return None
        if step.outcome != "done":
            self.end(Result.FAIL, step.detail, out_of_repairs=step.clash)
            return step
        self.end(Result.PASS, commit=step.commit)
        worktrees.advance(runner.repo, names.branch(runner.run), runner.tip())
        if not any(each.set_aside for each in runner.steps if each.task == self.name):
            worktrees.delete_ref(runner.repo, self.worktree.ref)
        return step

    def end(self, result: Result, reason: str = "", commit: str | None = None, *, out_of_repairs: bool = False) -> None:
        intent = self.intent.id if self.intent else None
        verdict = self.verdict.id if self.verdict else None
        ended = TaskEnd(self.name, self.title, result, one_line(reason, 800), intent, verdict, commit, out_of_repairs)
        self.runner.ends[self.first_name] = ended

    def _objection(self, tree: str) -> str | None:
        """The gate is asked here as well, since its hook may be absent or only warn. A signature can come later."""
        policy = replace(self.runner.policy, trust=Policy().trust)
        uncovered = gate.gate_tree(self.runner.repo, self.runner.tip(), tree, policy).uncovered
        return f"{uncovered[0].path}: {uncovered[0].reason}" if uncovered else None
