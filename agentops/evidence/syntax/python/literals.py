"""The values of Python's strings and numbers, however they are spelled."""

import ast
import warnings

from tree_sitter import Node

from agentops.evidence.syntax.nodes import children, field, fields, has_child, text
from agentops.evidence.syntax.source import (
    Part,
    group,
)


def _evaluate(literal: bytes) -> object:
    try:
        with warnings.catch_warnings(action="ignore"):  # of escapes such as "\d"
            return ast.literal_eval(literal.decode())
    except (SyntaxError, ValueError):
        return None


def literal(number: bytes) -> bytes:
    if number.isdigit() and not number.startswith(b"00"):
        return number
    value = _evaluate(number) if len(number) < 100 else None
    return number if value is None else repr(value).encode()


def string_parts(node: Node) -> list[Part]:
    """The value of a string, however it is quoted and split."""
    parts: list[Part] = []
    pending = []
    tag = b"\0str "
    strings = children(node) if node.type == "concatenated_string" else [node]
    for string in strings:
        start, *pieces, end = children(string)
        prefix = text(start).rstrip(b"\"'").lower()
        if b"b" in prefix or b"t" in prefix:
            tag = b"\0bytes " if b"b" in prefix else b"\0template "
        if b"f" not in prefix and b"t" not in prefix:
            pending.append(_string_value(text(string)))
            continue
        for piece in pieces:
            if piece.type == "interpolation":
                parts += [tag + b"".join(pending), *_interpolation_parts(piece)]
                pending = []
            else:
                content = text(piece).replace(b"{{", b"{").replace(b"}}", b"}")
                opening = b"r" + text(end) if b"r" in prefix else text(end)
                # The space keeps a last backslash or quote away from the closing quote.
                pending.append(_string_value(opening + content + b" " + text(end))[:-1])
    return group("string", [*parts, tag + b"".join(pending)])


def _string_value(literal: bytes) -> bytes:
    value = _evaluate(literal)
    if isinstance(value, str):
        return value.encode(errors="surrogatepass")
    return value if isinstance(value, bytes) else b"\xff" + literal


def _interpolation_parts(node: Node) -> list[Part]:
    if has_child(node, "="):  # it prints its own source
        return [text(node)]
    return [*fields(node, "expression"), text(field(node, "type_conversion")), text(field(node, "format_specifier"))]
