"""Tells the annotations, imports and aliases that serve only type checkers from those that a program reads."""

import builtins
import re
from functools import cached_property
from pathlib import PurePosixPath

from tree_sitter import Node

from agentops.evidence.syntax.nodes import children, field, kind, text, walk
from agentops.evidence.syntax.python.nodes import (
    IMPORTS,
    SCOPES,
    bases_of,
    code_in,
    decorators_of,
    definition_in,
    holds_statements,
    imports_of,
    last_name,
)
from agentops.evidence.syntax.source import (
    Import,
    Source,
)

TYPING_MODULES = (b"typing", b"typing_extensions", b"collections.abc")
# Any other decorator may read annotations.
PLAIN_DECORATOR = re.compile(
    rb"(\w+\.)*(staticmethod|classmethod|property|setter|getter|deleter|abstractmethod|overload|override|final|wraps"
    rb"|lru_cache|cache|cached_property|total_ordering|(async)?contextmanager|deprecated|runtime_checkable|fixture"
    rb"|mark\.\w+|patch\.object|mock\.patch|skip(If|Unless)?|option|argument|pass_context|pass_obj)|patch|click\.\w+"
)
READS_ANNOTATIONS = re.compile(rb"\b(fastapi|typer|pydantic|singledispatch|get_type_hints|__annotations__)\b")


class PythonTypes(Source):
    _names_at_run_time: set[bytes] | None = None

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
            bases = [field(base, "value") or base for base in bases_of(node)]
            has_plain_bases = all(last_name(base) in names or self._is_plain_typing_base(base) for base in bases)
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
        statements = (node for node in walk(self.root, holds_statements) if node.type in IMPORTS)
        entries = (entry for node in statements for entry in imports_of(node))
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
        node = definition_in(statement)
        match node.type:
            case "if_statement":
                is_guard = self._typing_name(field(node, "condition")) == b"TYPE_CHECKING"
                return is_guard and not field(node, "alternative")
            case "function_definition":
                return any(self._typing_name(decorator) == b"overload" for decorator in decorators_of(node))
            case "class_definition":
                bases = [self._typing_name(field(base, "value") or base) for base in bases_of(node)]
                methods = [definition_in(member) for member in children(field(node, "body"))]
                has_code = any(code_in(method) for method in methods if method.type == "function_definition")
                is_type = b"Protocol" in bases and not has_code and not decorators_of(node)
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


def _has_plain_decorators(definition: Node) -> bool:
    return all(PLAIN_DECORATOR.fullmatch(text(decorator)) for decorator in decorators_of(definition))


def _is_from_typing(entry: Import) -> bool:
    return entry.origin.partition(b":")[0] in TYPING_MODULES or entry.origin == b"collections:abc"
