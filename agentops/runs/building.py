"""The phases that make and judge the change: tests, red, implement, validate, and their repairs."""

import contextlib
from collections.abc import Callable

import msgspec
from msgspec.structs import replace

from agentops import paths
from agentops.events.council import Advice
from agentops.events.intent import Intent
from agentops.events.run import Phase, Step
from agentops.events.verdict import CheckRun, Result, Verdict
from agentops.evidence import checks, in_place, suites
from agentops.evidence.candidates import Source
from agentops.evidence.workspaces import SetupFailed
from agentops.git import changes, trees
from agentops.git.changes import Change, blob_of
from agentops.git.repo import Repo
from agentops.judges import council
from agentops.knowledge.inject import inject
from agentops.runs import findings, goal_file, prompts, workers
from agentops.runs.findings import Complaint
from agentops.runs.runner import StepResult, cost_of_judging
from agentops.runs.task_worktree import TaskWorktree
from agentops.state.event_index import EventIndex
from agentops.store.event import Event, short
from agentops.validation import validate
from agentops.wording import listed

_MOST_SET_ASIDE = 50
_UNCHANGED = "the worker changed nothing that it may change"
_IS_IT_MET = (
    "Does the repository, as it is, already meet each criterion of the intent? A ticked box or a note that says so is "
    "only a claim. PASS a criterion only for code that you have read and can cite."
)


class BuildResult(msgspec.Struct, frozen=True):
    result: Result
    reason: str = ""
    verdict: Event[Verdict] | None = None
    out_of_repairs: bool = False


class Building:
    """`fixed` are the paths whose changes are set aside, and `notes` is what the planning phases pass on."""

    def __init__(
        self,
        worktree: TaskWorktree,
        base: str,
        intent: Event[Intent],
        fixed: set[str],
        notes: dict[str, str],
        *,
        may_be_met: bool,
    ) -> None:
        self._may_be_met = may_be_met
        self._worktree, self._runner, self._task = worktree, worktree.runner, worktree.task
        self._base, self._intent, self._fixed, self._notes = base, intent, fixed, notes
        self._scope = paths.Patterns(intent.body.scope)

    def _tests(self) -> changes.Changes:
        """The tests that were seen red."""
        steps = (s for s in self._runner.steps if (s.task, s.phase, s.outcome) == (self._task, "red", "done"))
        red = next(steps, None)
        return changes.between(self._runner.repo, self._base, red.commit) if red else {}

    def build(self, repairs: int, clash: list[Complaint]) -> BuildResult:
        """With a `clash`, the work is there already, and has to be made to fit the work of others."""
        if self._runner.options.test_first and not clash:
            step, repeated = self._until_done("tests", "red", self._see_red, repairs, [])
            if step.outcome != "done":
                return self._ended_with(step, repeated)
        return self._ended_with(*self._until_done("implement", "validate", self._validate, repairs, clash))

    def _ended_with(self, step: Step, repeated: str | None) -> BuildResult:
        verdict = self._runner.load(step.event, Verdict) if step.event else None
        if step.outcome == "done":
            return BuildResult(Result.PASS, "" if verdict else step.detail, verdict)
        reason = "; ".join(verdict.body.reasons[:3]) if verdict else step.detail
        if repeated:
            reason += f"; repairs stopped, since a finding came back: {repeated}"
        elif step.attempt:
            reason += f"; no repairs are left after {step.attempt}"
        result = verdict.body.result if verdict else Result.NOT_PROVEN
        return BuildResult(result, reason, verdict, out_of_repairs=not repeated)

    def _until_done(
        self, writing: Phase, judging: Phase, judge: Callable[[], StepResult], repairs: int, complaints: list[Complaint]
    ) -> tuple[Step, str | None]:
        """The last judging step, and the finding that came back, if one stopped the repairs."""
        runner = self._runner
        earlier: list[Complaint] = []
        for attempt in range(repairs + 1):
            if attempt or runner.options.first_phase != "validate":
                self._write(writing, attempt, complaints)
            step = runner.step(self._task, judging, judge, attempt=attempt, intent=self._intent.id)
            if step.outcome == "done":
                return step, None
            verdict = runner.load(step.event, Verdict) if step.event else None
            output = runner.run_dir.output_of(step)
            complaints = findings.of(runner.repo, verdict) if verdict else [Complaint(step.detail, output)]
            if again := findings.returned(complaints, earlier):
                return step, again.text
            if verdict and verdict.body.facts.standing_fail:
                return step, "the same change had failed before"
            earlier += complaints
            if verdict and output:
                complaints = [*complaints, Complaint("hints", output)]
            if step.set_aside:
                complaints = [*complaints, Complaint("these changes were discarded", "\n".join(step.set_aside))]
        return step, None

    def _write(self, phase: Phase, attempt: int, complaints: list[Complaint]) -> None:
        runner, intent = self._runner, self._intent

        def act() -> StepResult:
            with contextlib.closing(EventIndex(runner.repo)) as event_index:
                validate.unrevised_intent(event_index, runner.actor, intent.id)
            tree, _ = self._permitted_work(tests_only=phase == "tests")
            prompt = prompts.work(
                intent.body,
                tests_only=phase == "tests",
                fixed=self._fixed.union(self._tests()),
                notes=self._notes,
                learnings=inject(runner.repo, intent=intent).text,
                complaints=complaints,
                begun=tree != runner.tree_of(self._base),
            )
            request = workers.WorkerRequest(phase, prompt, attempt, intent.id, self._commands_for_the_worker())
            reply = workers.ask(self._worktree, request, lambda: self._worktree.hand_over(self._base, tree))
            self._worktree.save()
            return replace(workers.step_result(reply), commit=runner.repo.resolve(self._worktree.ref))

        runner.step(self._task, phase, act, attempt=attempt, intent=intent.id)

    def _commands_for_the_worker(self) -> tuple[str, ...]:
        """Those that it will be measured by."""
        runner = self._runner
        wanted = checks.wanted(self._intent.body.criteria, runner.policy.validate.required, runner.policy)
        found = suites.find_suites(runner.repo, runner.tree_of(self._base), runner.policy)
        return (
            *(check.command for check in wanted),
            *(each.command or replace(each, folder="").label for each in found),
        )

    def _own_checks(self, folder: str) -> list[CheckRun]:
        wanted = checks.wanted(self._intent.body.criteria, [], self._runner.policy)
        return [checks.run(check, folder, self._worktree.progress, env=self._worktree.env) for check in wanted]

    def _see_red(self) -> StepResult:
        tree, set_aside = self._permitted_work(tests_only=True)
        result = StepResult(outcome="failed", set_aside=set_aside)
        if tree == self._runner.tree_of(self._base):
            return replace(result, detail="no test file within the scope was written")
        checkout = self._worktree.enter(self._base, tree)
        # Formatted now, since the tests cannot change later.
        in_place.prepare(checkout, self._runner.policy, self._scope, self._worktree.progress)
        tree = trees.snapshot(checkout, self._scope).tree
        runs = self._own_checks(checkout.root)
        self._worktree.invalidate()
        if red := [run.criterion or "" for run in runs if run.outcome in ("failed", "not_started")]:
            commit = self._worktree.keep(self._base, tree)
            return replace(result, outcome="done", detail=f"{', '.join(red)} failed, as it should", commit=commit)
        return replace(result, detail="no check fails with the new tests, so they do not show what is missing")

    def _validate(self) -> StepResult:
        tree, set_aside = self._permitted_work(tests_only=False)
        if set_aside:
            self._worktree.progress.note(f"set aside: {listed(set_aside)}")
        if tree == self._runner.tree_of(self._base):
            if self._may_be_met and self._runner.has_judge and not set_aside:
                return self._judge_without_a_change(tree)
            return StepResult(outcome="failed", detail=_UNCHANGED, set_aside=set_aside)
        # `only` keeps an edit in the scope of another open intent from being left out as that job's.
        request = validate.ValidationRequest(
            self._intent.id, source=Source(base=self._base), judge=self._runner.options.judge, only=("**",)
        )
        try:
            checkout = self._to_validate(tree)
        except SetupFailed as error:
            return StepResult(outcome="failed", detail="setup failed", output=str(error), set_aside=set_aside)
        author = workers.author(self._worktree)
        # Whoever started the run wrote none of this, and may still review it.
        checkout = checkout.with_env(AGENTOPS_CONTEXT=author.context)
        outcome = validate.validate(checkout, author, request, self._worktree.progress)
        verdict = outcome.verdict.body
        judgements = verdict.facts.judgements
        detail = "; ".join([f"{verdict.result} {short(outcome.verdict.id)}", *verdict.reasons[:3]])
        result = replace(
            cost_of_judging(judgements),
            event=outcome.verdict.id,
            detail=detail,
            output="; ".join(outcome.hints),
            set_aside=set_aside,
        )
        if verdict.result is Result.PASS:
            # The formatters may have rewritten it, and a resume needs what was judged.
            judged = trees.apply(self._runner.repo, self._base, verdict.facts.candidate.changes)
            return replace(result, commit=self._worktree.keep(self._base, judged))
        self._worktree.invalidate()
        # No worker can repair a judge that gave no answer.
        return replace(result, outcome="error" if any(each.error for each in judgements) else "failed")

    def _to_validate(self, tree: str) -> Repo:
        """Checks run in the workspace, so the worktree needs an environment only for what rewrites its files."""
        settings = self._runner.policy.validate
        if not (settings.setup or settings.prepare):
            return self._worktree.checkout(self._base, tree)
        # A lock file that `setup` brings up to date is judged with the rest, if the worker could have changed it.
        locked = self._fixed.union(self._tests())
        checkout = self._worktree.enter(self._base, tree, lambda path: path in self._scope and path not in locked)
        # It would do the same in the workspace, where the checks would then run what it wrote.
        for change in self._worktree.undone_setup:
            if change.path in locked and blob_of(change.before or "") != blob_of(change.after or ""):
                self._worktree.invalidate()
                raise SetupFailed(f"setup rewrites {change.path}, by which the work is measured")
        return checkout

    def _judge_without_a_change(self, tree: str) -> StepResult:
        """A part of a plan may be done already, or only ask to verify. Neither a tick nor the worker proves that."""
        worktree = self._worktree
        if any(criterion.check for criterion in self._intent.body.criteria):
            runs = self._own_checks(worktree.enter(self._base, tree).root)
            worktree.invalidate()
            if any(run.outcome != "passed" for run in runs):
                return StepResult(outcome="failed", detail=_UNCHANGED)
        panel = replace(self._runner.panel, count=1)
        request = council.CouncilRequest("research", self._intent.id, question=_IS_IT_MET, panel=panel)
        event = council.convene(worktree.checkout(self._base, tree), self._runner.actor, request, worktree.progress)
        judgements = [member.sealed for member in event.body.members]
        result = cost_of_judging(judgements)
        if not event.body.answered:
            return replace(result, outcome="error", detail="no judge answered", output=judgements[0].error or "")
        if event.body.result is Advice.PASS:
            return replace(result, detail=f"council {short(event.id)} finds it met with no change")
        unmet = [f"{a.id}: {a.reason}" for each in judgements for a in each.answers if a.result is not Result.PASS]
        return replace(result, outcome="failed", detail="; ".join([_UNCHANGED, *unmet]))

    def _permitted_work(self, *, tests_only: bool) -> tuple[str, list[str]]:
        """The saved work less what a worker may not change, and the paths that were set aside.

        An edit outside the scope stays in, for the verdict rule to fail. A new file there is left out, as always.
        """
        repo, tests = self._runner.repo, paths.Patterns(self._runner.policy.validate.tests)
        made = changes.between(repo, self._base, repo.resolve(self._worktree.ref) or self._base)

        def allowed(change: Change) -> bool:
            if change.path in self._fixed or change.path.lower() in goal_file.NAMES:
                return False
            if tests_only:
                return change.path in tests and change.path in self._scope
            return change.before is not None or change.path in self._scope

        kept = {path: change for path, change in made.items() if allowed(change)}
        kept |= self._tests()
        set_aside = sorted(path for path in made | kept if made.get(path) != kept.get(path))
        tree = trees.apply(repo, self._base, kept.values()) if kept else self._runner.tree_of(self._base)
        return tree, set_aside[:_MOST_SET_ASIDE]
