"""Measure, work on the heaviest failing goal, measure again, and keep the change only if nothing got worse.

Once every goal passes, the cycles that are left go to the next work that earlier postmortems proposed.
"""

import os
from functools import partial

import msgspec

from agentops.events.run import Measurement, NextWork
from agentops.events.verdict import Result
from agentops.git.repo import Repo
from agentops.runs import goal_file, goals, postmortem
from agentops.runs.goal_file import Goal
from agentops.runs.objective import Objective
from agentops.runs.runner import Runner, RunStopped, StepError, StepResult
from agentops.runs.task import Task
from agentops.runs.task_worktree import TaskWorktree
from agentops.scrub import one_line

STOP_FILE = ".agentops-stop"
# The first is ours. The others are where the original AgentOps has its switches.
_STOP_FILES = (STOP_FILE, ".agents/evolve/STOP", "~/.config/evolve/KILL")


class _Cycle(msgspec.Struct, frozen=True):
    """`goal` is None for harvested work."""

    title: str
    objective: Objective
    goal: Goal | None = None


def stop_file(repo: Repo) -> str | None:
    """The one that exists, if any."""
    found = [name for name in _STOP_FILES if os.path.lexists(os.path.join(repo.root, os.path.expanduser(name)))]
    return found[0] if found else None


def drive(runner: Runner) -> tuple[Result, str]:
    base = runner.run.body.base
    all_goals = goal_file.in_commit(runner.repo, base).checked().goals
    worktree = TaskWorktree(runner, "baseline")
    first = now = _measure(worktree, all_goals, base, runner.tree_of(base))
    worktree.leave()
    measured_in, tried = worktree.task, set[str]()
    for number in range(1, runner.options.max_cycles + 1):
        name = f"cycle-{number}"
        failing = [goal for goal in all_goals if goal.id not in now.passing()]
        # A goal gets one cycle in a run, so that a hard one cannot starve the others.
        if untried := [goal for goal in failing if goal.id not in tried]:
            goal = max(untried, key=lambda each: each.weight)
            tried.add(goal.id)
            output = runner.run_dir.read(_output_name(measured_in, all_goals, goal))
            cycle = _Cycle(f"Meet the goal {goal.id}", _objective(goal, output), goal)
        elif not failing and (work := _harvested_for(runner, name)):
            cycle = _Cycle(one_line(work.text, 200), Objective(work.text, item=work.item, in_one_intent=True))
        else:
            break
        if (stop := stop_file(runner.repo)) and not runner.recorded(name, "begin"):
            raise RunStopped("cancelled", f"{stop} exists; {_progress(first, now)}")
        task = Task(runner, name, cycle.title, goal_checks=[each.check for each in all_goals])
        if runner.recorded(f"cycle-{number + 1}", "begin"):
            # What came next was built and measured without it, so a resume with more repairs leaves it as it ended.
            task.repairs = max(step.attempt for step in runner.steps if step.task == name)
        if after := _work_on(task, cycle, all_goals, now):
            now, measured_in = after, name
        task.worktree.leave()
        # Later cycles would build on its absence, and a resume could then not try it again.
        if runner.had_error:
            return Result.NOT_PROVEN, runner.ends[name].reason
    return Result.PASS if len(now.passing()) == len(all_goals) else Result.FAIL, _progress(first, now)


def _harvested_for(runner: Runner, task: str) -> NextWork | None:
    """What the cycle began with before a resume, or else the oldest that nobody has started."""
    harvested = postmortem.harvested(runner.repo)
    if begun := runner.recorded(task, "begin"):
        return harvested.get(begun.item or "")
    tried = {step.item for step in runner.steps}
    untried = (work for work in harvested.values() if work.item not in tried)
    return next((work for work in untried if postmortem.is_waiting(runner.repo, work)), None)


def _work_on(task: Task, cycle: _Cycle, all_goals: list[Goal], before: Measurement) -> Measurement | None:
    """The new measurement, if the change was kept."""
    task.begin(cycle.objective.item)
    if not (task.plan(cycle.objective) and task.build()):
        return None
    try:
        after = _measure(task.worktree, all_goals, task.base, task.judged_tree())
    except StepError as error:
        task.end(Result.NOT_PROVEN, str(error))
        return None
    step = task.deliver(partial(_keep_or_drop, task, cycle.goal, before, after))
    return after if step and step.outcome == "done" else None


def _keep_or_drop(task: Task, goal: Goal | None, before: Measurement, after: Measurement) -> StepResult:
    if regressed := sorted(before.passing() - after.passing()):
        return StepResult(outcome="failed", detail=f"dropped, since {', '.join(regressed)} regressed")
    if goal and goal.id not in after.passing():
        return StepResult(outcome="failed", detail=f"dropped, since {goal.id} failed when it was measured again")
    return task.commit_in(task.worktree, task.judged_tree())


def _measure(worktree: TaskWorktree, all_goals: list[Goal], base: str, tree: str) -> Measurement:
    runner = worktree.runner

    def act() -> StepResult:
        # Like the baseline, it starts from a checkout in which nothing has run.
        worktree.invalidate()
        checkout, timeout = worktree.enter(base, tree), runner.policy.validate.timeout
        measured = goals.measure(
            checkout, runner.actor, all_goals, timeout, worktree.progress, run=runner.run.id, env=worktree.env
        )
        for goal in all_goals:
            if tail := measured.tails.get(goal.id):
                runner.run_dir.write(_output_name(worktree.task, all_goals, goal), tail)
        return StepResult(event=measured.event.id, detail=measured.event.subject)

    return runner.load(runner.step(worktree.task, "measure", act).event, Measurement).body


def _objective(goal: Goal, output: str) -> Objective:
    text = f"{goal.id}: {goal.description or 'its check passes'}"
    background = f"It is met when this command passes, and all that passes now still does:\n{goal.check}"
    if output:
        background += f"\n\nIts output now:\n{output}"
    return Objective(text, [(text, goal.check)], background, in_one_intent=True)


def _output_name(task: str, all_goals: list[Goal], goal: Goal) -> str:
    return f"{task}-goal-{all_goals.index(goal) + 1}"


def _progress(first: Measurement, now: Measurement) -> str:
    score = f"score {first.score():g} to {now.score():g}" if now is not first else f"score {now.score():g}"
    return f"{len(now.passing())} of {len(now.readings)} goals pass, {score}"
