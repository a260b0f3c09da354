"""Finds the functions of a Python file, and breaks them."""

import re

from tree_sitter import Node

from agentops.evidence.syntax.facts import Probe
from agentops.evidence.syntax.nodes import children, field, fields, has_child, label, text
from agentops.evidence.syntax.python.inert import PythonCode
from agentops.evidence.syntax.python.nodes import SCOPES, code_in, decorators_of, does_nothing, last_name
from agentops.evidence.syntax.rewriting import Edit, insert, wrap
from agentops.evidence.syntax.source import SWITCH, Function, runtime


class PythonProbes(PythonCode):
    def function_at(self, node: Node, is_nested: bool) -> Function | None:
        if node.type not in ("function_definition", "lambda") or not node.child_count:
            return None
        body = fields(node, "body")[0]
        if node.type == "function_definition":
            extent = node.parent if node.parent and decorators_of(node) else node
            return Function(label(field(node, "name")), node, body, [extent])
        if is_nested or _is_in_decorator(node):
            return None
        name = field(node.parent, "left") or field(node.parent, "key") or field(node.parent, "name")
        return Function(label(name).strip("\"'") or "lambda", node, body, [node])

    def scope_name(self, node: Node) -> str:
        return label(field(node, "name")) if node.type == "class_definition" else ""

    def is_empty(self, function: Function) -> bool:
        if function.node.type == "lambda":
            return function.body.type == "none"
        return all(re.match(rb"raise\s+NotImplementedError\b", text(node)) for node in code_in(function.node))

    def is_abstract(self, function: Function) -> bool:
        return any(last_name(name) in (b"abstractmethod", b"overload") for name in decorators_of(function.node))

    def early_return(self, function: Function) -> Probe | None:
        if function.node.type == "lambda":
            return self.probe("early return", wrap(function.body, b"None if " + SWITCH + b" else (", b")"))
        if _returns_nothing_at_once(function) or _is_empty_generator(function):
            return None
        leave = b"return"
        decorators = b" ".join(last_name(decorator) for decorator in decorators_of(function.node))
        if b"contextmanager" in decorators:  # one that does not yield raises an error
            if [text(node) for node in code_in(function.node)] == [b"yield"]:
                return None
            leave = b"yield; return"
        return self.probe("early return", self._prepend(function, b"if " + SWITCH + b": " + leave))

    def wrong_value(self, function: Function, mark_file: str) -> Probe | None:
        if function.name.endswith(("__hash__", "__init__")):  # any hash is as good as another
            return None
        if function.node.type == "lambda":
            values = [function.body]
        elif _returns_nothing_at_once(function):
            return self.probe("wrong value", self._prepend(function, b"if " + SWITCH + b": return True"))
        elif _is_empty_generator(function):
            return self.probe("wrong value", self._prepend(function, b"if " + SWITCH + b": yield None"))
        else:
            exits = [node for node in self.own_nodes(function, SCOPES) if node.type in ("return_statement", "yield")]
            values = [value for node in exits if not has_child(node, "from") for value in children(node)]
        edits = [edit for value in values if value.type != "none" for edit in wrap(value, b" _ao_wrong((", b"))")]
        if not edits:
            return None
        # It gets a namespace of its own, since the file may rebind builtins.
        namespace = b"{'ENABLED': %b, 'MARK_FILE': %a}" % (SWITCH, mark_file)
        helper = b"_ao_wrong = %b; exec(%a, _ao_wrong); _ao_wrong = _ao_wrong['wrong']\n"
        definition = insert(self._start_of_code(), helper % (namespace, runtime("python.txt").decode()))
        return self.probe("wrong value", [definition, *edits], needs_mark=True)

    def _start_of_code(self) -> int:
        code = [n for n in children(self.root) if n.type != "future_import_statement" and not does_nothing(n)]
        return code[0].start_byte

    def _prepend(self, function: Function, statement: bytes) -> list[Edit]:
        """Edits that put a statement before the function's code, and after its docstring."""
        first = children(function.body)[0]
        indent = self._before_on_line(first)
        if indent.strip():  # the body is on the line of the def
            indent = b"\n" + self._before_on_line(function.node) + b"    "
            return [insert(first.start_byte, indent + statement + indent)]
        code = code_in(function.node)[0]
        start = code if self._before_on_line(code) == indent else first
        return [insert(start.start_byte, statement + b"\n" + indent)]

    def _before_on_line(self, node: Node) -> bytes:
        return self.text[self.text.rfind(b"\n", 0, node.start_byte) + 1 : node.start_byte]


def _is_in_decorator(node: Node | None) -> bool:
    while node and node.type != "decorator":
        node = node.parent
    return node is not None


def _returns_nothing_at_once(function: Function) -> bool:
    code = code_in(function.node)
    return len(code) == 1 and text(code[0]).split() in ([b"return"], [b"return", b"None"])


def _is_empty_generator(function: Function) -> bool:
    code = b";".join(text(statement) for statement in code_in(function.node))
    return re.fullmatch(rb"return;yield|yield from (\(\)|\[\])", code) is not None
