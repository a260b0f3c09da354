"""The tests of a Python file, and the code that they share."""

import re

from tree_sitter import Node

from agentops.evidence.syntax.facts import DeclaredTest, Reach
from agentops.evidence.syntax.nodes import children, field, fields, label, text, walk
from agentops.evidence.syntax.python.inert import PythonCode
from agentops.evidence.syntax.python.nodes import (
    SCOPES,
    bases_of,
    decorator_nodes,
    decorators_of,
    definition_in,
    holds_statements,
    last_name,
)
from agentops.evidence.syntax.source import SharedCode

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


class PythonTests(PythonCode):
    def tests(self) -> list[DeclaredTest]:
        found = {}  # a later definition replaces an earlier one of the same name
        for statement, classes in self._test_definitions(self.root, []):
            function = definition_in(statement)
            name = "::".join(label(field(node, "name")) for node in [*classes, function])
            marks = [decorator for owner in classes for decorator in decorator_nodes(owner)]
            body = self.digest([*marks, statement], {node.id for node in fields(function, "name")})
            pattern, tokens = re.escape(name) + r"\[.*\]", frozenset(self.tokens([function]))
            found[name] = DeclaredTest(name, body, _asserts(function), pattern=pattern, tokens=tokens)
        return list(found.values())

    def _test_definitions(self, block: Node, classes: list[Node]) -> list[tuple[Node, list[Node]]]:
        """Each test with the classes around it. A class also has the tests of its bases in the same block."""
        found = []
        by_class: dict[bytes, dict[bytes, Node]] = {}
        for statement in walk(block, lambda node: holds_statements(node) and definition_in(node).type not in SCOPES):
            node = definition_in(statement)
            if _is_test(node):
                found.append((statement, classes))
            elif node.type == "class_definition":
                path = [*classes, node]
                methods: dict[bytes, Node] = {}
                for base in reversed(bases_of(node)):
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
            node = definition_in(part)
            if _is_test(node) or self.is_unprobed(node):
                continue
            if node.type != "class_definition":
                found += self.shared(part, self._reach(part), scope)
                continue
            name = text(field(node, "name"))
            heading = self.digest([scope, name, *decorator_nodes(node), *bases_of(node)])
            found.append(SharedCode(heading, frozenset([name]), "none"))
            members = self._shared_code(fields(node, "body")[0], scope + name + b".")
            found += [member._replace(owner=member.owner or name) for member in members]
        return found

    def _reach(self, statement: Node) -> Reach:
        node = definition_in(statement)
        if node.type == "function_definition":
            decorators = b"".join(text(decorator) for decorator in decorator_nodes(node))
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


def _is_test(node: Node) -> bool:
    if node.type != "function_definition" or not text(field(node, "name")).startswith(b"test"):
        return False
    return not any(last_name(decorator) == b"fixture" for decorator in decorators_of(node))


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
