"""Codex's command line and its output."""

import os
import shutil
import tomllib
import uuid
from collections.abc import Iterable
from pathlib import Path
from typing import Any

import msgspec

from agentops.process import bounded
from agentops.runtimes import settings_files
from agentops.runtimes.job import Job, Launch, Reply, json_lines

NAME = "codex"
PACKAGE = "@openai/codex"
PROJECT_FILES = [".codex", ".agents", "**/AGENTS*.md"]
KNOWS_COST = False

# No option turns off a project's skills, or a trusted project's config.toml. So a judge starts in an empty folder.
_READ_ONLY_SETTINGS = (
    *("project_doc_max_bytes=0", "project_root_markers=[]", "skills.include_instructions=false"),
    *('developer_instructions=""', 'web_search="disabled"', 'approval_policy="never"', "notify=[]"),
    *("allow_login_shell=false", 'shell_environment_policy.inherit="core"'),
)
# Each is a way to something outside the sandbox.
_READ_ONLY_WITHOUT = (
    *("apps", "browser_use", "computer_use", "hooks", "image_generation", "memories", "multi_agent", "plugins"),
    *("shell_snapshot", "view_image"),
)
_INSTRUCTIONS = ("AGENTS.md", "AGENTS.override.md")


class _Item(msgspec.Struct):
    type: str = ""
    text: str = ""
    message: str = ""


class _Usage(msgspec.Struct):
    input_tokens: int = 0
    output_tokens: int = 0


class _Event(msgspec.Struct):
    type: str
    thread_id: str = ""
    message: str = ""
    item: _Item | None = None
    error: _Item | None = None
    usage: _Usage | None = None


def user_folder() -> Path:
    return Path(os.environ.get("CODEX_HOME") or Path.home() / ".codex")


def headless(job: Job, scratch: str) -> Launch:
    argv = ["codex", "exec", "--json", "--skip-git-repo-check"]
    if job.schema:
        schema = Path(scratch, "schema.json")
        schema.write_bytes(msgspec.json.encode(job.schema))
        argv += ["--output-schema", str(schema)]
    if job.read_only:
        argv += [*_read_only_options(job, scratch), *job.model_options()]
        cwd, env = settings_files.empty_folder(scratch), job.env | _home_without_instructions(scratch)
    else:
        argv += _worker_options(job, job.sandbox_mode or "workspace-write", job.approval_policy or "never")
        cwd, env = job.folder, job.env
    return Launch([*argv, "-"], cwd, job.prompt.encode(errors="replace"), env)


def interactive(job: Job) -> Launch:
    options = _worker_options(job, job.sandbox_mode, job.approval_policy)
    return Launch(["codex", *options, "--", job.prompt], job.folder, env=job.env)


def read(job: Job, stdout: bytes) -> Reply | None:
    """None if the output holds no events. Errors before a completed turn are warnings or retries."""
    events = list(json_lines(stdout, _Event))
    if not events:
        return None
    thread = next((event.thread_id for event in events if event.type == "thread.started"), "")
    said = [e.item.text for e in events if e.type == "item.completed" and e.item and e.item.type == "agent_message"]
    ended = [event for event in events if event.type in ("turn.completed", "turn.failed")]
    error = None
    if not ended or ended[-1].type == "turn.failed":
        complaints = [(event.error or event).message for event in events if event.type in ("error", "turn.failed")]
        error = next(filter(None, reversed(complaints)), "it stopped before the end of its turn")
    return Reply(
        runtime=NAME,
        context=f"codex:{thread}" if thread else "",
        text=said[-1] if said else "",
        error=error,
        unavailable=error is not None,
        model=job.model or _configured_model(),
        tokens=sum(event.usage.input_tokens + event.usage.output_tokens for event in ended if event.usage),
    )


def _read_only_options(job: Job, scratch: str) -> list[str]:
    """Its own read-only sandbox can read every file. This one holds the system's programs and the job's folders."""
    readable = [":minimal", settings_files.empty_folder(scratch), job.folder, *job.more_folders, *_own_files(scratch)]
    # A new name, so that no profile of the user's adds to it.
    profile = f"agentops-{uuid.uuid4().hex}"
    filesystem = _table(readable, '"read"')
    settings = [
        *_READ_ONLY_SETTINGS,
        f'default_permissions="{profile}"',
        f"permissions.{profile}.filesystem={filesystem}",
        f"mcp_servers={_table(_user_settings().get('mcp_servers', {}), '{enabled=false}')}",
    ]
    settings += [f"features.{feature}=false" for feature in _READ_ONLY_WITHOUT]
    return ["--ephemeral", "--ignore-rules", *(word for setting in settings for word in ("-c", setting))]


def _own_files(scratch: str) -> list[str]:
    """Codex starts itself again in its sandbox. The PATH may hold only a wrapper, so it is asked where it is."""
    argv = ["codex", "sandbox", "--", "sh", "-c", 'readlink "$(command -v apply_patch)"']
    ending = bounded.run(argv, cwd=settings_files.empty_folder(scratch), timeout=30)
    told = os.fsdecode(ending.stdout).strip()
    program = Path(told if os.path.isfile(told) else shutil.which("codex") or "codex").resolve()
    # Its package also holds ripgrep.
    package = program.parent.parent
    return [str(package if (package / "codex-package.json").exists() else program)]


def _table(keys: Iterable[str], value: str) -> str:
    pairs = ",".join(f"{msgspec.json.encode(key).decode()}={value}" for key in dict.fromkeys(keys))
    return f"{{{pairs}}}"


def _home_without_instructions(scratch: str) -> dict[str, str]:
    """No option keeps the AGENTS.md in its home from the model. A login in the key store is tied to that home."""
    home = user_folder()
    in_key_store = _user_settings().get("cli_auth_credentials_store", "file") != "file"
    has_instructions = any((home / name).exists() for name in _INSTRUCTIONS)
    if not has_instructions or (in_key_store and not (home / "auth.json").exists()):
        return {}
    private = Path(scratch, "home")
    settings_files.link(["auth.json", "auth.lock", "config.toml", ".env", "models_cache.json"], home, private)
    # It sets up no sandbox for a home inside the temporary folder.
    return {"CODEX_HOME": str(private), "TMPDIR": settings_files.empty_folder(scratch, "tmp")}


def _user_settings() -> dict[str, Any]:
    try:
        return tomllib.loads((user_folder() / "config.toml").read_text("utf-8-sig"))
    except (OSError, ValueError):
        return {}


def _configured_model() -> str | None:
    """The events do not name the model."""
    model = _user_settings().get("model")
    return model if isinstance(model, str) else None


def _worker_options(job: Job, sandbox_mode: str | None, approval_policy: str | None) -> list[str]:
    options = [*job.model_options(), *job.folder_options("--add-dir")]
    if sandbox_mode:
        options += ["-s", sandbox_mode]
    if approval_policy:
        options += ["-c", f"approval_policy={msgspec.json.encode(approval_policy).decode()}"]
    return options
