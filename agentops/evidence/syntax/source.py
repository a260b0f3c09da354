"""A parsed file: what all languages share.

Each language says in `parts` what a node comes down to once all that is inert is left out. Comparing code is then
comparing tokens.
"""

import re
from abc import ABC, abstractmethod
from collections.abc import Collection, Iterable, Iterator, Sequence
from functools import cached_property
from importlib.resources import files
from typing import NamedTuple

from tree_sitter import Language, Node, Parser

from agentops.evidence.syntax.facts import DeclaredTest, How, Probe, Reach
from agentops.evidence.syntax.nodes import text, walk
from agentops.evidence.syntax.rewriting import Edit, apply
from agentops.evidence.syntax.text import digest, normalized, saved_like, with_lost_lines

MAX_DEPTH = 400
SWITCH = b"\0switch\0"  # in an edit: true in the broken file and false in its control
IMPORT = b"\0import "  # starts the token for one imported name

# Statements that only make names from elsewhere available, or offer this file's names to others.
_WIRING = re.compile(
    rb"""(?sx) (?: (?:from\s\S+\s+)? import\b .* | (?:pub\S*\s)? (?:use\s.* | mod\s\w+;)
        | __all__\b [^=]* = [\s\w"',()\[\]]*
        | export\s* (?:\*[\w\s]* | \{[^}]*\}) \s* (?:from\s*\S+)? ;?
        | (?:const|let|var)\s [^=]* =\s* require\([^()]*\) [\w.]* ;?
        | (?:module\.)?exports\. (?P<name>\w+) \s*=\s* (?P=name) ;?
        | (?:module\.)?exports [\w.]* \s*=\s* (?: \{[\w\s,]*\} | require\([^()]*\) [\w.]* ) ;? )"""
)

Part = Node | bytes


class Function(NamedTuple):
    name: str
    node: Node
    body: Node
    extent: list[Node]  # with its decorators, or the declaration that names it


class Import(NamedTuple):
    name: bytes  # what it binds
    origin: bytes

    def token(self) -> bytes:
        return IMPORT + self.name + b" " + self.origin


class SharedCode(NamedTuple):
    """A piece of a test file that is not a test."""

    digest: str
    names: frozenset[bytes]  # what it binds
    reach: Reach  # which tests it affects by merely being there
    owner: bytes = b""  # the class or the group of tests that it is in


class Source(ABC):
    comment = b"//"
    booleans = (b"true", b"false")
    nothing = b""  # a value that may stand for any other, where the language has one

    def __init__(self, path: str, content: bytes, grammar: object) -> None:
        self.path = path
        self.content = content
        self.text = normalized(content)
        self.root = Parser(Language(grammar)).parse(self.text).root_node
        self._function_digests: dict[int, str] = {}

    @abstractmethod
    def parts(self, node: Node) -> Sequence[Part]:
        """The tokens and nodes that make up a node, without what is inert."""

    @abstractmethod
    def function_at(self, node: Node, is_nested: bool) -> Function | None:
        """The function that this node is, unless it counts as part of the one around it."""

    @abstractmethod
    def is_empty(self, function: Function) -> bool:
        """Whether the body does nothing, or only says that it is not implemented."""

    @abstractmethod
    def early_return(self, function: Function) -> Probe | None: ...

    @abstractmethod
    def wrong_value(self, function: Function, mark_file: str) -> Probe | None: ...

    @abstractmethod
    def defined_names(self, node: Node) -> list[bytes]:
        """The names that a statement defines."""

    @abstractmethod
    def tests(self) -> list[DeclaredTest]: ...

    @abstractmethod
    def shared_code(self) -> list[SharedCode]: ...

    def scope_name(self, node: Node) -> str:
        """What a class or the like adds to the names of the functions in it."""
        return ""

    def is_abstract(self, function: Function) -> bool:
        return False

    def is_unprobed(self, node: Node) -> bool:
        """Whether this is code that tests are not expected to reach."""
        return False

    def is_wiring(self, statement: Node) -> bool:
        return _WIRING.fullmatch(text(statement)) is not None

    def without_wiring(self) -> bytes:
        wiring = [node for node in self.root.named_children if self.is_wiring(node)]
        return apply(self.text, [Edit(node.start_byte, node.end_byte, b"") for node in wiring])

    def is_readable(self) -> bool:
        if self.root.has_error:
            return False
        level = [self.root]
        for levels_left in range(MAX_DEPTH, 0, -1):
            # A node with fewer descendants than levels are left cannot be too deep.
            level = [child for node in level if node.descendant_count > levels_left for child in node.named_children]
            if not level:
                return True
        return False

    def tokens(self, parts: Iterable[Part], without: Collection[int] = ()) -> Iterator[bytes]:
        stack = list(parts)[::-1]
        while stack:
            part = stack.pop()
            if isinstance(part, bytes):
                yield part
            elif part.id not in without:
                stack.extend(reversed(self.parts(part)))

    def digest(self, parts: Iterable[Part], without: Collection[int] = ()) -> str:
        return digest(self.tokens(parts, without))

    @cached_property
    def fingerprint(self) -> str:
        return self.digest([self.root])

    @cached_property
    def functions(self) -> list[Function]:
        found = []
        stack = [(self.root, "", False)]
        while stack:
            node, prefix, is_nested = stack.pop()
            if self.is_unprobed(node):
                continue
            function = self.function_at(node, is_nested)
            if function:
                found.append(function._replace(name=prefix + function.name))
                prefix, is_nested = f"{prefix}{function.name}.", True
            elif scope := self.scope_name(node):
                prefix = f"{prefix}{scope}."
            stack.extend((child, prefix, is_nested) for child in reversed(node.named_children))
        return found

    @cached_property
    def function_ids(self) -> set[int]:
        return {node.id for function in self.functions for node in function.extent}

    @cached_property
    def top_level_names(self) -> set[bytes]:
        return {name for node in self.root.named_children for name in self.defined_names(node)}

    def code_of(self, function: Function) -> bytes:
        return self.text[function.extent[0].start_byte : function.extent[-1].end_byte]

    def function_digest(self, function: Function) -> str:
        """A digest of the function without the named functions in it."""
        if function.node.id not in self._function_digests:
            parts = [part for node in function.extent for part in self.parts(node)]
            self._function_digests[function.node.id] = self.digest(parts, self.function_ids)
        return self._function_digests[function.node.id]

    def own_nodes(self, function: Function, boundaries: Collection[str]) -> list[Node]:
        """The nodes of the body, but not those inside the given kinds of inner function."""
        return list(walk(function.body, lambda node: node.type not in boundaries))

    def is_recursive(self, function: Function) -> bool:
        name = function.name.rpartition(".")[2].encode()
        return any(node.child_count == 0 and text(node) == name for node in walk(function.body))

    def used_names(self) -> set[bytes]:
        """The plain names that the code mentions."""
        return {text(node) for node in walk(self.root) if node.type == "identifier"}

    def probe(self, how: How, edits: Sequence[Edit], needs_mark: bool = False) -> Probe:
        edited = with_lost_lines(self.text, apply(self.text, edits), self.comment)
        broken, control = (saved_like(self.content, edited.replace(SWITCH, value)) for value in self.booleans)
        return Probe(how, broken, control, needs_mark)

    def replacement(self, how: How, edit: Edit) -> Probe:
        """A probe that puts other code in a place. Its control only gains a comment."""
        broken = with_lost_lines(self.text, apply(self.text, [edit]), self.comment)
        control = self.text + b"\n" + self.comment + b" control\n"
        return Probe(how, saved_like(self.content, broken), saved_like(self.content, control))

    def shared(self, part: Part, reach: Reach = "none", scope: bytes = b"") -> list[SharedCode]:
        """A statement or an import as shared code. The list is empty if it is inert."""
        tokens = list(self.tokens([part]))
        if not tokens:
            return []
        names = self.defined_names(part) if isinstance(part, Node) else imported_names(part)
        return [SharedCode(digest([scope, *tokens]), frozenset(names), reach)]


def group(name: str, parts: Iterable[Part]) -> list[Part]:
    return [b"\0(" + name.encode(), *parts, b"\0)"]


def with_sorted_imports(statements: Iterable[Part | Import]) -> list[Part]:
    """Each run of imports is sorted, unless it binds a name twice, for then the order decides."""
    parts: list[Part] = []
    run: list[Import] = []
    for statement in [*statements, b""]:
        if isinstance(statement, Import):
            run.append(statement)
            continue
        if run and len({entry.name for entry in run}) == len(set(run)):
            run = sorted(set(run))
        parts += [*map(Import.token, run), statement]
        run = []
    return parts[:-1]


def imported_names(token: bytes) -> list[bytes]:
    return [token.removeprefix(IMPORT).partition(b" ")[0]] if token.startswith(IMPORT) else []


def runtime(name: str) -> bytes:
    """The code that a wrong-value probe adds to a file."""
    return (files(__package__) / "runtime" / name).read_bytes()
