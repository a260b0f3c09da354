"""Whether an intent's words, or a check's command, speak of a test."""

import os
import re
from collections.abc import Collection

from agentops.evidence.suite_runs import Test

_RUNS_A_SUITE = re.compile(
    r"\b(pytest|unittest|jest|vitest|mocha|ava|tox|(npm|pnpm|yarn|go|cargo|make|run) test)\b|--test\b"
)
_KEYWORD_OPTION = re.compile(r"""\s-k[= ]?(['"])?((?(1)[^'"]*|\S*))""")
_NAMES_A_TEST_FILE = re.compile(r"\S*(test|spec)\S*\.(py|[cm]?[jt]sx?|go|rs)\b")


def names_exactly(text: str, test: Test) -> bool:
    """By its id, or in the words of its runner's command line. A file alone names nothing."""
    if not test.name:
        return False
    if _holds(text, str(test)) or _names_by_title(text, test):
        return True
    stem, suffix = os.path.splitext(test.file)
    if suffix == ".py":
        return _holds(text, f"{stem}::{test.name}".replace("/", ".").replace("::", "."))
    own_name = test.name.rpartition(" > ")[2]
    return _holds(text, own_name) and (suffix in (".go", ".rs") or _holds(text, test.file))


def _names_by_title(command: str, test: Test) -> bool:
    """JavaScript's runners select a test by its title alone, as in `--test-name-pattern=TITLE`."""
    own_name = re.escape(test.name.rpartition(" > ")[2])
    option = r"(--test-name-pattern|--testNamePattern|-t|--grep|-g|--match|-m)[= ]"
    return bool(test.name) and bool(re.search(rf"""{option}(['"]\^?{own_name}\$?['"]|{own_name}(\s|$))""", command))


def asks_for_skipped(command: str, skipped: Collection[Test], passed: Collection[Test]) -> bool:
    """Whether a command names a skipped test, or has a word after `-k` that finds only skipped tests."""
    if any(names_exactly(command, test) for test in skipped):
        return True
    expressions = [found[2] for found in _KEYWORD_OPTION.finditer(command) if not _holds(found[2], "not")]
    words = {word.lower() for each in expressions for word in re.findall(r"\w+", each)} - {"and", "or"}

    def finds(word: str, tests: Collection[Test]) -> bool:
        return any(word in str(test).lower() for test in tests)

    return any(finds(word, skipped) and not finds(word, passed) for word in words)


def selects(command: str, test: Test) -> bool:
    """Whether a command may run the test. In doubt, it may."""
    if names_exactly(command, test):
        return True
    if _holds(command, test.file):
        # `FILE::NAME` runs that test, or that class, and no other.
        chosen = re.findall(rf"{re.escape(test.file)}(::[\w:]+)?", command)
        return any(f"::{test.name}::".startswith(f"{name}::") for name in chosen)
    return bool(_RUNS_A_SUITE.search(command)) and not _NAMES_A_TEST_FILE.search(command)


def _holds(text: str, name: str) -> bool:
    return bool(name) and bool(re.search(rf"(?<!\w){re.escape(name)}(?!\w)", text))
