"""What an agent is told about a file that it edits."""

import os

from agentops import paths
from agentops.agents.hooks.memory import Memory
from agentops.agents.hooks.protocol import Message
from agentops.events.intent import Intent
from agentops.git.repo import Repo
from agentops.knowledge import inject
from agentops.knowledge.signals import intent_at_hand
from agentops.scrub import one_line
from agentops.store.event import Event, short

_MOST_FILES = 4


def advice(message: Message, root: str, files: list[str], *, scope: bool, learnings: bool, checks: bool) -> str:
    relative = [paths.from_native(os.path.relpath(file, root)) for file in files]
    edited = [path for path in relative if path.split("/")[0] not in ("..", ".git")]
    if not edited:
        return ""
    repo = Repo.open(root).at_one_moment()
    said = _before_the_edit(repo, message, edited, scope=scope, learnings=learnings) if scope or learnings else []
    if checks:
        from agentops.agents.hooks import quick_checks

        said += quick_checks.failures(repo, edited[:_MOST_FILES])
    return "\n".join(filter(None, said))


def _before_the_edit(repo: Repo, message: Message, edited: list[str], *, scope: bool, learnings: bool) -> list[str]:
    memory, intent, said = Memory(repo, message), intent_at_hand(repo), []
    if scope and intent:
        said.append(_outside(repo, intent, edited, memory))
    if not learnings:
        return said
    for path in edited[:_MOST_FILES]:
        found = inject.for_file(repo, path, skip=memory.shown())
        memory.show([hit.id for hit in found.learnings])
        if intent:
            inject.note_shown(repo, intent.id, found)
        said.append(found.text)
    return said


def _outside(repo: Repo, intent: Event[Intent], edited: list[str], memory: Memory) -> str:
    scope, name = paths.Patterns(intent.body.scope), short(intent.id)
    outside = [path for path in edited if path not in scope and not memory.holds(f"{name} {path}")]
    if not outside:
        return ""
    memory.show([f"{name} {path}" for path in outside])
    gated = _gated(repo, outside)
    if not gated:
        return ""
    return (
        f"agentops: outside the scope of intent {name} ({one_line(', '.join(intent.body.scope), 200)}): "
        f"{one_line(', '.join(gated), 400)}. A verdict will not cover that. Leave it, or if the task needs it, "
        f"run `ao intent new --revises {name} --scope GLOB...` with the old paths and the new. For other work, make a "
        "new intent."
    )


def _gated(repo: Repo, edited: list[str]) -> list[str]:
    """Without the paths that the policy exempts or git ignores."""
    from agentops import policy

    rules = policy.in_work_tree(repo) or policy.Policy()
    # check-ignore takes no pathspec magic, not even `literal`.
    asked = {b"./" + paths.raw(path): path for path in edited if rules.gates(path)}
    if not asked:
        return []
    names = b"".join(name + b"\0" for name in asked)
    ignored = repo.with_env(GIT_LITERAL_PATHSPECS="0").attempt("check-ignore", "-z", "--stdin", stdin=names).stdout
    return [path for name, path in asked.items() if name not in ignored.split(b"\0")]
