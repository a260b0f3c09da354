"""What Python code comes down to without comments, layout, annotations and the like."""

import re
from collections.abc import Sequence

from tree_sitter import Node

from agentops.evidence.syntax.nodes import children, field, fields, has_child, kind, text, walk
from agentops.evidence.syntax.python.annotations import PythonTypes
from agentops.evidence.syntax.python.literals import literal, string_parts
from agentops.evidence.syntax.python.nodes import IMPORTS, bases_of, definition_in, does_nothing, imports_of
from agentops.evidence.syntax.source import Import, Part, group, with_sorted_imports
from agentops.evidence.syntax.text import shebang

TUPLES = {"tuple", "expression_list", "pattern_list", "tuple_pattern"}
PUNCTUATION = {",", ";", "(", ")"}  # the shape of the tree says all that these do
CODING = re.compile(rb"(?:[ \t]*(?:#.*)?\n)??[ \t]*#.*?coding[:=][ \t]*([-\w.]+)")
MAIN_GUARD = re.compile(rb"""__name__\s*==\s*["']__main__["']|["']__main__["']\s*==\s*__name__""")


class PythonCode(PythonTypes):
    comment = b"#"
    booleans = (b"True", b"False")
    nothing = b"None"

    def parts(self, node: Node) -> Sequence[Part]:
        node_type = node.type
        if node_type in PUNCTUATION or node.is_extra:
            return []
        if node_type == "identifier" or (not node.is_named and not node.child_count):
            return [text(node)]
        match node_type:
            case "module":
                return [*self._first_lines(), *self._statements(node)]
            case "block":
                return group("block", self._statements(node))
            case "string" | "concatenated_string":
                return string_parts(node)
            case "integer" | "float":
                return [literal(text(node))]
            case "parenthesized_expression":
                return group("brackets", children(node)) if _keeps_brackets(node) else children(node)
            case "expression_statement":
                return group("tuple", children(node)) if has_child(node, ",") else children(node)
            case "tuple" | "expression_list" | "pattern_list" | "tuple_pattern":
                is_tuple = len(children(node)) != 1 or has_child(node, ",")
                return group("tuple", children(node)) if is_tuple else children(node)
            case "subscript" | "case_clause" if has_child(node, ","):
                return group(f"{node.type} with a tuple", node.children)
            case "delete_statement" if children(node)[0].type in TUPLES:
                return group(node.type, [b"del", *children(children(node)[0])])
            case "call":
                return self._call_parts(node)
            case "assignment" if field(node, "type") and not self._is_field(node):
                left, right = field(node, "left"), field(node, "right")
                return group(node.type, [left, b"=", right]) if left and right else []
            case "function_definition":
                return self._function_parts(node)
            case "class_definition":
                bases = [base for base in bases_of(node) if self._typing_name(field(base, "value")) != b"Generic"]
                return group("class", [*fields(node, "name"), *group("bases", bases), *fields(node, "body")])
        return group(node.type, node.children) if node.child_count else [text(node)]

    def _first_lines(self) -> list[bytes]:
        lines = [shebang(self.text).strip()]
        coding = CODING.match(self.text)
        if coding and coding[1].lower() not in (b"utf-8", b"utf8"):
            lines.append(b"coding " + coding[1])
        return [line for line in lines if line]

    def _statements(self, block: Node) -> list[Part]:
        statements: list[Part | Import] = []
        for node in children(block):
            if node.type in IMPORTS and not has_child(node, "wildcard_import"):
                statements += [entry for entry in imports_of(node) if not self._serves_types(entry)]
            elif not does_nothing(node) and not self._declares_type(node):
                statements.append(node)
        return with_sorted_imports(statements)

    def _call_parts(self, node: Node) -> Sequence[Part]:
        listed = field(node, "arguments")
        arguments = children(listed) if kind(listed) == "argument_list" else fields(node, "arguments")
        is_cast = self._typing_name(field(node, "function")) == b"cast"
        if is_cast and len(arguments) == 2 and arguments[1].type != "keyword_argument":
            return arguments[1:]
        return group("call", [*fields(node, "function"), *arguments])

    def _function_parts(self, node: Node) -> list[Part]:
        if self._annotations_are_read(node):
            return group(node.type, node.children)
        parts: list[Part] = [node.children[0], *fields(node, "name")]
        for parameter in children(field(node, "parameters")):
            if parameter.type == "typed_parameter":
                parts.append(children(parameter)[0])
            elif parameter.type in ("default_parameter", "typed_default_parameter"):
                parts += group("default", fields(parameter, "name", "value"))
            else:
                parts.append(parameter)
        return group(node.type, [*parts, *fields(node, "body")])

    def is_unprobed(self, node: Node) -> bool:
        if node.type != "if_statement" or field(node, "alternative"):
            return False
        return bool(MAIN_GUARD.fullmatch(text(field(node, "condition")))) or self._declares_type(node)

    def defined_names(self, node: Node) -> list[bytes]:
        node = definition_in(node)
        if node.type in ("function_definition", "class_definition"):
            return [text(field(node, "name"))]
        if node.type == "type_alias_statement":
            return [text(field(node, "left")).partition(b"[")[0]]
        if node.type != "assignment":
            return []
        assigned = [text(field(inner, "left")) for inner in walk(node) if inner.type == "assignment"]
        if any(re.search(rb"[.\[]", left) for left in assigned):
            return []
        return re.findall(rb"[^\s,()*]+", b",".join(assigned))


def _keeps_brackets(node: Node) -> bool:
    """The grammar ranks a few operators otherwise than Python does. Around those, brackets count."""
    inner, outer = children(node)[0], node.parent
    if {text(field(inner, "operator")), text(field(outer, "operator"))} == {b"&", b"^"}:
        return True
    if inner.type == "named_expression":
        return kind(outer) in ("conditional_expression", "interpolation")
    return "await" in (inner.type, kind(outer)) and b"**" in (text(field(n, "operator")) for n in (inner, outer))
