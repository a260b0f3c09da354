"""The phases before any code: research, the plan, its approval and its premortem."""

import contextlib
from collections.abc import Iterable

import msgspec
from msgspec.structs import replace

from agentops import intents
from agentops.errors import AgentOpsError
from agentops.events.council import Advice, Council
from agentops.events.intent import Intent
from agentops.events.run import Assignment, Step
from agentops.events.verdict import Result
from agentops.git.repo import Repo
from agentops.intents import plans
from agentops.intents.plans import Planned
from agentops.items import issue_intents
from agentops.judges import council
from agentops.knowledge.inject import inject
from agentops.runs import names, planner_answers, prompts, waves, workers
from agentops.runs.objective import Objective
from agentops.runs.runner import RunStopped, StepResult, cost_of_judging
from agentops.runs.task_worktree import TaskWorktree
from agentops.runtimes.identity import current_person
from agentops.runtimes.job import Reply
from agentops.state.event_index import EventIndex
from agentops.store.event import Event, short
from agentops.wording import plural

NOTHING_LEFT = "this branch has all of the plan already, so nothing was built or judged"


class PremortemFailed(Exception):
    """The last plan that was allowed did not get through its premortem."""


class Planning:
    """`fixed` are the paths that no worker may change."""

    def __init__(self, worktree: TaskWorktree, base: str, fixed: Iterable[str]) -> None:
        self._worktree = worktree
        self._runner = worktree.runner
        self._task = worktree.task
        self._base = base
        self._fixed = fixed

    def settle(self, objective: Objective, given: list[Assignment], replans: int) -> list[Assignment]:
        """The intents to build: those that were `given`, or else a plan's."""
        options = self._runner.options
        if options.first_phase == "research":
            self._runner.step(self._task, "research", lambda: self._research(objective))
        rejected: list[Assignment] = []
        # What a person wrote is not planned again behind their back.
        for attempt in range(1 if given or objective.parts else replans + 1):
            assignments = given or self._plan(objective, attempt, rejected)
            if not assignments:
                return []
            if options.interactive:
                self._approve(assignments, attempt)
            if not options.premortem:
                return assignments
            step = self._premortem(assignments, attempt)
            if step.outcome == "done":
                return assignments
            rejected = assignments
        raise PremortemFailed(f"the premortem says {step.detail}")

    def notes(self, intent: str) -> dict[str, str]:
        """What these phases pass on. It stays in this clone, since it may quote files."""
        read = self._runner.run_dir.read
        return {
            "Research notes": self._research_notes(),
            "The planner's steps": read(f"{short(intent)}-steps"),
            "Risks from a premortem": read(f"{short(intent)}-risks"),
        }

    def _research_notes(self) -> str:
        read = self._runner.run_dir.read
        return read(f"{self._task}-research-1") or read(f"{names.WHOLE_GOAL}-research-1")

    def _research(self, objective: Objective) -> StepResult:
        prompt = prompts.research(objective.in_full, inject(self._runner.repo, objective.text).text)
        return workers.step_result(self._ask(workers.WorkerRequest("research", prompt)))

    def _plan(self, objective: Objective, attempt: int, rejected: list[Assignment]) -> list[Assignment]:
        def act() -> StepResult:
            if objective.parts:
                return self._freeze_parts(objective.parts)
            prompt = prompts.plan(
                objective.in_full,
                self._research_notes(),
                inject(self._runner.repo, objective.text).text,
                self._fixed,
                rejected=[
                    (self._load(each).body, self.notes(each.intent)["Risks from a premortem"]) for each in rejected
                ],
                in_one_intent=objective.in_one_intent,
            )
            reply = self._ask(workers.WorkerRequest("plan", prompt, attempt, schema=planner_answers.plan_schema()))
            result = workers.step_result(reply)
            if reply.error:
                return result
            try:
                made = self._freeze_plan(objective, reply)
            except (AgentOpsError, msgspec.DecodeError) as error:
                return replace(result, outcome="error", detail="the plan cannot be used", output=str(error))
            self._close([each for each in rejected if each.intent not in {intent.id for intent in made}])
            return self._with_waves(result, made)

        return self._runner.step(self._task, "plan", act, attempt=attempt).assignments

    def _freeze_plan(self, objective: Objective, reply: Reply) -> list[Event[Intent]]:
        parts, steps = planner_answers.read_plan(reply.text, objective)
        planner = replace(workers.author(self._worktree), context=reply.context)
        # Frozen on the task's own branch, they do not become the user's current intent.
        made = plans.freeze_all(self._checkout(), planner, parts)
        if objective.item:
            issue_intents.start_work(self._runner.repo, self._runner.actor, objective.item)
        for intent, own_steps in zip(made, steps, strict=True):
            self._runner.run_dir.write(f"{short(intent.id)}-steps", "\n".join(own_steps))
        return made

    def _freeze_parts(self, parts: list[Planned]) -> StepResult:
        result = StepResult()
        if self._runner.options.jobs > 1 and planner_answers.would_gain_from_scopes(parts):
            prompt = prompts.scopes([each.draft for each in parts])
            reply = self._ask(workers.WorkerRequest("plan", prompt, schema=planner_answers.scopes_schema()))
            # Without an answer the parts only take turns, so that is no reason to stop.
            result = StepResult(context=reply.context, cost_usd=reply.cost_usd, tokens=reply.tokens)
            with contextlib.suppress(msgspec.DecodeError):
                parts = planner_answers.with_scopes(parts, reply.text)
        return self._with_waves(result, issue_intents.freeze_parts(self._runner.repo, self._runner.actor, parts))

    def _with_waves(self, result: StepResult, made: list[Event[Intent]]) -> StepResult:
        with contextlib.closing(EventIndex(self._runner.repo)) as event_index:
            to_do = [each for each in made if not waves.is_delivered(event_index, each.id, self._base)]
            if not to_do:
                return replace(result, detail=NOTHING_LEFT)
            assignments = waves.arrange(event_index, to_do, self._base)
            waves.require_asked_for(event_index, to_do, assignments)
        if len(assignments) == 1:
            detail = f"intent {short(to_do[0].id)}: {to_do[0].subject}"
            return replace(result, assignments=assignments, intent=to_do[0].id, detail=detail)
        detail = f"{len(assignments)} intents in {plural(assignments[-1].wave, 'wave')}"
        return replace(result, assignments=assignments, detail=detail)

    def _close(self, replaced: list[Assignment]) -> None:
        with contextlib.closing(EventIndex(self._runner.repo)) as event_index:
            for each in replaced:
                intents.close(event_index, self._runner.actor, self._load(each), "Planned anew after a premortem")

    def _approve(self, assignments: list[Assignment], attempt: int) -> None:
        def act() -> StepResult:
            current_person(self._runner.repo, "approve a plan")
            if not self._runner.approve([self._load(each) for each in assignments], self._runner.check):
                raise RunStopped("cancelled", "the plan was not approved")
            return StepResult(context=self._runner.actor.context)

        self._runner.step(self._task, "approve", act, attempt=attempt, intent=_only(assignments))

    def _premortem(self, assignments: list[Assignment], attempt: int) -> Step:
        def act() -> StepResult:
            councils, new = [], []
            for each in assignments:
                with contextlib.closing(EventIndex(self._runner.repo)) as event_index:
                    earlier = council.premortem_of(event_index, each.intent)
                councils.append(earlier or self._convene(each.intent))
                if earlier is None:
                    new += [member.sealed for member in councils[-1].body.members]
                self._runner.run_dir.write(f"{short(each.intent)}-risks", "\n".join(_risks(councils[-1].body)))
            result = cost_of_judging(new)
            for each_council in councils:
                if not each_council.body.answered:
                    cause = each_council.body.members[0].sealed.error or ""
                    return replace(result, outcome="error", detail="no judge answered", output=cause)
            worst = max(councils, key=lambda each: list(Advice).index(each.body.result))
            detail = ": ".join([f"{worst.body.result} {short(worst.id)}", *_risks(worst.body)[:1]])
            outcome = "failed" if worst.body.result is Advice.FAIL else "done"
            return replace(result, outcome=outcome, event=worst.id, detail=detail)

        return self._runner.step(self._task, "premortem", act, attempt=attempt, intent=_only(assignments))

    def _convene(self, intent: str) -> Event[Council]:
        request = council.CouncilRequest("premortem", intent, panel=self._runner.panel)
        return council.convene(self._checkout(), self._runner.actor, request, self._worktree.progress)

    def _ask(self, request: workers.WorkerRequest) -> Reply:
        return workers.ask_to_read(self._worktree, request, self._base)

    def _checkout(self) -> Repo:
        return self._worktree.checkout(self._base, self._runner.tree_of(self._base))

    def _load(self, assignment: Assignment) -> Event[Intent]:
        return self._runner.load(assignment.intent, Intent)


def _risks(held: Council) -> list[str]:
    judgements = [member.sealed for member in held.members]
    risks = [answer.reason for each in judgements for answer in each.answers if answer.result is not Result.PASS]
    risks += [finding.summary for each in judgements for finding in each.findings]
    return list(dict.fromkeys(risks))


def _only(assignments: list[Assignment]) -> str | None:
    return assignments[0].intent if len(assignments) == 1 else None
