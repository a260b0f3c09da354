"""Parses a script, and makes up for the places where the grammar differs from the shell."""

import re

import tree_sitter_bash
from tree_sitter import Language, Node, Parser


def parse(script: str) -> Node:
    source = _respelled(script).replace("\0", "").encode(errors="replace")
    return Parser(Language(tree_sitter_bash.language())).parse(source).root_node


def text_of(node: Node | None) -> str:
    return (node.text or b"").decode(errors="replace") if node else ""


def last_command(node: Node) -> Node:
    """The grammar hangs a redirection on a whole list, and the shell on its last command."""
    last = node
    if node.type == "redirected_statement":
        last = node.child_by_field_name("body") or node
    while last.type in ("list", "pipeline", "negated_command") and last.named_children:
        last = last.named_children[-1]
    return last


def redirects_in(node: Node) -> list[Node]:
    """The grammar's field `redirect` leaves out a here-string that follows a loop."""
    return [child for child in node.named_children if child.type.endswith("_redirect")]


def _respelled(script: str) -> str:
    """The same script, spelled so that the grammar reads it as the shell does."""
    if "<<" in script:
        # It loses a lone dash ahead of a here-document, and misreads one that starts with a backslash.
        return script.replace(" - <<", " '-' <<").replace("\n\\", "\n \\")
    # It ends a word at a line continuation.
    return re.sub(r"(?<=[\w-])\\\n", "", script)
