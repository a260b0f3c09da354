"""Writes, finds and closes handoffs."""

import contextlib
from collections.abc import Iterable

from agentops.errors import AgentOpsError
from agentops.events.base import Actor
from agentops.events.intent import Intent
from agentops.events.work import Handoff, HandoffClosure
from agentops.git.repo import Repo
from agentops.state.catalog import Catalog, Filter
from agentops.state.handoffs import HandoffNote, Handoffs, note_of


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
    from agentops.ledger.append import append

    catalog, branch = Catalog(repo), repo.branch()
    about = catalog.find(intent, Intent) if intent is not None else catalog.current_intent(branch, actor.email)
    if item is not None:
        from agentops.work.items import key_of

        item = key_of(repo, item)
    elif about:
        item = catalog.get(about.id, Intent).body.item
    handoff = Handoff(
        summary=summary.strip(),
        next_steps=_filled(next_steps),
        blockers=_filled(blockers),
        questions=_filled(questions),
        recipient=recipient.strip(),
        intent=about.id if about else None,
        item=item,
        branch=branch,
    )
    if not handoff.searchable_text():
        raise AgentOpsError("the handoff is empty: give a summary, a next step, a blocker or a question")
    return note_of(append(repo, actor, subject_of(handoff), handoff))


def subject_of(handoff: Handoff) -> str:
    return handoff.searchable_text().partition("\n")[0]


def current(catalog: Catalog, branch: str | None, email: str) -> HandoffNote | None:
    """The open handoff that this person should read first."""
    # The catalog is open already, so a repository without handoffs pays for no second projection.
    return first_to_read(catalog.repo, branch, email) if catalog.latest(Filter([Handoff.type])) else None


def first_to_read(repo: Repo, branch: str | None, email: str) -> HandoffNote | None:
    with contextlib.closing(Handoffs(repo)) as store:
        return store.current(branch, email, [repo.config("user.name") or ""])


def resolve(catalog: Catalog, actor: Actor, prefix: str | None) -> HandoffNote:
    """The handoff that was named, or else the current one."""
    if prefix is not None:
        return Handoffs(catalog.repo).get(catalog.find(prefix, Handoff).id)
    if found := current(catalog, catalog.repo.branch(), actor.email):
        return found
    raise AgentOpsError("no open handoff is on this branch, for you or by you; see: ao handoff list --all")


def close(repo: Repo, actor: Actor, note: HandoffNote, reason: str = "") -> HandoffNote:
    from agentops.ledger.append import append

    if note.open:
        append(repo, actor, note.subject, HandoffClosure(note.id, reason.strip()))
    return Handoffs(repo).get(note.id)


def _filled(texts: Iterable[str]) -> list[str]:
    return [text.strip() for text in texts if text.strip()]
