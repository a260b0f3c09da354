"""What a change only renames, or moves from one file to another."""

import re
from collections.abc import Iterable, Iterator, Set
from pathlib import PurePosixPath
from typing import TYPE_CHECKING

from agentops.evidence.syntax.languages import parse
from agentops.evidence.syntax.text import digest

if TYPE_CHECKING:
    from tree_sitter import Node

    from agentops.evidence.syntax.source import Source

FileEdit = tuple[str, bytes | None, bytes | None]


class Moves:
    """`edits` are the changed files of code, each with its content before and after."""

    def __init__(self, edits: Iterable[FileEdit]) -> None:
        self._edits = list(edits)
        self._renames = self._renamed_definitions() | self._renamed_module()
        old_names = b"|".join(map(re.escape, self._renames))
        self._old_name = re.compile(rb"(?<![\w$])(?:%b)(?![\w$])" % old_names)
        self.functions = self._functions_that_left()

    def __bool__(self) -> bool:
        return bool(self._renames or self.functions or (self._deleted() and self._added()))

    def renamed(self, content: bytes | None) -> bytes | None:
        """The content with each old name replaced by its new one."""
        if content is None or not self._renames:
            return content
        return self._old_name.sub(lambda found: self._renames[found[0]], content)

    def earlier_content(self, path: str, before: bytes | None) -> bytes | None:
        """What to compare a file with. For one that was moved whole, that is the file in its old place."""
        if before is None:
            deleted = self._deleted()
            if len(self._added()) > 1 or len(deleted) > 1:
                deleted = [edit for edit in deleted if PurePosixPath(edit[0]).name == PurePosixPath(path).name]
            before = deleted[0][1] if len(deleted) == 1 else None
        return self.renamed(before)

    def _renamed_definitions(self) -> dict[bytes, bytes]:
        """A name is renamed if it is gone, and exactly one new name is defined in the same way."""
        old = [source for path, before, _ in self._edits if (source := parse(path, before or b""))]
        new = [source for path, _, after in self._edits if (source := parse(path, after or b""))]
        old_names = {name for source in old for name, _ in _definitions(source)}
        new_names = {name for source in new for name, _ in _definitions(source)}
        changed = old_names ^ new_names
        if not old_names - new_names or not new_names - old_names:
            return {}
        by_code: dict[str, set[bytes]] = {}
        for name, code in _masked_definitions(new, changed):
            by_code.setdefault(code, set()).add(name)
        gone = _masked_definitions(old, changed)
        return {name: min(by_code[code]) for name, code in gone if len(by_code.get(code, ())) == 1}

    def _renamed_module(self) -> dict[bytes, bytes]:
        deleted, added = self._deleted(), self._added()
        if len(deleted) != 1 or len(added) != 1:
            return {}
        old, new = (PurePosixPath(edit[0]).stem.encode(errors="replace") for edit in (deleted[0], added[0]))
        return {old: new} if old != new else {}

    def _functions_that_left(self) -> set[str]:
        """The digests of the functions that a file has lost, which may now be in another."""
        left: set[str] = set()
        for path, before, after in self._edits:
            old, new = parse(path, self.renamed(before) or b""), parse(path, after or b"")
            if old and new:
                kept = {function.name for function in new.functions}
                left |= {old.function_digest(function) for function in old.functions if function.name not in kept}
        return left

    def _deleted(self) -> list[FileEdit]:
        return [edit for edit in self._edits if edit[2] is None]

    def _added(self) -> list[FileEdit]:
        return [edit for edit in self._edits if edit[1] is None]


def _definitions(source: "Source") -> Iterator[tuple[bytes, "list[Node]"]]:
    """Each function, class and constant, with its code."""
    for function in source.functions:
        yield function.name.rpartition(".")[2].encode(), function.extent
    for statement in source.root.named_children:
        if statement.id not in source.function_ids and not source.is_wiring(statement):
            for name in source.defined_names(statement):
                yield name, [statement]


def _masked_definitions(sources: "list[Source]", names: Set[bytes]) -> Iterator[tuple[bytes, str]]:
    """The definitions of these names, each with a digest of its code in which the names all look alike."""
    for source in sources:
        for name, code in _definitions(source):
            if name in names:
                yield name, digest(b"?" if token in names else token for token in source.tokens(code))
