"""Who is calling."""

from collections.abc import Mapping

from agentops.errors import AgentOpsError
from agentops.git import commits
from agentops.git.repo import Repo
from agentops.scrub import one_line
from agentops.store.event import Actor

# Codex comes first: started from Claude Code, it inherits Claude's variables.
_CONTEXT_VARIABLES = (
    ("codex", "CODEX_THREAD_ID"),
    ("claude", "CLAUDE_CODE_SESSION_ID"),
    ("gemini", "GEMINI_SESSION_ID"),
    ("copilot", "COPILOT_AGENT_SESSION_ID"),
    ("opencode", "OPENCODE_SESSION_ID"),  # Our plugin sets it.
)
PRESENCE_VARIABLES = (
    ("claude", "CLAUDECODE"),
    ("gemini", "GEMINI_CLI"),
    ("opencode", "OPENCODE"),
    ("cursor", "CURSOR_AGENT"),
    ("copilot", "COPILOT_CLI"),
)
# What a child would be mistaken for its parent by.
INHERITED_VARIABLES = frozenset(
    {
        *(variable for _, variable in (*_CONTEXT_VARIABLES, *PRESENCE_VARIABLES)),
        *("AGENTOPS_CONTEXT", "AI_AGENT", "CODEX_SESSION_ID"),
        *("CLAUDE_CODE_CHILD_SESSION", "CLAUDE_CODE_ENTRYPOINT", "CLAUDE_ENV_FILE", "CLAUDE_PROJECT_DIR"),
        *("COPILOT_PROJECT_DIR", "GEMINI_CLI_IN_SHELL"),
    }
)
# Stored for an actor that only AGENTOPS_CONTEXT marks as an agent.
UNKNOWN_AGENT = "declared"


def runtime_in(env: Mapping[str, str]) -> str | None:
    for runtime, variable in (*_CONTEXT_VARIABLES, *PRESENCE_VARIABLES):
        if env.get(variable):
            return runtime
    return None


def current_actor(repo: Repo) -> Actor:
    person, runtime = commits.identity(repo), runtime_in(repo.env)
    if declared := one_line(repo.env.get("AGENTOPS_CONTEXT", ""), 200):
        return Actor(person.name, person.email, declared, runtime or UNKNOWN_AGENT)
    context = _session(repo.env, person.email) or person.email.lower()
    return Actor(person.name, person.email, context, runtime)


def contexts_of(repo: Repo) -> set[str]:
    """Every identity of the caller. An agent's session stays one of them when AGENTOPS_CONTEXT names another."""
    actor = current_actor(repo)
    return {actor.context, _session(repo.env, actor.email) or actor.context}


def _session(env: Mapping[str, str], email: str) -> str | None:
    for runtime, variable in _CONTEXT_VARIABLES:
        if env.get(variable):
            return one_line(f"{runtime}:{env[variable]}", 200)
    # A runtime that tells no session id gets one context for each person.
    present = runtime_in(env)
    return one_line(f"{present}:{email.lower()}", 200) if present else None


def current_person(repo: Repo, action: str) -> Actor:
    actor = current_actor(repo)
    if actor.agent:
        raise AgentOpsError(f"only a person can {action}, and this is the agent context {actor.context}; ask your user")
    return actor
