"""A whole plan, read: its title, scope, criteria and non-goals, as one intent or as several."""

import itertools
import re
from collections.abc import Container, Iterator
from functools import cached_property
from typing import Any

import msgspec

from agentops import documents
from agentops.errors import AgentOpsError
from agentops.intents.reading import criteria, outline, parts, scope, wording
from agentops.intents.reading.found import Found
from agentops.intents.reading.outline import Node, own_role, sections, unreadable
from agentops.scrub import uncoloured

MAX_CHARACTERS = 200_000
MAX_BLOCKS = 6000
MAX_PARTS = 200
_CRITERION_CHARACTERS = 4000
_NOTES_CHARACTERS = 40_000
_BACKGROUND_CHARACTERS = 8000
_MOST_UNRELATED_LISTS = 10
_MOST_CHAPTERS = 20
_PLACEHOLDER = re.compile(r"\[(FEATURE[ _]NAME|Brief Title|initial state|specific capability[^\]]*)\]|\bTXXX\b")
_DESIGN_HEADINGS = ("technical context", "components and interfaces", "data models", "correctness properties")


class Part(msgspec.Struct, frozen=True):
    """What would be one intent. `needs` are positions in the list of parts. `ticked` counts criteria."""

    title: str
    scope: list[str]
    criteria: list[tuple[str, str | None]]
    non_goals: list[str]
    notes: str
    needs: list[int] = []
    ticked: int = 0
    line: int = 1


class Plan:
    def __init__(self, text: str, name: str) -> None:
        if len(text) > MAX_CHARACTERS:
            raise AgentOpsError(f"{name} is over the limit of {MAX_CHARACTERS:,} characters for a plan")
        text = uncoloured(text)
        self.name = name
        self._lines = text.split("\n")
        self._front, body = documents.split_front_matter(text, name, as_typed=True)
        self._root = outline.parse(body, name, len(self._lines) - body.count("\n"))
        if sum(1 for _ in self._root.descendants()) > MAX_BLOCKS:
            raise AgentOpsError(f"{name} is over the limit of {MAX_BLOCKS:,} headings, paragraphs and items")
        self._found = self._todos() or criteria.find(self._root)
        self._require_meant_as_plan()

    @property
    def depends_on(self) -> list[str]:
        return re.findall(r"[^,\s]+", " ".join(self._strings("depends_on", "depends-on")))

    def __len__(self) -> int:
        """The number of criteria in its text."""
        return len(self._found)

    @property
    def has_tasks(self) -> bool:
        return any(each.ticked is not None and each.kind == "task" for each in self._found)

    @cached_property
    def title(self) -> str:
        if given := " ".join(self._strings("title")):
            return given
        if self._title_node:
            return self._title_node.text.split("\n")[0]
        feature = re.search(r"(?im)^\s*feature:(.+)", "\n".join(self._lines))
        return feature[1].strip() if feature else " ".join(self._strings("name"))

    def whole(self) -> Part:
        groups = parts.groups_of(self._found) if self._found else []
        scopes = [scope.listed_in((self._root, group.node)) for group in groups]
        # The files of some tasks are not the scope of all.
        patterns = self._general_scope(groups)
        if all(scopes):
            patterns += itertools.chain.from_iterable(scopes)
        return Part(
            title=self.title,
            scope=list(dict.fromkeys(patterns)),
            criteria=[*self._criteria(self._found), *self._front_criteria()],
            non_goals=self._non_goals(),
            notes=_cut("\n\n".join([*self._index(groups), *self._remarks(self._root)]), _NOTES_CHARACTERS),
            ticked=sum(bool(each.ticked) for each in self._found),
        )

    def split(self) -> list[Part]:
        count = len(parts.groups_of(self._found)) if self._found else 0
        if count > MAX_PARTS:
            raise AgentOpsError(f"{self.name} has {count:,} task groups, over the limit of {MAX_PARTS}")
        if count < 2:
            return [self.whole()]
        groups = parts.divide(self._root, self._found, self.name)
        background = "\n\n".join(self._remarks(self._root, {group.node for group in groups}))
        general_scope, non_goals = self._general_scope(groups), self._non_goals()
        found = []
        for group in groups:
            own = self._criteria(group.criteria)
            if group is groups[-1]:
                own += self._front_criteria()
            notes = [
                f"This is one part of the plan {self.title or self.name}, from line {group.node.line}.",
                _cut("\n\n".join(self._remarks(group.node)), _NOTES_CHARACTERS - _BACKGROUND_CHARACTERS),
                _cut(background, _BACKGROUND_CHARACTERS),
            ]
            part = Part(
                title=self._title_of(group),
                scope=scope.listed_in((self._root, group.node)) or general_scope,
                criteria=own,
                non_goals=non_goals,
                notes="\n\n".join(filter(None, notes)),
                needs=[groups.index(other) for other in group.needs],
                ticked=sum(bool(each.ticked) for each in group.criteria),
                line=group.node.line,
            )
            found.append(part)
        return found

    def no_criteria(self) -> AgentOpsError:
        """The error for a plan in which none was found."""
        if design := self._as_design():
            return design
        for path in sections((self._root,)):
            items = [child for child in path[-1].children if child.kind == "item"]
            if items and path[-1].text:
                cause = f"no criterion was found, and a list under {wording.plain(path[-1].text)!r} is only background"
                return unreadable(self.name, items[0].line, f"{cause}; list the criteria under a heading of their own")
        last = len("\n".join(self._lines).rstrip().split("\n"))
        cause = "the text ends with no task, scenario, numbered requirement or list; add a criterion as `- TEXT`"
        return unreadable(self.name, last, cause)

    def line_of(self, position: int) -> int:
        return self._found[min(position, len(self._found) - 1)].line if self._found else 1

    def _require_meant_as_plan(self) -> None:
        for each in self._found:
            if placeholder := _PLACEHOLDER.search(re.sub(r"`[^`]*`", "", each.text)):
                raise unreadable(self.name, each.line, f"{placeholder[0]} is a template's placeholder; fill it in")
        kinds = {each.kind for each in self._found}
        is_unmarked = kinds == {"plain"} or (self.name.endswith("design.md") and kinds <= {"plain", "scenario"})
        if is_unmarked and (design := self._as_design()):
            raise design
        if kinds != {"plain"}:
            return
        unrelated = {each.path[-2]: each for each in self._found if not any(map(_is_telling, each.path[:-1]))}
        # A long document numbers its chapters too, without making tasks of them.
        chapters = {each.path[-2]: each for each in self._found if not any(map(_names_work, each.path))}
        if len(chapters) > _MOST_CHAPTERS:
            unrelated = chapters
        if len(unrelated) > _MOST_UNRELATED_LISTS:
            cause = f"lists under {len(unrelated)} headings could be criteria; put a box `[ ]` before those that are"
            raise unreadable(self.name, min(each.line for each in unrelated.values()), cause)

    def _as_design(self) -> AgentOpsError | None:
        """Kiro's design.md and spec-kit's plan.md say how, and leave the tasks and requirements to other files."""
        lines = [node.line for node in self._root.descendants() if wording.plain(node.text).lower() in _DESIGN_HEADINGS]
        if not lines and not self.name.endswith("design.md"):
            return None
        cause = "this is a design, with no tasks or requirements; give its folder, or the tasks that go with it"
        return unreadable(self.name, min(lines, default=1), cause)

    def _todos(self) -> list[Found]:
        """Cursor keeps a plan's tasks in its front matter."""
        todos = self._front.get("todos")
        if not isinstance(todos, list):
            return []
        found = []
        for todo in todos:
            if isinstance(todo, dict) and isinstance(todo.get("content"), str) and todo.get("status") != "cancelled":
                node = Node("item", todo["content"], 1, ticked=todo.get("status") == "completed")
                found.append(Found("task", (self._root, node), 1, [node.text]))
        return found

    @cached_property
    def _title_node(self) -> Node | None:
        top = self._root.children
        headings = [node for node in top if node.kind == "heading"]
        first = headings[0] if headings else None
        if first and first not in self._used:
            stands_alone = len(headings) == 1 or not wording.number_of(first.text)
            if stands_alone and not own_role((self._root, first)) and (first.level == 1 or len(headings) == 1):
                return first
        opens_with_prose = top and top[0].kind == "paragraph" and not top[0].text.lower().startswith("feature:")
        if opens_with_prose and top[0] not in self._used:
            return top[0]
        if first and not any(first in each.path for each in self._found) and not wording.role_of(first.text):
            return first
        return None

    def _title_of(self, group: parts.Group) -> str:
        """Kiro's `Requirement 3` says nothing, but the user story below it does."""
        story = next((each.text for each in group.node.children if each.kind == "paragraph"), "")
        if story and re.fullmatch(r"\D+\d+", group.title):
            return _cut(f"{group.title}: {wording.plain(story).split(': ', 1)[-1]}", 120, "…")
        return _cut(group.title, 200, "…")

    def _criteria(self, found: list[Found]) -> list[tuple[str, str | None]]:
        listed: list[tuple[str, str | None]] = []
        for each in found:
            above = [node.text for node in each.path[:-1] if node.kind == "item"]
            # OpenSpec lists under this heading what must no longer hold.
            if any(node.text.startswith("REMOVED") for node in each.path[:-1]):
                above.insert(0, "Removed, and no longer holds")
            text = ": ".join([*(wording.plain(words) for words in above), each.text]) if each.text else ""
            text = _cut(text, _CRITERION_CHARACTERS, f"… (the rest: {self.name}, line {each.line})")
            listed.append((text, each.checks[0] if each.checks else None))
            listed += [("", check) for check in each.checks[1:]]
        return listed

    def _front_criteria(self) -> list[tuple[str, str | None]]:
        stated = [(text, None) for text in self._strings("criteria")]
        return [*stated, *(("", check) for check in self._strings("check", "checks"))]

    def _general_scope(self, groups: list[parts.Group]) -> list[str]:
        inside = {group.node for group in groups if group.node is not self._root}
        stated = [each for each in self._strings("scope") if scope.is_pattern(each)]
        return scope.listed_in((self._root,), inside) + stated

    def _non_goals(self) -> list[str]:
        found = []
        for path in sections((self._root,)):
            if own_role(path) == "non_goals":
                blocks = [node for node in path[-1].descendants() if node.kind in ("item", "paragraph")]
                found += [" ".join(node.text.split()) for node in blocks if not node.text.endswith(":")]
        return [_cut(text, _CRITERION_CHARACTERS, "…") for text in found] + self._strings("non_goals", "non-goals")

    def _index(self, groups: list[parts.Group]) -> list[str]:
        """Which criteria belong together, since `Step 2: Run the test` alone says little."""
        if len(groups) < 2:
            return []
        ids, number = {}, 1
        for each in self._found:
            ids[id(each)] = f"c{number}"
            number += max(1, len(each.checks))
        lines = []
        for group in groups:
            own = [ids[id(each)] for each in group.criteria if group.node in each.path]
            lines.append(f"{own[0]} to {own[-1]}: {group.title}" if len(own) > 1 else f"{own[0]}: {group.title}")
        return ["\n".join(lines)]

    @cached_property
    def _used(self) -> set[Node]:
        return {block for each in self._found for block in each.blocks}

    def _remarks(self, node: Node, without: Container[Node] = ()) -> Iterator[str]:
        """All the text below a node that is not a criterion, a path or a non-goal."""
        for child in node.children:
            role = wording.role_of(child.text) if child.is_section else None
            if role == "non_goals" or child in without:
                continue
            if child is self._title_node:
                text = child.text.partition("\n")[2]
            elif (
                child in self._used
                or role in ("acceptance", "scope", "checks")
                or (wording.role_of(node.text) == "scope" and scope.paths_in(child))
            ):
                text = ""
            elif child.kind == "code":
                text = f"```{child.language}\n{child.text}\n```"
            else:
                text = f"- {child.text}" if child.kind == "item" else child.text
            if text:
                yield text
            yield from self._remarks(child, without)

    def _strings(self, *keys: str) -> list[str]:
        found = []
        for key in keys:
            given: Any = self._front.get(key, [])
            values = given if isinstance(given, list) else [given]
            if not all(isinstance(value, str) for value in values):
                raise AgentOpsError(f"{self.name}: {key} must be text or a list of texts; put the value in quotes")
            found += [value for value in values if value not in ("", "~", "null")]
        return found


def of_issue(body: str) -> tuple[list[str], list[str]]:
    """The criteria and the non-goals. An issue's plain lists are steps to reproduce or logs, so they do not count."""
    root = outline.parse(body[:MAX_CHARACTERS], "the issue", strict=False)
    # GitHub's forms write this for a field that was left empty.
    found = [each for each in criteria.find(root, with_checks=False) if each.text != "_No response_"]
    asked = [each for each in found if each.kind in ("acceptance", "scenario", "requirement")]
    # A list that is all ticked is usually a form's "I have searched the issues".
    open_lists = {each.path[-1].listed_at for each in found if each.ticked is False}
    to_do = [each for each in found if each.ticked is not None and each.path[-1].listed_at in open_lists]
    excluding = [path[-1] for path in sections((root,)) if own_role(path) == "non_goals"]
    non_goals = [" ".join(node.text.split()) for section in excluding for node in section.children]
    return [each.text for each in asked or to_do], [text for text in non_goals if text != "_No response_"]


def _is_telling(node: Node) -> bool:
    """Whether a heading shows that what is below it is asked for."""
    return bool(wording.number_of(node.text) or wording.role_of(node.text))


def _names_work(node: Node) -> bool:
    """`Phase 2` does, and a bare `2.1` may be any chapter."""
    word, _ = wording.number_of(node.text) or ("", "")
    return node.is_section and bool(word or wording.role_of(node.text))


def _cut(text: str, limit: int, mark: str = "\n(The plan goes on.)") -> str:
    return text if len(text) <= limit else text[:limit].rstrip() + mark
