"""Which language a file is in. A grammar is loaded when a file first needs it."""

from functools import lru_cache
from importlib import import_module
from typing import TYPE_CHECKING

from agentops.evidence.syntax.text import suffix_of

if TYPE_CHECKING:
    from agentops.evidence.syntax.source import Source

MAX_BYTES = 1_000_000
_SMALL_BYTES = 20_000
MODULES = {
    **dict.fromkeys([".py", ".pyw"], "python"),
    **dict.fromkeys([".js", ".jsx", ".mjs", ".cjs", ".ts", ".tsx", ".mts", ".cts"], "javascript"),
    ".go": "go",
    ".rs": "rust",
}


def is_code(path: str, content: bytes) -> bool:
    return bool(suffix_of(path, content))


def holds_only_types(path: str) -> bool:
    return path.lower().endswith((".pyi", ".d.ts", ".d.mts", ".d.cts"))


def parse(path: str, content: bytes) -> "Source | None":
    """None if the file has no grammar here, has syntax errors, or is too large or too deeply nested."""
    if len(content) > MAX_BYTES:
        return None
    # A validation goes through the changed files several times, so a cache of a few files would never hit.
    return (_parse_small if len(content) <= _SMALL_BYTES else _parse_large)(path, content)


def _parse(path: str, content: bytes) -> "Source | None":
    suffix = suffix_of(path, content)
    if suffix not in MODULES:
        return None
    source: Source = import_module(f"{__package__}.{MODULES[suffix]}").read(path, content)
    return source if source.is_readable() else None


_parse_small = lru_cache(maxsize=2048)(_parse)
_parse_large = lru_cache(maxsize=64)(_parse)
