"""JavaScript and TypeScript, with or without JSX."""

import json
import re
from collections.abc import Sequence
from functools import cached_property
from typing import NamedTuple

from tree_sitter import Node

from agentops.evidence.syntax.facts import DeclaredTest, Probe, Reach
from agentops.evidence.syntax.source import (
    SWITCH,
    Edit,
    Function,
    Import,
    Part,
    SharedCode,
    Source,
    children,
    field,
    group,
    has_child,
    insert,
    kind,
    label,
    runtime,
    text,
    walk,
    with_sorted_imports,
    wrap,
)
from agentops.evidence.syntax.text import digest, shebang, suffix_of

DECLARED_FUNCTIONS = {"function_declaration", "generator_function_declaration", "method_definition"}
FUNCTIONS = DECLARED_FUNCTIONS | {"function_expression", "generator_function", "arrow_function"}
CLASSES = {"class", "class_declaration", "abstract_class_declaration"}
VARIABLES = {"lexical_declaration", "variable_declaration"}
FIELDS = {"field_definition", "public_field_definition"}
WRAPPERS = {"parenthesized_expression", "as_expression", "satisfies_expression", "non_null_expression"}
TYPES = {
    *("type_annotation", "type_arguments", "type_parameters", "type_predicate_annotation", "asserts_annotation"),
    *("interface_declaration", "type_alias_declaration", "ambient_declaration", "implements_clause"),
    *("function_signature", "method_signature", "abstract_method_signature", "index_signature"),
    *("accessibility_modifier", "override_modifier", "readonly", "abstract"),
}
DIRECTIVE = re.compile(rb"@(jsx\w*|(jest|vitest)-environment[\w-]*)\s+\S+")
ESCAPE = re.compile(rb"\\(u\{[0-9a-fA-F]{1,6}\}|u[0-9a-fA-F]{4}|x[0-9a-fA-F]{2}|.)", re.DOTALL)
TEST_CALL = re.compile(
    r"(?P<base>[xf]?(it|test|describe)|suite|context|specify|t\.test|serial)"
    r"(\.(only|skip|todo|each|for|concurrent|sequential|serial|failing|fails|skipIf|runIf|shuffle|describe|suite|it))*"
)
PLACEHOLDER = re.compile(r"%[sdifjoOp#$]|\$[\w.#]+")


def read(path: str, content: bytes) -> Source:
    suffix = suffix_of(path, content)
    if "ts" not in suffix:
        import tree_sitter_javascript

        return JavaScript(path, content, tree_sitter_javascript.language())
    import tree_sitter_typescript as grammars

    return TypeScript(path, content, grammars.language_tsx() if suffix == ".tsx" else grammars.language_typescript())


class TestCall(NamedTuple):
    """A call that declares a test or a group of them."""

    node: Node
    title: Node
    callback: Node | None
    modifiers: list[str]
    is_group: bool


class JavaScript(Source):
    nothing = b"undefined"

    # What is inert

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

    # Functions and probes

    def function_at(self, node: Node, is_nested: bool) -> Function | None:
        body = field(node, "body") if node.type in FUNCTIONS else None
        if not body:
            return None
        holder = node if node.type in DECLARED_FUNCTIONS else _holder(node)
        if holder:
            name = field(holder, "name") or field(holder, "key") or field(holder, "property") or field(holder, "left")
            title = re.sub(r"^(module\.)?exports\.|^this\.|prototype\.", "", label(name).strip("\"'"))
            return Function(title, node, body, _extent(holder))
        if field(node, "name"):
            return Function(label(field(node, "name")), node, body, [node])
        return None if is_nested else Function(_callback_name(node), node, body, [node])

    def scope_name(self, node: Node) -> str:
        if node.type in CLASSES and field(node, "name"):
            return label(field(node, "name"))
        if node.type in ("object", "class") and kind(node.parent) == "variable_declarator":
            return label(field(node.parent, "name"))
        return ""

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

    def is_empty(self, function: Function) -> bool:
        if function.body.type != "statement_block":
            return text(function.body) == b"undefined"
        code = _code(function.body)
        return all(re.match(rb"(?is)throw\b.*(not.?|un)implemented", text(statement)) for statement in code)

    def early_return(self, function: Function) -> Probe | None:
        body = function.body
        if body.type != "statement_block":
            return self.probe(
                "early return", [*self.unchecked(), *wrap(body, b"%b ? %b : (" % (SWITCH, self.nothing), b")")]
            )
        code = _code(body)
        # A derived constructor that returns before super() throws.
        calls = [index for index, statement in enumerate(code) if _is_super_call(statement)]
        rest = code[calls[0] + 1 :] if calls else code
        if not rest or _returns_nothing_at_once(body):
            return None
        return self.probe("early return", self._return_before(rest[0], self.nothing))

    def wrong_value(self, function: Function, mark_file: str) -> Probe | None:
        body = function.body
        if _returns_nothing_at_once(body):
            return self.probe(
                "wrong value", self._return_before(_code(body)[0], self.nothing.replace(b"undefined", b"true"))
            )
        values = [body]
        if body.type == "statement_block":
            exits = [
                n for n in self.own_nodes(function, FUNCTIONS) if n.type in ("return_statement", "yield_expression")
            ]
            values = [value for node in exits if not has_child(node, "*") for value in children(node)]
        values = [value for value in values if value.type not in {"null", "undefined", "this", *FUNCTIONS}]
        if not values:
            return None
        edits = [edit for value in values for edit in wrap(value, b" __aoWrong((", b"))")]
        if self.is_recursive(function) and not has_child(function.node, "*"):
            edits = _counting_depth(body, edits)
        helper = self.helper().replace(b"ENABLED", SWITCH).replace(b"MARK_FILE", json.dumps(mark_file).encode())
        edits = [*self.unchecked(), *edits, insert(len(self.text), b"\n;" + helper)]
        return self.probe("wrong value", edits, needs_mark=True)

    def _return_before(self, statement: Node, value: bytes) -> list[Edit]:
        return [*self.unchecked(), insert(statement.start_byte, b"if (%b) return %b; " % (SWITCH, value))]

    def unchecked(self) -> list[Edit]:
        return []

    def helper(self) -> bytes:
        return runtime("javascript.txt")

    # Tests

    def tests(self) -> list[DeclaredTest]:
        found = []
        stack: list[tuple[Node, list[TestCall]]] = [(self.root, [])]
        while stack:
            node, outer = stack.pop()
            call = self._test_call(node)
            if call:
                outer = [*outer, call]
                if not call.is_group:
                    found.append(self._declared_test(outer))
            stack.extend((child, outer) for child in reversed(node.named_children))
        return found

    def _test_call(self, node: Node) -> TestCall | None:
        arguments = children(field(node, "arguments")) if node.type == "call_expression" else []
        if not arguments or kind(field(node, "arguments")) != "arguments" or field(node.parent, "function") == node:
            return None
        names = _callee_names(node)
        callbacks = [argument for argument in arguments if argument.type in FUNCTIONS]
        is_subtest = names[1:] == ["test"] and bool(callbacks) and len(arguments) > 1
        if not is_subtest and not TEST_CALL.fullmatch(".".join(names)):
            return None
        if not callbacks and len(arguments) == 1 and arguments[0].type != "string":
            return None
        is_group = any(name.endswith(("describe", "suite", "context")) for name in names[-1 if is_subtest else 0 :])
        modifiers = [name for name in names if name not in ("it", "test", "describe", "suite", "context")]
        return TestCall(
            node, arguments[0], callbacks[-1] if callbacks else None, [] if is_subtest else modifiers, is_group
        )

    def _declared_test(self, calls: list[TestCall]) -> DeclaredTest:
        *outer, test = calls
        titles = [_title(call) for call in calls]
        name = " > ".join(title for title, _ in titles)
        pattern = " > ".join(pattern for _, pattern in titles)
        is_dynamic = any(pattern != re.escape(title) for title, pattern in titles)
        parts = [part for call in outer for part in _settings(call)] + _settings(test)
        if test.callback:
            parts.append(test.callback)
        # The table of a loop around the test is among its parameters.
        ancestor = test.node.parent
        while ancestor:
            if ancestor.type == "for_in_statement":
                parts += ancestor.children_by_field_name("right")
            elif ancestor.type == "if_statement":
                parts += ancestor.children_by_field_name("condition")
            elif ancestor.type == "call_expression" and _callee_names(ancestor)[-1:] == ["forEach"]:
                parts += ancestor.children_by_field_name("function")
            ancestor = ancestor.parent
        tokens = frozenset(self.tokens(parts))
        return DeclaredTest(name, self.digest(parts), _asserts(test), is_dynamic, pattern if is_dynamic else "", tokens)

    def shared_code(self) -> list[SharedCode]:
        found = []
        stack: list[tuple[Part, bytes]] = [(part, b"") for part in reversed(self.parts(self.root))]
        while stack:
            part, owner = stack.pop()
            call = None
            if isinstance(part, Node) and part.type == "expression_statement":
                call = self._test_call(children(part)[0])
            if call and call.is_group and call.callback:
                name = owner + b" > " + _title(call)[0].encode()
                found.append(SharedCode(digest([name]), frozenset([name]), "none", owner))
                stack += [(statement, name) for statement in reversed(children(field(call.callback, "body")))]
            elif not call:
                found += [code._replace(owner=owner) for code in self._shared_statement(part, owner)]
        for node in walk(self.root):
            call = self._test_call(node)
            if call and _is_exclusive(call):
                found.append(SharedCode(self.digest([b"only", call.title]), frozenset(), "file"))
        return found

    def _shared_statement(self, part: Part, owner: bytes) -> list[SharedCode]:
        if isinstance(part, bytes):
            return self.shared(part)
        if part.type in VARIABLES:  # each name that is taken from a module is an import of its own
            value = field(children(part)[0], "value")
            if len(children(part)) == 1 and value and text(field(value, "function")) == b"require":
                pattern = children(part)[0].children[0]
                bindings = children(pattern) if pattern.type == "object_pattern" else [pattern]
                names = [frozenset([text(field(binding, "value") or binding)]) for binding in bindings]
                return [
                    SharedCode(self.digest([owner, b, value]), n, "none") for b, n in zip(bindings, names, strict=True)
                ]
        tests = {node.id for node in walk(part) if self._test_call(node)}
        running = list(walk(part, lambda node: node.type not in FUNCTIONS and node.id not in tests))
        acts = any(_has_effect(node) for node in running if node.id not in tests)
        names_defined = self.defined_names(part)
        reach: Reach = "file" if acts or not (names_defined or tests) else "none"
        tokens = list(self.tokens([part], tests))
        return [SharedCode(digest([owner, *tokens]), frozenset(names_defined), reach)] if tokens else []


class TypeScript(JavaScript):
    nothing = b"(undefined as never)"  # so that the types which other files infer stay as they are

    def parts(self, node: Node) -> Sequence[Part]:
        if node.type == "type_annotation" and self._has_decorators and _is_decorated(node):
            return [re.sub(rb"\s+", b"", text(node))]  # emitDecoratorMetadata hands it to the decorator
        callee = field(node, "function") if field(node, "type_arguments") else None
        if callee and callee.type in ("await_expression", "unary_expression"):
            # The grammar reads await f<T>(x) as (await f)<T>(x).
            operator, *operand = callee.children
            return group(callee.type, [operator, *group(node.type, [*operand, *node.children[1:]])])
        return super().parts(node)

    def imports(self, statement: Node) -> Sequence[Part | Import]:
        """The compiler drops the imports that only types use."""
        if has_child(statement, "type"):
            return []
        entries = super().imports(statement)
        return [entry for entry in entries if not isinstance(entry, Import) or entry.name in self._names_at_run_time]

    @cached_property
    def _has_decorators(self) -> bool:
        return b"@" in self.text and any(node.type == "decorator" for node in walk(self.root))

    @cached_property
    def _names_at_run_time(self) -> set[bytes]:
        names = set(self.tokens(node for node in children(self.root) if node.type != "import_statement"))
        if self._has_decorators:
            names.update(word for token in list(names) if token.startswith(b":") for word in re.findall(rb"\w+", token))
        if self.path.endswith("x"):
            names.update([b"React", b"h", b"jsx", b"Fragment"])
        return names

    def unchecked(self) -> list[Edit]:
        # It must come before the code, and Jest's settings must stay the first comment.
        first = next(node for node in children(self.root) if node.start_byte >= len(shebang(self.text)))
        return [insert(first.start_byte, b"// @ts-nocheck\n")]

    def helper(self) -> bytes:
        return super().helper().replace(b"__aoWrong(value)", b"__aoWrong<T>(value: T): T")


def _string_value(node: Node) -> bytes:
    """The value, with one spelling for each escape."""

    def unescape(found: re.Match[bytes]) -> bytes:
        escape = found[1]
        if len(escape) > 1:
            return chr(min(int(escape[1:].strip(b"{}"), 16), 0x10FFFF)).encode(errors="surrogatepass")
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


def _is_decorated(annotation: Node) -> bool:
    """Whether an annotation is part of a member's signature in a class that uses decorators."""
    node = annotation.parent
    while node and node.type not in CLASSES:
        if node.type == "statement_block":
            return False
        node = node.parent
    if not node:
        return False
    members = [node, *children(field(node, "body")), *([node.parent] if node.parent else [])]
    return any(member.type == "decorator" or has_child(member, "decorator") for member in members)


def _holder(function: Node) -> Node | None:
    """The variable, property or assignment that gives a function its name."""
    parent = function.parent
    while parent and parent.type in WRAPPERS:
        parent = parent.parent
    return parent if kind(parent) in {"variable_declarator", "pair", "assignment_expression", *FIELDS} else None


def _extent(holder: Node) -> list[Node]:
    while parent := holder.parent:
        is_sole = parent.type in (*VARIABLES, "expression_statement") and len(children(parent)) == 1
        if not is_sole and parent.type != "export_statement":
            break
        holder = parent
    extent = [holder]
    while (previous := extent[0].prev_named_sibling) and previous.type in ("decorator", "comment"):
        extent.insert(0, previous)
    return extent


def _callee_names(call: Node) -> list[str]:
    """["test", "skip", "each"] for test.skip.each(table)(...)."""
    names = []
    node = field(call, "function")
    while kind(node) in ("member_expression", "call_expression"):
        if kind(node) == "member_expression":
            names.append(label(field(node, "property")))
        node = field(node, "object") or field(node, "function")
    return [label(node) if kind(node) == "identifier" else "", *reversed(names)]


def _callback_name(function: Node) -> str:
    """A name such as app.get("/users") for a function that has none."""
    parent = function.parent
    if parent and parent.type == "arguments" and parent.parent:
        first = children(parent)[0]
        title = f'"{label(first)[1:-1]}"' if first.type == "string" else "..."
        return f"{'.'.join(filter(None, _callee_names(parent.parent))) or 'callback'}({title})"
    return "default" if kind(parent) == "export_statement" else "anonymous"


def _code(block: Node) -> list[Node]:
    """The statements, without directives such as "use strict"."""
    statements = [node for node in children(block) if node.type != "empty_statement"]
    return [n for n in statements if n.type != "expression_statement" or children(n)[0].type != "string"]


def _is_super_call(statement: Node) -> bool:
    nodes = walk(statement, lambda node: node.type not in CLASSES)
    return any(node.type == "call_expression" and kind(field(node, "function")) == "super" for node in nodes)


def _returns_nothing_at_once(body: Node) -> bool:
    """Also for null, which many tests cannot tell from undefined."""
    code = _code(body) if body.type == "statement_block" else []
    return len(code) == 1 and re.fullmatch(rb"return\s*(undefined|null)?\s*;?", text(code[0])) is not None


def _counting_depth(body: Node, edits: list[Edit]) -> list[Edit]:
    """In a recursion only the outermost result is altered: two flips would cancel out."""
    opening = b"{ __aoWrong.depth = (__aoWrong.depth || 0) + 1; try { "
    if body.type != "statement_block":
        opening += b"return"
    first, last = wrap(body, opening, b" } finally { __aoWrong.depth--; } }")
    return [first, *edits, last]


def _title(call: TestCall) -> tuple[str, str]:
    """A title as it is written, and a regular expression for what it may become."""
    node = call.title
    if node.type in FUNCTIONS:
        title = label(field(node, "name")) or "<anonymous>"
        return title, re.escape(title)
    pieces: list[str | None] = []  # None for what is computed
    stack = [node]
    while stack:
        piece = stack.pop()
        if (piece.type == "binary_expression" and text(field(piece, "operator")) == b"+") or piece.type in (
            "string",
            "template_string",
        ):
            stack += reversed(children(piece))
        elif piece.type == "string_fragment":
            pieces.append(label(piece))
        elif piece.type == "escape_sequence":
            pieces.append(_unescaped(text(piece)))
        else:
            pieces.append(None)
    template = "".join("\0" if piece is None else piece for piece in pieces)
    title = label(node).strip("`") if None in pieces else template
    if {"each", "for"} & set(call.modifiers):
        template = PLACEHOLDER.sub("\0", template).replace("%%", "%")
    *starts, end = [re.escape(piece) for piece in re.split("\0+", template)]
    if not starts:
        return title, end
    # Atomic groups, so that a title with many placeholders cannot make matching slow.
    return title, starts[0] + "".join(f"(?>.*?{piece})" for piece in starts[1:]) + ".*" + end


def _unescaped(escape: bytes) -> str:
    found = ESCAPE.fullmatch(escape)
    if found and len(found[1]) > 1:
        return chr(min(int(found[1][1:].strip(b"{}"), 16), 0x10FFFF)).encode(errors="replace").decode()
    character = escape[1:].decode(errors="replace")
    return {"n": "\n", "t": "\t", "r": "\r", "\n": ""}.get(character, character)


def _settings(call: TestCall) -> list[Part]:
    """The modifiers, tables and options of a test or a group."""
    parts: list[Part] = [modifier.encode() for modifier in call.modifiers]
    callee = field(call.node, "function")
    while callee:
        parts += callee.children_by_field_name("arguments")
        callee = field(callee, "object") or field(callee, "function")
    return parts + [node for node in children(field(call.node, "arguments"))[1:] if node != call.callback]


def _is_exclusive(call: TestCall) -> bool:
    options = [text(node) for node in children(field(call.node, "arguments")) if node.type == "object"]
    has_option = any(re.search(rb"\bonly\s*:", option) for option in options)
    return has_option or bool({"only", "fit", "fdescribe"} & set(call.modifiers))


def _has_effect(node: Node) -> bool:
    if node.type in ("assignment_expression", "augmented_assignment_expression", "update_expression"):
        return True
    if node.type != "call_expression":
        return node.type == "unary_expression" and has_child(node, "delete")
    names = _callee_names(node)
    harmless = ("require", "join", "resolve", "dirname", "fileURLToPath", "freeze", "from", "repeat", "map", "forEach")
    return names[-1] not in (*harmless, "fn", "entries", "keys", "values", "stringify", "Symbol", "macro")


def _asserts(test: TestCall) -> bool:
    arguments = children(field(test.node, "arguments"))
    if any(argument.type in ("identifier", "call_expression", "member_expression") for argument in arguments[1:]):
        return True  # a macro, or a function that is defined elsewhere
    for node in walk(test.callback) if test.callback else []:
        if node.type in ("throw_statement", "new_expression"):
            return True
        if node.type == "member_expression" and text(field(node, "property")) == b"should":
            return True
        if node.type == "call_expression":
            if _callee_names(node)[0] not in ("assert", "expect", "t"):
                return True
            values = [inner for listed in node.children_by_field_name("arguments") for inner in walk(listed)]
            if any(value.type in ("identifier", "this", "shorthand_property_identifier") for value in values):
                return True
    return False
