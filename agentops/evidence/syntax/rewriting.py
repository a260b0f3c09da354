"""Edits of a file's text at the places of its nodes."""

from collections.abc import Sequence
from typing import NamedTuple

from tree_sitter import Node


class Edit(NamedTuple):
    start: int
    end: int
    text: bytes


def insert(offset: int, addition: bytes) -> Edit:
    return Edit(offset, offset, addition)


def wrap(node: Node, opening: bytes, closing: bytes) -> list[Edit]:
    return [insert(node.start_byte, opening), insert(node.end_byte, closing)]


def apply(original: bytes, edits: Sequence[Edit]) -> bytes:
    """Insertions at one offset keep their order."""
    pieces = []
    position = 0
    for edit in sorted(edits, key=lambda edit: edit.start):
        pieces += [original[position : edit.start], edit.text]
        position = edit.end
    return b"".join([*pieces, original[position:]])
