"""Gemini CLI's command line and its output."""

import json
import os
import uuid
from pathlib import Path

import msgspec

from agentops import fence
from agentops.runtimes import settings_files
from agentops.runtimes.job import Job, Launch, Reply

NAME = "gemini"
PACKAGE = "@google/gemini-cli"
PROJECT_FILES = [".gemini", ".agents", "**/GEMINI.md"]
KNOWS_COST = False
# No setting keeps it from obeying such a file in a folder that it reads.
INSTRUCTIONS = "GEMINI.md"

_LOGIN_FILES = ["oauth_creds.json", "google_accounts.json", "gemini-credentials.json", ".env"]
_READING_TOOLS = ["read_file", "grep_search", "glob", "list_directory"]
_NO_GIT_FOLDER = """
[[rule]]
toolName = ["write_file", "replace"]
argsPattern = '"file_path":"(?:[^"]*/)?\\.git[/"]'
decision = "deny"
priority = 999
"""


class _Tokens(msgspec.Struct):
    total: int = 0
    candidates: int = 0


class _Model(msgspec.Struct):
    tokens: _Tokens = msgspec.field(default_factory=_Tokens)


class _Stats(msgspec.Struct):
    models: dict[str, _Model] = {}


class _Error(msgspec.Struct):
    message: str = ""


class _Result(msgspec.Struct):
    response: str = ""
    stats: _Stats | None = None
    error: _Error | None = None


def user_folder() -> Path:
    return Path(os.environ.get("GEMINI_CLI_HOME") or Path.home(), ".gemini")


def headless(job: Job, scratch: str) -> Launch:
    session = str(uuid.uuid4())
    argv = ["gemini", "--output-format", "json", "--session-id", session, *_shared_options(job)]
    # It hands its environment on to its shell, where `ao` then knows the session.
    env = job.env | {"GEMINI_SESSION_ID": session}
    # With --skip-trust it would run, but without the project's hooks.
    env["GEMINI_CLI_TRUST_WORKSPACE"] = "true"
    if job.read_only:
        argv.append(f"--include-directories={job.folder}")
        cwd, env = settings_files.empty_folder(scratch), env | {"GEMINI_CLI_HOME": _private_home(scratch)}
    else:
        policy = Path(scratch, "policy.toml")
        policy.write_text(_NO_GIT_FOLDER + "".join(map(_allowing, job.allow)), "utf-8")
        argv += ["--approval-mode", "auto_edit", "--policy", str(policy)]
        cwd = job.folder
    prompt = fence.escape_mentions(job.prompt_with_schema())
    return Launch(argv, cwd, prompt.encode(errors="replace"), env, f"gemini:{session}")


def interactive(job: Job) -> Launch:
    session = str(uuid.uuid4())
    argv = ["gemini", "--session-id", session, *_shared_options(job), f"--prompt-interactive={job.prompt}"]
    return Launch(argv, job.folder, env=job.env | {"GEMINI_SESSION_ID": session}, context=f"gemini:{session}")


def read(job: Job, stdout: bytes) -> Reply | None:
    try:
        result = msgspec.json.decode(stdout, type=_Result)
    except (ValueError, RecursionError):
        return None
    models = result.stats.models if result.stats else {}
    return Reply(
        runtime=NAME,
        text=job.answer_in(result.response),
        error=(result.error.message or "it failed") if result.error else None,
        unavailable=result.error is not None,
        model=max(models, key=lambda name: models[name].tokens.candidates, default=None),
        tokens=sum(each.tokens.total for each in models.values()),
    )


def _shared_options(job: Job) -> list[str]:
    return [*job.folder_options("--include-directories"), *job.model_options()]


def _allowing(command: str) -> str:
    prefix = json.dumps(command, ensure_ascii=False)
    return f'[[rule]]\ntoolName = "run_shell_command"\ncommandPrefix = {prefix}\ndecision = "allow"\npriority = 100\n'


def _private_home(scratch: str) -> str:
    """Without the user's hooks, extensions, servers, memory and further folders, which no option switches off."""
    real, private = user_folder().parent, Path(scratch, "home")
    settings_files.link(_LOGIN_FILES, real / ".gemini", private / ".gemini")
    settings_files.link([".env"], real, private)
    settings = settings_files.chosen(
        real / ".gemini/settings.json", "security|model|modelConfigs|general|privacy|telemetry"
    )
    settings |= {
        "tools": {"core": _READING_TOOLS},
        "context": {"fileFiltering": {"respectGeminiIgnore": False}},
        "skills": {"enabled": False},
        "hooksConfig": {"enabled": False},
        "experimental": {"enableAgents": False},
    }
    settings_files.write(private / ".gemini/settings.json", settings)
    return str(private)
