"""The forms in which a planner answers, and the parts of a plan that an answer gives."""

import itertools
from collections.abc import Sequence
from typing import Any

import msgspec
from msgspec.structs import replace

from agentops import paths, schemas
from agentops.errors import AgentOpsError
from agentops.intents import plans
from agentops.intents.intent_file import Draft
from agentops.intents.plans import Planned
from agentops.runs.objective import Objective

MAX_INTENTS = 50


class _Criterion(msgspec.Struct):
    text: str = ""
    check: str | None = None


class _PlannedIntent(msgspec.Struct):
    title: str
    scope: list[str]
    criteria: list[_Criterion]
    non_goals: list[str] = []
    steps: list[str] = []
    needs: list[int] = []


class _Plan(msgspec.Struct):
    intents: list[_PlannedIntent]


class _Scope(msgspec.Struct):
    part: int
    scope: list[str]


class _Scopes(msgspec.Struct):
    scopes: list[_Scope]


def plan_schema() -> schemas.Schema:
    return schemas.strict(_Plan)


def scopes_schema() -> schemas.Schema:
    return schemas.strict(_Scopes)


def read_plan(text: str, objective: Objective) -> tuple[list[Planned], list[list[str]]]:
    """The parts, and the steps that the planner gives for each."""
    answer: Any = msgspec.json.decode(text, type=dict[str, Any])
    planned = msgspec.convert(answer if "intents" in answer else {"intents": [answer]}, _Plan).intents
    most = 1 if objective.in_one_intent else MAX_INTENTS
    if not 0 < len(planned) <= most:
        raise AgentOpsError(f"it has {len(planned)} intents, and may have from 1 to {most}")
    parts = [_part_of(each, number, objective, len(planned)) for number, each in enumerate(planned, 1)]
    return parts, [each.steps for each in planned]


def _part_of(planned: _PlannedIntent, number: int, objective: Objective, count: int) -> Planned:
    """The objective's own criteria are about the whole work, so they go to the last intent, after all others."""
    if late := [each for each in planned.needs if not 0 < each < number]:
        raise AgentOpsError(f"intent {number} needs {late[0]}, which is not the number of an intent before it")
    given = objective.criteria if number == count else []
    known_checks = {check for _, check in given if check}
    own = [
        (each.text, (each.check or "").strip() or None) for each in planned.criteria if each.check not in known_checks
    ]
    draft = Draft(planned.title, planned.scope, [*given, *own], planned.non_goals, f"The goal: {objective.text}")
    draft.depends_on = objective.depends_on
    if count > 1:
        draft.notes += f"\nThis is part {number} of {count}. The others are built apart from it."
    if objective.item:
        draft.item, draft.item_digest, draft.item_criteria = objective.item, objective.item_digest, len(given)
    return Planned(draft, list(range(count - 1)) if given else [each - 1 for each in dict.fromkeys(planned.needs)])


def would_gain_from_scopes(parts: Sequence[Planned]) -> bool:
    """Whether some part that may change any path does not have to wait for its neighbour."""
    for position, (earlier, later) in enumerate(itertools.pairwise(parts)):
        if position not in later.needs and [plans.ANYWHERE] in (earlier.draft.scope, later.draft.scope):
            return True
    return False


def with_scopes(parts: list[Planned], text: str) -> list[Planned]:
    answer = msgspec.json.decode(text, type=_Scopes)
    usable = {each.part: each.scope for each in answer.scopes if not any(map(paths.pattern_problem, each.scope))}
    scoped = []
    for number, part in enumerate(parts, 1):
        scope = usable.get(number) if part.draft.scope == [plans.ANYWHERE] else None
        scoped.append(replace(part, draft=replace(part.draft, scope=scope or part.draft.scope)))
    return scoped
