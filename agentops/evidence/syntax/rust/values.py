"""Rust expressions that are sure to compile as the result of a function, told from the text of its return type."""

import re
from typing import NamedTuple

from tree_sitter import Node

from agentops.evidence.syntax.nodes import children, field, fields, kind, text

INTEGER = re.compile(rb"[iu](8|16|32|64|128|size)")
LITERALS = {b"bool": b"false", b"f32": b"0.0", b"f64": b"0.0", b"char": b"'\\0'", b"Option": b"None"}
WITH_DEFAULT = {
    *(b"String", b"Vec", b"VecDeque", b"HashMap", b"HashSet", b"BTreeMap", b"BTreeSet"),
    *(b"PathBuf", b"OsString", b"Duration"),
}
DEFAULT = b"Default::default()"
MAX_DEPTH = 4


class Context(NamedTuple):
    function: Node
    depth: int = 0

    def deeper(self) -> "Context":
        return self._replace(depth=self.depth + 1)

    def is_const(self) -> bool:
        modifiers = [child for child in children(self.function) if child.type == "function_modifiers"]
        return any(b"const" in text(child) for child in modifiers)

    def owner(self) -> Node | None:
        return self.function.parent.parent if self.function.parent else None


class Values:
    def __init__(self, items: list[tuple[Node, bytes]]) -> None:
        """`items` are those of the file, each with the text of its attributes."""
        self._types: dict[bytes, list[tuple[Node, bytes]]] = {}
        for node, attributes in items:
            if node.type in ("struct_item", "enum_item", "type_item", "union_item"):
                self._types.setdefault(text(field(node, "name")), []).append((node, attributes))

    def simplest(self, function: Node) -> bytes | None:
        """What an early return gives: nothing, zero, an empty value or a success."""
        result = field(function, "return_type")
        return self._simplest(result, Context(function)) if result else b"()"

    def is_simplest(self, expression: Node, value: bytes) -> bool:
        """Whether an expression is another spelling of what `simplest` gave."""
        code = b"".join(text(expression).removeprefix(b"return ").rstrip(b";").split())
        empty = rb'[\w:]+::(new|default)\(\)|vec!\[\]|""\.(to_string|to_owned|into)\(\)|String::from\(""\)'
        return re.sub(empty, DEFAULT, code) == b"".join(value.split())

    def wrong(self, function: Node) -> bytes | None:
        """An expression that always differs from `ao_value`, the true result."""
        result = field(function, "return_type")
        if not result or b"impl " in text(result):
            return None
        return self._wrong(result, Context(function))

    def _simplest(self, type_: Node, context: Context) -> bytes | None:
        if context.depth > MAX_DEPTH:
            return None
        if type_.type in ("unit_type", "tuple_type"):
            items = [self._simplest(item, context.deeper()) for item in children(type_)]
            return None if None in items else b"(%b)" % b"".join(b"%b," % item for item in items if item)
        if type_.type == "reference_type":
            return _simplest_reference(type_)
        name, arguments = _name_and_arguments(type_, context)
        if name in self._types and not (name == b"Result" and self._types[name][0][0].type == "type_item"):
            return self._simplest_local(name, type_, context)
        if INTEGER.fullmatch(name):
            return b"0"
        if name == b"Result":
            inner = self._simplest(arguments[0], context.deeper()) if arguments else None
            if text(type_).endswith(b"fmt::Result"):
                inner = b"()"
            return b"Ok(%b)" % inner if inner else self._failure(type_, arguments, context)
        if name == b"Ordering" and text(field(context.function, "name")).endswith(b"cmp"):
            return text(type_) + b"::Equal"
        # A third argument is a hasher or an allocator, which need not have a default.
        if name in WITH_DEFAULT and not context.is_const() and len(arguments) <= 1 + name.endswith(b"Map"):
            return DEFAULT
        return LITERALS.get(name)

    def _failure(self, result: Node, arguments: list[Node], context: Context) -> bytes | None:
        """An error, for a result whose success cannot be built."""
        if text(result).startswith((b"io::Result", b"std::io::Result")):
            return b"Err(std::io::ErrorKind::Other.into())"
        if len(arguments) != 2:
            return None
        if re.match(rb"Box<dyn (std::)?(error::)?Error\b", text(arguments[1])):
            return b'Err("".into())'
        error = self._simplest(arguments[1], context.deeper())
        return error and b"Err(%b)" % error

    def _local(self, name: bytes, type_: Node, context: Context) -> tuple[Node, bytes] | None:
        """The definition of a type in the function's own module, if no feature or parameter can change it."""
        definitions = self._types.get(name, [])
        if len(definitions) != 1 or b"::" in text(type_).partition(b"<")[0]:
            return None
        node, _ = definitions[0]
        owner = context.owner()
        module = owner.parent if owner and owner.type in ("impl_item", "trait_item") else context.function.parent
        return definitions[0] if node.parent == module and b"#[cfg" not in text(node) else None

    def _simplest_local(self, name: bytes, type_: Node, context: Context) -> bytes | None:
        local = self._local(name, type_, context)
        if not local:
            return None
        node, attributes = local
        body = field(node, "body")
        if node.type == "enum_item":
            return next((b"%b::%b" % (name, variant) for variant in _unit_variants(node)), None)
        if field(node, "type_parameters") or node.type == "union_item":
            return None
        if node.type == "type_item":
            return self._simplest(fields(node, "type")[0], context.deeper())
        if re.search(rb"#\[derive\([^)]*\bDefault\b", attributes) and not context.is_const():
            return DEFAULT
        members = []
        for key, member_type in _members(body):
            value = self._simplest(member_type, context.deeper())
            if value is None:
                return None
            members.append(b"%b: %b" % (key, value))
        return b"%b { %b }" % (name, b", ".join(members))

    def _wrong(self, type_: Node, context: Context) -> bytes | None:
        if context.depth > MAX_DEPTH:
            return None
        name, arguments = _name_and_arguments(type_, context)
        if name == b"bool":
            return b"!ao_value"
        if INTEGER.fullmatch(name):
            return b"ao_value.wrapping_add(1)"
        if name in (b"f32", b"f64"):
            return b"if ao_value < 0.0 { ao_value / 2.0 + 1.0 } else { ao_value * 1.5 + 1.0 }"
        if name == b"char":
            return b"if ao_value == 'x' { 'y' } else { 'x' }"
        if _simplest_reference(type_) == b'""':
            return b'"wrong value"'
        if context.is_const():  # the rest drops or allocates
            return None
        if type_.type == "tuple_type":
            return self._wrong_members([(b"%d" % n, item) for n, item in enumerate(children(type_))], context)
        if name in self._types and not (name == b"Result" and self._types[name][0][0].type == "type_item"):
            return self._wrong_local(name, type_, context)
        if name == b"String":
            return b"ao_value.chars().rev().chain(Some('x')).collect()"
        if name == b"Ordering" and text(field(context.function, "name")).endswith(b"cmp"):
            return b"if ao_value.is_eq() { %b::Less } else { ao_value.reverse() }" % text(type_)
        if name not in (b"Option", b"Result", b"Vec") or not arguments:
            return None
        simplest = self._simplest(arguments[0], context.deeper())
        inner = self._wrong(arguments[0], context.deeper())
        if simplest is None:
            return None
        if name == b"Vec":
            return b"{ let mut v = ao_value; if v.pop().is_none() { v.push(%b); } else { v.reverse(); } v }" % simplest
        if name == b"Option":
            present = b"Some(%b)" % inner if inner else b"None"
            return b"match ao_value { Some(ao_value) => %b, None => Some(%b) }" % (present, simplest)
        return inner and b"match ao_value { Ok(ao_value) => Ok(%b), Err(_) => Ok(%b) }" % (inner, simplest)

    def _wrong_local(self, name: bytes, type_: Node, context: Context) -> bytes | None:
        local = self._local(name, type_, context)
        if not local or field(local[0], "type_parameters"):
            return None
        node = local[0]
        if node.type == "type_item":
            return self._wrong(fields(node, "type")[0], context.deeper())
        if node.type == "struct_item":
            return self._wrong_members(_members(field(node, "body")), context)
        variants = [b"%b::%b" % (name, variant) for variant in _unit_variants(node)]
        if len(variants) < 2:
            return None
        return b"match ao_value { %b => %b, _ => %b }" % (variants[0], variants[1], variants[0])

    def _wrong_members(self, members: list[tuple[bytes, Node]], context: Context) -> bytes | None:
        """It alters the members that can be read without being moved out."""
        assignments = []
        for key, type_ in members:
            is_plain = type_.type == "primitive_type" or text(type_) == b"String"
            wrong = self._wrong(type_, context.deeper()) if is_plain else None
            if wrong:
                assignments.append(b"v.%b = %b;" % (key, wrong.replace(b"ao_value", b"v." + key)))
        return b"{ let mut v = ao_value; %b v }" % b" ".join(assignments) if assignments else None


def _name_and_arguments(type_: Node, context: Context) -> tuple[bytes, list[Node]]:
    """(b"Result", [T]) for io::Result<T>. The name is empty for a type that is not a path."""
    if text(type_) == b"Self" and kind(context.owner()) == "impl_item":
        type_ = field(context.owner(), "type") or type_
    path = field(type_, "type") if type_.type == "generic_type" else type_
    if kind(path) not in ("primitive_type", "type_identifier", "scoped_type_identifier"):
        return b"", []
    if text(path).startswith((b"Self::", b"<")):  # an associated type
        return b"", []
    arguments = [node for node in children(field(type_, "type_arguments")) if node.type != "lifetime"]
    return text(path).rpartition(b"::")[2], arguments


def _simplest_reference(type_: Node) -> bytes | None:
    target = field(type_, "type")
    if type_.type != "reference_type" or any(child.type == "mutable_specifier" for child in children(type_)):
        return None
    if kind(target) == "array_type" and not field(target, "length"):
        return b"&[]"
    return b'""' if text(target) == b"str" else None


def _unit_variants(enum: Node) -> list[bytes]:
    variants = [node for node in children(field(enum, "body")) if node.type == "enum_variant"]
    return [text(field(variant, "name")) for variant in variants if not field(variant, "body")]


def _members(body: Node | None) -> list[tuple[bytes, Node]]:
    """The names, or numbers, and the types of a struct's fields."""
    if body and body.type == "ordered_field_declaration_list":
        return [(b"%d" % index, type_) for index, type_ in enumerate(fields(body, "type"))]
    return [(text(field(node, "name")), type_) for node in children(body) for type_ in fields(node, "type")]
