"""Finds pytest and unittest suites."""

import configparser
import posixpath
import re
from typing import Any

from msgspec.structs import replace

from agentops import paths
from agentops.evidence.suites.find.tree import (
    NOT_OURS,
    Tree,
    is_under,
    join,
    owner,
    strings,
    suite_name,
    table,
    under,
    watched,
)
from agentops.evidence.suites.model import Suite, is_test_file

_MANIFESTS = ("pyproject.toml", "setup.py", "setup.cfg", "pytest.ini", "tox.ini", "requirements.txt", "manage.py")
_SHARED = (*_MANIFESTS, "*.py", "*.lock", "requirements*", ".python-version")
_PYTEST_FILES = ("test_*.py", "*_test.py")
_UNITTEST_FILES = ("test*.py", "*_test.py")
_PACKAGE_NAMES = ("demo", "example", "sample", "bench", "doc", "templates")
_SAMPLED_FILES = 200


def find(tree: Tree) -> list[Suite]:
    if not any(path.endswith(".py") for path in tree.files):
        return []
    projects = sorted({"", *tree.projects(*_MANIFESTS)})
    folders: list[str] = []
    for folder in projects:
        parent = owner(folder, folders)
        if parent is None or not _belongs_to(tree, folder, parent):
            folders.append(folder)
    suites = []
    for folder in folders:
        nested = [each for each in folders if each != folder and is_under(each, folder)]
        suite = _suite_with_tests(tree, folder, nested)
        if suite:
            suites.append(replace(suite, paths=watched(folder, _dependencies(tree, folder, projects), _SHARED)))
    return suites


def suite_in(tree: Tree, folder: str, runner: str, nested: list[str]) -> Suite:
    settings = _pytest_settings(tree, folder) or {}
    usual = _PYTEST_FILES if runner == "pytest" else _UNITTEST_FILES
    names = _words(settings.get("python_files")) or usual
    places = _test_paths(tree, folder)
    tests = [place for place in places if place.endswith(".py")]
    tests += [f"{place}/**/{name}" for place in places or ["."] for name in names]
    excluded = list(nested)
    if not places:
        # The project's own package may be called `demo`.
        packages = {name for name in _PACKAGE_NAMES if join(folder, name, "__init__.py") in tree}
        excluded += [join(folder, name) for name in sorted(NOT_OURS - packages)]
    return Suite(
        name=suite_name(folder, runner),
        runner=runner,
        folder=folder,
        paths=watched(folder, (), _SHARED),
        timeout=0,
        tests=under(folder, tests),
        excluded=tuple(excluded),
    )


def _belongs_to(tree: Tree, folder: str, parent: str) -> bool:
    """Whether the tests of a folder with a manifest are run from the project above it."""
    if any(is_under(folder, join(parent, place)) for place in _test_paths(tree, parent)):
        return _pytest_settings(tree, folder) is None
    if _pytest_settings(tree, folder) is not None:
        return False
    # A folder of tests, or a package that is imported from above, may list requirements of its own.
    is_package = join(folder, "__init__.py") in tree and join(folder, "manage.py") not in tree
    return is_package or posixpath.basename(folder) in ("test", "tests")


def _suite_with_tests(tree: Tree, folder: str, nested: list[str]) -> Suite | None:
    with_pytest = suite_in(tree, folder, "pytest", nested)
    with_unittest = suite_in(tree, folder, "unittest", nested)
    if _pytest_settings(tree, folder) is not None:
        return with_pytest
    # With no settings, the name of each file that matters here holds this word.
    sources = [path for path in tree.files if "test" in path and path.endswith(".py") and is_under(path, folder)]
    pytest_files = [path for path in sources if is_test_file(with_pytest, path)]
    if pytest_files and _mentions_pytest(tree, folder, sources):
        return with_pytest
    sample = [path for path in sources if is_test_file(with_unittest, path)][:_SAMPLED_FILES]
    tree.load(sample)
    plain = r"(?m)^(import pytest|from pytest|(async )?def test|class Test\w*(\(\))?:)"
    if any(re.search(plain, tree.text("", path)) for path in sample if path in pytest_files):
        return with_pytest
    if any(re.search(r"(?m)^class \w+\(.*TestCase", tree.text("", path)) for path in sample):
        return with_unittest
    return with_pytest if pytest_files else None


def _mentions_pytest(tree: Tree, folder: str, sources: list[str]) -> bool:
    if any(path in sources for path in (join(folder, "conftest.py"), join(folder, "tests/conftest.py"))):
        return True
    listed = paths.Patterns(under(folder, (*_MANIFESTS, "*requirements*.txt", "requirements/*", "Pipfile")))
    return any(re.search(r"\bpytest\b", tree.text("", path)) for path in tree.files if path in listed)


def _pytest_settings(tree: Tree, folder: str) -> dict[str, Any] | None:
    """From the first file that pytest would take."""
    for name in ("pytest.toml", ".pytest.toml"):
        if join(folder, name) in tree:
            return table(tree.toml(folder, name), "pytest")
    for name in ("pytest.ini", ".pytest.ini"):
        if join(folder, name) in tree:
            return _section(tree.text(folder, name), "pytest") or {}
    tools = table(tree.toml(folder, "pyproject.toml"), "tool")
    if "pytest" in tools:
        return table(tools, "pytest", "ini_options") or table(tools, "pytest")
    in_tox = _section(tree.text(folder, "tox.ini"), "pytest")
    return _section(tree.text(folder, "setup.cfg"), "tool:pytest") if in_tox is None else in_tox


def _section(text: str, name: str) -> dict[str, Any] | None:
    parser = configparser.ConfigParser(interpolation=None, strict=False)
    try:
        parser.read_string(text)
    except configparser.Error:
        return None
    return dict(parser[name]) if name in parser else None


def _test_paths(tree: Tree, folder: str) -> list[str]:
    return _words((_pytest_settings(tree, folder) or {}).get("testpaths"))


def _words(value: Any) -> list[str]:
    return [word for text in strings(value) for word in text.split()]


def _dependencies(tree: Tree, folder: str, projects: list[str]) -> set[str]:
    """The other projects whose name or folder a project's manifests mention, and theirs."""
    found, waiting = {folder}, [folder]
    while waiting and folder:
        current = waiting.pop()
        text = " ".join(tree.text(current, name) for name in _MANIFESTS)
        words = set(re.findall(r"[a-z0-9-]+", _normal(text)))
        for other in set(projects) - found - {""}:
            name = table(tree.toml(other, "pyproject.toml"), "project").get("name", "")
            if words & {_normal(str(name)), _normal(posixpath.basename(other))}:
                found.add(other)
                waiting.append(other)
    return found


def _normal(name: str) -> str:
    return re.sub(r"[-_.]+", "-", name.lower())
