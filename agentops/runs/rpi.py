"""Research, plan, implement, validate: a goal, a plan or an issue to a branch of judged commits."""

from agentops import paths
from agentops.events.intent import Intent
from agentops.events.verdict import Result
from agentops.git import changes, trees
from agentops.runs import crank, names
from agentops.runs.objective import Objective
from agentops.runs.runner import Runner, StepResult
from agentops.runs.task import Task

OBJECTIVE = "objective"


def drive(runner: Runner) -> tuple[Result, str]:
    run = runner.run.body
    intent = runner.load(run.assignments[0].intent, Intent) if run.assignments else None
    objective = None if intent else runner.run_dir.load(OBJECTIVE, Objective) or Objective(run.goal)
    task = Task(runner, names.WHOLE_GOAL, runner.run.subject, intent)
    if intent and runner.options.first_phase == "validate":
        runner.step(task.name, "begin", lambda: _copy_of_the_checkout(task, intent.body), intent=intent.id)
    assignments = task.plan(objective)
    if len(assignments) > 1:
        task.worktree.leave()
        del runner.ends[task.name]
        return crank.build_in_waves(runner, assignments, planned=True)
    if assignments and task.build(may_be_met=bool(objective and objective.parts)):
        task.deliver(lambda: task.commit_in(task.worktree, task.judged_tree()))
    return runner.ends[task.name].result, runner.ends[task.name].reason


def _copy_of_the_checkout(task: Task, intent: Intent) -> StepResult:
    """The user's uncommitted work within the scope. Their other edits are about something else."""
    repo, scope = task.runner.repo, paths.Patterns(intent.scope)
    made = changes.between(repo, task.base, trees.snapshot(repo, scope).tree)
    within = [change for change in made.values() if change.path in scope]
    task.worktree.keep(task.base, trees.apply(repo, task.base, within))
    return StepResult(commit=task.base, detail="copied the uncommitted work")
