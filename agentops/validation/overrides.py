"""What only a person may do: waive changes, and revoke events."""

import contextlib

from agentops.errors import AgentOpsError
from agentops.events.base import Event, short
from agentops.events.council import Council
from agentops.events.verdict import Revocation, Verdict, Waiver
from agentops.git.repo import Repo
from agentops.ledger.append import append
from agentops.runtimes.identity import current_person
from agentops.state.catalog import Catalog
from agentops.state.rulings import Rulings
from agentops.validation import candidates

_REVOCABLE = (Verdict.type, Waiver.type, Council.type, "learning")


def waive(repo: Repo, reason: str, source: candidates.Source) -> Event[Waiver]:
    actor = current_person(repo, "waive")
    _require_reason(reason)
    with contextlib.closing(Rulings(repo)) as rulings:
        taken = candidates.take(rulings, source, None)
        if not all(rules.gate.waivers for rules in taken.terms.gates):
            raise AgentOpsError("the policy forbids waivers")
        waiver = append(repo, actor, reason, Waiver(reason, taken.candidate))
        rulings.refresh()
    return waiver


def revoke(repo: Repo, prefix: str, reason: str) -> Event[Revocation]:
    """`prefix` names a verdict, a waiver, a council, a learning, or an invalid ledger commit."""
    actor = current_person(repo, "revoke")
    _require_reason(reason)
    with contextlib.closing(Catalog(repo)) as catalog:
        broken = [entry.commit for entry in catalog.problems() if prefix and entry.commit.startswith(prefix.lower())]
        if len(broken) == 1 and not catalog.matching(prefix):
            return append(repo, actor, reason, Revocation(broken[0], reason))
        if broken:
            raise AgentOpsError(f"id {prefix!r} is ambiguous; give more of it")
        target = catalog.find(prefix)
    if target.type not in _REVOCABLE:
        raise AgentOpsError(
            f"{short(target.id)} has the type {target.type}; only a {', '.join(_REVOCABLE)} can be revoked"
        )
    return append(repo, actor, reason, Revocation(target.id, reason, target.intent))


def _require_reason(reason: str) -> None:
    if not reason.strip():
        raise AgentOpsError("the reason is empty")
