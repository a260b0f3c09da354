"""From a plan file or folder to one intent, or to several with their dependencies."""

import contextlib
import glob
import os
import re
from collections.abc import Sequence
from typing import cast

import msgspec
from msgspec.structs import replace

from agentops import documents, intents, paths
from agentops.errors import AgentOpsError
from agentops.events.intent import Criterion, Intent, Kind
from agentops.events.ledger import ledger
from agentops.git.repo import Repo
from agentops.intents.intent_file import Draft, draft_of
from agentops.intents.reading.outline import unreadable
from agentops.intents.reading.plan import Plan
from agentops.state import own_intents
from agentops.state.event_index import EventIndex, Filter
from agentops.store.append import Batch
from agentops.store.event import Actor, Event
from agentops.wording import plural

ANYWHERE = "**"
# What a folder of spec-kit, Kiro or OpenSpec holds. The first that is there says what is to be done.
_FOLDER_FILES = ("tasks.md", "spec.md", "requirements.md", "bugfix.md", "specs/*/spec.md", "proposal.md", "plan.md")
_GENERIC_TITLE = re.compile(r"(?i)(implementation |requirements? )?(tasks|task list|plan|document|requirements)?")
_WORDING = ("title", "scope", "criteria", "non_goals", "item")


class Planned(msgspec.Struct, frozen=True):
    """A draft in a list of them. `needs` are the positions of earlier ones, and `remarks` are for the user."""

    draft: Draft
    needs: list[int] = []
    remarks: list[str] = []


def read(repo: Repo, target: str, given: Draft, *, split: bool = False, adds_to_another: bool = False) -> list[Planned]:
    """`target` is a file, a folder, or - for standard input. `given` holds what the command line adds.

    With `adds_to_another`, such as the intent that is revised, it needs no title, criteria or scope of its own.
    """
    files = _files_of(target)
    planned: list[Planned] = []
    for file in files:
        plan = Plan(documents.read_text(file), file)
        title = given.title or _title_of(plan.title, target)
        if not split and len(plan) > intents.MAX_CRITERIA:
            raise _too_many(file, plan.line_of(intents.MAX_CRITERIA), len(plan), "give --split")
        parts = plan.split() if split else [plan.whole()]
        if not parts[0].criteria and not given.criteria and not adds_to_another:
            raise plan.no_criteria()
        offset = len(planned)
        for part in parts:
            draft = draft_of(part, plan.depends_on)
            if len(draft.criteria) > intents.MAX_CRITERIA:
                raise _too_many(file, part.line, len(draft.criteria), "divide this part of the plan")
            if len(parts) == 1 and not (split and len(files) > 1 and draft.title):
                draft.title = title if title or adds_to_another else _first_words(draft)
            # Whoever does the work ticks the boxes.
            if draft.scope and plan.has_tasks and not split and (inside := _in_repository(repo, file)):
                draft.scope.append(paths.literal(inside))
            draft.notes = "\n\n".join(filter(None, [draft.notes, _pointer(repo, target)]))
            planned.append(Planned(draft, [offset + each for each in part.needs], _remarks(draft, part.ticked)))
    if not split:
        planned = [_merged(planned)]
    return with_given(planned, given, adds_to_another=adds_to_another)


def read_in_parts(repo: Repo, target: str) -> tuple[str, list[Planned]]:
    """The plan's title, and its parts."""
    first = _files_of(target)[0]
    parts = read(repo, target, Draft(), split=True)
    return _title_of(Plan(documents.read_text(first), first).title, target) or parts[0].draft.title, parts


def with_given(planned: list[Planned], given: Draft, *, adds_to_another: bool = False) -> list[Planned]:
    """The scope, non-goals and dependencies go to each. Criteria go to the last, which then comes after all others."""
    found = []
    for position, each in enumerate(planned):
        closes = bool(given.criteria) and position == len(planned) - 1
        draft = replace(
            each.draft,
            scope=[*each.draft.scope, *given.scope],
            criteria=[*each.draft.criteria, *(given.criteria if closes else [])],
            non_goals=[*each.draft.non_goals, *given.non_goals],
            depends_on=[*each.draft.depends_on, *given.depends_on],
        )
        remarks = list(each.remarks)
        if not draft.scope and not adds_to_another:
            draft.scope = [ANYWHERE]
            remarks.append("no files are listed, so any path may change; narrow that with --scope")
        found.append(Planned(draft, list(range(position)) if closes else each.needs, remarks))
    return found


def freeze_all(repo: Repo, actor: Actor, planned: Sequence[Planned], kind: Kind | None = None) -> list[Event[Intent]]:
    """Nothing is frozen unless all are sound. An open intent of this branch that says the same is used again."""
    at_start = repo.at_one_moment()
    bodies = []
    for each in planned:
        try:
            bodies.append(intents.intent_of(at_start, each.draft, kind=kind))
        except AgentOpsError as error:
            raise AgentOpsError(f"{each.draft.title}: {error}" if len(planned) > 1 else str(error)) from error
    known = own_open(at_start)

    def add(batch: Batch) -> list[Event[Intent]]:
        unused, made = list(known), list[Event[Intent]]()
        for each, body in zip(planned, bodies, strict=True):
            needs = [made[position].id for position in each.needs]
            wanted = replace(body, depends_on=list(dict.fromkeys([*body.depends_on, *needs])))
            if same := next((event for event in unused if _says_the_same(event.body, wanted)), None):
                unused.remove(same)
            made.append(same or batch.add(wanted.title, wanted))
        return made

    frozen = ledger(repo).append_batch(add, actor)
    # The last that is noted becomes the current intent, and work starts with the first.
    for event in reversed(frozen):
        own_intents.note_made(at_start, event.id)
    return frozen


def require_sound(draft: Draft) -> None:
    criteria = [Criterion(f"c{number}", text, check) for number, (text, check) in enumerate(draft.criteria, 1)]
    intents.require_sound(Intent(draft.title.strip(), draft.scope, criteria))


def own_open(repo: Repo) -> list[Event[Intent]]:
    """This clone's open intents of this branch, newest first."""
    with contextlib.closing(EventIndex(repo)) as event_index:
        listed = event_index.select(Filter([Intent.type], open_only=True))
        loaded = event_index.load([each.id for each in listed if own_intents.made_here(repo, each.id)])
    branch = repo.branch()
    return [event for event in cast(list[Event[Intent]], loaded) if event.body.branch == branch]


def _says_the_same(known: Intent, wanted: Intent) -> bool:
    same_words = all(getattr(known, field) == getattr(wanted, field) for field in _WORDING)
    return same_words and set(known.depends_on).issuperset(wanted.depends_on)


def _too_many(file: str, line: int, count: int, remedy: str) -> AgentOpsError:
    cause = f"{count:,} criteria are over the limit of {intents.MAX_CRITERIA} for one intent"
    return unreadable(file, line, f"{cause}; {remedy}")


def _files_of(target: str) -> list[str]:
    if not os.path.isdir(target):
        return [target]
    for pattern in _FOLDER_FILES:
        if found := sorted(glob.glob(os.path.join(glob.escape(target), pattern))):
            return found
    raise AgentOpsError(f"{target} holds none of {', '.join(_FOLDER_FILES)}; name the plan's file")


def _title_of(heading: str, target: str) -> str:
    """Many plans are headed only "Implementation Plan", or not at all. Their folder has the name."""
    if target == "-" or not _GENERIC_TITLE.fullmatch(heading):
        return heading
    folder, name = os.path.split(os.path.abspath(target))
    name = os.path.basename(folder) if name in _FOLDER_FILES else os.path.splitext(name)[0]
    words = re.sub(r"[-_]+", " ", re.sub(r"^[\d-]+-", "", paths.from_native(name)))
    return words[:1].upper() + words[1:]


def _first_words(draft: Draft) -> str:
    text, check = draft.criteria[0] if draft.criteria else ("", None)
    return (text or check or "")[:100]


def _in_repository(repo: Repo, name: str) -> str | None:
    with contextlib.suppress(AgentOpsError):
        return None if name == "-" else repo.relative(os.path.abspath(name))
    return None


def _pointer(repo: Repo, target: str) -> str:
    """The tasks of such a folder lean on the requirements and the design beside them."""
    is_of_a_folder = os.path.isdir(target) or os.path.basename(target) in _FOLDER_FILES[:3]
    inside = _in_repository(repo, target) if is_of_a_folder else None
    return f"The plan is {inside}. Any requirements and design in that folder belong to it." if inside else ""


def _remarks(draft: Draft, ticked: int) -> list[str]:
    remarks = []
    if ticked:
        remarks.append(f"{plural(ticked, 'task')} ticked already: a tick is a claim, and is judged like the rest")
    if unclear := [f"c{n}" for n, (text, _) in enumerate(draft.criteria, 1) if "NEEDS CLARIFICATION" in text]:
        remarks.append(f"still marked NEEDS CLARIFICATION: {', '.join(unclear)}")
    return remarks


def _merged(planned: list[Planned]) -> Planned:
    """An OpenSpec change has a file for each capability."""
    first = planned[0].draft
    drafts = [each.draft for each in planned]
    draft = replace(
        first,
        scope=[pattern for each in drafts for pattern in each.scope],
        criteria=[criterion for each in drafts for criterion in each.criteria],
        non_goals=[text for each in drafts for text in each.non_goals],
    )
    return Planned(draft, [], [remark for each in planned for remark in each.remarks])
