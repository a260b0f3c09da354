"""Freezes, finds and closes intents."""

import contextlib
from collections.abc import Sequence

from agentops import paths
from agentops.errors import AgentOpsError
from agentops.events.intent import Closure, Criterion, Intent, Kind
from agentops.events.ledger import ledger
from agentops.git.repo import Repo
from agentops.intents.intent_file import Draft
from agentops.intents.kinds import kind_from_title as kind_from_title
from agentops.scrub import scrub
from agentops.state import own_intents
from agentops.state.event_index import EventIndex, Filter
from agentops.state.own_intents import made_here as made_here
from agentops.store.event import Actor, Event, short

MAX_CRITERIA = 200


def freeze(
    repo: Repo,
    actor: Actor,
    draft: Draft,
    revises: Event[Intent] | None = None,
    *,
    depends_on: Sequence[str] = (),
    kind: Kind | None = None,
    kind_inferred: bool = False,
) -> Event[Intent]:
    """Store the intent that `intent_of` makes, as this clone's own."""
    intent = intent_of(repo, draft, revises, depends_on=depends_on, kind=kind, kind_inferred=kind_inferred)
    was_declared_a_change = revises and revises.body.kind == "change" and not revises.body.kind_inferred
    if revises and was_declared_a_change and actor.agent and intent.kind != "change":
        raise AgentOpsError(f"{short(revises.id)} was declared a change, and only a person can make it a {intent.kind}")
    event = ledger(repo).append(intent.title, intent, actor)
    own_intents.note_made(repo, event.id)
    return event


def intent_of(
    repo: Repo,
    draft: Draft,
    revises: Event[Intent] | None = None,
    *,
    depends_on: Sequence[str] = (),
    kind: Kind | None = None,
    kind_inferred: bool = False,
) -> Intent:
    """A revision keeps whatever of the old intent the draft leaves out.

    `depends_on` adds to the draft's own. Each is the id, or an id prefix, of an intent that exists.
    With no `kind`, a revision keeps the old one, and a new intent takes it from its title or is a change.
    """
    if revises and kind is None:
        kind, kind_inferred = revises.body.kind, revises.body.kind_inferred
    old = revises.body if revises else Intent("", [], [])
    criteria = [Criterion(f"c{n}", text.strip(), check) for n, (text, check) in enumerate(draft.criteria, 1)]
    intent = Intent(
        title=draft.title.strip() or old.title,
        scope=list(dict.fromkeys(draft.scope)) or old.scope,
        criteria=criteria or old.criteria,
        non_goals=draft.non_goals or old.non_goals,
        notes=draft.notes or old.notes,
        branch=repo.branch(),
        revises=revises.id if revises else None,
        item=draft.item or old.item,
        item_digest=draft.item_digest or old.item_digest,
        item_criteria=draft.item_criteria if criteria else old.item_criteria,
        depends_on=_dependencies(repo, [*draft.depends_on, *depends_on], revises) or old.depends_on,
        kind=kind or kind_from_title(draft.title) or "change",
        kind_inferred=kind_inferred,
    )
    require_sound(intent)
    return intent


def resolve(event_index: EventIndex, actor: Actor, prefix: str | None, *, include_done: bool = False) -> Event[Intent]:
    """The intent that was named, or else the current one. Naming one of this branch makes it the current one."""
    repo = event_index.repo
    if prefix is not None:
        intent = event_index.get(prefix, Intent)
        if intent.body.branch == repo.branch():
            with contextlib.suppress(OSError):
                own_intents.take_up(repo, intent.id)
        return intent
    if current := own_intents.current(event_index):
        return event_index.get(current.id, Intent)
    if done := own_intents.current(event_index, include_done=True):
        if include_done:
            return event_index.get(done.id, Intent)
        raise AgentOpsError(f"intent {short(done.id)} is done, as its work has landed; run: ao validate -m TITLE")
    problem = "no open intent on this branch was made here; run: ao validate -m TITLE, or ao intent new"
    if other := event_index.latest(Filter([Intent.type], open_only=True)):
        problem += f", or read one and name it, such as {short(other.id)} ({other.subject})"
    raise AgentOpsError(problem)


def close(event_index: EventIndex, actor: Actor, intent: Event[Intent], reason: str) -> Event[Closure]:
    if earlier := event_index.latest(Filter([Closure.type], intent=intent.id)):
        return event_index.get(earlier.id, Closure)
    return ledger(event_index.repo).append(intent.subject, Closure(intent.id, reason), actor)


def _dependencies(repo: Repo, prefixes: Sequence[str], revises: Event[Intent] | None) -> list[str]:
    if not prefixes:
        return []
    with contextlib.closing(EventIndex(repo)) as event_index:
        ids = list(dict.fromkeys(event_index.find(prefix, Intent).id for prefix in prefixes))
        # A revision takes the place of the old intent, so only a revision can close a circle.
        if revises and _leads_to(event_index, ids, revises.id):
            raise AgentOpsError(f"a revision of {short(revises.id)} cannot depend on it, or on what depends on it")
    return ids


def _leads_to(event_index: EventIndex, intent_ids: list[str], target: str) -> bool:
    """Follows revisions and dependencies."""
    waiting, seen = list(intent_ids), set()
    while waiting:
        intent_id = waiting.pop()
        if intent_id == target:
            return True
        if intent_id in seen:
            continue
        seen.add(intent_id)
        revision = event_index.replaced_by(intent_id)
        if revision and revision.type == Intent.type:
            waiting.append(revision.id)
            continue
        for dependency in event_index.get(intent_id, Intent).body.depends_on:
            waiting += [found.id for found in event_index.matching(dependency)]
    return False


def require_sound(intent: Intent) -> None:
    if not intent.title:
        raise AgentOpsError("an intent needs a title")
    if not intent.scope:
        raise AgentOpsError("the scope is empty: give --scope GLOB for the paths that may change")
    for pattern in intent.scope:
        if problem := paths.pattern_problem(pattern):
            raise AgentOpsError(f"bad scope: {problem}")
    if not intent.criteria:
        raise AgentOpsError("an intent needs a criterion: give --check COMMAND or --criterion TEXT")
    if len(intent.criteria) > MAX_CRITERIA:
        raise AgentOpsError(f"{len(intent.criteria):,} criteria are over the limit of {MAX_CRITERIA}")
    for criterion in intent.criteria:
        if not criterion.label.strip():
            raise AgentOpsError(f"criterion {criterion.id} is empty")
        # Scrubbing would store another command than the one that was meant.
        if criterion.check and scrub(criterion.check) != criterion.check:
            raise AgentOpsError(f"check {criterion.id} seems to hold a secret; pass it in an environment variable")
