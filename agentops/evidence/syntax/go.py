"""Go."""

import json
import re
from collections.abc import Sequence
from functools import cached_property

import tree_sitter_go
from tree_sitter import Node

from agentops.evidence.syntax.facts import DeclaredTest, Probe, Reach
from agentops.evidence.syntax.nodes import children, field, fields, kind, label, text, walk
from agentops.evidence.syntax.rewriting import Edit, insert, wrap
from agentops.evidence.syntax.source import (
    SWITCH,
    Function,
    Import,
    Part,
    SharedCode,
    Source,
    group,
    runtime,
    with_sorted_imports,
)

DECLARATIONS = {"function_declaration", "method_declaration"}
SPECS = {"var_spec", "const_spec", "type_spec", "type_alias"}
DIRECTIVE = re.compile(rb"//(go:(?!generate)|export |extern |line | ?\+build )")
OUTPUT = re.compile(rb"//\s*(unordered )?output:", re.IGNORECASE)
TEST_NAME = re.compile(r"(Test|Fuzz|Example|Benchmark)(?![a-z]).*")
ZERO = re.compile(rb'nil|false|0|0\.0|""|``')
HARMLESS_CALL = re.compile(
    rb"errors\.New|fmt\.(Errorf|Sprintf)|regexp\.MustCompile|time\.Date|strings\.\w+|make|new|len"
)


def read(path: str, content: bytes) -> Source:
    return Go(path, content, tree_sitter_go.language())


class Go(Source):
    # What is inert

    def parts(self, node: Node) -> Sequence[Part]:
        match node.type:
            case "," | "\n" | "empty_statement":
                return []
            case ";":
                return [b";"] if kind(node.parent) == "for_clause" else []
            case "comment":
                return [text(node).rstrip()] if self._is_read_by_tools(node) else []
            case "source_file":
                return self._declarations()
            case "parenthesized_expression" | "parenthesized_type":
                return children(node)
            case "interpreted_string_literal" | "raw_string_literal":
                return [text(node)]
            case "int_literal" | "float_literal" | "imaginary_literal":
                return [text(node).lower().replace(b"_", b"")]
            case "parameter_list" if node == field(node.parent, "result") and not _result_names(node):
                return [type_ for result in children(node) for type_ in fields(result, "type")]
            case "statement_list":
                return node.children
        return group(node.type, node.children) if node.child_count else [text(node)]

    def _declarations(self) -> list[Part]:
        parts: list[Part | Import] = []
        for node in self.root.named_children:
            if node.type == "import_declaration":
                parts += [_import(spec) for spec in walk(node) if spec.type == "import_spec"]
                parts += [comment for comment in walk(node) if comment.type == "comment" and self.parts(comment)]
            elif self.parts(node):
                parts.append(node)
        if len(parts) == 1 and len(children(self.root)) == 1:  # only the package clause, as in a doc.go
            return []
        return with_sorted_imports(parts)

    def _is_read_by_tools(self, comment: Node) -> bool:
        return bool(DIRECTIVE.match(text(comment))) or comment.id in self._code_comments

    @cached_property
    def _code_comments(self) -> set[int]:
        """The C code before `import "C"`, and the output that an example must print."""
        found = set()
        for node in children(self.root):
            if node.type == "import_declaration" and b'"C"' in text(node):
                found |= {inner.id for inner in walk(node) if inner.type == "comment"}
                found |= {comment.id for comment in _comments_before(node)}
            elif text(field(node, "name")).startswith(b"Example"):
                is_output = False
                for comment in (inner for inner in walk(node) if inner.type == "comment"):
                    is_output = is_output or bool(OUTPUT.match(text(comment)))
                    if is_output:
                        found.add(comment.id)
        return found

    # Functions and probes

    def function_at(self, node: Node, is_nested: bool) -> Function | None:
        body = field(node, "body")
        if body and node.type in DECLARATIONS:
            return Function(_name(node), node, body, [node])
        if not body or node.type != "func_literal" or is_nested:
            return None
        holder = node.parent
        while holder and holder.type not in ("keyed_element", "var_spec"):
            holder = holder.parent
        return Function(label(children(holder)[0]).strip('"') if holder else "func", node, body, [node])

    def defined_names(self, node: Node) -> list[bytes]:
        if node.type in DECLARATIONS:
            return [_name(node).encode()]
        specs = (spec for spec in walk(node, lambda inner: inner.type not in SPECS) if spec.type in SPECS)
        return [text(name) for spec in specs for name in fields(spec, "name") if text(name) not in (b"_", b",")]

    def is_empty(self, function: Function) -> bool:
        code = _code(function.body)
        return all(re.match(rb"(?i)panic\(.*((not.?|un)implemented|todo)", text(statement)) for statement in code)

    def early_return(self, function: Function) -> Probe | None:
        code = _code(function.body)
        if len(code) == 1 and code[0].type == "return_statement":
            values = [value for listed in children(code[0]) for value in children(listed)]
            if all(_is_zero(value, type_) for value, type_ in zip(values, _result_types(function), strict=False)):
                return None
        _, edits = _named_results(function)
        return self.probe("early return", [*edits, _prepend(function, b"if %b { return }" % SWITCH)])

    def wrong_value(self, function: Function, mark_file: str) -> Probe | None:
        names, edits = _named_results(function)
        if not names:
            return None
        arguments = [b"true" if self.is_recursive(function) else b"false", *(b"&" + name for name in names)]
        imports = b'; import (aoOS "os"; aoReflect "reflect"; aoAtomic "sync/atomic")'
        helper = runtime("go.txt").replace(b"ENABLED", SWITCH)
        helper = helper.replace(b"MARK_FILE", json.dumps(mark_file, ensure_ascii=False).encode())
        edits += [
            insert(children(self.root)[0].end_byte, imports),
            _prepend(function, b"defer aoWrong(%b)()" % b", ".join(arguments)),
            insert(len(self.text), b"\n" + helper),
        ]
        return self.probe("wrong value", edits, needs_mark=True)

    # Tests

    def tests(self) -> list[DeclaredTest]:
        found = []
        for node in children(self.root):
            name = label(field(node, "name"))
            if _is_test(node) and not name.startswith("Benchmark"):
                calls = any(inner.type == "call_expression" for inner in walk(node))
                code = fields(node, "parameters", "body")
                found.append(DeclaredTest(name, self.digest(code), calls, tokens=frozenset(self.tokens(code))))
        return found

    def used_names(self) -> set[bytes]:
        return super().used_names() | {text(node) for node in walk(self.root) if node.type == "type_identifier"}

    def shared_code(self) -> list[SharedCode]:
        found = []
        for part in self.parts(self.root):
            if isinstance(part, bytes):
                found += self.shared(part, "suite" if b" _:" in part else "none")
            elif part.type == "var_declaration":
                specs = [spec for spec in walk(part, lambda node: node.type not in SPECS) if spec.type in SPECS]
                found += [code for spec in specs for code in self.shared(spec, _reach(spec))]
            elif not _is_test(part):
                found += self.shared(part, _reach(part))
        return found


def _import(spec: Node) -> Import:
    path, alias = text(field(spec, "path"))[1:-1], text(field(spec, "name"))
    # The path is part of the name, since the order of imports never matters.
    return Import(alias + b":" + path, b"")


def _comments_before(node: Node) -> list[Node]:
    comments = []
    while (previous := node.prev_named_sibling) and previous.type == "comment":
        comments.append(previous)
        node = previous
    return comments


def _name(declaration: Node) -> str:
    receivers = [node for receiver in fields(declaration, "receiver") for node in walk(receiver)]
    owner = [node for node in receivers if node.type == "type_identifier"][:1]
    return ".".join(label(node) for node in [*owner, *fields(declaration, "name")])


def _code(block: Node) -> list[Node]:
    return [statement for listed in children(block) for statement in children(listed)]


def _prepend(function: Function, statement: bytes) -> Edit:
    return insert(function.body.start_byte + 1, b" " + statement + b";")


def _result_names(results: Node) -> list[Node]:
    return [name for result in children(results) for name in fields(result, "name") if name.is_named]


def _result_types(function: Function) -> list[Node]:
    results = field(function.node, "result")
    if not results or results.type != "parameter_list":
        return fields(function.node, "result")
    types = []
    for result in children(results):
        types += fields(result, "type") * max(1, len(children(result)) - 1)
    return types


def _named_results(function: Function) -> tuple[list[bytes], list[Edit]]:
    """The names of the results, and the edits that name those which have none. No type need then be spelled out."""
    results = field(function.node, "result")
    if not results:
        return [], []
    if results.type != "parameter_list":
        return [b"aoResult"], wrap(results, b" (aoResult ", b")")
    names, edits = [], []
    for index, node in enumerate(_result_names(results) or children(results)):
        name = b"aoResult%d" % index
        if node.type == "parameter_declaration":
            edits.append(insert(node.start_byte, name + b" "))
        elif text(node) == b"_":
            edits.append(Edit(node.start_byte, node.end_byte, name))
        else:
            name = text(node)
        names.append(name)
    return names, edits


def _is_zero(value: Node, type_: Node) -> bool:
    if value.type == "composite_literal":
        return text(field(value, "type")) == text(type_) and not children(field(value, "body"))
    return bool(ZERO.fullmatch(text(value)))


def _is_test(node: Node) -> bool:
    name = label(field(node, "name"))
    return node.type == "function_declaration" and name != "TestMain" and bool(TEST_NAME.fullmatch(name))


def _reach(node: Node) -> Reach:
    if node.type == "function_declaration":
        return "suite" if _name(node) in ("init", "TestMain") else "none"
    if node.type == "var_spec":
        calls = (n for n in walk(node, lambda inner: inner.type != "func_literal") if n.type == "call_expression")
        return "none" if all(HARMLESS_CALL.fullmatch(text(field(call, "function"))) for call in calls) else "suite"
    return "file" if node.type == "comment" else "none"
