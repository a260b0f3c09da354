"""Finds a plan's criteria: each task, scenario or numbered requirement is one.

A plan is one of three sorts, and the first that fits decides what else counts:

1. A checklist has boxes for its tasks. Its plain lists are remarks.
2. A specification has scenarios, numbered requirements or a list of acceptance criteria. So are its other lists.
3. Any other plan says what it wants in plain lists and numbered headings.
"""

import itertools
import re
from collections.abc import Iterator

from agentops.intents.reading import scenarios, wording
from agentops.intents.reading.found import Collector, Found
from agentops.intents.reading.outline import Node, Path, own_role
from agentops.intents.reading.wording import Role

_SPECIFYING = ("scenario", "requirement", "acceptance")
_NO_CRITERIA = ("ignored", "non_goals")
_LEADING_CODE = re.compile(r"(`+)(.+?)\1")


def find(root: Node, *, with_checks: bool = True) -> list[Found]:
    """In the order of the text. Without `with_checks`, no text is taken for a command."""
    finder = _Finder(with_checks, is_checklist=_has_tasks(root))
    found = finder.section((root,), None)
    if finder.is_checklist:
        found += finder.steps_before_the_boxes(root, found)
    if not finder.is_checklist and not any(each.kind in _SPECIFYING for each in found):
        finder.takes_plain_lists = True
        found = finder.section((root,), None)
    return sorted((each for each in found if each.text or each.checks), key=lambda each: each.line)


def _has_tasks(node: Node, path: Path = ()) -> bool:
    path = (*path, node)
    if own_role(path) in (*_NO_CRITERIA, "acceptance", "verification", "checks"):
        return False
    return node.has_box or any(_has_tasks(child, path) for child in node.children)


def _step_headings(path: Path) -> list[Path]:
    """The innermost headings such as `Step 2`, `Phase 2` or `2. Parser`."""
    found = []
    for child in path[-1].children:
        here = (*path, child)
        if child.kind != "heading" or own_role(here):
            continue
        number = wording.number_of(child.text)
        is_step = child.level > 1 and number and (number[0] in ("", "phase") or wording.is_task(child.text))
        if inner := _step_headings(here):
            found += inner
        elif is_step:
            found.append(here)
    return found


class _Finder:
    def __init__(self, with_checks: bool, *, is_checklist: bool) -> None:
        self.is_checklist = is_checklist
        self.takes_plain_lists = False
        self._collector = Collector(with_checks=with_checks, is_checklist=is_checklist)

    def section(self, path: Path, outer: Role | None) -> list[Found]:
        node, role = path[-1], self._role(path, outer)
        if role in _NO_CRITERIA:
            return []
        if wording.opens_scenario(node.text) and not wording.role_of(node.text) and role != "context":
            return scenarios.of_section(self._collector, path)
        blocks = [child for child in node.children if not child.is_section]
        marked = self._marked(path, blocks, role)
        below = {}
        for child in node.children:
            if child.is_section:
                # A bold line after the criteria, such as "Important:", leads to remarks about them.
                is_remark = marked and role == "acceptance" and child.kind == "label"
                below[child] = self.section((*path, child), "context" if is_remark else role)
        if role not in ("context", "scope"):
            self._complete_series(path, below)
        found = [*marked, *(each for inner in below.values() for each in inner)]
        if role == "requirements" and any(each.kind in _SPECIFYING for each in found):
            found = [each for each in found if each.kind != "plain"]
        if node.has_box and not any(each.kind == "task" for each in found):
            return [self._collector.whole("task", path)]
        if role in ("context", "scope", "checks"):
            return found
        if self._is_one_task(node, found):
            return [self._collector.whole("task", path)]
        return found + self._unmarked(path, blocks, role, found)

    def steps_before_the_boxes(self, root: Node, found: list[Found]) -> list[Found]:
        """Where the boxes only close the plan, under Testing or the like, the work is in the headings before them."""
        boxes = [each for each in found if each.kind == "task"]
        # The title may have a number of its own.
        around = [node for box in boxes for node in box.path if node.level != 1]
        if not boxes or any(wording.number_of(node.text) or wording.id_of(node.text) for node in around):
            return []
        first_line = min(box.line for box in boxes)
        counted = {node for each in found for node in each.path}
        steps = [path for path in _step_headings((root,)) if path[-1].line < first_line]
        return [self._collector.whole("task", path) for path in steps if path[-1] not in counted]

    def _role(self, path: Path, outer: Role | None) -> Role | None:
        node, role = path[-1], own_role(path)
        in_series = any(wording.number_of(each.text) for each in path[:-1])
        # Beside a task's boxes, such a field only says more about them.
        if role in ("acceptance", "verification") and self.is_checklist and in_series:
            return "context"
        if role is None and outer == "scope" and node.kind == "heading":
            return None if wording.number_of(node.text) else outer
        return role or outer

    def _is_one_task(self, node: Node, found: list[Found]) -> bool:
        """A heading such as `Task 2: Parse dates`, with only a description below it."""
        if self.is_checklist or not wording.is_task(node.text):
            return False
        has_steps = any(child.kind == "heading" and wording.number_of(child.text) for child in node.children)
        return not has_steps and all(each.kind == "plain" for each in found)

    def _complete_series(self, path: Path, below: dict[Node, list[Found]]) -> None:
        """If `Requirement 1` has criteria and `Requirement 2` seems to have none, it is written another way."""
        series = {number[0] for node, found in below.items() if found and (number := wording.number_of(node.text))}
        for node, found in below.items():
            number = wording.number_of(node.text)
            if found or not number or number[0] not in series or own_role((*path, node)):
                continue
            if self.is_checklist and wording.is_task(node.text):
                found.append(self._collector.whole("task", (*path, node)))
            elif not self.is_checklist and number[0]:
                found += self._requirement((*path, node))

    def _requirement(self, path: Path) -> list[Found]:
        numbered = [each for each in _items_below(path) if each[-1].ordered]
        return [self._collector.whole("requirement", each) for each in numbered or [path]]

    def _marked(self, path: Path, blocks: list[Node], role: Role | None) -> list[Found]:
        """What is a criterion by its own form."""
        found = self._boxes(path, blocks, role)
        rest = [block for block in blocks if not block.holds_box]
        if role == "checks":
            return [*found, *self._listed_checks(path, rest)] if self._collector.with_checks else []
        if role in ("context", "scope"):
            return found
        if not self.is_checklist or role in ("acceptance", "requirements"):
            found += self._identified(path, rest)
        if not self.is_checklist or role == "acceptance":
            used = {block for each in found for block in each.blocks}
            # What stands above a titled scenario is the requirement that it illustrates.
            if not any(child.is_section and wording.opens_scenario(child.text) for child in path[-1].children):
                found += scenarios.among(self._collector, path, [block for block in rest if block not in used])
            found += self._rest_of_their_lists(path, rest, found)
        return found

    def _boxes(self, path: Path, blocks: list[Node], role: Role | None) -> list[Found]:
        found: list[Found] = []
        parent: Node | None = None
        for position, block in enumerate(blocks):
            if not block.holds_box:
                continue
            if parent and not _is_subtask(block, parent):
                parent = None
            here = (*path, parent, block) if parent else (*path, block)
            if not block.has_box:
                found += self._boxes(here, block.children, role)
                continue
            task = self._collector.whole("acceptance" if role == "acceptance" else "task", here)
            if role == "checks" and self._collector.with_checks and (code := _LEADING_CODE.match(block.text)):
                task.words, task.checks = [], [code[2].strip()]
            subtasks = self._boxes(here, block.children, role)
            # Kiro also writes 2.1 beside 2, instead of below it.
            leads = any(_is_subtask(later, block) for later in blocks[position + 1 : position + 2])
            if leads and not parent:
                parent = block
            if (subtasks or leads) and not task.checks and not any(map(_is_detail, block.children)):
                found += subtasks
            else:
                found += [task, *subtasks]
        return found

    def _identified(self, path: Path, blocks: list[Node]) -> list[Found]:
        found: list[Found] = []
        for block in blocks:
            here = (*path, block)
            if block.kind != "code" and wording.id_of(block.text):
                lines = block.text.split("\n")
                if block.kind == "paragraph" and all(map(wording.id_of, lines)):
                    found += [Found("requirement", here, block.line, [line], [], {block: None}) for line in lines]
                else:
                    found.append(self._collector.whole("requirement", here))
                found += self._identified(here, block.children)
            elif block.kind == "item":
                found += self._identified(here, block.children)
        return found

    def _rest_of_their_lists(self, path: Path, blocks: list[Node], found: list[Found]) -> list[Found]:
        """The items of one list are of one sort, however each is worded."""
        used = {block for each in found for block in each.blocks}
        lists = {each.path[-1].listed_at for each in found if each.kind != "task" and each.path[-1].kind == "item"}
        others = [block for block in blocks if block.listed_at in lists and block not in used]
        return [self._collector.whole("requirement", (*path, block)) for block in others]

    def _unmarked(self, path: Path, blocks: list[Node], role: Role | None, found: list[Found]) -> list[Found]:
        """What is a criterion only by where it stands."""
        node = path[-1]
        used = {block for each in found for block in each.blocks}
        rest = [block for block in blocks if block not in used and not block.holds_box]
        if role == "acceptance":
            return self._acceptance(path, rest, found)
        items = [(*path, block) for block in rest if block.kind == "item"]
        if role == "verification" and (items or (rest and not found)):
            return [self._collector.whole("plain", each) for each in items or [path]]
        if self.is_checklist:
            return []
        if not found and wording.is_requirement(node.text):
            return self._requirement(path)
        if role == "requirements" and all(each.kind == "plain" for each in found) and not self.takes_plain_lists:
            return [self._collector.whole("plain", each) for each in items]
        if not found:
            binding = [block for block in rest if block.kind == "paragraph" and re.search(r"\bSHALL\b", block.text)]
            if binding and len(path) > 2:
                return [self._collector.whole("requirement", path)]
        if not self.takes_plain_lists:
            return []
        if role is None:
            lists = [list(run) for _, run in itertools.groupby(items, lambda each: each[-1].listed_at)]
            items = [item for one in lists if not _only_defines([each[-1] for each in one]) for item in one]
        if not items and not found and rest and wording.number_of(node.text):
            return [self._collector.whole("plain", path)]
        return [self._collector.whole("plain", each) for each in items]

    def _acceptance(self, path: Path, blocks: list[Node], marked: list[Found]) -> list[Found]:
        """Its items and rows, or else its paragraphs, or else a heading that stands for a criterion."""
        node = path[-1]
        has_list = any(block.kind in ("item", "row") for block in node.children)
        if not has_list and not marked and own_role(path) is None and node.kind == "heading":
            return [self._collector.whole("acceptance", path)]
        runs_bare = self._collector.runs_bare_commands(path)
        is_numbered = any(each.path[-1].ordered for each in marked)
        found: list[Found] = []
        for block in blocks:
            is_check = block.kind != "item" and self._collector.command_in(block, runs_bare)
            earlier = [each for each in (*marked, *found) if each.line < block.line] if is_check else []
            is_prose = block.kind == "paragraph" and not block.text.endswith(":")
            if earlier:
                self._collector.absorb(max(earlier, key=lambda each: each.line), (*path, block))
            elif (block.kind in ("item", "row") and not is_numbered) or (is_prose and not has_list and not marked):
                found.append(self._collector.whole("acceptance", (*path, block)))
            elif is_check:
                found.append(self._collector.whole("check", (*path, block)))
        return found

    def _listed_checks(self, path: Path, blocks: list[Node]) -> Iterator[Found]:
        for block in blocks:
            code = _LEADING_CODE.match(block.text)
            if block.kind == "code" or code or (block.kind == "item" and re.match(r"[a-z./!]", block.text)):
                command = code[2].strip() if code and block.kind != "code" else block.text
                yield Found("check", (*path, block), block.line, [], [command], {block: None})
            elif block.kind == "item":
                yield self._collector.whole("acceptance", (*path, block))


def _is_detail(node: Node) -> bool:
    """Kiro's `_Requirements: 1.2_` only points elsewhere."""
    return not node.holds_box and not re.fullmatch(r"[_*]+[^:]{1,20}:[\d\s.,_*-]*", node.text)


def _is_subtask(node: Node, parent: Node) -> bool:
    own, outer = wording.number_of(node.text), wording.number_of(parent.text)
    return bool(node.has_box and own and outer and own[1].startswith(outer[1] + "."))


def _items_below(path: Path) -> Iterator[Path]:
    for child in path[-1].children:
        if child.kind == "item":
            yield (*path, child)
        elif child.is_section and own_role((*path, child)) not in (*_NO_CRITERIA, "context"):
            yield from _items_below((*path, child))


def _only_defines(items: list[Node]) -> bool:
    """A list of nothing but paths, or of terms such as `**Worker_Pool**: the ...` or `Date: 2026-01-31`."""
    if items[0].ordered:
        return False
    if all(re.fullmatch(r"`?[\w.*-]+/[\w./*-]*`?", each.text) for each in items):
        return True
    term = r"\*\*[^\s*_]+_[^\s*]+\*\*\s?[:\uff1a].*|[*_]*(status|date|author|owner|created|updated|branch)[*_]*:.*"
    return 2 * sum(bool(re.fullmatch(term, each.text, re.IGNORECASE)) for each in items) > len(items)
