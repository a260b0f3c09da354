"""Markdown as a tree in which each block lies under the heading, label or list item that it belongs to."""

import dataclasses
import re
from collections.abc import Container, Iterator
from typing import TYPE_CHECKING, Literal

from agentops import documents
from agentops.errors import AgentOpsError
from agentops.intents.reading import wording

if TYPE_CHECKING:
    from markdown_it.token import Token

# Below Markdown's six levels: a bold line that names a step, and a bold line that names a field of one.
_STEP_LEVEL = 7
_FIELD_LEVEL = 8
_BOX = re.compile(r"\[([ xX~/-]?|✓|✔|✅)\](?:\\?\*(?=\s))?(?:\s+|(?=[^\s(:\[])|$)")
_BOLD_LINE = re.compile(r"(\*\*|__)((?:(?!\1).){1,200})\1\s*(?:\*?\(.*\)\*?)?\s*[:\uff1a]?")
_FIELD = re.compile(r"(\*\*|__)(?:(?!\1).){1,60}(?:[:\uff1a]\1|\1\s?[:\uff1a])")
_FENCE = re.compile(r"\s*(?:[-*+]\s+)?(`{3,}(?=[^`]*$)|~{3,})")
_THREE_TICKS = re.compile(r" {0,3}```(?P<language>[\w+-]*)\s*")
_HEADING_OR_BOX = re.compile(r"(?m)^(#{2,6} |\s*[-*] \[[ xX]\] )")
_PASTED_BULLET = re.compile(r"^(\s*)[•◦▪●]\s*")


@dataclasses.dataclass(eq=False)
class Node:
    """`ticked` is None unless it has a box. `listed_at` is the first line of an item's list, or of a row's table."""

    kind: Literal["heading", "label", "paragraph", "item", "row", "code"]
    text: str
    line: int
    level: int = 0
    ticked: bool | None = None
    ordered: bool = False
    listed_at: int = 0
    language: str = ""
    children: list["Node"] = dataclasses.field(default_factory=list)

    @property
    def is_section(self) -> bool:
        return self.kind in ("heading", "label")

    @property
    def has_box(self) -> bool:
        return self.ticked is not None

    @property
    def holds_box(self) -> bool:
        return self.has_box or any(each.has_box for each in self.descendants())

    def descendants(self) -> Iterator["Node"]:
        for child in self.children:
            yield child
            yield from child.descendants()


# From the root down to a node.
Path = tuple[Node, ...]


def own_role(path: Path) -> wording.Role | None:
    """What the last node's heading says of its section, whatever the headings above it say."""
    node = path[-1]
    role = wording.role_of(node.text) if node.is_section else None
    if role is None:
        return None
    is_title = len(path) == 2 and node.level == 1 and sum(each.level == 1 for each in path[0].children) == 1
    if is_title and role != "acceptance":
        return None
    # "3. Files" or "4. Future work" with boxes below it is a group of tasks like the others.
    if wording.number_of(node.text) and any(each.has_box for each in node.children):
        return role if role in ("acceptance", "checks") else None
    return role


def sections(path: Path, without: Container[Node] = ()) -> Iterator[Path]:
    """The last node, and the sections below it."""
    yield path
    for child in path[-1].children:
        if child.level and child not in without:
            yield from sections((*path, child), without)


def unreadable(name: str, line: int, cause: str) -> AgentOpsError:
    return AgentOpsError(f"{name}, line {line}: {cause}")


def parse(markdown: str, name: str, first_line: int = 1, *, strict: bool = True) -> Node:
    """With `strict`, what would hide the rest of the text is refused."""
    lines, numbers = _separated(markdown, first_line)
    tokens = documents.tokens("\n".join(lines))
    if strict:
        _require_whole(tokens, lines, numbers, name)
    builder = _Builder()
    for index, token in enumerate(tokens):
        builder.take(token, tokens[index - 1], numbers[token.map[0]] if token.map else 0)
    return builder.root


def _separated(markdown: str, first_line: int) -> tuple[list[str], list[int]]:
    """The lines with blank ones around each label, which Markdown would join to its neighbours, and their numbers."""
    lines: list[str] = []
    numbers: list[int] = []
    for number, line in enumerate(_with_longer_outer_fences(markdown.split("\n")), first_line):
        line = _PASTED_BULLET.sub(r"\1- ", line)
        if _is_label(line.rstrip()):
            added = ["", line, ""]
        elif _FIELD.match(line) and not wording.step_word(line):
            added = ["", line]
        else:
            added = [line]
        lines += added
        numbers += [number] * len(added)
    return lines, numbers


def _with_longer_outer_fences(lines: list[str]) -> list[str]:
    """Agents quote Markdown that has code blocks of its own in the same three ticks, which would end it early."""
    lines, opened = list(lines), list[int]()
    for index, line in enumerate(lines):
        fence = _THREE_TICKS.fullmatch(line)
        if not fence:
            continue
        if opened and not fence["language"]:
            start = opened.pop()
            if not opened and any(_THREE_TICKS.fullmatch(each) for each in lines[start + 1 : index]):
                lines[start] = lines[start].replace("```", "````")
                lines[index] = line.replace("```", "````")
        elif opened or fence["language"] in ("markdown", "md"):
            opened.append(index)
    return lines


def _is_label(line: str) -> bool:
    """A line that stands for a heading: all bold, or a known name such as `Acceptance criteria:`."""
    if not line or len(line) > 240 or line[0].isspace() or wording.step_word(line):
        return False
    if _BOLD_LINE.fullmatch(line):
        return True
    if not line[0].isalpha():
        return False
    role = wording.role_of(line)
    return role == "acceptance" or (role is not None and line.endswith((":", "\uff1a")))


def _require_whole(tokens: list["Token"], lines: list[str], numbers: list[int], name: str) -> None:
    in_code = set[int]()
    for token in tokens:
        if token.type == "fence" and token.map:
            start, end = token.map
            in_code.update(range(start, end))
            runs_to_the_end = not any(line.strip() for line in lines[end:])
            is_closed = end - start > 1 and _FENCE.match(lines[end - 1].lstrip("> "))
            if runs_to_the_end and not is_closed and _HEADING_OR_BOX.search(token.content):
                raise unreadable(name, numbers[start], "this code block is never closed, and hides the rest")
            another = re.search(rf"(?m)^{token.markup}[a-z]+$", token.content)
            if another and _HEADING_OR_BOX.search(token.content, 0, another.start()):
                cause = "this code block runs on into another; close it, or give the outer block four ticks"
                raise unreadable(name, numbers[start], cause)
        elif token.type == "html_block" and token.map and token.content.count("<!--") > token.content.count("-->"):
            raise unreadable(name, numbers[token.map[0]], "this comment is never closed, and hides the rest")
    for index, line in enumerate(lines):
        if line.startswith("<<<<<<< ") and index not in in_code:
            raise unreadable(name, numbers[index], "this is an unresolved merge conflict")


class _Builder:
    def __init__(self) -> None:
        self.root = Node("heading", "", 1)
        self._sections = [self.root]
        self._items: list[Node] = []
        self._lists: list[tuple[bool, int]] = []
        self._row: Node | None = None
        self._table_line = 0

    def take(self, token: "Token", previous: "Token", line: int) -> None:
        match token.type:
            case "bullet_list_open" | "ordered_list_open":
                self._lists.append((token.type == "ordered_list_open", line))
            case "bullet_list_close" | "ordered_list_close":
                self._lists.pop()
            case "list_item_open":
                ordered, listed_at = self._lists[-1]
                self._items.append(Node("item", "", line, ordered=ordered, listed_at=listed_at))
            case "list_item_close":
                self._add_item(self._items.pop())
            case "table_open":
                self._table_line = line
            case "tr_open" if line > self._table_line:
                self._row = Node("row", "", line, listed_at=self._table_line)
            case "tr_close" if self._row:
                self._add(_with_box(self._row))
                self._row = None
            case "inline":
                self._text(token.content.strip(), previous, line)
            case "fence" | "code_block":
                self._add(Node("code", token.content.strip("\n"), line, language=token.info.strip().lower()))
            case "html_block" if text := documents.without_html(token.content):
                self._add(Node("paragraph", text, line))
            case "hr" if not self._items:
                self._close(_STEP_LEVEL)

    def _text(self, text: str, opener: "Token", line: int) -> None:
        text = re.sub(r"(?s) ?(?<!`)<!--(?:(?!<!--).)*?-->", "", text).strip()
        if opener.type in ("th_open", "td_open"):
            if self._row and text:
                self._row.text = f"{self._row.text} | {text}" if self._row.text else text
        elif self._items and not self._items[-1].text and not self._items[-1].children:
            self._items[-1].text = text
        elif self._items:
            self._add(Node("paragraph", text, line))
        elif opener.type == "heading_open" and "\n" not in text:
            self._open(_with_box(Node("heading", text, line, int(opener.tag[1]))))
        elif "\n" not in text and _is_label(text):
            names_a_step = wording.number_of(text) or wording.opens_scenario(text)
            self._open(Node("label", text, line, _STEP_LEVEL if names_a_step else _FIELD_LEVEL))
        else:
            if _FIELD.match(text) and not wording.step_word(text):
                self._close(_FIELD_LEVEL)
            self._add(Node("paragraph", text, line))

    def _add_item(self, item: Node) -> None:
        _with_box(item)
        if not item.text and not item.children:
            return
        if self._items or not item.has_box:
            self._add(item)
        elif _BOLD_LINE.fullmatch(item.text) or (item.text.startswith("**") and wording.is_task(item.text)):
            # Agents write a step as a bold box, and what belongs to it below, without indenting it.
            item.level = _STEP_LEVEL
            in_acceptance = self._sections[-1].kind == "label" and not self._follows_plain_items()
            if in_acceptance and not wording.is_task(item.text):
                self._add(item)
            else:
                self._open(item)
        else:
            # Markdown makes one list of a field's items and the boxes after them.
            if self._sections[-1].kind == "label" and self._follows_plain_items():
                self._close(_FIELD_LEVEL)
            if self._sections[-1].kind == "item":
                self._sections.pop()
            self._add(item)

    def _follows_plain_items(self) -> bool:
        before = self._sections[-1].children
        return bool(before) and before[-1].kind == "item" and not before[-1].has_box

    def _add(self, node: Node) -> None:
        owner = self._items[-1] if self._items else self._sections[-1]
        owner.children.append(node)

    def _open(self, section: Node) -> None:
        self._close(section.level)
        self._add(section)
        self._sections.append(section)

    def _close(self, level: int) -> None:
        while self._sections[-1].level >= level:
            self._sections.pop()


def _with_box(node: Node) -> Node:
    if box := _BOX.match(node.text):
        node.ticked = box[1] in ("x", "X", "✓", "✔", "✅")
        node.text = node.text[box.end() :].lstrip("| ")
    return node
