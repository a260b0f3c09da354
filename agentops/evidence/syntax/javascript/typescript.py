"""Where TypeScript differs from JavaScript."""

import re
from collections.abc import Sequence
from functools import cached_property

from tree_sitter import Node

from agentops.evidence.syntax.javascript.nodes import CLASSES
from agentops.evidence.syntax.javascript.probes import JavaScriptProbes
from agentops.evidence.syntax.javascript.tests import JavaScriptTests
from agentops.evidence.syntax.nodes import children, field, has_child, text, walk
from agentops.evidence.syntax.rewriting import Edit, insert
from agentops.evidence.syntax.source import Import, Part, group
from agentops.evidence.syntax.text import shebang


class TypeScript(JavaScriptProbes, JavaScriptTests):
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


def _is_decorated(annotation: Node) -> bool:
    """Whether an annotation is part of a member's signature in a class that uses decorators."""
    node = annotation.parent
    while node and node.type not in CLASSES:
        if node.type == "statement_block":
            return False
        node = node.parent
    if not node:
        return False
    members = filter(None, [node, *children(field(node, "body")), node.parent])
    return any(member.type == "decorator" or has_child(member, "decorator") for member in members)
