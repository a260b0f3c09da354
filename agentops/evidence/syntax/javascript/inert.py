"""What JavaScript code comes down to without comments, layout, types and the like."""

import re
from collections.abc import Sequence

from tree_sitter import Node

from agentops.evidence.syntax.javascript.nodes import ESCAPE, VARIABLES, WRAPPERS, code_point
from agentops.evidence.syntax.nodes import children, field, has_child, kind, label, text, walk
from agentops.evidence.syntax.source import (
    Import,
    Part,
    Source,
    group,
    with_sorted_imports,
)

TYPES = {
    *("type_annotation", "type_arguments", "type_parameters", "type_predicate_annotation", "asserts_annotation"),
    *("interface_declaration", "type_alias_declaration", "ambient_declaration", "implements_clause"),
    *("function_signature", "method_signature", "abstract_method_signature", "index_signature"),
    *("accessibility_modifier", "override_modifier", "readonly", "abstract"),
}
DIRECTIVE = re.compile(rb"@(jsx\w*|(jest|vitest)-environment[\w-]*)\s+\S+")


class JavaScriptCode(Source):
    nothing = b"undefined"

    def parts(self, node: Node) -> Sequence[Part]:
        if node.is_extra or node.type in (",", ";", "empty_statement") or node.type in TYPES:
            return []
        match node.type:
            case "identifier" | "property_identifier":
                return [text(node)]
            case "program":
                directives = [found[0] for n in node.children if n.is_extra for found in DIRECTIVE.finditer(text(n))]
                return [*directives, *self._statements(node)]
            case "string":
                return [b"\0str " + _string_value(node)]
            case "template_string" if kind(node.parent) != "call_expression" and not _substitutions(node):
                return [b"\0str " + _string_value(node)]
            case "number":
                return [_number(text(node).replace(b"_", b""))]
            case "regex_flags":
                return [bytes(sorted(text(node)))]
            case "parenthesized_expression" if _keeps_brackets(node):
                return group("brackets", children(node))
            case "parenthesized_expression" | "as_expression" | "satisfies_expression" | "non_null_expression":
                return children(node)[:1]
            case "type_assertion":
                return children(node)[-1:]
            case "formal_parameters":
                return group(
                    "parameters", [child for child in children(node) if text(field(child, "pattern")) != b"this"]
                )
            case "required_parameter" | "optional_parameter":
                return _parameter_parts(node)
            case "object" if _is_block(node):
                return group("block", node.children)
            case "arrow_function" if parameter := field(node, "parameter"):
                index = node.children.index(parameter)
                return group(
                    node.type, [*node.children[:index], *group("parameters", [parameter]), *node.children[index + 1 :]]
                )
            case "new_expression" if not field(node, "arguments"):
                return group(node.type, [*node.children, *group("arguments", [b"(", b")"])])
            case "binary_expression" if text(field(node, "operator")) in (b"&&", b"||", b"??"):
                return group(label(field(node, "operator")), _operands(node))
            case "array" | "array_pattern":
                return group(node.type, _elements(node))
            case "for_statement":
                return group(node.type, [part for child in node.children for part in _loop_part(child)])
            case "pair" | "pair_pattern" | "method_definition" | "field_definition" | "public_field_definition":
                return _member_parts(node)
            case "variable_declarator":
                return group(node.type, [child for child in node.children if child.type != "!"])
            case "class_heritage":
                return [child for child in node.children if child.type != "implements_clause"]
            case "abstract_class_declaration":
                return group("class_declaration", node.children)
            case "type_identifier":
                return [text(node)]
            case "export_statement" if _exports_only_types(node):
                return []
            case "export_clause":
                names = [n for n in children(node) if not has_child(n, "type")]
                return group(node.type, sorted(names, key=text))
            case "jsx_element":
                return group(node.type, self._jsx_children(node))
            case "jsx_attribute" if kind(children(node)[-1]) == "string":  # here a backslash escapes nothing
                value = text(children(node)[-1])[1:-1].replace(b"&quot;", b'"').replace(b"&apos;", b"'")
                return group(node.type, [children(node)[0], value])
        return group(node.type, node.children) if node.child_count else [text(node)]

    def _statements(self, program: Node) -> list[Part]:
        statements: list[Part | Import] = []
        for node in children(program):
            if node.type == "import_statement" and has_child(node, "import_clause"):
                statements += self.imports(node)
            elif self.parts(node):
                statements.append(node)
        return with_sorted_imports(statements)

    def imports(self, statement: Node) -> Sequence[Part | Import]:
        source = field(statement, "source")
        origin = b"".join(self.tokens(n for n in children(statement) if n == source or n.type == "import_attribute"))
        entries = []
        for node in walk(children(statement)[0], lambda node: node.type in ("import_clause", "named_imports")):
            if node.type == "identifier":
                entries.append(Import(text(node), origin + b":default"))
            elif node.type == "namespace_import":
                entries.append(Import(text(children(node)[0]), origin + b":*"))
            elif node.type == "import_specifier":
                name = text(field(node, "name"))
                entries.append(Import(text(field(node, "alias")) or name, origin + b":" + name))
        return entries or [statement]

    def _jsx_children(self, element: Node) -> list[Part]:
        """The children, with text as JSX reads it: space around a line break is dropped, or joins two words."""
        parts: list[Part] = []
        words = b""
        position = element.start_byte
        for child in element.children:
            if child.type in ("jsx_text", "html_character_reference"):
                continue
            between = re.sub(rb"\A[ \t]*\n\s*|(?<![ \t])[ \t]*\n\s*\Z", b"", self.text[position : child.start_byte])
            words += re.sub(rb"(?<![ \t])[ \t]*\n\s*", b" ", between)
            position = child.end_byte
            inner = [text(node) for node in children(child)]
            if child.type == "jsx_expression" and inner in ([], [b'" "'], [b"' '"]):
                words += b" " if inner else b""
            else:
                parts += [b"\0text " + words, child]
                words = b""
        return parts

    def is_unprobed(self, node: Node) -> bool:
        if node.type != "if_statement" or field(node, "alternative"):
            return False
        guard = rb"\((require\.main\s*===?\s*module|import\.meta\.main)\)"
        return re.fullmatch(guard, text(field(node, "condition"))) is not None

    def defined_names(self, node: Node) -> list[bytes]:
        node = field(node, "declaration") or node
        if node.type in VARIABLES:
            patterns = [field(declarator, "name") for declarator in children(node)]
            bound = ("identifier", "shorthand_property_identifier_pattern")
            return [text(inner) for pattern in patterns if pattern for inner in walk(pattern) if inner.type in bound]
        return [text(field(node, "name"))] if node.type.endswith("_declaration") else []


def _string_value(node: Node) -> bytes:
    """The value, with one spelling for each escape."""

    def unescape(found: re.Match[bytes]) -> bytes:
        escape = found[1]
        if len(escape) > 1:
            return code_point(escape).encode(errors="surrogatepass")
        if escape in b"bfnrtv01234567":
            return b"\xff" + escape
        return b"" if escape == b"\n" else escape

    return ESCAPE.sub(unescape, text(node)[1:-1])


def _substitutions(template: Node) -> list[Node]:
    return [child for child in children(template) if child.type == "template_substitution"]


def _number(literal: bytes) -> bytes:
    if re.fullmatch(rb"(?!0\d)[\d.]+([eE][+-]?\d+)?", literal):
        return repr(float(literal)).encode()
    return literal.lower()


def _unwrapped(node: Node) -> Node:
    while node.type in WRAPPERS:
        node = children(node)[0]
    return node


def _is_block(node: Node) -> bool:
    """The grammar takes the body of () => {a: 1} or () => {a} for an object."""
    return kind(node.parent) in ("arrow_function", "expression_statement")


def _keeps_brackets(node: Node) -> bool:
    """Brackets end an optional chain, and make a directive an ordinary string."""
    inner: Node | None = children(node)[0]
    if kind(node.parent) == "expression_statement":
        return kind(inner) == "string"
    if node not in (field(node.parent, "object"), field(node.parent, "function")):
        return False
    while inner:
        inner = _unwrapped(inner)
        if has_child(inner, "optional_chain") or has_child(inner, "?."):
            return True
        inner = field(inner, "object") or field(inner, "function")
    return False


def _operands(node: Node) -> list[Node]:
    """The operands of a run of one logical operator, for which grouping makes no difference."""
    operator = text(field(node, "operator"))
    operands = []
    stack = [node]
    while stack:
        operand = _unwrapped(stack.pop())
        if operand.type == "binary_expression" and text(field(operand, "operator")) == operator:
            stack += reversed(children(operand))
        else:
            operands.append(operand)
    return operands


def _elements(array: Node) -> list[Part]:
    elements: list[Part] = []
    previous = "["
    for child in array.children:
        if not child.is_extra:
            elements.append(b"\0hole" if child.type == "," and previous in ("[", ",") else child)
            previous = child.type
    return elements


def _loop_part(child: Node) -> list[Part]:
    return [b";"] if child.type in (";", "empty_statement") else [child]


def _parameter_parts(node: Node) -> list[Part]:
    parts: list[Part] = [child for child in node.children if child.type != "?"]
    if any(child.type in ("accessibility_modifier", "override_modifier", "readonly") for child in node.children):
        parts.insert(0, b"\0property")
    return parts


def _member_parts(node: Node) -> list[Part]:
    if has_child(node, "declare") or has_child(node, "abstract"):
        return []
    key = field(node, "key") or field(node, "name") or field(node, "property")
    parts: list[Part] = []
    for child in node.children:
        if child == key and child.type == "string":
            parts.append(_string_value(child))
        elif child == key and child.type == "number" and text(child).isdigit():
            parts.append(text(child))
        elif child.type not in ("?", "!"):
            parts.append(child)
    return group(node.type, parts)


def _exports_only_types(node: Node) -> bool:
    if has_child(node, "type") or kind(field(node, "declaration")) in TYPES:
        return True
    clauses = [child for child in children(node) if child.type == "export_clause"]
    if not clauses or (field(node, "source") and not children(clauses[0])):
        return False
    return all(has_child(name, "type") for name in children(clauses[0]))
