"""Small questions about the nodes of JavaScript's grammar."""

import re

from tree_sitter import Node

from agentops.evidence.syntax.nodes import field, kind, label

DECLARED_FUNCTIONS = {"function_declaration", "generator_function_declaration", "method_definition"}
FUNCTIONS = DECLARED_FUNCTIONS | {"function_expression", "generator_function", "arrow_function"}
CLASSES = {"class", "class_declaration", "abstract_class_declaration"}
VARIABLES = {"lexical_declaration", "variable_declaration"}
WRAPPERS = {"parenthesized_expression", "as_expression", "satisfies_expression", "non_null_expression"}
ESCAPE = re.compile(rb"\\(u\{[0-9a-fA-F]{1,6}\}|u[0-9a-fA-F]{4}|x[0-9a-fA-F]{2}|.)", re.DOTALL)


def callee_names(call: Node) -> list[str]:
    """["test", "skip", "each"] for test.skip.each(table)(...)."""
    names = []
    node = field(call, "function")
    while kind(node) in ("member_expression", "call_expression"):
        if kind(node) == "member_expression":
            names.append(label(field(node, "property")))
        node = field(node, "object") or field(node, "function")
    return [label(node) if kind(node) == "identifier" else "", *reversed(names)]


def code_point(escape: bytes) -> str:
    """The character for what follows the backslash in a hexadecimal escape, such as `u{1F600}` or `x41`."""
    return chr(min(int(escape[1:].strip(b"{}"), 16), 0x10FFFF))
