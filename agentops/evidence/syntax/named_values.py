"""Named values outside functions, such as a limit or a list of roles, and how to break one that changed."""

import re
from collections import Counter
from collections.abc import Iterator

from tree_sitter import Node

from agentops.evidence.syntax.facts import Constant, How
from agentops.evidence.syntax.nodes import field, label, text, walk
from agentops.evidence.syntax.rewriting import Edit
from agentops.evidence.syntax.source import Source

# For each kind of node that names a value, the fields that hold the name and the value.
_DECLARATIONS = {
    **dict.fromkeys(("assignment", "assignment_expression"), ("left", "right")),
    "field_definition": ("property", "value"),
    **dict.fromkeys(("variable_declarator", "public_field_definition"), ("name", "value")),
    **dict.fromkeys(("const_spec", "var_spec", "const_item", "static_item"), ("name", "value")),
}
# What is set under a condition may be for another platform.
_CONDITIONAL = ("if_statement", "try_statement")
_NOT_A_SETTING = re.compile(r"(?i)__\w+__|_*((app|cli|lib|library|package|pkg|sdk|release)_?)?version(_\w+|string)?")
_NUMBER_OR_BOOLEAN = re.compile(rb"-?\d[\d_.]*|[Tt]rue|[Ff]alse")
_INTEGER = re.compile(rb"[1-9]\d{0,17}|0")
_COUNTER = re.compile(r"(?i)version|schema|revision|generation")
_PHRASE = re.compile(rb"[a-z]{2} [a-z]{2}")
_FLIPPED = {b"True": b"False", b"False": b"True", b"true": b"false", b"false": b"true"}


def changed_constants(old: Source, new: Source) -> Iterator[Constant]:
    before = _values(old)
    for name, value in _values(new).items():
        earlier = before.get(name)
        if earlier is None:
            broken = _for_new_value(value)
        elif _is_another_value(old, earlier, new, value) and not _is_counted_up(name, earlier, value):
            broken = _for_changed_value(old, earlier, new, value)
        else:
            continue
        if broken:
            probe = new.replacement(broken[0], Edit(value.start_byte, value.end_byte, broken[1]))
            is_scalar = all(_NUMBER_OR_BOOLEAN.fullmatch(text(each)) for each in (earlier, value))
            yield Constant(name, probe, earlier is None, is_scalar)


def _for_new_value(value: Node) -> tuple[How, bytes] | None:
    literal = text(value)
    if _INTEGER.fullmatch(literal):
        return "wrong value", b"%d" % (int(literal) + 1)
    if re.fullmatch(rb"""(["'])[^"'\\\n]{2,}\1""", literal):
        return "wrong value", literal[:1] + b"x" + literal[1:]
    return ("wrong value", _FLIPPED[literal]) if literal in _FLIPPED else None


def _for_changed_value(old: Source, earlier: Node, new: Source, value: Node) -> tuple[How, bytes] | None:
    """A table that only gained entries is like a function that gained a branch: some test has to reach it."""
    if not _literals(old, earlier) < _literals(new, value):
        return "old value", text(earlier)
    return ("no value", new.nothing) if new.nothing else None


def _values(source: Source) -> dict[str, Node]:
    """By name. One that is assigned twice, or holds a function, is left out."""
    found: list[tuple[str, Node]] = []
    stack = [(source.root, "")]
    while stack:
        node, prefix = stack.pop()
        if node.id in source.function_ids or node.type in _CONDITIONAL or source.is_unprobed(node):
            continue
        if node.type in _DECLARATIONS:
            target, value = (field(node, each) for each in _DECLARATIONS[node.type])
            name = label(target).removeprefix("module.").removeprefix("exports.")
            if value and name.isidentifier() and not _NOT_A_SETTING.fullmatch(name):
                found.append((prefix + name, value))
            continue
        if scope := source.scope_name(node):
            prefix = f"{prefix}{scope}."
        if not source.is_wiring(node) or node == source.root:
            stack.extend((child, prefix) for child in reversed(node.named_children))
    assignments = Counter(name for name, _ in found)
    return {name: value for name, value in found if assignments[name] == 1 and not _holds_a_function(source, value)}


def _holds_a_function(source: Source, value: Node) -> bool:
    return any(value.start_byte <= each.node.start_byte < value.end_byte for each in source.functions)


def _is_another_value(old: Source, earlier: Node, new: Source, value: Node) -> bool:
    """Where other names are used, the value may be the same. A type, or a reworded message, does not count either."""
    if text(earlier) == text(value) or _names(earlier) != _names(value) or b"Literal" in _names(value):
        return False
    before, after = _literals(old, earlier), _literals(new, value)
    return any(not _PHRASE.search(each) for each in (before - after) + (after - before))


def _is_counted_up(name: str, earlier: Node, value: Node) -> bool:
    """The version of a cache or a format goes up with the code that writes it, and no test can tell."""
    are_integers = all(_INTEGER.fullmatch(text(each)) for each in (earlier, value))
    return are_integers and bool(_COUNTER.search(name)) and int(text(value)) == int(text(earlier)) + 1


def _names(value: Node) -> set[bytes]:
    return {text(node) for node in walk(value) if node.type.endswith("identifier")}


def _literals(source: Source, value: Node) -> Counter[bytes]:
    """Its tokens without brackets and quotes."""
    tokens = (token for token in source.tokens([value]) if not token.startswith((b"\0(", b"\0)")))
    return Counter(token.removeprefix(b"\0str ") for token in tokens if token not in b"()[]{}\"'`")
