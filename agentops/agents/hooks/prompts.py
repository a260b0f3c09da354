"""The learnings that bear on what the user has just asked."""

import re

from agentops.agents.hooks.memory import Memory
from agentops.agents.hooks.protocol import Message
from agentops.git.repo import Repo
from agentops.knowledge import inject

_BUDGET = 400
_MOST = 3
# Ahead of the user's words, Gemini CLI puts what other hooks said, and an editor what is open or selected.
_ADDED_CONTEXT = r"(?s)\A(?:<(hook_context|ide_\w+|system[-_]reminder)>.*?</\1>\s*)+"
# A prompt in a tag is the program's own, such as the notice that a background task has ended.
_MACHINE_MADE = r"(?s)<([a-z]+[-_][\w-]+)>.*</\1>"


def learnings(message: Message, root: str) -> str:
    """Each is shown once in a session."""
    asked = _typed_by_the_user(message.prompt.strip())
    if not asked:
        return ""
    repo = Repo.open(root).at_one_moment()
    memory = Memory(repo, message)
    found = inject.inject(repo, asked, budget=_BUDGET, limit=_MOST, skip=memory.shown())
    memory.show([hit.id for hit in found.learnings])
    return found.text


def _typed_by_the_user(prompt: str) -> str:
    if not prompt.startswith("<"):
        return prompt
    rest = re.sub(_ADDED_CONTEXT, "", prompt)
    return "" if re.match(_MACHINE_MADE, rest) else rest
