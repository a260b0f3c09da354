"""The hooks around an agent's work: its start, each stop, compaction and its end."""

import contextlib
import os
import shlex
import shutil
import sys
import zlib

from agentops import paths
from agentops.agents import briefing
from agentops.agents.hooks.memory import Memory
from agentops.agents.hooks.protocol import Message
from agentops.errors import AgentOpsError
from agentops.git.repo import Repo
from agentops.git.uncommitted import uncommitted_paths
from agentops.knowledge.signals import intent_at_hand
from agentops.scrub import one_line, scrub


def respond(hook: str, message: Message, root: str, *, worker: bool) -> dict[str, object] | None:
    repo = Repo.open(root).at_one_moment()
    memory = Memory(repo, message)
    if hook == "briefing" and message.borrowed:
        # Copilot runs the same hook once from each of Claude Code's settings files.
        if memory.holds(f"briefed {message.source}"):
            return None
        memory.keep({f"briefed {message.source}": "yes"})
    if hook == "briefing":
        return message.context(_start(repo, message, memory, worker))
    if hook == "reminder":
        text = None if worker or message.insisted else _reminder(repo, memory, message.event)
        return message.reminder(text) if text else None
    if hook == "snapshot":
        # Compaction takes what was shown out of the agent's context.
        memory.keep(dict.fromkeys([*memory.shown(), "snapshot"], ""))
        # Gemini CLI and Cursor have transcripts of their own kinds.
        with contextlib.suppress(AgentOpsError):
            memory.keep({"snapshot": _snapshot(repo, message)})
    elif os.path.isfile(message.transcript):
        from agentops.knowledge.forge import forge

        intent = intent_at_hand(repo)
        forge(repo, message.transcript, intent=intent.id if intent else None)
    return None


def _start(repo: Repo, message: Message, memory: Memory, worker: bool) -> str:
    from agentops.install.gate_state import gate_off

    rule = briefing.WORKER_RULE if worker else briefing.RULE
    told = briefing.briefing(repo, intent_at_hand(repo), worker=worker)
    memory.drop_old_sessions()
    memory.show([hit.id for hit in told.learnings])
    if not (memory.holds("settled") or message.subagent or worker):
        memory.keep({"settled": _fingerprint(repo)})
    parts = [told.text or rule]
    if not worker and (off := gate_off(repo)):
        parts.append(f"Note: {off.problem}; next: {off.fix}")
    if not shutil.which("ao"):
        parts.append(f"`ao` is not on the PATH. Run it as: {shlex.quote(sys.executable)} -I -m agentops")
    if not worker and "CLAUDE_ENV_FILE" in os.environ:
        from agentops.agents.setup.install import cover_subfolders

        with contextlib.suppress(AgentOpsError, OSError):
            cover_subfolders(repo.root)
    if message.source == "compact":
        parts.append(memory.notes.get("snapshot", ""))
    return "\n\n".join(filter(None, parts))


def _reminder(repo: Repo, memory: Memory, event: str) -> str | None:
    """Once for each intent, verdict and commit, and not for changes that were there before the agent came."""
    files = _fingerprint(repo)
    if files == memory.notes.get("settled"):
        return None
    from agentops.status.next_step import next_step
    from agentops.status.work import current_intent, current_work

    intent = current_intent(repo)
    verdict = intent.verdict if intent else None
    # The first of several tasks must not use up the reminder that the end of the work needs.
    moment = "task" if event == "TaskCompleted" else "stop"
    occasion = ascii((moment, intent and intent.summary.id, verdict and verdict.id, repo.head()))
    if memory.holds(occasion):
        return None
    work = current_work(repo)
    uncovered = (work.committed or work.uncommitted).uncovered
    if not uncovered:
        memory.keep({"settled": files})
        return None
    # A reminder that cannot be remembered would come again and again.
    if not memory.keep({occasion: "yes", "settled": files}):
        return None
    lines = [
        f"agentops: no PASS covers {briefing.some([each.path for each in uncovered])}.",
        *briefing.unproven(repo, intent.summary.id if intent else None, uncovered),
        f"If the work is done, next: {next_step(repo, work)}",
        "If not, say that it is unproven, and leave a note with `ao handoff new`. This is said only once.",
    ]
    return "\n".join(lines)


def _fingerprint(repo: Repo) -> str:
    """Changes whenever HEAD or an uncommitted file does. While it stays the same, a stop need not ask the gate."""
    marks: list[object] = [repo.head()]
    for path in uncommitted_paths(repo):
        marks.append(path)
        with contextlib.suppress(OSError):
            found = os.lstat(os.path.join(repo.root, paths.native(path)))
            marks += [found.st_mtime_ns, found.st_size, found.st_mode]
    return str(zlib.crc32(ascii(marks).encode()))


def _snapshot(repo: Repo, message: Message) -> str:
    """What a summary tends to blur, and the ledger does not hold."""
    from agentops.runtimes import transcripts

    asked, edited, failing = "", {}, {}
    for step in transcripts.steps(message.transcript):
        if isinstance(step, transcripts.Edited):
            edited[step.file.removeprefix(f"{repo.root}/")] = True
        elif isinstance(step, transcripts.Ran):
            failing[step.command] = step.failed
        elif step.by == "user":
            asked = step.text
    found = {
        "last request": asked,
        "files edited": briefing.some(list(reversed(edited)), 10),
        "commands that last failed": briefing.some([each for each in reversed(failing) if failing[each]], 3),
    }
    lines = [f"  {label}: {one_line(scrub(text[:5000]), 700)}" for label, text in found.items() if text]
    return "\n".join(["Before the conversation was compacted:", *lines]) if lines else ""
