"""Finds the functions of a Rust file, and breaks them."""

import re
from functools import cached_property

from tree_sitter import Node

from agentops.evidence.syntax.facts import How, Probe
from agentops.evidence.syntax.nodes import children, field, label, text
from agentops.evidence.syntax.rewriting import Edit, insert, wrap
from agentops.evidence.syntax.rust.inert import RustCode
from agentops.evidence.syntax.rust.nodes import CONTAINERS, items_in
from agentops.evidence.syntax.rust.values import Values
from agentops.evidence.syntax.source import (
    SWITCH,
    Function,
)

INNER_FUNCTIONS = {"function_item", "closure_expression", "async_block"}


class RustProbes(RustCode):
    def function_at(self, node: Node, is_nested: bool) -> Function | None:
        body = field(node, "body") if node.type == "function_item" else None
        return Function(label(field(node, "name")), node, body, [*_attributes(node), node]) if body else None

    def scope_name(self, node: Node) -> str:
        if node.type not in CONTAINERS:
            return ""
        return label(field(node, "name") or field(node, "type")).partition("<")[0]

    def is_empty(self, function: Function) -> bool:
        return all(re.match(rb"(todo|unimplemented)!|\(\)\Z", text(node)) for node in children(function.body))

    @cached_property
    def _values(self) -> Values:
        items = [item for _, container in self._containers() for item in items_in(container) if not item.is_for_tests()]
        return Values([(item.node, b"".join(map(text, item.attributes))) for item in items])

    def early_return(self, function: Function) -> Probe | None:
        value = self._values.simplest(function.node)
        code = children(function.body)
        if value is None and self._values.wrong(function.node) is None:
            # No value of this type can be written down. A panic at least shows that a test calls the function.
            return self._returning("panic", function, b"panic!()")
        if value is None or (len(code) == 1 and self._values.is_simplest(code[0], value)):
            return None
        return self._returning("early return", function, value)

    def wrong_value(self, function: Function, mark_file: str) -> Probe | None:
        wrong = self._values.wrong(function.node)
        if wrong is None:
            return None
        if wrong == b"!ao_value" and self.is_recursive(function):  # two flips would cancel out
            return self._returning("wrong value", function, b"true")
        opening = b" { let ao_value: %b = " % b" ".join(text(field(function.node, "return_type")).split())
        closing = b"; if %b { %b } else { ao_value } }" % (SWITCH, wrong)
        exits = [node for node in self.own_nodes(function, INNER_FUNCTIONS) if node.type == "return_expression"]
        edits = [edit for node in exits for value in children(node) for edit in wrap(value, opening, closing)]
        start = insert(_start_of_code(function), opening + b"{")
        end = insert(function.body.end_byte - 1, b"}" + closing)
        return self.probe("wrong value", [_allowance(function), start, *edits, end])

    def _returning(self, how: How, function: Function, value: bytes) -> Probe:
        statement = b" if %b { return %b; }" % (SWITCH, value)
        return self.probe(how, [_allowance(function), insert(_start_of_code(function), statement)])


def _attributes(node: Node) -> list[Node]:
    found = []
    while (previous := node.prev_named_sibling) and (previous.is_extra or previous.type == "attribute_item"):
        found.append(previous)
        node = previous
    return [attribute for attribute in reversed(found) if not attribute.is_extra]


def _allowance(function: Function) -> Edit:
    return insert(function.node.start_byte, b"#[allow(unused, deprecated)] ")


def _start_of_code(function: Function) -> int:
    """After the opening brace, and after the attributes and doc comments that must come first."""
    body = function.body
    first = [node for node in body.named_children if node.type == "inner_attribute_item" or field(node, "inner")]
    return first[-1].end_byte if first else body.start_byte + 1
