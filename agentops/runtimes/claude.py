"""Claude Code's command line and its output."""

import os
import re
import shlex
import uuid
from pathlib import Path

import msgspec

from agentops.runtimes import settings_files
from agentops.runtimes.job import Job, Launch, Reply

NAME = "claude"
PACKAGE = "@anthropic-ai/claude-code"
PROJECT_FILES = [".claude", ".mcp.json", "**/CLAUDE*.md"]
KNOWS_COST = True
LOCAL_SETTINGS = ".claude/settings.local.json"

# --safe-mode alone leaves the settings in force, and the user's own may let it read any folder.
_READ_ONLY = (
    *("--safe-mode", "--setting-sources=", "--strict-mcp-config", "--no-session-persistence"),
    *("--tools", "Read,Grep,Glob", "--permission-mode", "dontAsk"),
)
_LOGIN_SETTINGS = r"apiKeyHelper|env|model|modelOverrides|effortLevel|(aws|gcp|forceLogin|proxy|otel)\w+"
# Or else `@/any/file` in a diff would attach that file to the prompt.
_READ_ONLY_ENVIRONMENT = {"CLAUDE_CODE_DISABLE_ATTACHMENTS": "1"}


class _Usage(msgspec.Struct, rename="camel"):
    input_tokens: int = 0
    output_tokens: int = 0
    cache_read_input_tokens: int = 0
    cache_creation_input_tokens: int = 0


class _Denial(msgspec.Struct):
    tool_name: str = ""
    tool_input: dict[str, object] = {}


class _Message(msgspec.Struct):
    type: str
    subtype: str = ""
    is_error: bool = False
    result: str | None = None
    errors: list[str] = []
    structured_output: object = None
    total_cost_usd: float | None = None
    models: dict[str, _Usage] = msgspec.field(default={}, name="modelUsage")
    permission_denials: list[_Denial] = []


def user_folder() -> Path:
    return Path(os.environ.get("CLAUDE_CONFIG_DIR") or Path.home() / ".claude")


def headless(job: Job, scratch: str) -> Launch:
    session = str(uuid.uuid4())
    argv = ["claude", "-p", "--output-format", "json", "--session-id", session]
    if job.schema:
        argv += ["--json-schema", msgspec.json.encode(job.schema).decode()]
    if job.max_cost_usd is not None:
        argv += ["--max-budget-usd", f"{job.max_cost_usd:f}"]
    if job.read_only:
        argv += [*_READ_ONLY, "--add-dir", job.folder, "--settings", _login(job, scratch), *_shared_options(job)]
        cwd, env = settings_files.empty_folder(scratch), job.env | _READ_ONLY_ENVIRONMENT
    else:
        argv += _worker_options(job, job.permission_mode or "acceptEdits")
        cwd, env = job.folder, job.env
    return Launch(argv, cwd, job.prompt.encode(errors="replace"), env, f"claude:{session}")


def interactive(job: Job) -> Launch:
    session = str(uuid.uuid4())
    argv = ["claude", "--session-id", session, *_worker_options(job, job.permission_mode), "--", job.prompt]
    return Launch(argv, job.folder, env=job.env, context=f"claude:{session}")


def read(job: Job, stdout: bytes) -> Reply | None:
    """None if the output holds no result."""
    try:
        # With the user setting `verbose`, the result is the last of all messages.
        printed = msgspec.json.decode(stdout)
        said = msgspec.convert(printed[-1] if printed and isinstance(printed, list) else printed, _Message)
    except (ValueError, RecursionError):
        return None
    if said.type != "result":
        return None
    text, error = said.result or "", None
    if said.is_error or said.subtype != "success":
        error = "; ".join(said.errors) or text or said.subtype
    elif job.schema and said.structured_output is None:
        error = "it answered in prose, not in the form that was asked for"
    elif job.schema:
        text = msgspec.json.encode(said.structured_output).decode()
    return Reply(
        runtime=NAME,
        text=text,
        error=error,
        unavailable=said.is_error and "structured_output" not in said.subtype,
        model=max(said.models, key=lambda name: said.models[name].output_tokens, default=None),
        cost_usd=said.total_cost_usd,
        tokens=sum(sum(msgspec.structs.astuple(usage)) for usage in said.models.values()),
        denied=[_describe(denial) for denial in said.permission_denials],
    )


def _login(job: Job, scratch: str) -> str:
    """A file with those of the user's settings that lead to the model."""
    home = user_folder()
    settings = settings_files.chosen(home / "settings.json", _LOGIN_SETTINGS)
    if job.login_folder:
        local = settings_files.chosen(Path(job.login_folder, LOCAL_SETTINGS), "apiKeyHelper")
        if helper := local.get("apiKeyHelper"):
            settings["apiKeyHelper"] = f"cd {shlex.quote(job.login_folder)} && {helper}"
    return settings_files.write(Path(scratch, "settings.json"), settings)


def _shared_options(job: Job) -> list[str]:
    return [*job.folder_options("--add-dir"), *job.model_options()]


def _worker_options(job: Job, permission_mode: str | None) -> list[str]:
    options = _shared_options(job)
    if permission_mode:
        options += ["--permission-mode", permission_mode]
    if job.allow:
        # As settings, because --allowedTools splits its values at commas.
        literal = [re.sub(r"[\\()]", r"\\\g<0>", command) for command in job.allow]
        rules = [f"Bash({command}{rest})" for command in literal for rest in ("", " *")]
        options += ["--settings", msgspec.json.encode({"permissions": {"allow": rules}}).decode()]
    if job.allowed_tools:
        options += ["--allowedTools", ",".join(job.allowed_tools)]
    return options


def _describe(denial: _Denial) -> str:
    return f"{denial.tool_name} {denial.tool_input.get('command') or denial.tool_input.get('file_path') or ''}".strip()
