"""Where each agent program looks for skills and hooks, and what it is given."""

import shlex
from collections.abc import Callable
from pathlib import Path
from typing import Any

import msgspec

from agentops.agents.adoption import HOOK_MARK
from agentops.runtimes import programs

# Settings get committed, so they name no path. `ao init` notes each clone's interpreter in its git config, and if that
# lies inside the clone, also the way there from the git directory, which still holds after a move.
_NOTED = (
    'p=$(git config agentops.python) && { [ -x "$p" ] || '
    'p=$(git rev-parse --git-common-dir)/$(git config agentops.pythonInClone); } && [ -f "$p" ] && exec "$p" -I -m'
)
MCP_SERVER = {
    "command": "sh",
    "args": ["-c", f"{_NOTED} agentops mcp; exec ao mcp"],
    "tool_timeout_sec": 3600,
    # Codex empties a server's environment.
    "env_vars": ["AGENTOPS_CONTEXT", "CODEX_HOME", "VIRTUAL_ENV"],
}
MCP_INSTALL = "in a checkout of AgentOps, install it again with that extra, as in: pipx install --force '.[mcp]'"

_SECONDS = 30
_SECONDS_BEFORE_A_COMMAND = 120  # Ahead of a push, the hook may have to sync the ledger.
_SECONDS_AT_THE_END = 3  # Someone is waiting to leave, and Codex allows no more.

Entry = dict[str, Any]


def command(event: str, otherwise: str = "true") -> str:
    """For a teammate without AgentOps this does nothing, and no other program named `ao` can block the agent."""
    return f"sh -c {shlex.quote(f'{_NOTED} {HOOK_MARK} {event}; ao hook {event} 2>/dev/null || {otherwise}')}"


def _claude_entry(event: str, seconds: int) -> Entry:
    return {"hooks": [{"type": "command", "command": command(event), "timeout": seconds}]}


def _gemini_entry(event: str, seconds: int) -> Entry:
    return _claude_entry(event, seconds * 1000)


def _cursor_entry(event: str, seconds: int) -> Entry:
    return {"command": command(event, "echo {}"), "timeout": seconds}


def _copilot_entry(event: str, seconds: int) -> Entry:
    return {"type": "command", "bash": command(event), "timeoutSec": seconds}


class Agent(msgspec.Struct, frozen=True, kw_only=True):
    """How an agent program is set up. `folder` is its own in a project.

    `settings` is the file there that takes the hooks. `events` maps each event to its matcher, if it has one.
    """

    folder: str
    skills_parent: str = ""  # If the skills are not in the same folder.
    settings: str = ""
    events: dict[str, str] = {}
    entry: Callable[[str, int], Entry] = _claude_entry
    versioned: bool = False  # Its settings need a "version".
    plugin: str = ""  # In place of settings: the bundled file to copy.
    mcp_settings: str = ""
    local_settings: str = ""  # The only project settings that it reads when it is started in a subfolder.
    note: str = ""


_EDIT_TOOLS = "Edit|MultiEdit|Write|NotebookEdit|apply_patch"
_CLAUDE_AND_CODEX = {
    "SessionStart": "",
    "SubagentStart": "",
    "UserPromptSubmit": "",
    "PreToolUse": f"Bash|{_EDIT_TOOLS}",
    "PostToolUse": _EDIT_TOOLS,
    "Stop": "",
    "PreCompact": "",
    "SessionEnd": "",
}
AGENTS = {
    "claude": Agent(
        folder=".claude",
        settings="settings.json",
        local_settings="settings.local.json",
        events=_CLAUDE_AND_CODEX | {"TaskCompleted": ""},
    ),
    "codex": Agent(
        folder=".codex",
        skills_parent=".agents",
        settings="hooks.json",
        mcp_settings="config.toml",
        events=_CLAUDE_AND_CODEX,
        note="Codex skips hooks until you trust them: start it and type /hooks",
    ),
    "copilot": Agent(
        folder=".github",
        settings="hooks/agentops.json",
        events=dict.fromkeys(("sessionStart", "userPromptSubmitted", "preToolUse", "postToolUse", "agentStop"), ""),
        entry=_copilot_entry,
        versioned=True,
        note="Copilot CLI runs a project's hooks only once you trust the top folder of the repository",
    ),
    "cursor": Agent(
        folder=".cursor",
        settings="hooks.json",
        events=dict.fromkeys(("sessionStart", "beforeShellExecution", "stop", "preCompact"), "")
        | dict.fromkeys(("preToolUse", "postToolUse"), "Write"),
        entry=_cursor_entry,
        versioned=True,
    ),
    "gemini": Agent(
        folder=".gemini",
        settings="settings.json",
        events={
            "SessionStart": "",
            "BeforeAgent": "",
            "BeforeTool": "run_shell_command|write_file|replace",
            "AfterTool": "write_file|replace",
            "AfterAgent": "",
            "PreCompress": "manual",
        },
        entry=_gemini_entry,
        note="Gemini CLI runs a project's hooks only in a trusted top folder; for subfolders: ao setup gemini --user",
    ),
    "opencode": Agent(folder=".opencode", plugin="hooks/opencode.js"),
}


def folders(name: str, project: str | None) -> tuple[Path, Path]:
    """The folders of the settings and of the skills: in a project, or else the user's own."""
    agent, top = AGENTS[name], Path(project) if project else Path.home()
    settings = top / agent.folder if project else _user_folder(name)
    return settings, (top / agent.skills_parent if agent.skills_parent else settings) / "skills"


def _user_folder(name: str) -> Path:
    return programs.named(name).user_folder() if name in programs.NAMES else Path.home() / AGENTS[name].folder


def hooks(name: str) -> dict[str, Entry]:
    """The entry for each event, as that program's settings spell it."""
    entries = {}
    for event, matcher in AGENTS[name].events.items():
        entry = AGENTS[name].entry(event, _seconds(event))
        entries[event] = {"matcher": matcher, **entry} if matcher else entry
    return entries


def _seconds(event: str) -> int:
    if event.lower() in ("pretooluse", "beforetool", "beforeshellexecution"):
        return _SECONDS_BEFORE_A_COMMAND
    return _SECONDS_AT_THE_END if event == "SessionEnd" else _SECONDS
