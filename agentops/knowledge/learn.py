"""Records what was learned."""

from agentops.errors import AgentOpsError
from agentops.events.base import Actor, Event
from agentops.events.learning import Learning
from agentops.git.repo import Repo
from agentops.ledger.append import append


def learn(repo: Repo, actor: Actor, text: str, paths: list[str], intent: str | None) -> Event[Learning]:
    if not text.strip():
        raise AgentOpsError("the learning is empty")
    return append(repo, actor, text, Learning(text.strip(), list(dict.fromkeys(paths)), intent))
