"""Reads a shell script into the programs that it would start."""

import os
from collections.abc import Iterator
from typing import NamedTuple

from tree_sitter import Node

from agentops.shell.call import MAX_NESTING, SHELLS, UNKNOWN, Call, Variables, moved
from agentops.shell.expansion import Expansion
from agentops.shell.options import leading_options, shell_options
from agentops.shell.syntax import last_command, parse, redirects_in, text_of
from agentops.shell.wrappers import unwrap

# How often the bodies of a script's loops and functions are read again.
_MAX_REPEATS = 100
_SUBSHELLS = ("subshell", "command_substitution", "process_substitution")
_READS_A_LIST = ("mapfile", "readarray")
_READS_INPUT = frozenset({*SHELLS, *_READS_A_LIST, "read", "xargs"})


def calls(script: str, folder: str) -> Iterator[Call]:
    return _Shell({}, folder, 0).run(script)


def inner_calls(call: Call, script: str) -> Iterator[Call]:
    """The calls of a script that `call` hands to a shell."""
    if call.depth >= MAX_NESTING:
        return
    variables = dict(call.variables)
    if call.program in SHELLS:
        # In `sh -c SCRIPT NAME A B`, A is $1.
        variables |= _positional(shell_options(call.words[1:])[1][2:])
    yield from _Shell(variables, call.folder, call.depth + 1, call.exported).run(script)


def call_of(command: Node) -> Call:
    """One command of a parsed script, read by itself."""
    return _Shell({}, ".", 0).call(command)


class _State(NamedTuple):
    """What a subshell cannot change for the shell around it."""

    variables: Variables
    folder: str
    exported: frozenset[str]


class _Shell:
    def __init__(self, variables: Variables, folder: str, depth: int, exported: frozenset[str] = frozenset()) -> None:
        self.variables = variables
        self.folder = folder
        self.depth = depth
        self.exported = exported
        self._exports_all = False
        self._functions: dict[str, Node] = {}
        self._redirects: dict[int, list[Node]] = {}
        self._repeats = 0
        # A stack, since a long chain of && is as deep as it is long. Variables are set when their turn comes, and a
        # state is restored after a subshell.
        self._waiting: list[Node | Variables | _State] = []

    @property
    def _expand(self) -> Expansion:
        return Expansion(self.variables, self.folder)

    def run(self, script: str) -> Iterator[Call]:
        self._waiting.append(parse(script))
        while self._waiting:
            step = self._waiting.pop()
            if isinstance(step, _State):
                self.variables, self.folder, self.exported = step
            elif isinstance(step, dict):
                self.variables |= step
            else:
                yield from self._visit(step)

    def call(self, node: Node) -> Call:
        call = Call([], dict(self.variables), self.folder, self.depth)
        call.exported = frozenset(self.variables) if self._exports_all else self.exported
        expand, arguments = self._expand, []
        if node.type == "command":
            for child in node.named_children:
                if child.type == "variable_assignment":
                    call.export(expand.assignment(child))
            arguments = [*node.children_by_field_name("name"), *node.children_by_field_name("argument")]
        for redirect in self._redirects_of(node):
            # The grammar gives a redirection the arguments that follow it.
            target, *more = redirect.children_by_field_name("destination") or [redirect]
            arguments += [*more, *redirect.children_by_field_name("argument")]
            if redirect.type == "file_redirect" and any(">" in child.type for child in redirect.children):
                call.writes.append(expand.word(target))
        call.words = expand.words(sorted(arguments, key=lambda each: each.start_byte))
        # Finding the input takes time that grows with the depth of the script, and most programs' input means nothing.
        if call.words[1:2] != ["-c"] and not _READS_INPUT.isdisjoint(map(os.path.basename, call.words)):
            call.stdin = self._input(node)
        unwrap(call)
        return call

    def _visit(self, node: Node) -> Iterator[Call]:
        if node.type in _SUBSHELLS:
            self._waiting.append(_State(dict(self.variables), self.folder, self.exported))
        elif node.type == "redirected_statement":
            self._redirects[last_command(node).id] = redirects_in(node)
        elif node.type == "for_statement":
            name = text_of(node.child_by_field_name("variable"))
            values = self._expand.words(node.children_by_field_name("value"))
            self._repeat(node.child_by_field_name("body"), [{name: each} for each in values if UNKNOWN not in each])
        elif node.type == "function_definition":
            self._functions[text_of(node.child_by_field_name("name"))] = node.named_children[-1]
        elif node.type == "declaration_command":
            self._declare(node)
        if node.type == "command" or node.id in self._redirects:
            yield from self._start(self.call(node), node)
        elif node.type in ("variable_assignment", "unset_command"):
            yield self._assign(node)
        for child in reversed(node.named_children):
            # An assignment ahead of a command lasts for that command only.
            if node.type == "command" and child.type == "variable_assignment":
                self._waiting += child.named_children
            elif child.named_child_count or child.id in self._redirects:
                self._waiting.append(child)

    def _repeat(self, body: Node | None, rounds: list[Variables]) -> None:
        """A body is read once as it stands, and once more for each set of values that it gets."""
        if body:
            for variables in reversed(rounds[: _MAX_REPEATS - self._repeats]):
                self._repeats += 1
                self._waiting += [body, variables]

    def _declare(self, node: Node) -> None:
        words = text_of(node).split()
        if words[0] == "export" or "-x" in words[1:2]:
            self.exported |= {text_of(child.child_by_field_name("name") or child) for child in node.named_children}

    def _assign(self, node: Node) -> Call:
        if node.type == "unset_command":
            self.variables |= dict.fromkeys(map(self._expand.word, node.named_children))
        else:
            self.variables |= self._expand.assignment(node)
        return Call([], self.variables, self.folder, self.depth)

    def _start(self, call: Call, node: Node) -> Iterator[Call]:
        yield call
        if call.program in ("cd", "pushd", "popd"):
            self._change_folder(call)
        elif call.program == "set":
            flags, operands = shell_options(call.words[1:])
            self._exports_all |= not flags.isdisjoint(("a", "allexport"))
            if operands:
                self.variables |= _positional(operands)
        elif call.program == "read":
            self._read(call, node)
        elif call.program in _READS_A_LIST:
            self.variables[call.words[-1]] = " ".join(call.stdin.split()) or UNKNOWN
        elif call.program in self._functions:
            self._repeat(self._functions[call.program], [_positional(call.words[1:])])
        elif script := call.inner_script():
            yield from inner_calls(call, script)

    def _change_folder(self, call: Call) -> None:
        target = call.words[-1] if len(call.words) > 1 else "~"
        if call.program == "popd" or target == "-":
            target = self.variables.get("OLDPWD") or UNKNOWN
        self.variables["OLDPWD"] = self.folder
        self.folder = moved(self.folder, target)

    def _read(self, call: Call, node: Node) -> None:
        """`read` takes the first line of its input. In a `while` loop it takes each."""
        options, names = leading_options(call.words[1:], "-a -d -i -n -N -p -t -u")
        names = [value for name, value in options if name == "-a"] or names or ["REPLY"]
        rounds = [_fields(names, line) for line in call.stdin.splitlines()[:_MAX_REPEATS]]
        self.variables |= rounds[0] if rounds else dict.fromkeys(names, UNKNOWN)
        loop = next((each for each in _enclosing(node) if each.type == "while_statement"), None)
        if loop and len(rounds) > 1:
            self._repeat(loop.child_by_field_name("body"), rounds)

    def _redirects_of(self, node: Node) -> list[Node]:
        own = redirects_in(node) if node.type == "command" else []
        redirects = [*own, *self._redirects.get(node.id, ())]
        # Those that follow the opening of a here-document are its children.
        return redirects + [inner for each in redirects for inner in redirects_in(each)]

    def _input(self, command: Node) -> str:
        """The text that the script feeds to the command, or to a loop or a group around it. Empty if not known."""
        for node in _enclosing(command):
            for redirect in self._redirects_of(node):
                if redirect.type != "file_redirect" or text_of(redirect).startswith("<"):
                    return self._redirected_text(redirect)
            pipe = node.prev_sibling
            if pipe and pipe.type == "|":
                return self._piped_text(pipe)
        return ""

    def _redirected_text(self, redirect: Node) -> str:
        for child in redirect.named_children:
            if child.type == "heredoc_body":
                return text_of(child)
            if child.type == "process_substitution" and child.named_children:
                return self._expand.printed(child.named_children[0]) or ""
        if redirect.type == "herestring_redirect":
            return "".join(map(self._expand.word, redirect.named_children))
        return ""

    def _piped_text(self, pipe: Node) -> str:
        if pipe.prev_sibling:
            return self._expand.printed(last_command(pipe.prev_sibling)) or ""
        # The grammar puts the rest of `cat <<EOF | ...` inside the here-document.
        document = pipe.parent and pipe.parent.parent
        if document and document.type == "heredoc_redirect" and text_of(document.prev_sibling) == "cat":
            return self._redirected_text(document)
        return ""


def _enclosing(node: Node | None) -> Iterator[Node]:
    """The node, and the nearest of those around it."""
    for _ in range(MAX_NESTING):
        if node is None:
            return
        yield node
        node = node.parent


def _positional(words: list[str]) -> Variables:
    numbered: Variables = {str(number): word for number, word in enumerate(words[:9], 1)}
    return numbered | dict.fromkeys("@*", " ".join(words))


def _fields(names: list[str], line: str) -> Variables:
    """The last name gets the rest of the line."""
    values = line.strip().split(maxsplit=len(names) - 1)
    return {**dict.fromkeys(names, ""), **dict(zip(names, values, strict=False))}
