"""What people and agents say about learnings: which intent used them, and whether they helped."""

import contextlib
from collections.abc import Sequence

from agentops.errors import AgentOpsError
from agentops.events.base import Actor, Event, short
from agentops.events.intent import Intent
from agentops.events.learning import Citation, Feedback, Learning
from agentops.git.repo import Repo
from agentops.state.catalog import Catalog


def intent_at_hand(repo: Repo, prefix: str | None = None) -> Event[Intent] | None:
    """The intent that was named, or else the current one. Reading needs neither an intent nor a git identity."""
    with contextlib.closing(Catalog(repo)) as catalog:
        if prefix is not None:
            return catalog.get(prefix, Intent)
        email = repo.env.get("GIT_AUTHOR_EMAIL") or repo.config("user.email") or ""
        current = catalog.current_intent(repo.branch(), email)
        return catalog.get(current.id, Intent) if current else None


def cite(repo: Repo, actor: Actor, prefixes: Sequence[str], intent: str | None) -> Event[Citation]:
    from agentops.ledger.append import append

    if not (work := intent_at_hand(repo, intent)):
        raise AgentOpsError("no open intent on this branch; name one with --intent")
    with contextlib.closing(Catalog(repo)) as catalog:
        cited = list(dict.fromkeys(catalog.find(prefix, Learning).id for prefix in prefixes))
    return append(repo, actor, work.subject, Citation(work.id, cited))


def give_feedback(repo: Repo, person: Actor, prefix: str, *, helpful: bool, reason: str = "") -> Event[Feedback]:
    from agentops.ledger.append import append

    with contextlib.closing(Catalog(repo)) as catalog:
        learning = catalog.find(prefix, Learning)
    subject = f"{short(learning.id)} was {'helpful' if helpful else 'harmful'}: {learning.subject}"
    return append(repo, person, subject, Feedback(learning.id, helpful, reason))
