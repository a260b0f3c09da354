"""OpenCode's command line and its output."""

import json
import os
from pathlib import Path
from typing import Any

import msgspec

from agentops.runtimes import settings_files
from agentops.runtimes.job import Job, Launch, Reply, json_lines

NAME = "opencode"
PACKAGE = "opencode-ai"
PROJECT_FILES = [".opencode", "opencode.json*", ".agents", ".claude", "**/AGENTS*.md"]
KNOWS_COST = False  # It reports a cost, and takes no limit.

_AGENT = "agentops"
_MODEL_SETTINGS = r"model|small_model|provider|(en|dis)abled_providers"
_SWITCHED_OFF = ("PROJECT_CONFIG", "CLAUDE_CODE", "EXTERNAL_SKILLS", "AUTOUPDATE", "LSP_DOWNLOAD")


class _Tokens(msgspec.Struct):
    total: int = 0


class _State(msgspec.Struct):
    error: str = ""
    input: dict[str, object] = {}


class _Part(msgspec.Struct):
    text: str = ""
    tool: str = ""
    state: _State | None = None
    tokens: _Tokens | None = None
    cost: float = 0.0


class _Details(msgspec.Struct):
    message: str = ""


class _Error(msgspec.Struct):
    name: str = ""
    data: _Details = msgspec.field(default_factory=_Details)


class _Event(msgspec.Struct):
    type: str
    session: str = msgspec.field(default="", name="sessionID")
    part: _Part = msgspec.field(default_factory=_Part)
    error: _Error | None = None


def user_folder() -> Path:
    return Path(os.environ.get("XDG_CONFIG_HOME") or Path.home() / ".config", "opencode")


def headless(job: Job, scratch: str) -> Launch:
    argv = ["opencode", "run", "--format", "json", "--agent", _AGENT, *job.model_options()]
    # With a title, it spends no request on making one.
    argv += ["--title", f"AgentOps {job.role}"]
    settings: dict[str, Any] = {
        "share": "disabled",
        "agent": {_AGENT: {"mode": "primary", "permission": _permissions(job)}},
    }
    cwd, env = job.folder, dict(job.env)
    if job.read_only:
        cwd = settings_files.empty_folder(scratch)
        settings |= {"lsp": False, "formatter": False, "snapshot": False}
        env |= _private_settings(scratch)
        argv.append("--pure")
    inherited = settings_files.chosen_in(
        os.environ.get("OPENCODE_CONFIG_CONTENT", ""), _MODEL_SETTINGS if job.read_only else ".*"
    )
    # It takes its folder from PWD.
    env |= {"OPENCODE_CONFIG_CONTENT": json.dumps(inherited | settings), "PWD": os.path.abspath(cwd)}
    return Launch(argv, cwd, job.prompt_with_schema().encode(errors="replace"), env)


def interactive(job: Job) -> Launch:
    argv = ["opencode", *job.model_options(), f"--prompt={job.prompt}"]
    return Launch(argv, job.folder, env=job.env | {"PWD": os.path.abspath(job.folder)})


def read(job: Job, stdout: bytes) -> Reply | None:
    events = list(json_lines(stdout, _Event))
    if not events:
        return None
    said = [event.part.text for event in events if event.type == "text"]
    steps = [event.part for event in events if event.type == "step_finish"]
    errors = [event.error.data.message or event.error.name for event in events if event.error]
    return Reply(
        runtime=NAME,
        context=f"opencode:{events[0].session}" if events[0].session else "",
        text=job.answer_in(said[-1]) if said else "",
        error=errors[-1] if errors else None,
        unavailable=bool(errors),
        cost_usd=sum(step.cost for step in steps) or None,
        tokens=sum(step.tokens.total for step in steps if step.tokens),
        denied=[_describe(event.part.tool, event.part.state) for event in events if _is_denied(event.part.state)],
    )


def _is_denied(state: _State | None) -> bool:
    return state is not None and "rule which prevents" in state.error


def _describe(tool: str, state: _State | None) -> str:
    given = state.input if state else {}
    return f"{tool} {given.get('command') or given.get('filePath') or ''}".strip()


def _permissions(job: Job) -> dict[str, object]:
    """The last rule that matches decides. Nothing is left to ask for, since a question ends a headless run."""
    folders = {"*": "deny"} | {f"{os.path.abspath(each)}/*": "allow" for each in (job.folder, *job.more_folders)}
    rules: dict[str, object] = {
        "*": "deny",
        "read": "allow",
        "grep": "allow",
        "glob": "allow",
        "external_directory": folders,
    }
    if job.read_only:
        # Unless this very folder is denied, every session can read the long tool outputs of all others.
        data = os.environ.get("XDG_DATA_HOME") or Path.home() / ".local/share"
        folders[f"{data}/opencode/tool-output/*"] = "deny"
        return rules
    commands = {"*": "deny"} | {pattern: "allow" for each in job.allow for pattern in (each, f"{each} *")}
    edits = {"*": "allow", ".git": "deny", ".git/*": "deny"}
    return rules | {"edit": edits, "bash": commands, "skill": "allow", "todowrite": "allow"}


def _private_settings(scratch: str) -> dict[str, str]:
    """Without the user's servers, instructions and tools. The login lies elsewhere, with its data."""
    real = user_folder()
    files = [real / "config.json", real / "opencode.json", real / "opencode.jsonc"]
    if named := os.environ.get("OPENCODE_CONFIG"):
        files.append(Path(named))
    settings: dict[str, Any] = {}
    for file in files:
        settings |= settings_files.chosen(file, _MODEL_SETTINGS)
    settings_files.write(Path(scratch, "config/opencode/opencode.json"), settings)
    env = {f"OPENCODE_DISABLE_{name}": "1" for name in _SWITCHED_OFF}
    cleared = dict.fromkeys(("OPENCODE_CONFIG", "OPENCODE_PERMISSION"), "")
    return env | cleared | {"XDG_CONFIG_HOME": f"{scratch}/config", "OPENCODE_CONFIG_DIR": f"{scratch}/config/opencode"}
