"""A candidate's files by their role, and the trees that hold only some of its changes."""

import enum
import os
import re
from collections.abc import Callable, Iterable, Sequence
from functools import cached_property

import msgspec

from agentops import paths
from agentops.evidence import file_names, suites, syntax
from agentops.evidence.candidates import CandidateSnapshot
from agentops.evidence.suites import Suite
from agentops.git import contents, trees
from agentops.git.changes import Change
from agentops.git.repo import Repo
from agentops.policy import POLICY_FILE
from agentops.store.event import fingerprint

_NAMED_LIKE_A_CHECK = re.compile(r"(?i)check|verify|test|smoke|assert|repro")


class Role(enum.Enum):
    PROSE = enum.auto()
    TEST = enum.auto()  # A suite collects tests from it.
    SUPPORT = enum.auto()  # Fixtures, helpers and whatever else belongs to the tests.
    INERT = enum.auto()  # Code in which only comments, layout or annotations changed.
    UPKEEP = enum.auto()  # Manifests, tools' settings, version strings, examples.
    CODE = enum.auto()
    DATA = enum.auto()


class ChangedFile(msgspec.Struct, frozen=True):
    """`before` and `after` are None where there is no file. `exempt` ones need no verdict."""

    change: Change
    role: Role
    before: bytes | None
    after: bytes | None
    exempt: bool

    @property
    def path(self) -> str:
        return self.change.path


class ChangedFiles:
    """`checks` are the commands of the intent's checks, which tell a new script of theirs from the product's code."""

    def __init__(self, repo: Repo, snapshot: CandidateSnapshot, checks: Sequence[str] = ()) -> None:
        self.repo = repo
        self.snapshot = snapshot
        self.tree = snapshot.tree
        self._policy = snapshot.policy.own
        self._tests = paths.Patterns(self._policy.validate.tests)
        self._checks = checks

    @cached_property
    def all(self) -> list[ChangedFile]:
        candidate = self.snapshot.candidate
        exempt = set(candidate.exempt)
        held = contents.of_states(self.repo, [state for c in candidate.changes for state in (c.before, c.after)])
        found = []
        for change in candidate.changes:
            before, after = held.get(change.before), held.get(change.after)
            found.append(ChangedFile(change, self._role(change, before, after), before, after, change.path in exempt))
        return self._with_check_scripts(found)

    def having(self, *roles: Role) -> list[ChangedFile]:
        return [file for file in self.all if file.role in roles]

    def only(self, *roles: Role) -> bool:
        """Whether every file that needs a verdict has one of these roles."""
        return all(file.role in roles or file.exempt for file in self.all)

    def is_among_tests(self, path: str) -> bool:
        return path in self._tests or file_names.is_loaded_by_runners(path)

    @cached_property
    def base_suites(self) -> list[Suite]:
        return suites.find_suites(self.repo, self.base_tree, self._policy)

    @cached_property
    def candidate_suites(self) -> list[Suite]:
        return suites.find_suites(self.repo, self.tree, self._policy)

    @cached_property
    def content(self) -> str:
        """A digest of the changes that no inert edit alters. Prose counts only where nothing else changed."""
        gated = [file for file in self.all if not file.exempt]
        telling = [file for file in gated if file.role not in (Role.PROSE, Role.INERT)]
        if telling:
            return fingerprint([(file.path, file.change.before, _without_inert(file)) for file in telling])
        return fingerprint([(file.path, file.change.before, _without_spacing(file)) for file in gated])

    @cached_property
    def moves(self) -> syntax.Moves:
        return syntax.Moves((file.path, file.before, file.after) for file in self.having(Role.CODE))

    @cached_property
    def settings(self) -> dict[str, bytes | None]:
        """The files in which the test runners' settings changed, each as it is with the base's settings put back."""
        restored = {file.path: suites.with_base_settings(file.path, file.before, file.after) for file in self.all}
        return {file.path: restored[file.path] for file in self.all if restored[file.path] != file.after}

    @cached_property
    def changes_behaviour(self) -> bool:
        """Whether anything but tests, their settings and inert edits changed, and so could turn a test green."""
        others = self.having(Role.PROSE, Role.UPKEEP, Role.CODE, Role.DATA)
        return any(file.path not in self.settings for file in others)

    @cached_property
    def base_tree(self) -> str:
        return self.snapshot.without(self.repo, self.snapshot.candidate.changes)

    @cached_property
    def with_base_settings(self) -> str:
        return self._tree_with(lambda file: self.settings.get(file.path, file.after), self.all)

    @cached_property
    def with_base_tests(self) -> str:
        """The new code under the base's tests, fixtures and settings."""

        def content(file: ChangedFile) -> bytes | None:
            if file.role in (Role.TEST, Role.SUPPORT):
                return file.before
            if file.path in self.settings:
                return self.settings[file.path]
            return syntax.with_tests_from(file.path, file.after, file.before)

        return self._tree_with(content, self.all)

    @cached_property
    def without_the_change(self) -> str:
        """The base's code and settings under the new tests. Inert edits stay, so no comment can turn a check green."""
        undone = self.having(Role.PROSE, Role.UPKEEP, Role.CODE, Role.DATA)
        tree = self.snapshot.without(self.repo, [file.change for file in undone])
        spliced = {file.path: syntax.with_tests_from(file.path, file.before, file.after) for file in undone}
        return self._store(tree, [(file, spliced[file.path]) for file in undone if spliced[file.path] != file.before])

    @cached_property
    def without_the_code(self) -> str:
        """As `without_the_change`, but under the candidate's runner settings."""
        kept = [file.change for file in self.all if file.path in self.settings]
        return trees.apply(self.repo, self.without_the_change, kept)

    def _tree_with(self, content: Callable[[ChangedFile], bytes | None], files: Iterable[ChangedFile]) -> str:
        wanted = [(file, content(file)) for file in files]
        return self._store(self.tree, [(file, text) for file, text in wanted if text != file.after])

    def _store(self, tree: str, wanted: list[tuple[ChangedFile, bytes | None]]) -> str:
        edits = [Change(file.path, after=self._state(file, text)) for file, text in wanted]
        return trees.apply(self.repo, tree, edits) if edits else tree

    def _state(self, file: ChangedFile, text: bytes | None) -> str | None:
        if text == file.before:
            return file.change.before
        return None if text is None else contents.store(self.repo, text)

    def _role(self, change: Change, before: bytes | None, after: bytes | None) -> Role:
        path = change.path
        if path == POLICY_FILE:
            return Role.UPKEEP
        among_tests = self.is_among_tests(path)
        if file_names.is_prose(path) and (not among_tests or os.path.basename(path).lower().startswith("readme")):
            return Role.PROSE
        is_code = syntax.is_code(path, after or before or b"") and contents.is_plain_edit(change)
        # Even an empty `__init__.py` changes how the tests beside it are imported.
        comes_or_goes_with_tests = among_tests and None in (before, after)
        if is_code and not comes_or_goes_with_tests and syntax.is_inert(path, before, after):
            return Role.TEST if _edits_inline_tests(path, before, after) else Role.INERT
        if any(suites.is_test_file(suite, path) for suite in (*self.base_suites, *self.candidate_suites)):
            return Role.TEST
        if among_tests:
            return Role.SUPPORT
        if file_names.is_upkeep(path) or (is_code and syntax.only_versions_differ(path, before, after)):
            return Role.UPKEEP
        return Role.CODE if syntax.is_code(path, after or before or b"") else Role.DATA

    def _with_check_scripts(self, files: list[ChangedFile]) -> list[ChangedFile]:
        """A new script that a check runs, such as `verify_login.py`, is a test of the other changes."""

        def is_check_script(file: ChangedFile) -> bool:
            if file.role is not Role.CODE or file.before is not None:
                return False
            name = os.path.basename(file.path)
            return bool(_NAMED_LIKE_A_CHECK.search(name)) and any(file.path in check for check in self._checks)

        if all(is_check_script(file) for file in files if file.role in (Role.CODE, Role.DATA)):
            return files
        return [msgspec.structs.replace(file, role=Role.SUPPORT) if is_check_script(file) else file for file in files]


def _edits_inline_tests(path: str, before: bytes | None, after: bytes | None) -> bool:
    """Rust keeps tests in the file that they test."""
    if not path.endswith(".rs"):
        return False
    return syntax.declared_tests(path, before or b"") != syntax.declared_tests(path, after or b"")


def _without_inert(file: ChangedFile) -> str | None:
    if file.after is None or not contents.is_plain_edit(file.change):
        return file.change.after
    tests = [test.body for test in syntax.declared_tests(file.path, file.after)]
    return fingerprint([syntax.fingerprint(file.path, file.after), *tests])


def _without_spacing(file: ChangedFile) -> str | None:
    if file.after is None:
        return None
    return fingerprint([word.hex() for word in file.after.split()])
