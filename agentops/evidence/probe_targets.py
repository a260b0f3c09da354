"""Chooses what to probe in a change, and tells a stub that was left unfinished from a hook or a callback."""

import re
from functools import cached_property

from agentops.events.intent import Kind
from agentops.evidence import syntax
from agentops.evidence.changed_files import ChangedFiles, Role
from agentops.evidence.mentions import Mentions
from agentops.evidence.suite_runs import Test
from agentops.evidence.syntax import Constant, Target

_LEFT_FOR_LATER = re.compile(rb"\b(TODO|FIXME|todo!)")
_NOT_IMPLEMENTED = re.compile(rb"(?i)(not.?|un)implemented")
# A runtime or a framework calls these by name, or they are meant to do nothing.
_MAY_BE_EMPTY = re.compile(r"(?i)main|init|_?no_?op|set_?up|tear_?down|(de)?activate|default|anonymous|__\w+__")

Located = tuple[str, Target]


class ProbeTargets:
    """`first` are the tests that went from red to green, and those that the change touches."""

    def __init__(self, files: ChangedFiles, kind: Kind, mentions: Mentions, first: list[Test], mark: str) -> None:
        self._files = files
        self._kind = kind
        self._mentions = mentions
        self._first = first
        code = [file for file in files.having(Role.CODE) if not file.exempt]
        self._edits = [(file.path, file.before, file.after) for file in code if file.after is not None]
        self._found = [
            (path, target)
            for path, before, after in self._edits
            for target in syntax.targets(path, before, after, mark, files.moves)
        ]

    def to_probe(self) -> list[Located]:
        return [(path, target) for path, target in self._found if not target.stub] + self._constants()

    def unfinished_stubs(self, *, beside_tested_code: bool) -> list[Located]:
        """An empty function turns a test of its existence green, so alone it is always a gap."""
        stubs = [(path, target) for path, target in self._found if target.stub]
        return [(path, target) for path, target in stubs if self._is_unfinished(target, beside_tested_code)]

    def _is_unfinished(self, target: Target, beside_tested_code: bool) -> bool:
        stub = target.stub
        assert stub
        if stub.is_type or stub.option:
            return not self._is_used(stub.option or target.name, stub.code)
        if not beside_tested_code or _LEFT_FOR_LATER.search(stub.code):
            return True
        if "." in target.name:
            return False
        if self._mentions.of_function(target.name, self._first):
            return True
        if not stub.is_plain or _MAY_BE_EMPTY.fullmatch(target.name):
            return False
        return bool(_NOT_IMPLEMENTED.search(stub.code)) or not self._is_used(target.name, stub.code)

    def _is_used(self, name: str, definition: bytes) -> bool:
        """Whether the changed files speak of it outside its definition. To import or export it is no use."""
        word = re.compile(rb"(?<![\w$])%b(?![\w$])" % re.escape(name.encode(errors="replace")))
        return sum(len(word.findall(text)) for text in self._texts) > len(word.findall(definition))

    @cached_property
    def _texts(self) -> list[bytes]:
        files = self._files.having(Role.CODE, Role.DATA, Role.UPKEEP, Role.INERT)
        return [syntax.without_imports(file.path, file.after) or b"" for file in files]

    def _constants(self) -> list[Located]:
        return [
            (path, Target(constant.name, [constant.probe]))
            for path, before, after in self._edits
            for constant in syntax.constants(path, self._files.moves.earlier_content(path, before), after)
            if self._needs_a_probe(constant)
        ]

    def _needs_a_probe(self, constant: Constant) -> bool:
        if constant.is_new:
            # With no function to break, its value is all that a new test can check.
            has_functions = any(target.name and target.probes for _, target in self._found)
            return not has_functions and bool(self._mentions.of_function(constant.name, self._first))
        # In a refactor a pattern or a table may be another way to write the same. Another number cannot be.
        if self._kind != "change" and not constant.is_scalar:
            return False
        # What a changed function reads is part of that function's change.
        return constant.name.rpartition(".")[2].encode() not in self._read_by_changed_functions

    @cached_property
    def _read_by_changed_functions(self) -> set[bytes]:
        return {name for edit in self._edits for name in syntax.names_in_changed_functions(*edit)}
