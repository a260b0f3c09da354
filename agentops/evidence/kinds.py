"""The kind of a change, as far as its content proves one."""

import re
from pathlib import PurePosixPath

from agentops.events.intent import Intent, Kind
from agentops.evidence import file_names, syntax
from agentops.evidence.changed_files import ChangedFile, ChangedFiles, Role
from agentops.git import changes, contents, history
from agentops.git.changes import Change
from agentops.git.repo import Repo

_COMMITS_TO_SEARCH = 500
_MOST_TRIED = 20

_SPEAKS_OF_PROSE = re.compile(r"(?i)\b(typos?|spelling|grammar|wording|readme|changelog|docstrings?|documentation)\b")
_SPEAKS_OF_UPKEEP = re.compile(
    r"""(?ix) \b (?: spell | lint | ruff | mypy | pyright | flak | warning | deprecat | coverage | hint | annot | typing
                  | test | skip | quot | comment | indent | whitespace | instruction | tutorial | licen[cs]e | packag )
        | \b (?: import | spec | ci | type | helper | \w*doc | icon | example | link | name | naming | style | line
               | format(?:ting)? | badge | guide | faq | heading | section | markdown | version | release | build
               | install | usage | description | sentence | note ) s? \b"""
)
_SPEAKS_OF_A_DEFECT = re.compile(r"(?i)\b(crash|bug\b|hang|leak|overflow|injection|deadlock|off.by.one)")
_FIXES = re.compile(r"(?i)(fix|implement|support|handle|prevent|reject)(es|s|ed|ing)?\b")
_ADDS = re.compile(r"(?i)(add|allow|return|raise|enable|stop)(s|ed|ing)?\b")
# A refactor may well "handle errors in one place" or "return early". It fixes nothing, and adds no feature.
_NEVER_A_REFACTOR = re.compile(r"(?i)(fix(es|ed|ing)?|feat|implement(s|ed|ing)?)\b")
_REFACTORS = re.compile(r"(?i)(refactor|extract|rename|move|split|inline|simplify|tidy|clean|remove (dead|unused))")
_VERSION_FIELD = re.compile(rb"""(?m)^\s*"?version"?\s*[=:]\s*["']?v?\d[\w.+-]*""")
_HOLD_THE_VERSION = ("pyproject.toml", "setup.cfg", "package.json", "Cargo.toml")


def speaks_of_refactoring(title: str) -> bool:
    return bool(_REFACTORS.match(title))


def claims_a_change(title: str) -> bool:
    """With no kind given, a title such as "Add refunds" still says that behaviour changes."""
    return bool(_FIXES.match(title) or _ADDS.match(title)) and not _speaks_of_upkeep(title)


def contradicts_a_refactor(title: str) -> bool:
    return bool(_NEVER_A_REFACTOR.match(title)) and not _speaks_of_upkeep(title)


def is_empty_claim(files: ChangedFiles, title: str) -> bool:
    """The title says "Fix the crash", and nothing changed that the project's code would run."""
    if not _FIXES.match(title) or _speaks_of_upkeep(title):
        return False
    idle = (Role.PROSE, Role.INERT, Role.TEST, Role.SUPPORT)
    gated = [file for file in files.all if not file.exempt]
    if not all(file.role in idle or _only_bumps_the_version(file) for file in gated):
        return False
    prose = files.having(Role.PROSE)
    if any(_is_named_in(title, file.path) or not file_names.describes_the_project(file.path) for file in prose):
        return False
    # In a project with no tests, the prose may be the product.
    return not files.only(Role.PROSE) or bool(files.base_suites)


def effective_kind(files: ChangedFiles, intent: Intent, *, by_agent: bool) -> Kind:
    if intent.kind_inferred:
        return inferred_kind(files, intent.title, by_agent=by_agent)
    # People write "fix: typo in the README" for docs.
    is_fix_of_prose = intent.title.lower().startswith("fix") and bool(_SPEAKS_OF_PROSE.search(intent.title))
    if intent.kind == "change" and is_fix_of_prose and files.only(Role.PROSE, Role.INERT):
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


def _speaks_of_upkeep(title: str) -> bool:
    """In "Fix the crash on an empty name", the word "name" is no sign of upkeep."""
    if _SPEAKS_OF_PROSE.search(title):
        return True
    if _SPEAKS_OF_A_DEFECT.search(title):
        return bool(re.search(r"(?i)\b(test|doc|example|ci)s?\b", title))
    return bool(_SPEAKS_OF_UPKEEP.search(title))


def _is_named_in(title: str, path: str) -> bool:
    return PurePosixPath(path).stem.casefold() in re.findall(r"[\w-]+", title.casefold())


def _only_bumps_the_version(file: ChangedFile) -> bool:
    if file.role is not Role.UPKEEP or file.before is None or file.after is None:
        return False
    name = PurePosixPath(file.path).name
    if name in _HOLD_THE_VERSION:
        return _VERSION_FIELD.sub(b"", file.before, count=1) == _VERSION_FIELD.sub(b"", file.after, count=1)
    return name.lower() in ("version", "version.txt") or syntax.only_versions_differ(file.path, file.before, file.after)


def reverted_commit(files: ChangedFiles) -> str | None:
    """The commit in the base's history that the candidate takes back, whole and with nothing added.

    Taking back only tests or their settings is no revert here: that would be a way to drop a failing test.
    """
    repo, base = files.repo, files.snapshot.candidate.base
    undoing = [file for file in files.having(Role.CODE, Role.DATA, Role.UPKEEP) if file.path not in files.settings]
    if not base or not undoing:
        return None
    # Prose may go with it, such as a line in the changelog.
    ours = {file.path: file.change for file in files.all if file.role is not Role.PROSE and not file.exempt}
    prose = {file.path for file in files.having(Role.PROSE)}
    limits = [f"--max-count={_MOST_TRIED}", "--full-history", "--min-parents=1", base]
    if oldest := repo.resolve(f"{base}~{_COMMITS_TO_SEARCH}"):
        limits.append(f"^{oldest}")
    for commit in history.touching(repo, undoing[0].path, *limits):
        theirs = changes.between(repo, f"{commit}^", commit)
        if not ours.keys() <= theirs.keys() <= ours.keys() | prose:
            continue
        if all(_takes_back(repo, change, theirs[path]) for path, change in ours.items()):
            return commit
    return None


def _takes_back(repo: Repo, ours: Change, theirs: Change) -> bool:
    """Where the file was edited since, the result must be what `git revert` makes."""
    if ours.before == theirs.after:
        return ours.after == theirs.before
    if not (ours.before and ours.after and theirs.before and theirs.after and contents.is_plain_edit(ours)):
        return False
    from agentops.git.blobs import Blobs

    held = contents.of_states(repo, [ours.before, ours.after, theirs.before, theirs.after])
    blobs = Blobs(repo)
    try:
        return blobs.merge(held[theirs.after], held[ours.before], held[theirs.before]) == held[ours.after]
    finally:
        blobs.close()
