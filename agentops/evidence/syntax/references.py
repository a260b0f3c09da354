"""Finds uses of a deleted module or definition in Python and JavaScript. In Go and Rust the compiler does."""

import ast
import builtins
import posixpath
import re
import sys
import warnings
from collections.abc import Iterable, Iterator, Sequence, Set
from typing import NamedTuple

from agentops.evidence.syntax.languages import MODULES, parse

_MANIFESTS = ("pyproject.toml", "setup.cfg")
_ENTRY_POINT = re.compile(r"""(?m)^\s*["']?[\w.-]+["']?\s*=\s*["']?(\w[\w.]*):(\w+)["']?\s*$""")
_JS_IMPORT = re.compile(
    r"""(?mx) ^ (?: (?:import|export) \s (?P<names>[^;'"()=]*?) \s* from \s* | import \s*
                  | (?:const|let|var) \s (?P<required>[^;'"()=]*) = \s* require\( )
        ["'] (?P<module>\.[^"'\n]*) ["']"""
)
_MAY_BE_GENERATED = re.compile(r"(version_*|_pb2\w*|[._]gen(erated)?)\.\w+$|(^|/)(dist|build|generated)/")
# A module with one of these may offer names that its text does not hold.
_OFFERS_ANY_NAME = re.compile(rb"import \*|export \*|def __getattr__|globals\(\)|\.\.\.require|exports = require")


class Loss(NamedTuple):
    """A deleted file, for which `after` is None, or the `names` that a file no longer defines."""

    path: str
    module: str
    after: bytes | None
    names: frozenset[str]

    @property
    def first_word(self) -> str:
        """Of the module's own name."""
        return self.module.rpartition("/")[2].partition(".")[0].partition("-")[0]

    @property
    def words(self) -> Set[str]:
        """A file that uses what is lost holds one of these."""
        return {posixpath.basename(self.module)} - {""} if self.after is None else self.names


class _Use(NamedTuple):
    """`module` is a path without its suffix. One that is not `exact` starts at any source folder."""

    module: str
    name: str
    exact: bool
    may_be_a_name: bool = False  # as `b` in `from a import b`


def loss(path: str, before: bytes | None, after: bytes | None) -> Loss | None:
    if before is None or _language(path) not in ("python", "javascript") or _MAY_BE_GENERATED.search(path):
        return None
    old, new = parse(path, before), parse(path, after or b"")
    if not old or not new or _OFFERS_ANY_NAME.search(after or b""):
        return None
    names = frozenset(name.decode(errors="replace") for name in old.top_level_names - new.top_level_names)
    return Loss(path, _module_of(path), after, names) if names or after is None else None


def not_replaced(losses: list[Loss], files: Iterable[str]) -> list[Loss]:
    """A deleted module may still be there: as a package, with another suffix, or in another source folder."""
    deleted = {posixpath.basename(lost.module) for lost in losses if lost.after is None}
    if not deleted:
        return losses
    # A folder is a package even without an `__init__.py`.
    places = {place for path in files for place in (_without_suffixes(path), posixpath.dirname(path))}
    modules = {place for place in places if posixpath.basename(place) in deleted}
    python_names = {_short_name(module) for module in modules} | sys.stdlib_module_names

    def is_replaced(lost: Loss) -> bool:
        return lost.module in modules or (_language(lost.path) == "python" and _short_name(lost.module) in python_names)

    return [lost for lost in losses if lost.after is not None or not is_replaced(lost)]


def may_refer(path: str) -> bool:
    return _language(path) in ("python", "javascript") or posixpath.basename(path) in _MANIFESTS


def first_missing(path: str, content: bytes, losses: Sequence[Loss]) -> str | None:
    """The deleted file or definition that this file uses."""
    words = set(re.findall(r"[\w$]+", content.decode(errors="replace")))
    by_name: dict[str, list[Loss]] = {}
    for lost in losses:
        if _may_use(path, words, lost):
            by_name.setdefault(posixpath.basename(lost.module), []).append(lost)
    if not by_name:
        return None
    for use in _uses(path, content):
        for lost in by_name.get(posixpath.basename(use.module), ()):
            if _leads_to(use, lost) and (missing := _missing(path, use, lost)):
                return missing
    return None


def _missing(path: str, use: _Use, lost: Loss) -> str | None:
    if lost.after is None:
        # The package may now offer the module's function under the module's name.
        is_offered = use.may_be_a_name and posixpath.basename(use.module) in lost.names
        return None if is_offered else lost.path
    # Wherever the name still stands, it may be bound in a way that is not known here.
    is_gone = use.name in lost.names and (lost.path == path or not _holds(lost.after, use.name))
    return use.name if is_gone else None


def _may_use(path: str, words: Set[str], lost: Loss) -> bool:
    """A quick test by the words of a file, since parsing it takes long."""
    if lost.after is not None and words.isdisjoint(lost.names):
        return False
    # A package's own file can be imported by dots alone.
    is_named = lost.first_word in words or not lost.path.startswith(lost.module + ".")
    if not is_named and lost.path != path:
        return False
    return (_language(lost.path) == "javascript") == (_language(path) == "javascript")


def _leads_to(use: _Use, lost: Loss) -> bool:
    if use.module == lost.module:
        return True
    # A bare name such as `json` is more likely a library than the file `shop/json.py`.
    is_specific = "/" in use.module or lost.module == f"src/{use.module}"
    return not use.exact and is_specific and lost.module.endswith(f"/{use.module}")


def _without_suffixes(path: str) -> str:
    return re.sub(r"(\.d)?\.\w+$", "", path)


def _short_name(module: str) -> str:
    """A Python module with its package, wherever that lies."""
    return "/".join(module.split("/")[-2:]).removeprefix("src/")


def _uses(path: str, content: bytes) -> Iterator[_Use]:
    text = content.decode("utf-8-sig", "replace")
    if _language(path) == "javascript":
        return _javascript_uses(path, text)
    if _language(path) == "python":
        return _python_uses(path, text)
    return (_Use(module.replace(".", "/"), name, False) for module, name in _ENTRY_POINT.findall(text))


def _javascript_uses(path: str, text: str) -> Iterator[_Use]:
    for found in _JS_IMPORT.finditer(re.sub(r"(?ms)^/\*.*?\*/", "", text)):
        module = _module_of(posixpath.normpath(posixpath.join(posixpath.dirname(path), found["module"])))
        whole, _, listed = (found["names"] or found["required"] or "").partition("{")
        names = re.findall(r"(?:^|,)\s*([\w$]+)", listed)
        if alias := re.fullmatch(r"\*\s*as\s+([\w$]+)" if found["names"] else r"([\w$]+)", whole.strip()):
            names = re.findall(rf"(?<![\w$./]){re.escape(alias[1])}\.([\w$]+)\(", text)
        for name in names or [""]:
            yield _Use(module, name, True)


def _python_uses(path: str, text: str) -> Iterator[_Use]:
    try:
        with warnings.catch_warnings(action="ignore"):  # of escapes such as "\d"
            nodes = list(ast.walk(ast.parse(text)))
    except (SyntaxError, ValueError, RecursionError):
        return
    # An import in a `try` may be meant to fail.
    tried = {statement for node in nodes if isinstance(node, ast.Try) and node.handlers for statement in node.body}
    modules: dict[str, _Use] = {}
    for node in (each for each in nodes if each not in tried):
        if isinstance(node, ast.Import):
            modules |= {each.asname or each.name: _Use(each.name.replace(".", "/"), "", False) for each in node.names}
        elif isinstance(node, ast.ImportFrom):
            folders = path.split("/")[: -node.level] if node.level else []
            module = "/".join([*folders, *filter(None, (node.module or "").split("."))])
            for each in node.names:
                yield _Use(module, each.name, node.level > 0)
                modules[each.asname or each.name] = _Use(posixpath.join(module, each.name), "", node.level > 0, True)
    yield from modules.values()
    for node in nodes:
        if isinstance(node, ast.Attribute) and isinstance(node.value, ast.Name) and node.value.id in modules:
            yield modules[node.value.id]._replace(name=node.attr)
    yield from (_Use(_module_of(path), name, True) for name in sorted(_unbound_names(nodes)))


def _unbound_names(nodes: list[ast.AST]) -> set[str]:
    """Those that a module reads, and binds in no scope at all."""
    read, bound = set(), set(dir(builtins))
    for node in nodes:
        if isinstance(node, ast.Name) and isinstance(node.ctx, ast.Load):
            read.add(node.id)
        elif not isinstance(node, ast.Attribute | ast.Constant):
            bound.update(value.partition(".")[0] for _, value in ast.iter_fields(node) if isinstance(value, str))
    return read - bound


def _holds(content: bytes, name: str) -> bool:
    return bool(re.search(rb"(?<![\w$])%b(?![\w$])" % re.escape(name.encode()), content))


def _language(path: str) -> str:
    return MODULES.get(posixpath.splitext(path)[1], "")


def _module_of(path: str) -> str:
    """The path as an import spells it."""
    module = posixpath.splitext(path)[0] if _language(path) else path
    return re.sub(r"(^|/)(__init__|index)$", "", module)
