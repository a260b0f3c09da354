"""Finds an option that a function has gained and never reads, in Python, JavaScript and TypeScript.

A test that passes such an option goes from red to green, since the old function refuses it, and proves nothing.
"""

from collections import Counter
from collections.abc import Iterator

from tree_sitter import Node

from agentops.evidence.syntax.facts import Stub, Target
from agentops.evidence.syntax.nodes import field, has_child, kind, text, walk
from agentops.evidence.syntax.source import Function, Source

# The kinds of parameter that a caller may leave out, each with the field that holds its name.
_OPTIONS = {
    "default_parameter": "name",
    "typed_default_parameter": "name",
    "assignment_pattern": "left",
    "object_assignment_pattern": "left",
    "optional_parameter": "pattern",
    "required_parameter": "pattern",
}
_NAMES = ("identifier", "shorthand_property_identifier", "shorthand_property_identifier_pattern")
_READS_EVERY_PARAMETER = {b"locals", b"vars", b"eval", b"arguments"}


def ignored_options(old: Source, new: Source, function: Function) -> list[Target]:
    earlier = [other for other in old.functions if other.name == function.name]
    code = new.code_of(function)
    # A framework or a base class may dictate the signature.
    if not earlier or code.startswith(b"@") or _is_in_a_subclass(function.node) or new.is_empty(function):
        return []
    known = {name for other in earlier for name in _names(other.node)}
    mentions = Counter(_names(function.node))
    if not _READS_EVERY_PARAMETER.isdisjoint(mentions):
        return []
    found = []
    for name in _options(function):
        if name not in known and mentions[name] == 1 and not name.startswith(b"_"):
            option = name.decode(errors="replace")
            stub = Stub(code, is_plain=True, option=option)
            found.append(Target(f"the option {option} of {function.name}", [], stub))
    return found


def _options(function: Function) -> Iterator[bytes]:
    parameters = field(function.node, "parameters")
    if parameters is None:
        return
    for node in walk(parameters):
        if node.type not in _OPTIONS or has_child(node, "accessibility_modifier") or has_child(node, "readonly"):
            continue  # With a modifier, a parameter of TypeScript is a property too.
        default = field(node, "value") or field(node, "right")
        if node.type == "required_parameter" and default is None:
            continue
        name = field(node, _OPTIONS[node.type])
        # A default such as `Depends(login)` has an effect of its own.
        if kind(name) in _NAMES and b"(" not in text(default):
            yield text(name)


def _names(node: Node) -> list[bytes]:
    return [text(each) for each in walk(node) if each.type in _NAMES]


def _is_in_a_subclass(node: Node | None) -> bool:
    while node:
        if field(node, "superclasses") or has_child(node, "class_heritage"):
            return True
        node = node.parent
    return False
