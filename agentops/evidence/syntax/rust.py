"""Rust. The tests inside a source file are kept apart from its code."""

import re
from collections.abc import Sequence
from functools import cached_property
from typing import NamedTuple

import tree_sitter_rust
from tree_sitter import Node

from agentops.evidence.syntax.facts import DeclaredTest, How, Probe
from agentops.evidence.syntax.rust_values import Values
from agentops.evidence.syntax.source import (
    SWITCH,
    Edit,
    Function,
    Import,
    Part,
    SharedCode,
    Source,
    apply,
    children,
    field,
    fields,
    group,
    has_child,
    insert,
    kind,
    label,
    text,
    walk,
    with_sorted_imports,
    wrap,
)
from agentops.evidence.syntax.text import saved_like

CONTAINERS = {"mod_item", "impl_item", "trait_item"}
INNER_FUNCTIONS = {"function_item", "closure_expression", "async_block"}
LITERALS = {"string_literal", "raw_string_literal", "char_literal"}
JUMPS = {"return_expression", "break_expression", "continue_expression"}
TEST = re.compile(rb"#\[(\w+::)*(test|rstest|test_case|bench|quickcheck|wasm_bindgen_test)(\(.*\))?\]", re.DOTALL)
TEST_ONLY = re.compile(rb"#!?\[cfg\((test|all\(([^()]*,)?test(,.*)?\))\)\]", re.DOTALL)


def read(path: str, content: bytes) -> Source:
    return Rust(path, content, tree_sitter_rust.language())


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


class Rust(Source):
    # What is inert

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
        for item in _items(container):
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
        paths = _used_paths(field(node, "argument")) if node.type == "use_declaration" else [text(node)]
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

    # Functions and probes

    def function_at(self, node: Node, is_nested: bool) -> Function | None:
        body = field(node, "body") if node.type == "function_item" else None
        return Function(label(field(node, "name")), node, body, [*_attributes(node), node]) if body else None

    def scope_name(self, node: Node) -> str:
        if node.type not in CONTAINERS:
            return ""
        return label(field(node, "name") or field(node, "type")).partition("<")[0]

    def is_unprobed(self, node: Node) -> bool:
        return node.id in self._test_item_ids

    @cached_property
    def _test_item_ids(self) -> set[int]:
        return {item.node.id for _, container in self._containers() for item in _test_items(container)}

    def defined_names(self, node: Node) -> list[bytes]:
        if node.type == "attribute_item":  # it goes with the item that follows
            following = node.next_named_sibling
            while following and (following.is_extra or following.type == "attribute_item"):
                following = following.next_named_sibling
            return self.defined_names(following) if following else []
        if node.type == "impl_item":
            return [b"impl %b for %b" % (text(field(node, "trait")), text(field(node, "type")))]
        return [text(name) for name in fields(node, "name")]

    def is_empty(self, function: Function) -> bool:
        return all(re.match(rb"(todo|unimplemented)!|\(\)\Z", text(node)) for node in children(function.body))

    @cached_property
    def _values(self) -> Values:
        items = [item for _, container in self._containers() for item in _items(container) if not item.is_for_tests()]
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

    # Tests

    def _containers(self) -> list[tuple[tuple[str, ...], Node]]:
        """The file, and the bodies of its modules, impls and traits that are not for tests, with their paths."""
        found: list[tuple[tuple[str, ...], Node]] = [((), self.root)]
        for path, container in found:
            for item in _items(container):
                if item.node.type in CONTAINERS and not item.is_for_tests():
                    found += [((*path, self._key(item)), body) for body in fields(item.node, "body")]
        return found

    def _key(self, item: Item) -> str:
        names = self.defined_names(item.node)
        return self.digest([item.node.type.encode(), *names] if names else [item.node])

    def with_tests_of(self, donor: "Rust") -> bytes:
        incoming = {path: _test_items(container) for path, container in donor._containers()}
        edits = []
        for path, container in self._containers():
            pending = [(donor._key(item), donor.text[slice(*item.span())]) for item in incoming.pop(path, [])]
            for item in _test_items(container):  # a namesake takes its place, since the order of macros matters
                namesakes = [entry for entry in pending if entry[0] == self._key(item)]
                edits.append(Edit(*item.span(), namesakes[0][1] if namesakes else b""))
                if namesakes:
                    pending.remove(namesakes[0])
            end = container.end_byte - 1 if path else len(self.text)
            edits += [insert(end, b"\n" + code + b"\n") for _, code in pending]
        edited = apply(self.text, edits)
        return self.content if edited == self.text else saved_like(self.content, edited)

    def _module_items(self) -> list[tuple[str, Item, bool]]:
        """Each item with its module's path, and whether it is compiled only for tests."""
        found = []
        is_test_file = self._is_in_tests_folder or self.path.endswith(("tests.rs", "test.rs"))
        modules = [("", self.root, is_test_file)]
        for prefix, container, is_for_tests in modules:
            for item in _items(container):
                found.append((prefix, item, is_for_tests or item.is_for_tests()))
                if item.node.type == "mod_item":
                    inner = f"{prefix}{label(field(item.node, 'name'))}::"
                    modules += [(inner, body, found[-1][2]) for body in fields(item.node, "body")]
        return found

    def tests(self) -> list[DeclaredTest]:
        found = []
        for prefix, item, _ in self._module_items():
            if item.node.type != "function_item" or not item.has(TEST):
                continue
            name = prefix + label(field(item.node, "name"))
            body = self.digest([*item.attributes, item.node], {node.id for node in fields(item.node, "name")})
            has_cases = bool(children(field(item.node, "parameters")))
            pattern = f"(.*::)?{re.escape(name)}(::.*)?" if has_cases else f"(.*::)?{re.escape(name)}"
            tokens = frozenset(self.tokens([item.node]))
            found.append(DeclaredTest(name, body, _asserts(item.node), has_cases, pattern, tokens))
        return found

    def used_names(self) -> set[bytes]:
        items = [item.node for _, item, is_for_tests in self._module_items() if is_for_tests]
        return {text(n) for item in items for n in walk(item) if n.type in ("identifier", "type_identifier")}

    def shared_code(self) -> list[SharedCode]:
        found = []
        for prefix, item, is_for_tests in self._module_items():
            node, owner = item.node, prefix.encode()
            if not is_for_tests or item.has(TEST):
                continue
            if node.type == "mod_item" and field(node, "body"):
                path = owner + text(field(node, "name")) + b"::"
                found.append(SharedCode(self.digest([path, *item.attributes]), frozenset([path]), "none", owner))
            elif node.type == "use_declaration":
                for path in _used_paths(field(node, "argument")):
                    name = re.split(rb"::| ", path)[-1]
                    code = self.digest([owner, *item.attributes, path])
                    found.append(SharedCode(code, frozenset([name]), "none", owner))
            else:
                names = frozenset(self.defined_names(node))
                code = self.digest([owner, *item.attributes, node])
                found.append(SharedCode(code, names, "file" if node.type == "inner_attribute_item" else "none", owner))
        return found


def _items(container: Node) -> list[Item]:
    items = []
    attributes = []
    for node in children(container):
        if node.type == "attribute_item":
            attributes.append(node)
        else:
            items.append(Item(attributes, node))
            attributes = []
    return items


def _test_items(container: Node) -> list[Item]:
    return [item for item in _items(container) if item.is_for_tests()]


def _attributes(node: Node) -> list[Node]:
    found = []
    while (previous := node.prev_named_sibling) and (previous.is_extra or previous.type == "attribute_item"):
        found.append(previous)
        node = previous
    return [attribute for attribute in reversed(found) if not attribute.is_extra]


def _used_paths(tree: Node | None) -> list[bytes]:
    """[b"a::b", b"a::c as d"] for a::{b, c as d}."""
    if kind(tree) == "use_list":
        return [path for child in children(tree) for path in _used_paths(child)]
    if kind(tree) == "scoped_use_list":
        prefix = text(field(tree, "path"))
        return [(prefix + b"::" + path).removesuffix(b"::self") for path in _used_paths(field(tree, "list"))]
    return [b" ".join(text(tree).split())]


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


def _allowance(function: Function) -> Edit:
    return insert(function.node.start_byte, b"#[allow(unused, deprecated)] ")


def _start_of_code(function: Function) -> int:
    """After the opening brace, and after the attributes and doc comments that must come first."""
    body = function.body
    first = [node for node in body.named_children if node.type == "inner_attribute_item" or field(node, "inner")]
    return first[-1].end_byte if first else body.start_byte + 1


def _asserts(test: Node) -> bool:
    for node in walk(fields(test, "body")[0]):
        if node.type in ("call_expression", "try_expression"):
            return True
        if node.type == "macro_invocation":
            has_names = any(inner.type == "identifier" for inner in walk(children(node)[-1]))
            if has_names or not text(node).startswith((b"assert", b"print")):
                return True
    return False
