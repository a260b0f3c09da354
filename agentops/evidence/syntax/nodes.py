"""Reads the nodes of any tree-sitter grammar. A missing node reads as empty."""

from collections.abc import Callable, Iterator

from tree_sitter import Node


def text(node: Node | None) -> bytes:
    return (node.text or b"") if node else b""


def label(node: Node | None) -> str:
    return text(node).decode(errors="replace")


def field(node: Node | None, name: str) -> Node | None:
    return node.child_by_field_name(name) if node else None


def fields(node: Node, *names: str) -> list[Node]:
    return [child for name in names for child in node.children_by_field_name(name)]


def kind(node: Node | None) -> str:
    return node.type if node else ""


def children(node: Node | None) -> list[Node]:
    """The named children, without comments."""
    return [child for child in node.named_children if not child.is_extra] if node else []


def has_child(node: Node, child_type: str) -> bool:
    return any(child.type == child_type for child in node.children)


def walk(node: Node, enter: Callable[[Node], bool] = lambda node: True) -> Iterator[Node]:
    stack = [node]
    while stack:
        node = stack.pop()
        yield node
        if enter(node):
            stack.extend(reversed(node.named_children))
