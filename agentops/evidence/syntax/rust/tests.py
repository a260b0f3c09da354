"""The tests of a Rust file, the code that they share, and how to put those of another version in their place."""

import re

from tree_sitter import Node

from agentops.evidence.syntax.facts import DeclaredTest
from agentops.evidence.syntax.nodes import children, field, fields, label, text, walk
from agentops.evidence.syntax.rewriting import Edit, apply, insert
from agentops.evidence.syntax.rust.inert import RustCode
from agentops.evidence.syntax.rust.nodes import TEST, Item, items_in, test_items_in, used_paths
from agentops.evidence.syntax.source import (
    SharedCode,
)
from agentops.evidence.syntax.text import saved_like


class RustTests(RustCode):
    def with_tests_of(self, donor: RustCode) -> bytes:
        incoming = {path: test_items_in(container) for path, container in donor._containers()}
        edits = []
        for path, container in self._containers():
            pending = [(donor._key(item), donor.text[slice(*item.span())]) for item in incoming.pop(path, [])]
            for item in test_items_in(container):  # a namesake takes its place, since the order of macros matters
                namesakes = [entry for entry in pending if entry[0] == self._key(item)]
                edits.append(Edit(*item.span(), namesakes[0][1] if namesakes else b""))
                if namesakes:
                    pending.remove(namesakes[0])
            end = container.end_byte - 1 if path else len(self.text)
            edits += [insert(end, b"\n" + code + b"\n") for _, code in pending]
        edited = apply(self.text, edits)
        return self.content if edited == self.text else saved_like(self.content, edited)

    def _module_items(self) -> list[tuple[str, Item, bool]]:
        """Each item with its module's path, and whether it is compiled only for tests."""
        found = []
        is_test_file = self._is_in_tests_folder or self.path.endswith(("tests.rs", "test.rs"))
        modules = [("", self.root, is_test_file)]
        for prefix, container, is_for_tests in modules:
            for item in items_in(container):
                found.append((prefix, item, is_for_tests or item.is_for_tests()))
                if item.node.type == "mod_item":
                    inner = f"{prefix}{label(field(item.node, 'name'))}::"
                    modules += [(inner, body, found[-1][2]) for body in fields(item.node, "body")]
        return found

    def tests(self) -> list[DeclaredTest]:
        found = []
        for prefix, item, _ in self._module_items():
            if item.node.type != "function_item" or not item.has(TEST):
                continue
            name = prefix + label(field(item.node, "name"))
            body = self.digest([*item.attributes, item.node], {node.id for node in fields(item.node, "name")})
            has_cases = bool(children(field(item.node, "parameters")))
            pattern = f"(.*::)?{re.escape(name)}(::.*)?" if has_cases else f"(.*::)?{re.escape(name)}"
            tokens = frozenset(self.tokens([item.node]))
            found.append(DeclaredTest(name, body, _asserts(item.node), has_cases, pattern, tokens))
        return found

    def used_names(self) -> set[bytes]:
        items = [item.node for _, item, is_for_tests in self._module_items() if is_for_tests]
        return {text(n) for item in items for n in walk(item) if n.type in ("identifier", "type_identifier")}

    def shared_code(self) -> list[SharedCode]:
        found = []
        for prefix, item, is_for_tests in self._module_items():
            node, owner = item.node, prefix.encode()
            if not is_for_tests or item.has(TEST):
                continue
            if node.type == "mod_item" and field(node, "body"):
                path = owner + text(field(node, "name")) + b"::"
                found.append(SharedCode(self.digest([path, *item.attributes]), frozenset([path]), "none", owner))
            elif node.type == "use_declaration":
                for path in used_paths(field(node, "argument")):
                    name = re.split(rb"::| ", path)[-1]
                    code = self.digest([owner, *item.attributes, path])
                    found.append(SharedCode(code, frozenset([name]), "none", owner))
            else:
                names = frozenset(self.defined_names(node))
                code = self.digest([owner, *item.attributes, node])
                found.append(SharedCode(code, names, "file" if node.type == "inner_attribute_item" else "none", owner))
        return found


def _asserts(test: Node) -> bool:
    for node in walk(fields(test, "body")[0]):
        if node.type in ("call_expression", "try_expression"):
            return True
        if node.type == "macro_invocation":
            has_names = any(inner.type == "identifier" for inner in walk(children(node)[-1]))
            if has_names or not text(node).startswith((b"assert", b"print")):
                return True
    return False
