"""Repository paths as text, and git's glob patterns over them.

A path is any bytes, but JSON and SQLite take only Unicode. So inside the product a path is its
*spelling*: UTF-8 as it is, a backslash doubled, and any other byte as `\\xNN`.
"""

import functools
import os
import re
from collections.abc import Iterable

_CLASSES = {
    b"alnum": rb"a-zA-Z0-9",
    b"alpha": rb"a-zA-Z",
    b"digit": rb"0-9",
    b"lower": rb"a-z",
    b"space": rb"\s",
    b"upper": rb"A-Z",
    b"xdigit": rb"0-9a-fA-F",
}
_GLOB_TOKEN = rb"(?s)(?<![^/])\*\*+(?:/|\Z)|\*+|\[[!^]?+\]?+(?:\[:\w+:\]|\\.|[^\]])*+\]|\\?."
_BRACKET_ITEM = rb"(?s)\[:(\w+):\]|\\?(.)(?:-\\?(.))?"


def spell(raw: bytes) -> str:
    return raw.replace(b"\\", b"\\\\").decode("utf-8", "backslashreplace")


def raw(path: str) -> bytes:
    """The bytes that `spell` was given."""
    if "\\" not in path:
        return path.encode()
    return re.sub(rb"\\(?:\\|x([0-9a-f]{2}))", lambda m: bytes([int(m[1], 16)]) if m[1] else b"\\", path.encode())


def native(path: str) -> str:
    """The path as the operating system and command lines take it."""
    return os.fsdecode(raw(path))


def from_native(name: str) -> str:
    return spell(os.fsencode(name))


def literal(path: str) -> str:
    """A pattern that matches this path and nothing beside it."""
    return spell(re.sub(rb"[*?\[\\]", rb"\\\g<0>", raw(path)))


def pattern_problem(pattern: str) -> str | None:
    """Why a pattern could never match, if so."""
    if not pattern.strip():
        return "a path pattern is empty"
    if pattern.startswith("/") or ".." in pattern.split("/"):
        return f"path pattern {pattern!r} must be relative to the repository root, without '..'"
    return None


class Patterns:
    """Glob pathspecs from the repository root. A plain folder name means everything under it."""

    def __init__(self, patterns: Iterable[str]) -> None:
        cleaned = {os.path.normpath(pattern) for pattern in patterns}
        self._everything = bool(cleaned & {".", "**"})
        self._plain = {raw(pattern) for pattern in cleaned}
        self._globs = tuple(sorted(pattern for pattern in self._plain if not set(b"*?[\\").isdisjoint(pattern)))

    def __contains__(self, path: object) -> bool:
        if self._everything or not self._plain or not isinstance(path, str):
            return self._everything
        name = folder = raw(path)
        while folder:
            if folder in self._plain:
                return True
            folder = folder.rpartition(b"/")[0]
        return bool(self._globs and _compile(self._globs).fullmatch(name))


@functools.lru_cache(maxsize=256)
def _compile(globs: tuple[bytes, ...]) -> re.Pattern[bytes]:
    return re.compile(b"|".join(re.sub(_GLOB_TOKEN, _translate, glob) for glob in globs), re.DOTALL)


def _translate(found: re.Match[bytes]) -> bytes:
    token = found[0]
    if token.startswith(b"*"):
        if token.endswith(b"/"):
            return rb"(?:.*/)?"
        whole_part = found.string[: found.start()][-1:] in (b"", b"/") and found.end() == len(found.string)
        return rb".*" if whole_part and len(token) > 1 else rb"[^/]*"
    if token == b"?":
        return rb"[^/]"
    if token == b"[":
        return rb"(?!)"  # git gives up on a bracket that never closes
    if token.startswith(b"["):
        return _bracket(token[1:-1])
    return re.escape(token[-1:])


def _bracket(inside: bytes) -> bytes:
    negated = inside[:1] in (b"!", b"^")
    members = b""
    for name, low, high in re.findall(_BRACKET_ITEM, inside[negated:]):
        if name:
            members += _CLASSES.get(name, b"/")
        else:
            members += re.escape(low) + (b"-" + re.escape(high) if high > low else b"")
    return b"(?!/)[" + (b"^" if negated else b"") + members + b"]"
