"""Small questions about the items of a Rust file."""

import re
from typing import NamedTuple

from tree_sitter import Node

from agentops.evidence.syntax.nodes import children, field, kind, text

CONTAINERS = {"mod_item", "impl_item", "trait_item"}
TEST = re.compile(rb"#\[(\w+::)*(test|rstest|test_case|bench|quickcheck|wasm_bindgen_test)(\(.*\))?\]", re.DOTALL)
TEST_ONLY = re.compile(rb"#!?\[cfg\((test|all\(([^()]*,)?test(,.*)?\))\)\]", re.DOTALL)


class Item(NamedTuple):
    attributes: list[Node]
    node: Node

    def has(self, attribute: re.Pattern[bytes]) -> bool:
        inner = [node for node in children(field(self.node, "body")) if node.type == "inner_attribute_item"]
        return any(attribute.fullmatch(re.sub(rb"\s", b"", text(node))) for node in [*self.attributes, *inner])

    def is_for_tests(self) -> bool:
        return self.has(TEST) or self.has(TEST_ONLY)

    def span(self) -> tuple[int, int]:
        """With its doc comments, which would not compile without it."""
        first = [*self.attributes, self.node][0]
        while (previous := first.prev_named_sibling) and field(previous, "outer"):
            first = previous
        return first.start_byte, self.node.end_byte


def items_in(container: Node) -> list[Item]:
    items = []
    attributes = []
    for node in children(container):
        if node.type == "attribute_item":
            attributes.append(node)
        else:
            items.append(Item(attributes, node))
            attributes = []
    return items


def test_items_in(container: Node) -> list[Item]:
    return [item for item in items_in(container) if item.is_for_tests()]


def used_paths(tree: Node | None) -> list[bytes]:
    """[b"a::b", b"a::c as d"] for a::{b, c as d}."""
    if kind(tree) == "use_list":
        return [path for child in children(tree) for path in used_paths(child)]
    if kind(tree) == "scoped_use_list":
        prefix = text(field(tree, "path"))
        return [(prefix + b"::" + path).removesuffix(b"::self") for path in used_paths(field(tree, "list"))]
    return [b" ".join(text(tree).split())]
