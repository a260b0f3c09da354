"""The tests of a JavaScript file, and the code that they share."""

import re
from typing import NamedTuple

from tree_sitter import Node

from agentops.evidence.syntax.facts import DeclaredTest, Reach
from agentops.evidence.syntax.javascript.inert import JavaScriptCode
from agentops.evidence.syntax.javascript.nodes import ESCAPE, FUNCTIONS, VARIABLES, callee_names, code_point
from agentops.evidence.syntax.nodes import children, field, has_child, kind, label, text, walk
from agentops.evidence.syntax.source import (
    Part,
    SharedCode,
)
from agentops.evidence.syntax.text import digest

TEST_CALL = re.compile(
    r"(?P<base>[xf]?(it|test|describe)|suite|context|specify|t\.test|serial)"
    r"(\.(only|skip|todo|each|for|concurrent|sequential|serial|failing|fails|skipIf|runIf|shuffle|describe|suite|it))*"
)
PLACEHOLDER = re.compile(r"%[sdifjoOp#$]|\$[\w.#]+")


class TestCall(NamedTuple):
    """A call that declares a test or a group of them."""

    node: Node
    title: Node
    callback: Node | None
    modifiers: list[str]
    is_group: bool


class JavaScriptTests(JavaScriptCode):
    def tests(self) -> list[DeclaredTest]:
        found = []
        stack: list[tuple[Node, list[TestCall]]] = [(self.root, [])]
        while stack:
            node, outer = stack.pop()
            call = self._test_call(node)
            if call:
                outer = [*outer, call]
                if not call.is_group:
                    found.append(self._declared_test(outer))
            stack.extend((child, outer) for child in reversed(node.named_children))
        return found

    def _test_call(self, node: Node) -> TestCall | None:
        arguments = children(field(node, "arguments")) if node.type == "call_expression" else []
        if not arguments or kind(field(node, "arguments")) != "arguments" or field(node.parent, "function") == node:
            return None
        names = callee_names(node)
        callbacks = [argument for argument in arguments if argument.type in FUNCTIONS]
        is_subtest = names[1:] == ["test"] and bool(callbacks) and len(arguments) > 1
        if not is_subtest and not TEST_CALL.fullmatch(".".join(names)):
            return None
        if not callbacks and len(arguments) == 1 and arguments[0].type != "string":
            return None
        is_group = not is_subtest and any(name.endswith(("describe", "suite", "context")) for name in names)
        modifiers = [name for name in names if name not in ("it", "test", "describe", "suite", "context")]
        if is_subtest:
            modifiers = []
        return TestCall(node, arguments[0], callbacks[-1] if callbacks else None, modifiers, is_group)

    def _declared_test(self, calls: list[TestCall]) -> DeclaredTest:
        *outer, test = calls
        titles = [_title(call) for call in calls]
        name = " > ".join(title for title, _ in titles)
        pattern = " > ".join(pattern for _, pattern in titles)
        is_dynamic = any(pattern != re.escape(title) for title, pattern in titles)
        parts = [part for call in outer for part in _settings(call)] + _settings(test)
        if test.callback:
            parts.append(test.callback)
        # The table of a loop around the test is among its parameters.
        ancestor = test.node.parent
        while ancestor:
            if ancestor.type == "for_in_statement":
                parts += ancestor.children_by_field_name("right")
            elif ancestor.type == "if_statement":
                parts += ancestor.children_by_field_name("condition")
            elif ancestor.type == "call_expression" and callee_names(ancestor)[-1:] == ["forEach"]:
                parts += ancestor.children_by_field_name("function")
            ancestor = ancestor.parent
        tokens = frozenset(self.tokens(parts))
        return DeclaredTest(name, self.digest(parts), _asserts(test), is_dynamic, pattern if is_dynamic else "", tokens)

    def shared_code(self) -> list[SharedCode]:
        found = []
        stack: list[tuple[Part, bytes]] = [(part, b"") for part in reversed(self.parts(self.root))]
        while stack:
            part, owner = stack.pop()
            call = None
            if isinstance(part, Node) and part.type == "expression_statement":
                call = self._test_call(children(part)[0])
            if call and call.is_group and call.callback:
                name = owner + b" > " + _title(call)[0].encode()
                found.append(SharedCode(digest([name]), frozenset([name]), "none", owner))
                stack += [(statement, name) for statement in reversed(children(field(call.callback, "body")))]
            elif not call:
                found += [code._replace(owner=owner) for code in self._shared_statement(part, owner)]
        for node in walk(self.root):
            call = self._test_call(node)
            if call and _is_exclusive(call):
                found.append(SharedCode(self.digest([b"only", call.title]), frozenset(), "file"))
        return found

    def _shared_statement(self, part: Part, owner: bytes) -> list[SharedCode]:
        if isinstance(part, bytes):
            return self.shared(part)
        if part.type in VARIABLES and (required := self._required_names(part, owner)):
            return required
        tests = {node.id for node in walk(part) if self._test_call(node)}
        running = list(walk(part, lambda node: node.type not in FUNCTIONS and node.id not in tests))
        acts = any(_has_effect(node) for node in running if node.id not in tests)
        names_defined = self.defined_names(part)
        reach: Reach = "file" if acts or not (names_defined or tests) else "none"
        tokens = list(self.tokens([part], tests))
        return [SharedCode(digest([owner, *tokens]), frozenset(names_defined), reach)] if tokens else []

    def _required_names(self, declaration: Node, owner: bytes) -> list[SharedCode]:
        """Each name that is taken from a module with `require` is an import of its own."""
        declarator, *others = children(declaration)
        value = field(declarator, "value")
        if others or not value or text(field(value, "function")) != b"require":
            return []
        pattern = declarator.children[0]
        bindings = children(pattern) if pattern.type == "object_pattern" else [pattern]
        found = []
        for binding in bindings:
            name = text(field(binding, "value") or binding)
            found.append(SharedCode(self.digest([owner, binding, value]), frozenset([name]), "none"))
        return found


def _title(call: TestCall) -> tuple[str, str]:
    """A title as it is written, and a regular expression for what it may become."""
    node = call.title
    if node.type in FUNCTIONS:
        title = label(field(node, "name")) or "<anonymous>"
        return title, re.escape(title)
    pieces: list[str | None] = []  # None for what is computed
    stack = [node]
    while stack:
        piece = stack.pop()
        is_joined = piece.type == "binary_expression" and text(field(piece, "operator")) == b"+"
        if is_joined or piece.type in ("string", "template_string"):
            stack += reversed(children(piece))
        elif piece.type == "string_fragment":
            pieces.append(label(piece))
        elif piece.type == "escape_sequence":
            pieces.append(_unescaped(text(piece)))
        else:
            pieces.append(None)
    template = "".join("\0" if piece is None else piece for piece in pieces)
    title = label(node).strip("`") if None in pieces else template
    if {"each", "for"} & set(call.modifiers):
        template = PLACEHOLDER.sub("\0", template).replace("%%", "%")
    *starts, end = [re.escape(piece) for piece in re.split("\0+", template)]
    if not starts:
        return title, end
    # Atomic groups, so that a title with many placeholders cannot make matching slow.
    return title, starts[0] + "".join(f"(?>.*?{piece})" for piece in starts[1:]) + ".*" + end


def _unescaped(escape: bytes) -> str:
    found = ESCAPE.fullmatch(escape)
    if found and len(found[1]) > 1:
        return code_point(found[1]).encode(errors="replace").decode()
    character = escape[1:].decode(errors="replace")
    return {"n": "\n", "t": "\t", "r": "\r", "\n": ""}.get(character, character)


def _settings(call: TestCall) -> list[Part]:
    """The modifiers, tables and options of a test or a group."""
    parts: list[Part] = [modifier.encode() for modifier in call.modifiers]
    callee = field(call.node, "function")
    while callee:
        parts += callee.children_by_field_name("arguments")
        callee = field(callee, "object") or field(callee, "function")
    return parts + [node for node in children(field(call.node, "arguments"))[1:] if node != call.callback]


def _is_exclusive(call: TestCall) -> bool:
    options = [text(node) for node in children(field(call.node, "arguments")) if node.type == "object"]
    has_option = any(re.search(rb"\bonly\s*:", option) for option in options)
    return has_option or bool({"only", "fit", "fdescribe"} & set(call.modifiers))


def _has_effect(node: Node) -> bool:
    if node.type in ("assignment_expression", "augmented_assignment_expression", "update_expression"):
        return True
    if node.type != "call_expression":
        return node.type == "unary_expression" and has_child(node, "delete")
    names = callee_names(node)
    harmless = ("require", "join", "resolve", "dirname", "fileURLToPath", "freeze", "from", "repeat", "map", "forEach")
    return names[-1] not in (*harmless, "fn", "entries", "keys", "values", "stringify", "Symbol", "macro")


def _asserts(test: TestCall) -> bool:
    arguments = children(field(test.node, "arguments"))
    if any(argument.type in ("identifier", "call_expression", "member_expression") for argument in arguments[1:]):
        return True  # a macro, or a function that is defined elsewhere
    if not test.callback:
        return False
    for node in walk(test.callback):
        if node.type in ("throw_statement", "new_expression"):
            return True
        if node.type == "member_expression" and text(field(node, "property")) == b"should":
            return True
        if node.type == "call_expression":
            if callee_names(node)[0] not in ("assert", "expect", "t"):
                return True
            values = [inner for listed in node.children_by_field_name("arguments") for inner in walk(listed)]
            if any(value.type in ("identifier", "this", "shorthand_property_identifier") for value in values):
                return True
    return False
