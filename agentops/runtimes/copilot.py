"""Copilot CLI's command line and its output."""

import os
import uuid
from pathlib import Path

import msgspec

from agentops.runtimes import settings_files
from agentops.runtimes.job import Job, Launch, Reply, json_lines

NAME = "copilot"
PACKAGE = "@github/copilot"
PROJECT_FILES = [".github/hooks", ".github/copilot*", ".github/skills", ".github/agents", ".claude", "**/AGENTS*.md"]
KNOWS_COST = False

_HEADLESS = (
    "--output-format",
    "json",
    "--no-ask-user",
    "--no-auto-update",
    "--no-remote-export",
    "--disallow-temp-dir",
)
_READ_ONLY = ("--available-tools=view,grep,glob", "--no-custom-instructions", "--disable-builtin-mcps")


class _Failure(msgspec.Struct):
    message: str = ""


class _Data(msgspec.Struct, rename="camel"):
    content: str = ""
    message: str = ""
    model: str | None = None
    tool_call_id: str = ""
    tool_name: str = ""
    arguments: object = None
    error: _Failure | None = None


class _Event(msgspec.Struct, rename="camel"):
    type: str
    data: _Data = msgspec.field(default_factory=_Data)
    session_id: str = ""
    exit_code: int = 0


def user_folder() -> Path:
    return Path(os.environ.get("COPILOT_HOME") or Path.home() / ".copilot")


def headless(job: Job, scratch: str) -> Launch:
    argv = ["copilot", *_HEADLESS, *_shared_options(job)]
    env = job.env | {"COPILOT_ALLOW_ALL": "false"}
    if job.read_only:
        argv += [*_READ_ONLY, f"--add-dir={job.folder}"]
        cwd = settings_files.empty_folder(scratch)
        env |= {"COPILOT_HOME": _private_home(scratch), "COPILOT_CUSTOM_INSTRUCTIONS_DIRS": ""}
    else:
        argv += ["--trust-folder", "--allow-tool=write", *(f"--allow-tool=shell({each}:*)" for each in job.allow)]
        argv.append(f"--deny-tool=write({os.path.realpath(job.folder)}/.git)")
        argv.append(f"--deny-tool=write({os.path.realpath(job.folder)}/.git/**)")
        cwd = job.folder
    return Launch(argv, cwd, job.prompt_with_schema().encode(errors="replace"), env)


def interactive(job: Job) -> Launch:
    session = str(uuid.uuid4())
    argv = ["copilot", "--session-id", session, *_shared_options(job), f"--interactive={job.prompt}"]
    return Launch(argv, job.folder, env=job.env, context=f"copilot:{session}")


def read(job: Job, stdout: bytes) -> Reply | None:
    events = list(json_lines(stdout, _Event))
    if not events:
        return None
    said = [event.data for event in events if event.type == "assistant.message"]
    error = None
    if not any(event.type == "result" and event.exit_code == 0 for event in events):
        complaints = [event.data.message for event in events if event.type == "session.error"]
        error = complaints[-1] if complaints else "it stopped before the end of its turn"
    return Reply(
        runtime=NAME,
        context=next((f"copilot:{event.session_id}" for event in events if event.session_id), ""),
        text=job.answer_in(said[-1].content) if said else "",
        error=error,
        unavailable=error is not None,
        model=said[-1].model if said else None,
        denied=_denied(events),
    )


def _denied(events: list[_Event]) -> list[str]:
    started = {event.data.tool_call_id: event.data for event in events if event.type == "tool.execution_start"}
    denied = []
    for event in events:
        call = started.get(event.data.tool_call_id)
        if call and event.data.error and event.data.error.message.startswith("Permission denied"):
            given = call.arguments if isinstance(call.arguments, dict) else {}
            denied.append(f"{call.tool_name} {given.get('command') or given.get('path') or ''}".strip())
    return denied


def _shared_options(job: Job) -> list[str]:
    return [*job.folder_options("--add-dir"), *job.model_options()]


def _private_home(scratch: str) -> str:
    """Without the user's hooks, plugins, servers and approvals. The login names a token in the system's key store."""
    real, private = user_folder(), Path(scratch, "home")
    settings_files.write(
        private / "config.json", settings_files.chosen(real / "config.json", r"(?i).*(logged|token).*")
    )
    settings = settings_files.chosen(real / "settings.json", r"model|effortLevel|storeTokenPlaintext")
    settings_files.write(private / "settings.json", settings | {"disableAllHooks": True})
    return str(private)
