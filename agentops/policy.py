"""`.agentops.toml`, typed."""

import tomllib
from collections.abc import Iterable
from fnmatch import fnmatchcase
from functools import cached_property
from typing import Annotated, Any, Literal

import msgspec

from agentops import __version__, paths
from agentops.errors import AgentOpsError, PolicyError
from agentops.git import history
from agentops.git.repo import Repo

POLICY_FILE = ".agentops.toml"
MAX_BYTES = 1 << 20
RUNTIMES = ("claude", "codex", "gemini", "opencode", "copilot")
DEFAULT_TESTS = (
    *(f"**/{folder}/**" for folder in ("test", "tests", "__tests__", "spec", "testdata")),
    *(f"**/{name}" for name in ("test_*", "*_test.*", "*_tests.*", "*.test.*", "*.spec.*", "*_spec.*", "conftest.py")),
    *(f"**/{name}" for name in ("tests.py", "*Test.*", "*Tests.*")),
)

Basis = Literal["inert", "preserved", "tested", "judged", "reviewed"]
RunnerName = Literal[
    "pytest", "unittest", "node", "vitest", "jest", "ava", "mocha", "go", "cargo", "junit", "tap", "script"
]
Seconds = Annotated[float, msgspec.Meta(gt=0, le=86_400)]
Command = Annotated[str, msgspec.Meta(pattern=r"\S")]


class _Table(msgspec.Struct, frozen=True, forbid_unknown_fields=True):
    pass


class GateRequirement(_Table, frozen=True):
    """A PASS covers these paths only if it has one of these bases."""

    paths: Annotated[tuple[str, ...], msgspec.Meta(min_length=1)]
    basis: Annotated[tuple[Basis, ...], msgspec.Meta(min_length=1)]


class Gate(_Table, frozen=True):
    paths: tuple[str, ...] = ("**",)
    exempt: tuple[str, ...] = ()
    trunks: tuple[str, ...] = ("main", "master")
    branches: tuple[str, ...] = ("*",)
    commit: Literal["block", "warn"] = "block"
    waivers: bool = True
    every_commit: bool = False
    require: tuple[GateRequirement, ...] = ()


class Required(_Table, frozen=True):
    run: Command
    paths: tuple[str, ...] = ("**",)
    timeout: Seconds | None = None


class Validate(_Table, frozen=True):
    prepare: tuple[Command, ...] = ()
    setup: tuple[Command, ...] = ()
    tests: tuple[str, ...] = DEFAULT_TESTS
    judge: str | None = None
    require_judge: bool = False
    require_premortem: bool = False
    judge_timeout: Seconds = 600
    models: dict[str, Command] = {}
    fallback_judges: tuple[str, ...] = ()
    timeout: Seconds = 600
    required: tuple[Required, ...] = ()
    find_suites: bool = True
    find_formatters: bool = True
    copy: tuple[str, ...] = ()
    probe_seconds: Seconds = 120


class SuiteSettings(_Table, frozen=True):
    """Names a suite, or adjusts the found suite of the same name. None keeps what was found."""

    runner: RunnerName | None = None
    command: Command | None = None
    report: str | None = None
    folder: str | None = None
    paths: tuple[str, ...] | None = None
    timeout: Seconds | None = None
    enabled: bool = True


class Judge(_Table, frozen=True):
    command: Annotated[tuple[str, ...], msgspec.Meta(min_length=1)]
    timeout: Seconds = 600


class Worker(_Table, frozen=True):
    command: Annotated[tuple[str, ...], msgspec.Meta(min_length=1)]
    timeout: Seconds = 3600


class Loop(_Table, frozen=True):
    """`allow` lists the shell commands that a worker may run besides the intent's checks."""

    worker: str | None = None
    allow: tuple[Command, ...] = ()


class Agent(_Table, frozen=True):
    """`on_edit` are quick checks that run on a file as soon as an agent has edited it."""

    on_edit: tuple[Required, ...] = ()


class Trust(_Table, frozen=True):
    signers: tuple[Annotated[str, msgspec.Meta(pattern=r"\A\S+ [^\n]*(ssh-|ecdsa-)\S+ AAAA[^\n]+\Z")], ...] = ()


class Policy(_Table, frozen=True, dict=True):
    min_version: Annotated[str, msgspec.Meta(pattern=r"\A[0-9]{1,9}(\.[0-9]{1,9})*\Z")] = "0"
    gate: Gate = Gate()
    validate: Validate = Validate()
    suites: dict[str, SuiteSettings] = {}
    judges: dict[str, Judge] = {}
    workers: dict[str, Worker] = {}
    loop: Loop = Loop()
    agent: Agent = Agent()
    trust: Trust = Trust()

    @cached_property
    def _gated(self) -> tuple[paths.Patterns, paths.Patterns]:
        return paths.Patterns(self.gate.paths), paths.Patterns(self.gate.exempt)

    @cached_property
    def _required(self) -> list[tuple[Required, paths.Patterns]]:
        return [(required, paths.Patterns(required.paths)) for required in self.validate.required]

    @cached_property
    def _needing_a_basis(self) -> paths.Patterns:
        return paths.Patterns(pattern for each in self.gate.require for pattern in each.paths)

    def gates(self, path: str) -> bool:
        included, exempt = self._gated
        return path == POLICY_FILE or (path in included and path not in exempt) or path in self._needing_a_basis

    def gates_branch(self, name: str | None) -> bool:
        return name is None or matches_branch(name, self.gate.branches)

    def required_for(self, changed: Iterable[str]) -> list[Required]:
        changed = list(changed)
        return [required for required, where in self._required if any(path in where for path in changed)]


class TooOld(AgentOpsError):
    """The policy asks for a later release. That does not make it invalid, so no older policy stands in for it."""


def matches_branch(name: str, patterns: Iterable[str]) -> bool:
    """The last pattern that matches decides, and one that starts with `!` excludes."""
    matching = [pattern for pattern in patterns if fnmatchcase(name, pattern.removeprefix("!"))]
    return bool(matching) and not matching[-1].startswith("!")


def parse(content: bytes) -> Policy:
    if len(content) > MAX_BYTES:
        raise PolicyError(f"{POLICY_FILE} is over the limit of {MAX_BYTES >> 20} MiB")
    try:
        table = tomllib.loads(content.decode("utf-8-sig"))
    except (ValueError, RecursionError) as error:
        raise PolicyError(f"{POLICY_FILE} is not valid TOML: {error}") from error
    try:
        # A policy for a later release may well have keys that this one does not know.
        _require_version(msgspec.convert({"min_version": table.get("min_version", "0")}, Policy).min_version)
        policy = msgspec.convert(table, Policy)
    except msgspec.ValidationError as error:
        problem = _unknown_key(table, msgspec.inspect.type_info(Policy), "") or str(error).replace("`$.", "`")
        raise PolicyError(f"{POLICY_FILE}: {problem}") from error
    required = [pattern for check in (*policy.validate.required, *policy.agent.on_edit) for pattern in check.paths]
    required += [pattern for each in policy.gate.require for pattern in each.paths]
    of_suites = [pattern for suite in policy.suites.values() for pattern in suite.paths or ()]
    of_validate = (*policy.validate.tests, *policy.validate.copy)
    for pattern in (*policy.gate.paths, *policy.gate.exempt, *of_validate, *required, *of_suites):
        if flaw := paths.pattern_problem(pattern):
            raise PolicyError(f"{POLICY_FILE}: {flaw}")
    _require_defined("validate.judge", policy.validate.judge, "judges", policy.judges)
    for name in policy.validate.fallback_judges:
        _require_defined("validate.fallback_judges", name, "judges", policy.judges)
    if unknown := sorted(policy.validate.models.keys() - set(RUNTIMES)):
        raise PolicyError(f"{POLICY_FILE}: validate.models names {unknown[0]!r}, which is not {' or '.join(RUNTIMES)}")
    _require_defined("loop.worker", policy.loop.worker, "workers", policy.workers)
    return policy


def in_tree(repo: Repo, tree: str) -> Policy | None:
    """The policy in a tree or commit, or with "" in the index. An invalid one is an error."""
    content = repo.read(f"{tree}:{POLICY_FILE}")
    return None if content is None else parse(content)


def in_work_tree(repo: Repo) -> Policy | None:
    try:
        with open(f"{repo.root}/{POLICY_FILE}", "rb") as file:
            return parse(file.read(MAX_BYTES + 1))
    except FileNotFoundError:
        return None


def at(repo: Repo, commit: str | None) -> Policy | None:
    """The policy in force at a commit. Where its file is invalid, the last valid one applies."""
    if commit is None:
        return None
    return repo.once(("policy", commit), lambda: _last_valid(repo, commit))


def _last_valid(repo: Repo, commit: str) -> Policy | None:
    try:
        return in_tree(repo, commit)
    except PolicyError:
        for older in history.touching(repo, POLICY_FILE, "--first-parent", commit):
            try:
                return in_tree(repo, older) or Policy()
            except PolicyError:
                continue
        return Policy()


def _require_defined(key: str, name: str | None, table: str, defined: Iterable[str]) -> None:
    if name and name not in (*RUNTIMES, *defined):
        raise PolicyError(
            f"{POLICY_FILE}: {key} names {name!r}, which [{table}] lacks and is not {' or '.join(RUNTIMES)}"
        )


def _require_version(wanted: str) -> None:
    if [int(part) for part in wanted.split(".")] > [int(part) for part in __version__.split(".")]:
        raise TooOld(f"{POLICY_FILE} needs agentops-ledger {wanted} or later, and this is {__version__}")


def _unknown_key(value: Any, kind: msgspec.inspect.Type, where: str) -> str | None:
    from difflib import get_close_matches

    inside: list[tuple[Any, msgspec.inspect.Type, str]] = []
    if isinstance(kind, msgspec.inspect.StructType) and isinstance(value, dict):
        known = {field.name: field.type for field in kind.fields}
        if unknown := [key for key in value if key not in known]:
            nearest = get_close_matches(unknown[0].lower(), known, n=1, cutoff=0)[0]
            return f"unknown key {where + unknown[0]!r}; did you mean {where + nearest!r}?"
        inside = [(item, known[key], f"{where}{key}.") for key, item in value.items()]
    elif isinstance(kind, msgspec.inspect.DictType) and isinstance(value, dict):
        inside = [(item, kind.value_type, f"{where}{key}.") for key, item in value.items()]
    elif isinstance(kind, msgspec.inspect.VarTupleType) and isinstance(value, list):
        inside = [(item, kind.item_type, where) for item in value]
    return next(filter(None, (_unknown_key(*each) for each in inside)), None)
