"""Finds the paths that a plan says its work will change."""

import re
from collections.abc import Container, Iterator

from agentops.intents.reading import wording
from agentops.intents.reading.outline import Node, Path, own_role, sections

_PATH = re.compile(r"(?=.*[/.*]|[A-Z][a-z]+file$)(?![/~-]|\.\./|.*(\.$|://))[\w.*?\[\]()/@+$ -]+")
_FILE_VERB = r"(?:[*_]*(?:[A-Za-z]+ ){0,2}[A-Za-z/]+[*_]*:[*_]* +|[*_]*\[?(?:NEW|MODIFY|DELETE)\]?[*_]* +)?"
_FILE_ACTIONS = ("add", "change", "create", "delete", "edit", "modif", "new", "remove", "test", "update")


def listed_in(path: Path, without: Container[Node] = ()) -> list[str]:
    """The paths that are listed under Scope or Files. Prose there gives none."""
    if path[-1] is path[0] and len(path) > 1:
        return []
    found = []
    for section in sections(path, without):
        if own_role(section) == "scope":
            listed = [node for inner in sections(section) if _lists_files(inner) for node in inner[-1].children]
            lines = [line for node in listed for line in node.text.split("\n")]
            all_bare = all(re.fullmatch(r"`[^`]+`.*|[a-z0-9_./*-]+|\S*[/*]\S*|\S+\.\w+", line) for line in lines)
            found += [each for node in listed for each in paths_in(node, bare_words=all_bare)]
        for node in section[-1].children:
            if node.kind in ("paragraph", "item"):
                found += _in_a_files_field(node)
    return list(dict.fromkeys(found))


def _in_a_files_field(node: Node) -> Iterator[str]:
    """`Files: a.py`, and the fields that go on with it, such as `Test: test_a.py`."""
    lists_files = False
    for field in wording.fields(node.text.replace("**", "")):
        label, _, rest = field.partition(":")
        lists_files = label.lower() in ("file", "files") or (lists_files and label.lower().startswith(_FILE_ACTIONS))
        if lists_files and rest:
            yield from paths_in(Node("item", rest.strip(), node.line))


def _lists_files(path: Path) -> bool:
    return own_role(path) in ("scope", None)


def paths_in(node: Node, *, bare_words: bool = True) -> list[str]:
    """A line gives paths only if it starts with them, after at most a word such as `Modify:`."""
    if node.is_section:
        return []
    found = []
    for line in node.text.split("\n"):
        listed = re.match(rf"{_FILE_VERB}[*_]*((?:`[^`]+`[*_]*(?: \([^()]*\))?(?:,? and |, ?| )?)+)(.*)", line.strip())
        if listed and not (node.kind == "paragraph" and re.match(r"[a-z]", listed[2])):
            quoted = re.findall(r"`([^`]+)`", re.sub(r" \([^()]*\)", "", listed[1]))
            names = [re.sub(r"(:[\d,~ -]+|#L[\dL-]+|::.*)$", "", each.strip()) for each in quoted]
            is_list = not listed[2].strip()
            found += [each for each in names if _is_path(each, word=is_list and bare_words)]
        else:
            words = re.sub(rf"^{_FILE_VERB}| +(\(.*\)|[—\u2013#-] .*)$", "", line.strip())
            names = re.split(r", *", words)
            if all(" " not in each and _is_path(each, word=bare_words) for each in names):
                found += names
    return found


def is_pattern(text: str) -> bool:
    """Of a scope in the front matter, where some tools write a sentence."""
    return " " not in text or ("/" in text and bool(_PATH.fullmatch(text)))


def _is_path(text: str, *, word: bool) -> bool:
    if text.endswith("()") or (" " in text and "/" not in text):
        return False
    return bool(_PATH.fullmatch(text) or (word and re.fullmatch(r"[\w-]+|\.", text)))
