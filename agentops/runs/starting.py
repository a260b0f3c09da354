"""Turns a request into a run, refusing what is bound to fail before anything is recorded or spent."""

import contextlib
import os
from collections.abc import Mapping, Sequence
from typing import Any

from msgspec.structs import replace

from agentops import policy
from agentops.errors import AgentOpsError
from agentops.events.intent import Intent
from agentops.events.run import Assignment, Options, Phase, Run
from agentops.evidence.effective_policy import effective_policy_for
from agentops.git import worktrees
from agentops.git.repo import Repo
from agentops.intents import plans
from agentops.judges import choice
from agentops.policy import Policy
from agentops.process import tmux
from agentops.runs import evolve, goal_file, publishing, targets, waves, workers
from agentops.runs.objective import Objective
from agentops.runtimes import programs
from agentops.runtimes.identity import current_person
from agentops.state import trunks
from agentops.state.event_index import EventIndex
from agentops.store.event import Event, short

_PLANNED_REPAIRS = 2


def rpi(repo: Repo, target: str, first_phase: Phase | None, given: Mapping[str, Any]) -> tuple[Run, Objective | None]:
    """`given` holds the options that the user chose. A run that plans repairs its own mistakes unless told not to."""
    base = base_of(repo)
    if targets.is_intent(repo, target):
        return _of_intent(repo, base, target, first_phase, Options(**given)), None
    objective = targets.objective_of(repo, target)
    if first_phase == "validate" or (first_phase == "implement" and not objective.parts):
        raise AgentOpsError(f"--from {first_phase} needs an intent's id; make one with: ao intent new")
    usual: Phase = "plan" if objective.parts else "research"
    options = Options(**{"repairs": _PLANNED_REPAIRS, **given}, first_phase=first_phase or usual)
    options = _resolved(repo, base, options)
    for part in objective.parts:
        plans.require_sound(part.draft)
        _require_provable(options, part.draft.title, part.draft.title, part.draft.criteria)
    if objective.criteria:
        _require_provable(replace(options, test_first=False), objective.item or "", "", objective.criteria)
    return Run("rpi", base, options, objective.text, branch=repo.branch(), item=objective.item), objective


def _of_intent(repo: Repo, base: str, prefix: str, first_phase: Phase | None, options: Options) -> Run:
    if first_phase == "plan":
        raise AgentOpsError("an intent is a frozen plan already; give --from research, implement or validate")
    assignments = arranged(repo, [prefix])
    if earlier := assignments[:-1]:
        wanted = short(assignments[-1].intent)
        needed = f"{short(earlier[-1].intent)} ({earlier[-1].title})"
        raise AgentOpsError(f"intent {wanted} needs {needed}, which this branch lacks; run: ao crank {wanted}")
    if first_phase == "validate" and options.test_first:
        raise AgentOpsError("--test-first comes before the code, so it does not go with --from validate")
    options = _resolved(repo, base, replace(options, first_phase=first_phase or "implement"), assignments)
    return Run("rpi", base, options, assignments=assignments, branch=repo.branch())


def crank(repo: Repo, assignments: list[Assignment], options: Options) -> Run:
    base = base_of(repo)
    options = _resolved(repo, base, replace(options, first_phase="implement"), assignments)
    return Run("crank", base, options, assignments=assignments, branch=repo.branch())


def evolving(repo: Repo, options: Options) -> Run:
    base = base_of(repo)
    if stop := evolve.stop_file(repo):
        raise AgentOpsError(f"the stop file {stop} exists; delete it to evolve")
    goal_file.in_commit(repo, base).checked()
    return Run("evolve", base, _resolved(repo, base, options), branch=repo.branch())


def arranged(repo: Repo, prefixes: Sequence[str], *, swarm: bool = False) -> list[Assignment]:
    base = base_of(repo)
    with contextlib.closing(EventIndex(repo)) as event_index:
        wanted = [_unrevised(event_index, each) for each in prefixes] or waves.waiting_here(event_index, base)
        if not wanted:
            raise AgentOpsError("this clone has made no open intent on this branch; name some, or run: ao intent new")
        assignments = waves.arrange(event_index, wanted, base)
        waves.require_asked_for(event_index, wanted, assignments)
    if swarm and (late := next((each for each in assignments if each.wave > 1), None)):
        why = f"depends on {short(late.needs[0])}" if late.needs else "may share paths with another"
        raise AgentOpsError(f"a swarm is one wave, but {short(late.intent)} ({late.title}) {why}; leave out --swarm")
    return assignments


def base_of(repo: Repo) -> str:
    repo.require_work_tree()
    if (head := repo.head()) is None:
        raise AgentOpsError("a run starts from the last commit, and this branch has none")
    return head


def require_able(repo: Repo, rules: Policy, options: Options) -> None:
    """What has to hold again when a run is resumed."""
    require_no_worker()
    workers.choose(repo, rules, options.worker)
    knows_cost = options.worker not in rules.workers and programs.named(options.worker).KNOWS_COST
    if options.max_cost_usd is not None and not knows_cost:
        raise AgentOpsError(f"worker {options.worker} does not say what it spends; limit it with --max-time instead")
    if repo.resolve("refs/heads/agentops"):
        raise AgentOpsError("the branch agentops leaves no room for agentops/...; run: git branch -m agentops NAME")
    if options.tmux:
        tmux.require()
    publishing.require_able(repo, options)


def require_no_worker() -> None:
    if os.environ.get(workers.MARK):
        raise AgentOpsError("a worker cannot start, resume or cancel a run; leave your work in the files")


def _unrevised(event_index: EventIndex, prefix: str) -> Event[Intent]:
    intent = event_index.get(prefix, Intent)
    if (newest := waves.newest(event_index, intent.id)) != intent.id:
        raise AgentOpsError(f"intent {short(intent.id)} was revised; name {short(newest)} instead")
    return intent


def _resolved(repo: Repo, base: str, options: Options, assignments: Sequence[Assignment] = ()) -> Options:
    """The worker and the judge are fixed now, so that no later change to the clone's settings has a say."""
    rules = policy.in_tree(repo, base) or Policy()
    options = replace(options, worker=workers.choose(repo, rules, options.worker))
    require_able(repo, rules, options)
    if options.interactive:
        current_person(repo, "approve a plan")
    team = trunks.find(repo, trunks.remote_branches(repo), base)
    effective = effective_policy_for(repo, team, base, worktrees.tree_of(repo, base), local=False)
    judge = choice.choose(repo, effective, options.judge)
    unwanted = choice.NO_JUDGE in (options.judge, repo.config(choice.SETTING))
    if judge is None and not unwanted and options.worker in programs.NAMES:
        judge = choice.choose(repo, effective, options.worker)
    if judge and not judge.command:
        programs.require(judge.name)
    premortem = options.premortem or any(each.validate.require_premortem for each in effective.gates)
    if judge is None and (premortem or effective.require_judge):
        raise AgentOpsError(f"{'a premortem' if premortem else 'the policy'} needs a judge; give --judge NAME")
    options = replace(options, judge=judge.name if judge else choice.NO_JUDGE, premortem=premortem)
    with contextlib.closing(EventIndex(repo)) as event_index:
        for each in assignments:
            intent = event_index.get(each.intent, Intent).body
            criteria = [(criterion.text, criterion.check) for criterion in intent.criteria]
            _require_provable(options, f"intent {short(each.intent)}", intent.title, criteria)
    return options


def _require_provable(options: Options, name: str, title: str, criteria: Sequence[tuple[str, str | None]]) -> None:
    """Tests can prove a criterion that is just the title. Other prose needs a check or a judge."""
    if options.test_first and not any(check for _, check in criteria):
        raise AgentOpsError(f"--test-first needs a check to see red, and {name} has none")
    if options.judge == choice.NO_JUDGE and any(not check and text != title for text, check in criteria):
        raise AgentOpsError(f"{name} has a criterion that only a judge can confirm; give --judge NAME")
