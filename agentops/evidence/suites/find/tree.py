"""The files of a git tree, as finding suites needs them."""

import json
import posixpath
import re
import tomllib
from collections.abc import Iterable
from typing import Any

from agentops import paths
from agentops.git.repo import Repo

# Folders whose projects are samples or other people's.
NOT_OURS = frozenset(
    {
        *("example", "examples", "sample", "samples", "demo", "demos", "doc", "docs", "bench", "benchmarks"),
        *("vendor", "_vendor", "vendored", "third_party", "third-party", "node_modules", "site-packages"),
        *("fixture", "fixtures", "__fixtures__", "testdata", "test-data", "test_data", "templates"),
    }
)
_MEMBER_FOLDERS = ("apps", "crates", "libs", "packages", "services")
_TEST_FOLDERS = frozenset({"test", "tests", "__tests__"})


class Tree:
    def __init__(self, repo: Repo, tree: str) -> None:
        self._repo = repo
        self._tree = tree
        listed = repo.run("ls-tree", "-r", "-z", "--name-only", "--full-tree", tree)
        self.files = [paths.spell(name) for name in listed.split(b"\0") if name]
        self._files = set(self.files)
        self._texts: dict[str, str] = {}

    def __contains__(self, path: str) -> bool:
        return path in self._files

    def has_folder(self, folder: str) -> bool:
        return any(path.startswith(folder + "/") for path in self.files)

    def mentions(self, pattern: str, files: str) -> bool:
        """Whether a regular expression matches in any of the files that a glob names."""
        repo = self._repo.with_env(GIT_LITERAL_PATHSPECS="0")
        return repo.ask("grep", "-qE", "-e", pattern, self._tree, "--", f":(top,glob){files}") is not None

    def projects(self, *manifests: str) -> list[str]:
        """The folders that hold one of these files, without samples and fixtures. Each is read with one process."""
        found = [path for path in self.files if path.endswith(manifests) and posixpath.basename(path) in manifests]
        found = [path for path in found if is_ours(posixpath.dirname(path))]
        self.load(found)
        return sorted({posixpath.dirname(path) for path in found})

    def load(self, files: Iterable[str]) -> None:
        wanted = [path for path in dict.fromkeys(files) if path in self and path not in self._texts]
        if not wanted:
            return
        names = b"".join(self._tree.encode() + b":" + paths.raw(path) + b"\0" for path in wanted)
        output, at = self._repo.run("cat-file", "--batch", "-z", stdin=names), 0
        for path in wanted:
            start = output.index(b"\n", at) + 1
            header = re.fullmatch(rb"\w+ \w+ (\d+)\n", output[at:start])
            size = int(header[1]) if header else 0
            self._texts[path] = output[start : start + size].decode("utf-8-sig", "replace")
            at = start + size + 1 if header else start

    def text(self, folder: str, name: str) -> str:
        """A file's text, or "" if there is none."""
        path = join(folder, name)
        self.load([path])
        return self._texts.get(path, "")

    def toml(self, folder: str, name: str) -> dict[str, Any]:
        try:
            return tomllib.loads(self.text(folder, name))
        except (ValueError, RecursionError):
            return {}

    def json(self, folder: str, name: str) -> dict[str, Any]:
        try:
            return table(json.loads(self.text(folder, name)))
        except (ValueError, RecursionError):
            return {}


def is_ours(folder: str) -> bool:
    parts = folder.lower().split("/")
    if any(part.startswith(".") or "{{" in part for part in parts):
        return False
    # A member of a monorepo may have any name.
    if len(parts) == 2 and parts[0] in _MEMBER_FOLDERS:
        return True
    # A project below a folder of tests is something that they work on.
    return NOT_OURS.isdisjoint(parts) and _TEST_FOLDERS.isdisjoint(parts[:-1])


def join(folder: str, *names: str) -> str:
    path = posixpath.normpath(posixpath.join(folder, *names))
    return "" if path == "." else path


def is_under(path: str, folder: str) -> bool:
    return not folder or path == folder or path.startswith(folder + "/")


def under(folder: str, patterns: Iterable[str]) -> tuple[str, ...]:
    """Patterns that start at a folder, as patterns that start at the root."""
    return tuple(join(paths.literal(folder), pattern) or "**" for pattern in patterns)


def owner(path: str, folders: Iterable[str]) -> str | None:
    """The innermost of these folders that holds a path."""
    return max((folder for folder in folders if is_under(path, folder)), key=len, default=None)


def watched(folder: str, others: Iterable[str], shared: Iterable[str]) -> tuple[str, ...]:
    """A suite's paths: its folder, the folders that it depends on, and the shared files of the folders above."""
    folders = {folder, *others}
    if "" in folders:
        return ("**",)
    patterns = [paths.literal(each) for each in sorted(folders)]
    while folder:
        folder = posixpath.dirname(folder)
        patterns += under(folder, shared)
    return tuple(patterns)


def suite_name(folder: str, runner: str) -> str:
    return f"{folder}:{runner}" if folder else runner


def table(value: Any, *keys: str) -> dict[str, Any]:
    """The table at these keys of a parsed manifest, which may hold anything."""
    for key in keys:
        value = value.get(key) if isinstance(value, dict) else None
    return value if isinstance(value, dict) else {}


def strings(value: Any) -> list[str]:
    """Every string in a value of a parsed manifest."""
    if isinstance(value, dict):
        value = list(value.values())
    if isinstance(value, list):
        return [text for item in value for text in strings(item)]
    return [value] if isinstance(value, str) else []
