"""Writes, finds and closes handoffs."""

import contextlib
from collections.abc import Iterable

from msgspec.structs import replace

from agentops.errors import AgentOpsError
from agentops.events.intent import Intent
from agentops.events.ledger import ledger
from agentops.events.work import Handoff, HandoffClosure
from agentops.git.repo import Repo
from agentops.git.uncommitted import uncommitted_paths
from agentops.state import own_intents, runs
from agentops.state.event_index import EventIndex, Filter
from agentops.state.handoffs import HandoffNote, Handoffs, note_of
from agentops.store.event import Actor

_MOST_PATHS = 20
_RUN_STATES = {
    "interrupted": "Finish the interrupted run, in the clone that started it",
    "unmerged": "Merge a run's work",
}


def new(
    repo: Repo,
    actor: Actor,
    summary: str = "",
    *,
    next_steps: Iterable[str] = (),
    blockers: Iterable[str] = (),
    questions: Iterable[str] = (),
    recipient: str = "",
    intent: str | None = None,
    item: str | None = None,
) -> HandoffNote:
    """`intent` is an id prefix, and defaults to the open intent of this branch. `item` defaults to that intent's."""
    event_index = EventIndex(repo)
    about = own_intents.current(event_index, include_done=True) if intent is None else event_index.find(intent, Intent)
    if item is not None:
        from agentops.items.items import key_of

        item = key_of(repo, item)
    elif about:
        item = event_index.get(about.id, Intent).body.item
    handoff = Handoff(
        summary=summary.strip(),
        next_steps=_filled(next_steps),
        blockers=_filled(blockers),
        questions=_filled(questions),
        recipient=recipient.strip(),
        intent=about.id if about else None,
        item=item,
        branch=repo.branch(),
    )
    if not handoff.searchable_text():
        raise AgentOpsError("the handoff is empty: give a summary, a next step, a blocker or a question")
    left = [] if repo.bare else uncommitted_paths(repo, fold_new_folders=True)
    to_finish = [
        f"{_RUN_STATES[run.state]}: {run.next_command}" for run in runs.pending(repo) if run.state in _RUN_STATES
    ]
    handoff = replace(
        handoff,
        next_steps=[*handoff.next_steps, *to_finish],
        uncommitted=left[:_MOST_PATHS],
        uncommitted_count=len(left),
    )
    return note_of(ledger(repo).append(subject_of(handoff), handoff, actor))


def subject_of(handoff: Handoff) -> str:
    return handoff.searchable_text().partition("\n")[0]


def current(event_index: EventIndex, branch: str | None, email: str) -> HandoffNote | None:
    """The open handoff that this person should read first."""
    # The event index is open already, so a repository without handoffs pays for no second projection.
    return first_to_read(event_index.repo, branch, email) if event_index.latest(Filter([Handoff.type])) else None


def first_to_read(repo: Repo, branch: str | None, email: str) -> HandoffNote | None:
    with contextlib.closing(Handoffs(repo)) as store:
        return store.current(branch, email, [repo.config("user.name") or ""])


def resolve(event_index: EventIndex, actor: Actor, prefix: str | None) -> HandoffNote:
    """The handoff that was named, or else the current one."""
    if prefix is not None:
        return Handoffs(event_index.repo).get(event_index.find(prefix, Handoff).id)
    if found := current(event_index, event_index.repo.branch(), actor.email):
        return found
    raise AgentOpsError("no open handoff is on this branch, for you or by you; see: ao handoff list --all")


def close(repo: Repo, actor: Actor, note: HandoffNote, reason: str = "") -> HandoffNote:
    if note.open:
        ledger(repo).append(note.subject, HandoffClosure(note.id, reason.strip()), actor)
    return Handoffs(repo).get(note.id)


def _filled(texts: Iterable[str]) -> list[str]:
    return [text.strip() for text in texts if text.strip()]
