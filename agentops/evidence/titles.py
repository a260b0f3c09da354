"""What the title of an intent claims. Only English is read: a title in another language claims nothing."""

import re
from pathlib import PurePosixPath

_SPEAKS_OF_PROSE = re.compile(r"(?i)\b(typos?|spelling|grammar|wording|readme|changelog|docstrings?|documentation)\b")
_SPEAKS_OF_UPKEEP = re.compile(
    r"""(?ix) \b (?: spell | lint | ruff | mypy | pyright | flak | warning | deprecat | coverage | hint | annot | typing
                  | test | skip | quot | comment | indent | whitespace | instruction | tutorial | licen[cs]e | packag )
        | \b (?: import | spec | ci | type | helper | \w*doc | icon | example | link | name | naming | style | line
               | format(?:ting)? | badge | guide | faq | heading | section | markdown | version | release | build
               | install | usage | description | sentence | note ) s? \b"""
)
_SPEAKS_OF_A_DEFECT = re.compile(r"(?i)\b(crash|bug\b|hang|leak|overflow|injection|deadlock|off.by.one)")
_FIXES = re.compile(r"(?i)(fix|implement|support|handle|prevent|reject)(es|s|ed|ing)?\b")
_ADDS = re.compile(r"(?i)(add|allow|return|raise|enable|stop)(s|ed|ing)?\b")
# A refactor may well "handle errors in one place" or "return early". It fixes nothing, and adds no feature.
_NEVER_A_REFACTOR = re.compile(r"(?i)(fix(es|ed|ing)?|feat|implement(s|ed|ing)?)\b")
_REFACTORS = re.compile(r"(?i)(refactor|extract|rename|move|split|inline|simplify|tidy|clean|remove (dead|unused))")


def speaks_of_refactoring(title: str) -> bool:
    return bool(_REFACTORS.match(title))


def claims_a_change(title: str) -> bool:
    """With no kind given, a title such as "Add refunds" still says that behaviour changes."""
    return bool(_FIXES.match(title) or _ADDS.match(title)) and not _speaks_of_upkeep(title)


def contradicts_a_refactor(title: str) -> bool:
    return bool(_NEVER_A_REFACTOR.match(title)) and not _speaks_of_upkeep(title)


def claims_a_fix(title: str) -> bool:
    return bool(_FIXES.match(title)) and not _speaks_of_upkeep(title)


def is_fix_of_prose(title: str) -> bool:
    """People write "fix: typo in the README" for docs."""
    return title.lower().startswith("fix") and bool(_SPEAKS_OF_PROSE.search(title))


def _speaks_of_upkeep(title: str) -> bool:
    """In "Fix the crash on an empty name", the word "name" is no sign of upkeep."""
    if _SPEAKS_OF_PROSE.search(title):
        return True
    if _SPEAKS_OF_A_DEFECT.search(title):
        return bool(re.search(r"(?i)\b(test|doc|example|ci)s?\b", title))
    return bool(_SPEAKS_OF_UPKEEP.search(title))


def names_file(title: str, path: str) -> bool:
    return PurePosixPath(path).stem.casefold() in re.findall(r"[\w-]+", title.casefold())
