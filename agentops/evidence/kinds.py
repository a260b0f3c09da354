"""The kind of a change, as far as its content proves one."""

import re
from pathlib import PurePosixPath

from agentops.events.intent import Intent, Kind
from agentops.evidence import file_names, syntax, titles
from agentops.evidence.changed_files import ChangedFile, ChangedFiles, Role
from agentops.evidence.reverts import reverted_commit

_VERSION_FIELD = re.compile(rb"""(?m)^\s*"?version"?\s*[=:]\s*["']?v?\d[\w.+-]*""")
_HOLD_THE_VERSION = ("pyproject.toml", "setup.cfg", "package.json", "Cargo.toml")


def is_empty_claim(files: ChangedFiles, title: str) -> bool:
    """The title says "Fix the crash", and nothing changed that the project's code would run."""
    if not titles.claims_a_fix(title):
        return False
    idle = (Role.PROSE, Role.INERT, Role.TEST, Role.SUPPORT)
    gated = [file for file in files.all if not file.exempt]
    if not all(file.role in idle or _only_bumps_the_version(file) for file in gated):
        return False
    prose = files.having(Role.PROSE)
    if any(titles.names_file(title, file.path) or not file_names.describes_the_project(file.path) for file in prose):
        return False
    # In a project with no tests, the prose may be the product.
    return not files.only(Role.PROSE) or bool(files.base_suites)


def effective_kind(files: ChangedFiles, intent: Intent, *, by_agent: bool) -> Kind:
    if intent.kind_inferred:
        return inferred_kind(files, intent.title, by_agent=by_agent)
    if intent.kind == "change" and titles.is_fix_of_prose(intent.title) and files.only(Role.PROSE, Role.INERT):
        return "docs"
    return intent.kind


def inferred_kind(files: ChangedFiles, title: str, *, by_agent: bool) -> Kind:
    if by_agent and is_empty_claim(files, title):
        return "change"
    if files.only(Role.PROSE, Role.INERT):
        return "docs"
    if files.only(Role.PROSE, Role.INERT, Role.TEST, Role.SUPPORT):
        return "test"
    if reverted_commit(files):
        return "revert"
    if files.only(Role.PROSE, Role.INERT, Role.TEST, Role.SUPPORT, Role.UPKEEP):
        return "chore"
    return "change"


def _only_bumps_the_version(file: ChangedFile) -> bool:
    if file.role is not Role.UPKEEP or file.before is None or file.after is None:
        return False
    name = PurePosixPath(file.path).name
    if name in _HOLD_THE_VERSION:
        return _VERSION_FIELD.sub(b"", file.before, count=1) == _VERSION_FIELD.sub(b"", file.after, count=1)
    return name.lower() in ("version", "version.txt") or syntax.only_versions_differ(file.path, file.before, file.after)
