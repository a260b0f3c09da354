"""Finds out whether a script's exit status can tell that its work failed."""

import enum
from typing import Literal

from tree_sitter import Node

from agentops.shell.call import SHELLS, Call
from agentops.shell.options import shell_options
from agentops.shell.reader import call_of
from agentops.shell.syntax import parse

_SUCCEEDS = frozenset({":", "true", "echo", "printf", "sleep", "set", "date", "pwd", "trap", "yes"})
_FILTERS = frozenset(
    {"cat", "column", "cut", "fold", "head", "less", "more", "nl"}
    | {"sed", "sort", "tac", "tail", "tee", "tr", "uniq", "wc"}
)
_HOUSEKEEPING = _FILTERS | {"cd", "cp", "kill", "ls", "mkdir", "mv", "popd", "pushd", "rm", "rmdir", "touch"}
_SEQUENCES = ("program", "subshell", "compound_statement", "do_group", "command_substitution", "else_clause")


class _Status(enum.Enum):
    """What a statement's exit status tells."""

    SUCCESS = enum.auto()  # Nothing: it cannot fail.
    HOUSEKEEPING = enum.auto()  # Whether a step such as `cd` or `rm` worked.
    WORK = enum.auto()  # Whether its work failed.
    EXIT = enum.auto()  # The same, and a failure ends the script.
    PIPED = enum.auto()  # That of a filter, in place of the work's.
    DROPPED = enum.auto()  # That of something else, in place of the work's.


_NO_WORK = (_Status.SUCCESS, _Status.HOUSEKEEPING)


def hides_failure(script: str) -> Literal["pipe", "always"] | None:
    """How a script can exit with 0 although its work failed.

    "pipe": a pipeline ends in a filter such as `tail`. "always": the script cannot fail, or drops the status of its
    main command, as `|| true` and `; echo done` do.
    """
    try:
        status = _Reader(set()).status(parse(script))
    except RecursionError:
        return None
    if status is _Status.PIPED:
        return "pipe"
    return "always" if status in (_Status.SUCCESS, _Status.DROPPED) else None


def stops_at_failure(script: str) -> bool:
    """Whether it is one chain of commands joined by &&, so that each runs only if all before it succeeded."""
    waiting = [parse(script)]
    if waiting[0].named_child_count != 1:
        return False
    while waiting:
        node = waiting.pop()
        if node.type in ("program", "list"):
            waiting += node.children
        elif node.type not in ("command", "&&"):
            return False
    return True


class _Reader:
    """`flags` holds the shell's options, such as `e` and `pipefail`."""

    def __init__(self, flags: set[str]) -> None:
        self.flags = flags

    def status(self, node: Node) -> _Status:
        parts = _statements(node)
        if node.type in _SEQUENCES:
            return self._sequence(parts)
        if node.type == "command":
            return self._command(call_of(node))
        if node.type == "list":
            first = self.status(parts[0])
            second = self.status(parts[-1])
            return _either(first, second) if any(each.type == "||" for each in node.children) else _all([first, second])
        if node.type == "pipeline":
            return self._pipeline(parts)
        if node.type == "if_statement":
            return self._branches(node)
        if node.type in ("declaration_command", "unset_command", "function_definition"):
            return _Status.SUCCESS
        if node.type == "variable_assignment":
            return _all([self.status(each) for each in parts if each.type == "command_substitution"])
        # What follows a here-document's opening is parsed as a part of it.
        if any(each.type == "heredoc_redirect" for each in parts):
            return _Status.WORK
        body = node.child_by_field_name("body")
        return self.status(body) if body else _Status.WORK

    def _sequence(self, statements: list[Node]) -> _Status:
        found: list[_Status] = []
        for statement in statements:
            words = call_of(statement).words if statement.type == "command" else []
            if words == ["exit"] or statement.text == b"exit $?":
                break
            status = self.status(statement)
            if statement.next_sibling and statement.next_sibling.type == "&":
                status = _Status.SUCCESS if status in _NO_WORK else _Status.DROPPED
            elif status is _Status.WORK and not self.flags.isdisjoint(("e", "errexit")):
                status = _Status.EXIT
            found.append(status)
            if words[:1] in (["exit"], ["exec"]) and len(words) > 1:
                break
        if not found:
            return _Status.SUCCESS
        with_work = [status for status in found if status not in _NO_WORK]
        if not with_work or found[-1] not in _NO_WORK:
            return found[-1]
        if _Status.EXIT in with_work:
            return _all([status for status in with_work if status is not _Status.WORK])
        return _Status.DROPPED

    def _command(self, call: Call) -> _Status:
        if call.program == "set":
            self.flags |= shell_options(call.words[1:])[0]
            if "+e" in call.words:
                self.flags -= {"e", "errexit"}
        if script := call.inner_script():
            flags = shell_options(call.words[1:])[0] if call.program in SHELLS else self.flags
            return _Reader(flags).status(parse(script))
        if call.program == "exit":
            return _Status.SUCCESS if call.words[1:] == ["0"] else _Status.EXIT
        if call.program in _SUCCEEDS or call.words == ["wait"]:
            return _Status.SUCCESS
        return _Status.HOUSEKEEPING if call.program in _HOUSEKEEPING else _Status.WORK

    def _pipeline(self, stages: list[Node]) -> _Status:
        found = [self.status(stage) for stage in stages]
        if "pipefail" in self.flags:
            return _all(found)
        if found[-1] not in _NO_WORK:
            return found[-1]
        return _Status.SUCCESS if all(status in _NO_WORK for status in found) else _Status.PIPED

    def _branches(self, node: Node) -> _Status:
        """The condition's status is lost, unless a branch can fail."""
        conditions = node.children_by_field_name("condition")
        found = [self.status(each) for each in _statements(node) if each not in conditions]
        if _Status.EXIT in found:
            return _Status.EXIT
        return _Status.DROPPED if all(status in _NO_WORK for status in found) else _all(found)


def _all(found: list[_Status]) -> _Status:
    """Of statements that must all succeed. The last piece of work is the main one."""
    if _Status.PIPED in found:
        return _Status.PIPED
    with_work = [status for status in found if status not in _NO_WORK]
    if with_work:
        return with_work[-1]
    return _Status.HOUSEKEEPING if _Status.HOUSEKEEPING in found else _Status.SUCCESS


def _either(first: _Status, fallback: _Status) -> _Status:
    if first is _Status.HOUSEKEEPING:
        return first if fallback is _Status.EXIT else fallback
    if first is _Status.WORK:
        return _Status.DROPPED if fallback in _NO_WORK else fallback
    return first


def _statements(node: Node) -> list[Node]:
    return [child for child in node.named_children if child.type != "comment"]
