"""Finds the functions of a JavaScript file, and breaks them."""

import json
import re

from tree_sitter import Node

from agentops.evidence.syntax.facts import Probe
from agentops.evidence.syntax.javascript.inert import JavaScriptCode
from agentops.evidence.syntax.javascript.nodes import (
    CLASSES,
    DECLARED_FUNCTIONS,
    FUNCTIONS,
    VARIABLES,
    WRAPPERS,
    callee_names,
)
from agentops.evidence.syntax.nodes import children, field, has_child, kind, label, text, walk
from agentops.evidence.syntax.rewriting import Edit, insert, wrap
from agentops.evidence.syntax.source import (
    SWITCH,
    Function,
    runtime,
)

FIELDS = {"field_definition", "public_field_definition"}


class JavaScriptProbes(JavaScriptCode):
    def function_at(self, node: Node, is_nested: bool) -> Function | None:
        body = field(node, "body") if node.type in FUNCTIONS else None
        if not body:
            return None
        holder = node if node.type in DECLARED_FUNCTIONS else _holder(node)
        if holder:
            name = field(holder, "name") or field(holder, "key") or field(holder, "property") or field(holder, "left")
            title = re.sub(r"^(module\.)?exports\.|^this\.|prototype\.", "", label(name).strip("\"'"))
            return Function(title, node, body, _extent(holder))
        if field(node, "name"):
            return Function(label(field(node, "name")), node, body, [node])
        return None if is_nested else Function(_callback_name(node), node, body, [node])

    def scope_name(self, node: Node) -> str:
        if node.type in CLASSES and field(node, "name"):
            return label(field(node, "name"))
        if node.type in ("object", "class") and kind(node.parent) == "variable_declarator":
            return label(field(node.parent, "name"))
        return ""

    def is_empty(self, function: Function) -> bool:
        if function.body.type != "statement_block":
            return text(function.body) == b"undefined"
        code = _code(function.body)
        return all(re.match(rb"(?is)throw\b.*(not.?|un)implemented", text(statement)) for statement in code)

    def early_return(self, function: Function) -> Probe | None:
        body = function.body
        if body.type != "statement_block":
            return self.probe(
                "early return", [*self.unchecked(), *wrap(body, b"%b ? %b : (" % (SWITCH, self.nothing), b")")]
            )
        code = _code(body)
        # A derived constructor that returns before super() throws.
        calls = [index for index, statement in enumerate(code) if _is_super_call(statement)]
        rest = code[calls[0] + 1 :] if calls else code
        if not rest or _returns_nothing_at_once(body):
            return None
        return self.probe("early return", self._return_before(rest[0], self.nothing))

    def wrong_value(self, function: Function, mark_file: str) -> Probe | None:
        body = function.body
        if _returns_nothing_at_once(body):
            return self.probe(
                "wrong value", self._return_before(_code(body)[0], self.nothing.replace(b"undefined", b"true"))
            )
        values = [body]
        if body.type == "statement_block":
            exits = [
                n for n in self.own_nodes(function, FUNCTIONS) if n.type in ("return_statement", "yield_expression")
            ]
            values = [value for node in exits if not has_child(node, "*") for value in children(node)]
        values = [value for value in values if value.type not in {"null", "undefined", "this", *FUNCTIONS}]
        if not values:
            return None
        edits = [edit for value in values for edit in wrap(value, b" __aoWrong((", b"))")]
        if self.is_recursive(function) and not has_child(function.node, "*"):
            edits = _counting_depth(body, edits)
        helper = self.helper().replace(b"ENABLED", SWITCH).replace(b"MARK_FILE", json.dumps(mark_file).encode())
        edits = [*self.unchecked(), *edits, insert(len(self.text), b"\n;" + helper)]
        return self.probe("wrong value", edits, needs_mark=True)

    def _return_before(self, statement: Node, value: bytes) -> list[Edit]:
        return [*self.unchecked(), insert(statement.start_byte, b"if (%b) return %b; " % (SWITCH, value))]

    def unchecked(self) -> list[Edit]:
        return []

    def helper(self) -> bytes:
        return runtime("javascript.txt")


def _holder(function: Node) -> Node | None:
    """The variable, property or assignment that gives a function its name."""
    parent = function.parent
    while parent and parent.type in WRAPPERS:
        parent = parent.parent
    return parent if kind(parent) in {"variable_declarator", "pair", "assignment_expression", *FIELDS} else None


def _extent(holder: Node) -> list[Node]:
    while parent := holder.parent:
        is_sole = parent.type in (*VARIABLES, "expression_statement") and len(children(parent)) == 1
        if not is_sole and parent.type != "export_statement":
            break
        holder = parent
    extent = [holder]
    while (previous := extent[0].prev_named_sibling) and previous.type in ("decorator", "comment"):
        extent.insert(0, previous)
    return extent


def _callback_name(function: Node) -> str:
    """A name such as app.get("/users") for a function that has none."""
    parent = function.parent
    if parent and parent.type == "arguments" and parent.parent:
        first = children(parent)[0]
        title = f'"{label(first)[1:-1]}"' if first.type == "string" else "..."
        return f"{'.'.join(filter(None, callee_names(parent.parent))) or 'callback'}({title})"
    return "default" if kind(parent) == "export_statement" else "anonymous"


def _code(block: Node) -> list[Node]:
    """The statements, without directives such as "use strict"."""
    statements = [node for node in children(block) if node.type != "empty_statement"]
    return [n for n in statements if n.type != "expression_statement" or children(n)[0].type != "string"]


def _is_super_call(statement: Node) -> bool:
    nodes = walk(statement, lambda node: node.type not in CLASSES)
    return any(node.type == "call_expression" and kind(field(node, "function")) == "super" for node in nodes)


def _returns_nothing_at_once(body: Node) -> bool:
    """Also for null, which many tests cannot tell from undefined."""
    code = _code(body) if body.type == "statement_block" else []
    return len(code) == 1 and re.fullmatch(rb"return\s*(undefined|null)?\s*;?", text(code[0])) is not None


def _counting_depth(body: Node, edits: list[Edit]) -> list[Edit]:
    """In a recursion only the outermost result is altered: two flips would cancel out."""
    opening = b"{ __aoWrong.depth = (__aoWrong.depth || 0) + 1; try { "
    if body.type != "statement_block":
        opening += b"return"
    first, last = wrap(body, opening, b" } finally { __aoWrong.depth--; } }")
    return [first, *edits, last]
