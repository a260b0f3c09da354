"""The team's defaults for trackers and runs. They are in the repository, so they never name a host."""

import json
import os
from typing import Any, Literal, TypeVar

import msgspec

from agentops import documents
from agentops.errors import AgentOpsError
from agentops.git.repo import Repo

DEFAULTS_FILE = ".agentops/defaults.yaml"
ALLOW_KEY = "agentops.allow"

Mode = Literal["interactive", "non-interactive"]
Sandbox = Literal["read-only", "workspace-write", "danger-full-access"]
Approval = Literal["untrusted", "on-failure", "on-request", "never"]

S = TypeVar("S", bound=msgspec.Struct)

# Any other value may let an agent do more without asking.
_GRANT_NOTHING = ("interactive", "plan", "default", "manual", "dontAsk", "read-only", "untrusted", "on-request")
_ANY_CASE = ("cli", "mode", "provider", "scope", "sandbox_mode", "approval_policy")


class Settings(msgspec.Struct, frozen=True, omit_defaults=True):
    """How an agent is started. None leaves the choice to the next source."""

    cli: str | None = None
    mode: Mode | None = None
    model: str | None = None
    permission_mode: str | None = None
    allowed_tools: list[str] | None = None
    sandbox_mode: Sandbox | None = None
    approval_policy: Approval | None = None

    def __post_init__(self) -> None:
        if self.cli is not None:
            # Imported here, since most commands that read the defaults start no agent.
            from agentops.runtimes import programs

            if self.cli not in programs.NAMES:
                raise ValueError(f"cli must be one of: {', '.join(programs.NAMES)}")

    def over(self, weaker: "Settings") -> "Settings":
        pairs = {name: (getattr(self, name), getattr(weaker, name)) for name in Settings.__struct_fields__}
        return Settings(**{name: theirs if ours is None else ours for name, (ours, theirs) in pairs.items()})

    def grants(self) -> list[str]:
        """The values that widen what the agent may do."""
        claude = () if self.cli == "codex" else (self.permission_mode, *(self.allowed_tools or ()))
        codex = () if self.cli == "claude" else (self.sandbox_mode, self.approval_policy)
        return [value for value in (self.mode, *claude, *codex) if value and value not in _GRANT_NOTHING]


class Defaults(Settings, frozen=True):
    """`commands` says which template a starter's name stands for, as in `triage_issue: our-triage`."""

    provider: str | None = None
    repo: str | None = None
    commands: dict[str, str] = {}


def load(repo: Repo) -> Defaults:
    return typed(written(repo), Defaults, DEFAULTS_FILE)


def not_allowed(repo: Repo, settings: Settings) -> list[str]:
    """The grants that git config does not list. A repository's files can ask for one, but never give it."""
    allowed = (repo.ask("config", "--get-all", ALLOW_KEY) or "").split("\n") if repo.config(ALLOW_KEY) else []
    return [grant for grant in settings.grants() if grant not in allowed]


def written(repo: Repo) -> dict[Any, Any]:
    file = os.path.join(repo.root, DEFAULTS_FILE)
    return _mapping(documents.read_text(file), DEFAULTS_FILE) if os.path.exists(file) else {}


def parse(text: str, name: str) -> Defaults:
    return typed(_mapping(text, name), Defaults, name)


def _mapping(text: str, name: str) -> dict[Any, Any]:
    values = documents.load_yaml(text, name) or {}
    if not isinstance(values, dict):
        raise AgentOpsError(f"{name} must be a mapping of keys to values")
    return values


def plain_key(key: object) -> str:
    """ops spells one setting `default_cli` in its configuration and `cli_type` in a command."""
    return str(key).lower().replace("-", "_").removeprefix("default_").replace("cli_type", "cli")


def typed(values: dict[Any, Any], kind: type[S], name: str) -> S:
    given = {plain_key(key): value for key, value in values.items() if value not in (None, "")}
    given |= {key: str(given[key]).lower() for key in _ANY_CASE if key in given}
    given |= {key: str(given[key]) for key in ("id", "name", "model") if isinstance(given.get(key), int | float)}
    for key in ("allowed_tools", "placeholders"):
        if isinstance(given.get(key), str):
            given[key] = [each.strip() for each in given[key].split(",")]
    if isinstance(active := given.get("active"), str):
        given["active"] = {"yes": True, "no": False}.get(active.lower(), active)
    try:
        return msgspec.convert(given, kind, strict=False)
    except msgspec.ValidationError as error:
        raise AgentOpsError(f"{name}: {str(error).replace('`$.', '`')}") from error


def to_yaml(values: dict[str, Any]) -> str:
    """JSON is YAML, so each value is written as JSON."""
    return "".join(f"{key}: {json.dumps(value, ensure_ascii=False)}\n" for key, value in values.items())
