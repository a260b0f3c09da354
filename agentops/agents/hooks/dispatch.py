"""`ao hook EVENT`. It answers in JSON and never exits with 2, which would block the agent."""

import json
import os
import sys

from agentops.agents.adoption import adopted_root, note_agent_gate, read_text
from agentops.agents.hooks import protocol
from agentops.agents.hooks.protocol import Message
from agentops.errors import AgentOpsError
from agentops.process.startup import import_msgspec_alone

TYPE_CHECKING = False  # Importing typing would take as long as all the rest.
if TYPE_CHECKING:
    from typing import NoReturn

# The switches of the original AgentOps.
_SWITCHES = {
    "AGENTOPS_SESSION_START_DISABLED": "briefing",
    "AGENTOPS_PRECOMPACT_DISABLED": "snapshot",
    "AGENTOPS_TASK_VALIDATION_DISABLED": "reminder",
}


def main(name: str) -> "NoReturn":
    # Cursor, whose events start in lower case, may take silence for a denial.
    answer: dict[str, object] | None = {} if name[:1].islower() and name.isalpha() else None
    try:
        event = protocol.event_named(name)
        # Read even when switched off: the sender may take a closed pipe for a failure.
        raw = b"" if sys.stdin.isatty() else sys.stdin.buffer.read(protocol.MAX_INPUT_BYTES + 1)
        if os.environ.get("AGENTOPS_HOOKS_DISABLED") != "1":
            message = Message(event, raw)
            answer = respond(message) or ({} if message.cursor else answer)
    except Exception as error:
        from agentops.scrub import one_line, scrub

        cause = str(error) if isinstance(error, AgentOpsError) else repr(error)
        print(f"agentops: the hook did nothing: {one_line(scrub(cause), 500)}", file=sys.stderr, flush=True)
    if answer is not None:
        print(json.dumps(answer), flush=True)
    # The agent is waiting, and Python takes a tenth of the hook's time to tear itself down.
    os._exit(0)


def respond(message: Message) -> dict[str, object] | None:
    off = os.environ.get("AGENTOPS_HOOKS_OFF", "").lower().replace(",", " ").split()
    off += [hook for variable, hook in _SWITCHES.items() if os.environ.get(variable) == "1"]
    hooks = [hook for hook in message.hooks if hook not in off]
    if not hooks or (message.borrowed and _copilot_has_its_own()):
        return None
    worker = os.environ.get("AGENTOPS_WORKER") == "1"
    reason = _guard(message, worker) if "guard" in hooks else None
    if not reason and "gate" in hooks:
        reason = _gate(message)
    if reason:
        from agentops.scrub import one_line

        return message.denial(f"agentops: {one_line(reason, 700)}")
    if hooks[0] in ("guard", "gate", "scope", "learnings", "checks"):
        text = _about_edits(message, hooks) if message.files else ""
        return message.context(text) if text else None
    root = adopted_root(message.folder)
    if root is None:
        return None
    import_msgspec_alone()
    if hooks == ["prompt"]:
        from agentops.agents.hooks import prompts

        text = prompts.learnings(message, root)
        return message.context(text) if text else None
    from agentops.agents.hooks import turns

    return turns.respond(hooks[0], message, root, worker=worker)


def _copilot_has_its_own() -> bool:
    home = os.environ.get("COPILOT_HOME") or os.path.expanduser("~/.copilot")
    folders = (home, os.path.join(os.environ["COPILOT_PROJECT_DIR"], ".github"))
    return any(os.path.exists(f"{folder}/hooks/agentops.json") for folder in folders)


def _guard(message: Message, worker: bool) -> str | None:
    if message.command:
        from agentops.agents import guards

        return guards.check(message.command, message.command_folder, worker=worker)
    # Each file that a rule is about lies in a hidden folder.
    if hidden := [file for file in message.files if "/." in file]:
        from agentops.agents.guards import files

        reasons = (files.editing(file, message.before, message.after, message.folder) for file in hidden)
        return next(filter(None, reasons), None)
    return None


def _gate(message: Message) -> str | None:
    from agentops.agents import guards

    # Gemini CLI's shell sets core.hooksPath to the empty string.
    hooks_are_off = message.event == "BeforeTool"
    if hooks_are_off and message.command and (root := adopted_root(message.command_folder)):
        note_agent_gate(root)
    if not guards.may_pass_the_git_hooks(message.command, message.command_folder, hooks_are_off=hooks_are_off):
        return None
    import_msgspec_alone()
    from agentops.agents import gating

    return gating.denial(message.command, message.command_folder, hooks_are_off=hooks_are_off)


def _about_edits(message: Message, hooks: list[str]) -> str:
    # Git sees a link, not its target, so only the folders are resolved.
    files = [os.path.join(os.path.realpath(os.path.dirname(file)), os.path.basename(file)) for file in message.files]
    root = next(filter(None, (adopted_root(os.path.dirname(file)) for file in files)), None)
    if root is None:
        return ""
    checks = "checks" in hooks and "on_edit" in read_text(f"{root}/.agentops.toml")
    if not (checks or "scope" in hooks or "learnings" in hooks):
        return ""
    import_msgspec_alone()
    from agentops.agents.hooks import edits

    return edits.advice(message, root, files, scope="scope" in hooks, learnings="learnings" in hooks, checks=checks)
