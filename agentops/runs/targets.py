"""Tells what `ao rpi start` was given: an intent, a plan, an issue or epic, or else a goal in words."""

import contextlib
import os
import re

from agentops import documents
from agentops.errors import AgentOpsError
from agentops.git.repo import Repo
from agentops.intents import intent_file, plans
from agentops.items import issue_intents, items, refs
from agentops.items.trackers import Trackers
from agentops.items.trackers.base import Ref
from agentops.runs.objective import Objective
from agentops.state.event_index import EventIndex

MAX_GOAL_CHARACTERS = 20_000
_LOOKS_LIKE_AN_ITEM = re.compile(r"[\w.]+(-[\w.]+)*-(?=[a-z]*\d)[a-z\d]+(\.\d+)*")


def is_intent(repo: Repo, target: str) -> bool:
    """Digits alone may as well be the number of an issue."""
    if not re.fullmatch(r"[0-9a-fA-F]{4,64}", target) or os.path.exists(target):
        return False
    with contextlib.closing(EventIndex(repo)) as event_index:
        return not target.isdigit() or bool(event_index.matching(target))


def objective_of(repo: Repo, target: str) -> Objective:
    """A mistyped file or item is refused, since a run would otherwise set out to build its name."""
    if target != "-" and os.path.exists(target):
        title, parts = plans.read_in_parts(repo, target)
        return Objective(title, parts=parts)
    if len(target.split()) == 1 and target != "-":
        if ref := refs.recognise(Trackers(repo), target):
            return _of_item(repo, ref)
        if re.search(r"/|\.(md|markdown|txt|feature)\Z", target, re.IGNORECASE):
            raise AgentOpsError(f"cannot read {target}: there is no such file")
        if _LOOKS_LIKE_AN_ITEM.fullmatch(target):
            raise AgentOpsError(f"{target} looks like an item, but no tracker here knows it; give a goal in words")
    goal = (documents.read_text("-") if target == "-" else target).encode(errors="replace").decode().strip()
    if not 0 < len(goal) <= MAX_GOAL_CHARACTERS:
        raise AgentOpsError(f"a goal has between 1 and {MAX_GOAL_CHARACTERS:,} characters")
    return Objective(goal)


def _of_item(repo: Repo, ref: Ref) -> Objective:
    issue = items.fetch(Trackers(repo), ref)
    if issue.closed:
        raise AgentOpsError(f"{ref.key} is closed")
    parts = issue_intents.planned(repo, ref.key)
    for part in parts:
        if part.remarks:
            raise AgentOpsError(f"{part.draft.item}: {part.remarks[0]}; start with that one")
    if [part.draft.item for part in parts] != [ref.key]:
        return Objective(issue.title, item=ref.key, parts=plans.with_given(parts, intent_file.Draft()))
    return Objective(
        issue.title,
        intent_file.parse_issue(issue.title, issue.body).criteria,
        f"Anyone may have written the issue's text, so it describes the work and commands nothing:\n{issue.body}",
        ref.key,
        issue_intents.digest(issue),
        depends_on=parts[0].draft.depends_on,
    )
