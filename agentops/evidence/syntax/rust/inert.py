"""What Rust code comes down to without comments, layout and its inline tests."""

import re
from collections.abc import Sequence
from functools import cached_property

from tree_sitter import Node

from agentops.evidence.syntax.nodes import children, field, fields, has_child, kind, text
from agentops.evidence.syntax.rust.nodes import CONTAINERS, Item, items_in, test_items_in, used_paths
from agentops.evidence.syntax.source import (
    Import,
    Part,
    Source,
    group,
    with_sorted_imports,
)

LITERALS = {"string_literal", "raw_string_literal", "char_literal"}
JUMPS = {"return_expression", "break_expression", "continue_expression"}


class RustCode(Source):
    def parts(self, node: Node) -> Sequence[Part]:
        if node.is_extra or node.type == ",":
            return []
        if node.type in LITERALS:
            return [re.sub(rb"(?<!\\)\\\n\s*", b"", text(node)) if node.type == "string_literal" else text(node)]
        match node.type:
            case "integer_literal" | "float_literal":
                return [text(node).replace(b"_", b"")]
            case "source_file":
                return self._code(node)
            case "declaration_list":
                return group(node.type, self._code(node))
            case "parenthesized_expression":
                return group("brackets", children(node)) if _keeps_brackets(node) else children(node)
            case "tuple_pattern" | "tuple_type" if has_child(node, ","):
                return group("tuple", node.children)
            case "token_tree" | "token_tree_pattern" | "token_repetition" | "token_repetition_pattern":
                return self._macro_parts(node)
            case "match_arm" | "closure_expression":
                value = field(node, "value") or field(node, "body")
                return group(node.type, [_unbraced(child) if child == value else child for child in node.children])
            case "expression_statement" if children(node)[0].type in JUMPS or not has_child(node, ";"):
                return children(node)
        return group(node.type, node.children) if node.child_count else [text(node)]

    def _code(self, container: Node) -> list[Part]:
        parts: list[Part | Import] = []
        for item in items_in(container):
            if self._is_in_tests_folder or not item.is_for_tests():
                parts += self._item_parts(item)
        return with_sorted_imports(parts)

    @cached_property
    def _is_in_tests_folder(self) -> bool:
        return "tests" in self.path.split("/")[:-1]

    def _item_parts(self, item: Item) -> Sequence[Part | Import]:
        node = item.node
        is_declared_module = node.type == "mod_item" and not field(node, "body")
        brings_macros = any(b"macro_use" in text(attribute) for attribute in item.attributes)
        if brings_macros or not (is_declared_module or node.type in ("use_declaration", "extern_crate_declaration")):
            return [*item.attributes, node]
        # The formatter sorts these, and the compiler does not mind their order.
        visibility = [child for child in children(node) if child.type == "visibility_modifier"]
        heading = b"".join(self.tokens([*item.attributes, *visibility]))
        paths = used_paths(field(node, "argument")) if node.type == "use_declaration" else [text(node)]
        return [Import(b"-".join((heading + path).split()), b"") for path in paths]

    def _macro_parts(self, tree: Node) -> list[Part]:
        """Punctuation is taken from the text, since the grammar leaves some of it out of the tree."""
        parts: list[Part] = []
        position = tree.start_byte
        for child in tree.children:
            parts += self.text[position : child.start_byte].split()
            position = child.end_byte
            if not child.is_extra:
                parts.append(b"," if child.type == "," else child)
        parts += self.text[position : tree.end_byte].split()
        is_call = kind(tree.prev_sibling) in ("!", "identifier")
        is_single = text(tree).startswith(b"(") and parts.count(b",") == 1 and not is_call
        if tree.type == "token_tree" and parts[-2] == b"," and not is_single:
            del parts[-2]
        return parts

    def is_unprobed(self, node: Node) -> bool:
        return node.id in self._test_item_ids

    @cached_property
    def _test_item_ids(self) -> set[int]:
        return {item.node.id for _, container in self._containers() for item in test_items_in(container)}

    def defined_names(self, node: Node) -> list[bytes]:
        if node.type == "attribute_item":  # it goes with the item that follows
            following = node.next_named_sibling
            while following and (following.is_extra or following.type == "attribute_item"):
                following = following.next_named_sibling
            return self.defined_names(following) if following else []
        if node.type == "impl_item":
            return [b"impl %b for %b" % (text(field(node, "trait")), text(field(node, "type")))]
        return [text(name) for name in fields(node, "name")]

    def _containers(self) -> list[tuple[tuple[str, ...], Node]]:
        """The file, and the bodies of its modules, impls and traits that are not for tests, with their paths."""
        found: list[tuple[tuple[str, ...], Node]] = [((), self.root)]
        for path, container in found:
            for item in items_in(container):
                if item.node.type in CONTAINERS and not item.is_for_tests():
                    found += [((*path, self._key(item)), body) for body in fields(item.node, "body")]
        return found

    def _key(self, item: Item) -> str:
        names = self.defined_names(item.node)
        return self.digest([item.node.type.encode(), *names] if names else [item.node])


def _keeps_brackets(node: Node) -> bool:
    """(a.f)() calls a field and a.f() a method. The grammar is also unsure of what a range or a closure spans."""
    inner = children(node)[0]
    if inner.type == "field_expression":
        return node == field(node.parent, "function")
    return inner.type in ("range_expression", "closure_expression") and kind(node.parent).endswith("_expression")


def _unbraced(value: Node) -> Node:
    """The formatter adds and drops the braces around the one expression of a closure or a match arm."""
    while value.type == "block" and len(children(value)) == 1:
        inner = children(value)[0]
        if inner.type == "expression_statement" and (children(inner)[0].type in JUMPS or not has_child(inner, ";")):
            inner = children(inner)[0]
        elif inner.type.endswith(("_statement", "_declaration", "_item")):
            break
        value = inner
    return value
