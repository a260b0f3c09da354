"""Python."""

import ast
import builtins
import re
import warnings
from collections.abc import Sequence
from functools import cached_property
from pathlib import PurePosixPath

import tree_sitter_python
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
    fields,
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
from agentops.evidence.syntax.text import shebang

IMPORTS = {"import_statement", "import_from_statement", "future_import_statement"}
STRINGS = {"string", "concatenated_string"}
TUPLES = {"tuple", "expression_list", "pattern_list", "tuple_pattern"}
SCOPES = {"function_definition", "lambda", "class_definition"}
PUNCTUATION = {",", ";", "(", ")"}  # the shape of the tree says all that these do
TYPING_MODULES = (b"typing", b"typing_extensions", b"collections.abc")
CODING = re.compile(rb"(?:[ \t]*(?:#.*)?\n)??[ \t]*#.*?coding[:=][ \t]*([-\w.]+)")
MAIN_GUARD = re.compile(rb"""__name__\s*==\s*["']__main__["']|["']__main__["']\s*==\s*__name__""")
# Any other decorator may read annotations.
PLAIN_DECORATOR = re.compile(
    rb"(\w+\.)*(staticmethod|classmethod|property|setter|getter|deleter|abstractmethod|overload|override|final|wraps"
    rb"|lru_cache|cache|cached_property|total_ordering|(async)?contextmanager|deprecated|runtime_checkable|fixture"
    rb"|mark\.\w+|patch\.object|mock\.patch|skip(If|Unless)?|option|argument|pass_context|pass_obj)|patch|click\.\w+"
)
READS_ANNOTATIONS = re.compile(rb"\b(fastapi|typer|pydantic|singledispatch|get_type_hints|__annotations__)\b")
# Calls that only build a value, so that a test file may make them while it is imported.
HARMLESS_CALL = re.compile(
    rb"(pytest\.)?(mark\.\w+|param|approx)|pytest\.(importorskip|skip)|re\.(compile|escape)|os\.path\.\w+|st\.\w+"
    rb"|os\.(getenv|environ\.get)|(\w+\.)*(Path|PurePath|Decimal|Fraction|date|datetime|timedelta|TypeVar|namedtuple"
    rb"|getLogger|dedent|which|UUID)|object|dict|list|set|frozenset|tuple|range|str|bytes|int|float|len|sorted|zip"
    rb"|hasattr|.*\.(resolve|absolute|join|joinpath|format|encode|strip|split|splitlines|startswith|read_text)",
    re.DOTALL,
)
HOOK = re.compile(
    rb"(async)?(set_?up|tear_?down)_?(class|module|method|function)?|pytest(mark|_\w+)|load_tests|collect_ignore\w*"
    rb"|__\w+__",
    re.IGNORECASE,
)


def read(path: str, content: bytes) -> Source:
    return Python(path, content, tree_sitter_python.language())


class Python(Source):
    comment = b"#"
    booleans = (b"True", b"False")
    nothing = b"None"
    _names_at_run_time: set[bytes] | None = None

    # What is inert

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
                return _string_parts(node)
            case "integer" | "float":
                return [_literal(text(node))]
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
                bases = [base for base in _bases(node) if self._typing_name(field(base, "value")) != b"Generic"]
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
                statements += [entry for entry in _imports(node) if not self._serves_types(entry)]
            elif not _does_nothing(node) and not self._declares_type(node):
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

    def _annotations_are_read(self, function: Node) -> bool:
        if not _has_plain_decorators(function) or b"Annotated[" in text(field(function, "parameters")):
            return True
        return text(field(function, "name")) in self._inspected_names

    @cached_property
    def _inspected_names(self) -> set[bytes]:
        """What is handed to a call, as in Depends(f), in a file that uses a reader of annotations."""
        if not READS_ANNOTATIONS.search(self.text):
            return set()
        return set(re.findall(rb"[(,=]\s*(\w+)(?=\s*[,)])", self.text) + re.findall(rb"\b(\w+)\.__ann", self.text))

    def _is_field(self, assignment: Node) -> bool:
        owner = assignment.parent
        while owner and owner.type not in SCOPES:
            owner = owner.parent
        return owner is not None and owner.type == "class_definition" and owner.id not in self._plain_classes

    @cached_property
    def _plain_classes(self) -> set[int]:
        """The classes known not to make fields of annotations. A base from another file might."""
        names = {name.encode() for name in dir(builtins)} | {b"ABC", b"ABCMeta", b"Generic", b"Protocol", b"TestCase"}
        plain = set()
        for node in walk(self.root):
            if node.type != "class_definition":
                continue
            name = text(field(node, "name"))
            bases = [field(base, "value") or base for base in _bases(node)]
            has_plain_bases = all(_last_name(base) in names or self._is_plain_typing_base(base) for base in bases)
            if has_plain_bases and _has_plain_decorators(node) and name not in self._inspected_names:
                names.add(name)
                plain.add(node.id)
            else:
                names.discard(name)
        return plain

    def _is_plain_typing_base(self, base: Node) -> bool:
        return self._typing_name(base) not in (b"", b"NamedTuple", b"TypedDict")

    @cached_property
    def _typing_imports(self) -> dict[bytes, bytes]:
        """Local names for the typing modules, and for what is imported from them."""
        statements = (node for node in walk(self.root, _holds_statements) if node.type in IMPORTS)
        entries = (entry for node in statements for entry in _imports(node))
        return {entry.name: entry.origin for entry in entries if _is_from_typing(entry)}

    def _typing_name(self, node: Node | None) -> bytes:
        """`cast` for t.cast or cast, if it comes from typing."""
        if kind(node) == "attribute" and text(field(node, "object")) in self._typing_imports:
            return text(field(node, "attribute"))
        if kind(node) == "identifier":
            return self._typing_imports.get(text(node), b"").rpartition(b":")[2]
        return b""

    def _is_used_at_run_time(self, name: bytes) -> bool:
        if self._names_at_run_time is None:
            self._names_at_run_time = set()  # so that this first pass leaves out all that may serve only types
            tokens = set(self.tokens([self.root]))
            self._names_at_run_time = tokens | {token.removeprefix(b"\0str ") for token in tokens}  # as in __all__
        return name in self._names_at_run_time

    @cached_property
    def _mentioned_names(self) -> set[bytes]:
        """The names outside imports, with those in annotations that are strings."""
        names = set()
        for node in walk(self.root, lambda node: node.type not in IMPORTS):
            if node.type == "identifier":
                names.add(text(node))
            elif node.type == "type" or (node.type == "call" and self._typing_name(field(node, "function"))):
                names.update(re.findall(rb"\w+", text(node)))
        return names

    def _serves_types(self, entry: Import) -> bool:
        if entry.origin == b"__future__:annotations":
            return True
        name = entry.name.partition(b".")[0]
        if self._is_used_at_run_time(name):
            return False
        if _is_from_typing(entry):
            return True
        # An import that nothing mentions is there for its effect, or for other modules.
        may_be_exported = PurePosixPath(self.path).name == "__init__.py" and b":" in entry.origin
        return name in self._mentioned_names and not may_be_exported

    def _declares_type(self, statement: Node) -> bool:
        node = _definition(statement)
        match node.type:
            case "if_statement":
                is_guard = self._typing_name(field(node, "condition")) == b"TYPE_CHECKING"
                return is_guard and not field(node, "alternative")
            case "function_definition":
                return any(self._typing_name(decorator) == b"overload" for decorator in _decorators(node))
            case "class_definition":
                bases = [self._typing_name(field(base, "value") or base) for base in _bases(node)]
                methods = [_definition(member) for member in children(field(node, "body"))]
                has_code = any(_code(method) for method in methods if method.type == "function_definition")
                is_type = b"Protocol" in bases and not has_code and not _decorators(node)
            case "type_alias_statement":
                is_type = True
            case "assignment":
                is_type = self._is_alias(node)
            case _:
                return False
        # Validators in other files read the values in Literal and Annotated.
        if not is_type or (node.type != "class_definition" and re.search(rb"\b(Literal|Annotated)\[", text(node))):
            return False
        return not any(self._is_used_at_run_time(name) for name in self.defined_names(statement))

    def _is_alias(self, assignment: Node) -> bool:
        value = field(assignment, "right")
        if kind(field(assignment, "left")) != "identifier":
            return False
        if re.fullmatch(rb"""["']?(\w+\.)?TypeAlias["']?""", text(field(assignment, "type"))):
            return True
        if kind(value) == "call":
            return self._typing_name(field(value, "function")) in (b"TypeVar", b"ParamSpec", b"TypeVarTuple")
        is_top_level = assignment.start_point[1] == 0
        generic = field(value, "value") if kind(value) == "subscript" else None
        return is_top_level and bool(
            self._typing_name(generic) or text(generic) in (b"list", b"dict", b"tuple", b"set")
        )

    # Functions and probes

    def function_at(self, node: Node, is_nested: bool) -> Function | None:
        if node.type not in ("function_definition", "lambda") or not node.child_count:
            return None
        body = fields(node, "body")[0]
        if node.type == "function_definition":
            extent = node.parent if node.parent and _decorators(node) else node
            return Function(label(field(node, "name")), node, body, [extent])
        if is_nested or _is_in_decorator(node):
            return None
        name = field(node.parent, "left") or field(node.parent, "key") or field(node.parent, "name")
        return Function(label(name).strip("\"'") or "lambda", node, body, [node])

    def scope_name(self, node: Node) -> str:
        return label(field(node, "name")) if node.type == "class_definition" else ""

    def is_unprobed(self, node: Node) -> bool:
        if node.type != "if_statement" or field(node, "alternative"):
            return False
        return bool(MAIN_GUARD.fullmatch(text(field(node, "condition")))) or self._declares_type(node)

    def defined_names(self, node: Node) -> list[bytes]:
        node = _definition(node)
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

    def is_empty(self, function: Function) -> bool:
        if function.node.type == "lambda":
            return function.body.type == "none"
        return all(re.match(rb"raise\s+NotImplementedError\b", text(node)) for node in _code(function.node))

    def is_abstract(self, function: Function) -> bool:
        return any(_last_name(name) in (b"abstractmethod", b"overload") for name in _decorators(function.node))

    def early_return(self, function: Function) -> Probe | None:
        if function.node.type == "lambda":
            return self.probe("early return", wrap(function.body, b"None if " + SWITCH + b" else (", b")"))
        if _returns_nothing_at_once(function) or _is_empty_generator(function):
            return None
        leave = b"return"
        decorators = b" ".join(_last_name(decorator) for decorator in _decorators(function.node))
        if b"contextmanager" in decorators:  # one that does not yield raises an error
            if [text(node) for node in _code(function.node)] == [b"yield"]:
                return None
            leave = b"yield; return"
        return self.probe("early return", self._prepend(function, b"if " + SWITCH + b": " + leave))

    def wrong_value(self, function: Function, mark_file: str) -> Probe | None:
        if function.name.endswith(("__hash__", "__init__")):  # any hash is as good as another
            return None
        if function.node.type == "lambda":
            values = [function.body]
        elif _returns_nothing_at_once(function):
            return self.probe("wrong value", self._prepend(function, b"if " + SWITCH + b": return True"))
        elif _is_empty_generator(function):
            return self.probe("wrong value", self._prepend(function, b"if " + SWITCH + b": yield None"))
        else:
            exits = [node for node in self.own_nodes(function, SCOPES) if node.type in ("return_statement", "yield")]
            values = [value for node in exits if not has_child(node, "from") for value in children(node)]
        edits = [edit for value in values if value.type != "none" for edit in wrap(value, b" _ao_wrong((", b"))")]
        if not edits:
            return None
        # It gets a namespace of its own, since the file may rebind builtins.
        namespace = b"{'ENABLED': %b, 'MARK_FILE': %a}" % (SWITCH, mark_file)
        helper = b"_ao_wrong = %b; exec(%a, _ao_wrong); _ao_wrong = _ao_wrong['wrong']\n"
        definition = insert(self._start_of_code(), helper % (namespace, runtime("python.txt").decode()))
        return self.probe("wrong value", [definition, *edits], needs_mark=True)

    def _start_of_code(self) -> int:
        code = [n for n in children(self.root) if n.type != "future_import_statement" and not _does_nothing(n)]
        return code[0].start_byte

    def _prepend(self, function: Function, statement: bytes) -> list[Edit]:
        """Edits that put a statement before the function's code, and after its docstring."""
        first = children(function.body)[0]
        indent = self._before_on_line(first)
        if indent.strip():  # the body is on the line of the def
            indent = b"\n" + self._before_on_line(function.node) + b"    "
            return [insert(first.start_byte, indent + statement + indent)]
        code = _code(function.node)[0]
        start = code if self._before_on_line(code) == indent else first
        return [insert(start.start_byte, statement + b"\n" + indent)]

    def _before_on_line(self, node: Node) -> bytes:
        return self.text[self.text.rfind(b"\n", 0, node.start_byte) + 1 : node.start_byte]

    # Tests

    def tests(self) -> list[DeclaredTest]:
        found = {}  # a later definition replaces an earlier one of the same name
        for statement, classes in self._test_definitions(self.root, []):
            function = _definition(statement)
            name = "::".join(label(field(node, "name")) for node in [*classes, function])
            marks = [decorator for owner in classes for decorator in _decorator_nodes(owner)]
            body = self.digest([*marks, statement], {node.id for node in fields(function, "name")})
            pattern, tokens = re.escape(name) + r"\[.*\]", frozenset(self.tokens([function]))
            found[name] = DeclaredTest(name, body, _asserts(function), pattern=pattern, tokens=tokens)
        return list(found.values())

    def _test_definitions(self, block: Node, classes: list[Node]) -> list[tuple[Node, list[Node]]]:
        """Each test with the classes around it. A class also has the tests of its bases in the same block."""
        found = []
        by_class: dict[bytes, dict[bytes, Node]] = {}
        for statement in walk(block, lambda node: _holds_statements(node) and _definition(node).type not in SCOPES):
            node = _definition(statement)
            if _is_test(node):
                found.append((statement, classes))
            elif node.type == "class_definition":
                path = [*classes, node]
                methods: dict[bytes, Node] = {}
                for base in reversed(_bases(node)):
                    methods |= by_class.get(text(base), {})
                for test, owners in self._test_definitions(fields(node, "body")[0], path):
                    if owners == path:
                        methods[self.defined_names(test)[0]] = test
                    else:
                        found.append((test, owners))
                by_class[text(field(node, "name"))] = methods
                found += [(test, path) for test in methods.values()]
        return found

    def used_names(self) -> set[bytes]:
        attributes = (node for node in walk(self.root) if node.type == "attribute")
        foreign = {
            fields(n, "attribute")[0].id for n in attributes if text(field(n, "object")) not in (b"self", b"cls")
        }
        return {text(node) for node in walk(self.root) if node.type == "identifier" and node.id not in foreign}

    def shared_code(self) -> list[SharedCode]:
        return self._shared_code(self.root, b"")

    def _shared_code(self, block: Node, scope: bytes) -> list[SharedCode]:
        found = []
        for part in self._statements(block):
            if isinstance(part, bytes):
                found += self.shared(part, scope=scope)
                continue
            node = _definition(part)
            if _is_test(node) or self.is_unprobed(node):
                continue
            if node.type != "class_definition":
                found += self.shared(part, self._reach(part), scope)
                continue
            name = text(field(node, "name"))
            heading = self.digest([scope, name, *_decorator_nodes(node), *_bases(node)])
            found.append(SharedCode(heading, frozenset([name]), "none"))
            members = self._shared_code(fields(node, "body")[0], scope + name + b".")
            found += [member._replace(owner=member.owner or name) for member in members]
        return found

    def _reach(self, statement: Node) -> Reach:
        node = _definition(statement)
        if node.type == "function_definition":
            decorators = b"".join(text(decorator) for decorator in _decorator_nodes(node))
            if re.search(rb"autouse\s*=\s*(?!False|\s)", decorators):
                return "suite" if re.search(rb"""["'](session|package)["']""", decorators) else "file"
            if re.search(rb"\bname\s*=", decorators):  # a fixture that may replace any other
                return "file"
        else:
            for inner in walk(node, lambda inner: inner.type not in ("function_definition", "lambda")):
                if inner.type == "call" and not HARMLESS_CALL.fullmatch(text(field(inner, "function"))):
                    return "suite"
                is_assignment = inner.type in ("assignment", "augmented_assignment")
                if is_assignment and re.search(rb"[.\[]", text(field(inner, "left"))):
                    return "suite"
                if inner.type in ("delete_statement", "raise_statement"):
                    return "suite"
        names = self.defined_names(statement)
        return "file" if not names or any(HOOK.fullmatch(name) for name in names) else "none"


def _holds_statements(node: Node) -> bool:
    is_compound = node.type.endswith(("_clause", "_definition")) or has_child(node, ":")
    return node.type in ("module", "block") or is_compound


def _definition(statement: Node) -> Node:
    """The def, class or assignment that a statement consists of."""
    if statement.type == "expression_statement":
        return children(statement)[0]
    return field(statement, "definition") or statement


def _bases(definition: Node) -> list[Node]:
    return children(field(definition, "superclasses"))


def _last_name(node: Node) -> bytes:
    return text(node).rpartition(b".")[2]


def _decorator_nodes(definition: Node) -> list[Node]:
    parent = definition.parent
    return children(parent)[:-1] if kind(parent) == "decorated_definition" else []


def _decorators(definition: Node) -> list[Node]:
    """The decorators without their arguments."""
    expressions = [children(decorator)[0] for decorator in _decorator_nodes(definition)]
    return [field(expression, "function") or expression for expression in expressions]


def _has_plain_decorators(definition: Node) -> bool:
    return all(PLAIN_DECORATOR.fullmatch(text(decorator)) for decorator in _decorators(definition))


def _is_in_decorator(node: Node | None) -> bool:
    while node and node.type != "decorator":
        node = node.parent
    return node is not None


def _does_nothing(statement: Node) -> bool:
    if statement.type != "expression_statement":
        return statement.type == "pass_statement"
    value = children(statement)[0]
    if len(children(statement)) > 1:
        return False
    if value.type in STRINGS:
        return not any(node.type == "interpolation" for node in walk(value))
    return value.type == "ellipsis"


def _code(function: Node) -> list[Node]:
    return [statement for statement in children(field(function, "body")) if not _does_nothing(statement)]


def _returns_nothing_at_once(function: Function) -> bool:
    code = _code(function.node)
    return len(code) == 1 and text(code[0]).split() in ([b"return"], [b"return", b"None"])


def _is_empty_generator(function: Function) -> bool:
    code = b";".join(text(statement) for statement in _code(function.node))
    return re.fullmatch(rb"return;yield|yield from (\(\)|\[\])", code) is not None


def _imports(statement: Node) -> list[Import]:
    """The origin is "module" or "module:name"."""
    module = b"__future__" if statement.type == "future_import_statement" else text(field(statement, "module_name"))
    entries = []
    for node in fields(statement, "name"):
        name = text(field(node, "name") or node)
        entries.append(Import(text(field(node, "alias")) or name, module + b":" + name if module else name))
    return entries


def _is_from_typing(entry: Import) -> bool:
    return entry.origin.partition(b":")[0] in TYPING_MODULES or entry.origin == b"collections:abc"


def _keeps_brackets(node: Node) -> bool:
    """The grammar ranks a few operators otherwise than Python does. Around those, brackets count."""
    inner, outer = children(node)[0], node.parent
    if {text(field(inner, "operator")), text(field(outer, "operator"))} == {b"&", b"^"}:
        return True
    if inner.type == "named_expression":
        return kind(outer) in ("conditional_expression", "interpolation")
    return "await" in (inner.type, kind(outer)) and b"**" in (text(field(n, "operator")) for n in (inner, outer))


def _evaluate(literal: bytes) -> object:
    try:
        with warnings.catch_warnings(action="ignore"):  # of escapes such as "\d"
            return ast.literal_eval(literal.decode())
    except (SyntaxError, ValueError):
        return None


def _literal(number: bytes) -> bytes:
    if number.isdigit() and not number.startswith(b"00"):
        return number
    value = _evaluate(number) if len(number) < 100 else None
    return number if value is None else repr(value).encode()


def _string_parts(node: Node) -> list[Part]:
    """The value of a string, however it is quoted and split."""
    parts: list[Part] = []
    pending = []
    tag = b"\0str "
    for string in children(node) if node.type == "concatenated_string" else [node]:
        start, *pieces, end = children(string)
        prefix = text(start).rstrip(b"\"'").lower()
        if b"b" in prefix or b"t" in prefix:
            tag = b"\0bytes " if b"b" in prefix else b"\0template "
        if b"f" not in prefix and b"t" not in prefix:
            pending.append(_string_value(text(string)))
            continue
        for piece in pieces:
            if piece.type == "interpolation":
                parts += [tag + b"".join(pending), *_interpolation_parts(piece)]
                pending = []
            else:
                content = text(piece).replace(b"{{", b"{").replace(b"}}", b"}")
                opening = b"r" + text(end) if b"r" in prefix else text(end)
                # The space keeps a last backslash or quote away from the closing quote.
                pending.append(_string_value(opening + content + b" " + text(end))[:-1])
    return group("string", [*parts, tag + b"".join(pending)])


def _string_value(literal: bytes) -> bytes:
    value = _evaluate(literal)
    if isinstance(value, str):
        return value.encode(errors="surrogatepass")
    return value if isinstance(value, bytes) else b"\xff" + literal


def _interpolation_parts(node: Node) -> list[Part]:
    if has_child(node, "="):  # it prints its own source
        return [text(node)]
    return [*fields(node, "expression"), text(field(node, "type_conversion")), text(field(node, "format_specifier"))]


def _is_test(node: Node) -> bool:
    if node.type != "function_definition" or not text(field(node, "name")).startswith(b"test"):
        return False
    return not any(_last_name(decorator) == b"fixture" for decorator in _decorators(node))


def _asserts(test: Node) -> bool:
    for node in walk(fields(test, "body")[0]):
        if node.type == "call" and text(field(node, "function")).startswith(b"self.assert"):
            if not all(_is_constant(argument) for argument in children(field(node, "arguments"))):
                return True
        elif node.type in ("call", "raise_statement") or (
            node.type == "assert_statement" and not _is_constant(children(node)[0])
        ):
            return True
    return False


def _is_constant(expression: Node) -> bool:
    return not any(node.type == "identifier" for node in walk(expression))
