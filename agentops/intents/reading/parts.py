"""Divides a plan's criteria into task groups or requirements, and works out which must come before which."""

import dataclasses
import functools
import graphlib
import re
from collections.abc import Iterator

from agentops.intents.reading import wording
from agentops.intents.reading.found import Found
from agentops.intents.reading.outline import Node, own_role, unreadable

_SAYS_AFTER = re.compile(
    r"(?i)\b(?:no dependenc\w+|dependenc(?:y|ies)|depends(?: on)?|blocked by|(?:start|begin)s? after|prerequisites?)\b"
)
_STATES_DEPENDENCIES = re.compile(r"(?i)(?:dependenc(?:y|ies)|depends(?: on)?|blocked by|prerequisites?) ?:")
_REFERENCE = re.compile(
    r"(?i)\b(phase|task|step|unit|requirement|(?:user )?stor(?:y|ie)|US|U|T)s? ?#?"
    r"(\d[\d.]*[a-z]?\b(?:(?:, | and |, and | & | \+ | ?[-\u2013] ?)\d[\d.]*\b)*)"
)
_SAME_WORD = {"u": "unit", "t": "task", "us": "story", "user story": "story", "user storie": "story", "storie": "story"}

Name = tuple[str, str]


@dataclasses.dataclass(eq=False)
class Group:
    node: Node
    criteria: list[Found]
    needs: list["Group"] = dataclasses.field(default_factory=list)
    # It also has the criteria that are about the plan as a whole.
    closes: bool = False

    @functools.cached_property
    def title(self) -> str:
        return wording.plain(self.node.text)

    @functools.cached_property
    def names(self) -> set[Name]:
        own = wording.number_of(self.node.text)
        return {*_references(self.title), *([(_SAME_WORD.get(own[0], own[0]), own[1])] if own else [])}

    @functools.cached_property
    def is_story(self) -> bool:
        return any(word == "story" for word, _ in self.names)


def divide(root: Node, criteria: list[Found], name: str) -> list[Group]:
    """Each group comes after those that it needs."""
    groups = groups_of(criteria)
    stated = _stated_needs(root, groups)
    for group, needs in stated.items():
        group.needs = needs
    _ordered(groups, name)
    for position, group in enumerate(groups):
        implied = [] if group in stated else _implied_needs(group, groups[:position])
        reached = _all_needs(group)
        # The nearest first, which usually brings all those before it along.
        for other in reversed(groups[:position] if group.closes else implied):
            if other not in reached and group not in (behind := _all_needs(other)):
                group.needs.append(other)
                reached |= {other, *behind}
    for group in groups:
        indirect = {each for other in group.needs for each in _all_needs(other)}
        group.needs = sorted((other for other in group.needs if other not in indirect), key=groups.index)
    return _ordered(groups, name)


def groups_of(criteria: list[Found]) -> list[Group]:
    numbered = [_numbered_owner(each) for each in criteria]
    owners = numbered if any(numbered) else [_heading_of(each) for each in criteria]
    groups: dict[Node, Group] = {}
    general = []
    for owner, criterion in zip(owners, criteria, strict=True):
        if owner is None:
            general.append(criterion)
        else:
            groups.setdefault(owner, Group(owner, [])).criteria.append(criterion)
    if not groups:
        return [Group(criteria[0].path[0], criteria)]
    *_, last = groups.values()
    last.criteria += general
    last.closes = bool(general)
    return list(groups.values())


def _numbered_owner(criterion: Found) -> Node | None:
    """The innermost numbered heading above it, else the numbered task that it is or is part of."""
    *above, own = criterion.path
    headings = [node for node in above if node.kind == "heading" and _is_group_heading(node)]
    if headings:
        return headings[-1]
    for node in above:
        if (node.has_box or node.kind == "label") and wording.number_of(node.text):
            return node
    word, number = wording.number_of(own.text) or ("", "")
    if own.is_section and (word or number):
        return own
    return own if own.has_box and number.isdigit() and word in ("", "task", "unit", "u") else None


@functools.lru_cache(64)
def _is_group_heading(node: Node) -> bool:
    is_title = node.level == 1 and any(each.level > 1 and wording.number_of(each.text) for each in node.children)
    has_tasks = any(each.has_box for each in node.children)
    return bool(wording.number_of(node.text)) and not is_title and (has_tasks or not wording.role_of(node.text))


def _heading_of(criterion: Found) -> Node | None:
    path = criterion.path
    for depth in range(len(path), 1, -1):
        node = path[depth - 1]
        is_title = depth == 2 and node.level == 1
        if node.kind == "heading" and not is_title and not own_role(path[:depth]):
            return node
    return None


def _implied_needs(group: Group, earlier: list[Group]) -> list[Group]:
    """Tasks are done in the order given. Requirements and user stories are written to stand alone."""
    if not any(each.kind in ("task", "plain") for each in group.criteria):
        return []
    if group.is_story:
        return [other for other in earlier if not other.is_story]
    return earlier


def _stated_needs(root: Node, groups: list[Group]) -> dict[Group, list[Group]]:
    """From a field of the group, such as `Depends on: Task 1`, or from a list such as spec-kit's Phase Dependencies."""
    stated: dict[Group, list[Group]] = {}
    for node in _under_dependencies(root):
        subject, colon, statement = wording.plain(node.text).partition(":")
        about = _named(subject, groups)
        if colon and len(about) == 1 and "+" not in subject:
            earlier = groups[: groups.index(about[0])]
            if (needs := _needs_in(statement, earlier)) is not None:
                stated[about[0]] = list(dict.fromkeys([*stated.get(about[0], []), *needs]))
    for group in groups:
        others = [other for other in groups if other is not group]
        for statement in _dependency_fields(group.node):
            if (needs := _needs_in(statement, others, groups.index(group))) is not None:
                stated[group] = needs
    return stated


def _dependency_fields(section: Node) -> Iterator[str]:
    for node in section.children:
        *earlier, last = wording.fields(node.text)
        for field in (*earlier, " ".join([last, *(child.text for child in node.children)])):
            text = field.replace("*", "").strip("_")
            if _STATES_DEPENDENCIES.match(text):
                yield text


def _under_dependencies(root: Node) -> Iterator[Node]:
    for section in root.descendants():
        if section.kind == "heading" and re.search(r"(?i)dependenc|execution order", section.text):
            yield from (node for node in section.descendants() if node.kind == "item" and not node.has_box)


def _needs_in(statement: str, others: list[Group], earlier: int | None = None) -> list[Group] | None:
    """None if it cannot be told. Only the first clause counts: the rest often names what it does not need."""
    cue = _SAYS_AFTER.search(statement)
    if not cue:
        return None
    clause = re.split(r" [—\u2013-] |[;—]|\. ", statement[cue.end() :])[0].strip(": ")
    if cue[0].lower().startswith("no "):
        return None if re.match(r"(?i)on other", clause) else []
    if re.match(r"(?i)(none|nothing|n/a)\b", clause):
        return []
    if re.search(r"(?i)\ball\b", clause):
        return others[:earlier]
    without_remarks = re.sub(r"\((?!(?i:phase) \d)[^()]*\)", "", clause)
    return _named(without_remarks, others) or None


def _named(text: str, groups: list[Group]) -> list[Group]:
    names = set(_references(text))
    if re.fullmatch(r"[\d., ]+", text):
        names = {(word, number) for number in re.findall(r"\d+", text) for word in ("", "task", "phase", "step")}
    # "Task 2" also names a group that is headed "2. Parser".
    names |= {("", number) for _, number in names}
    if found := [group for group in groups if group.names & names]:
        return found
    by_word = [group for group in groups if re.search(rf"\b{re.escape(_first_word(group))}\b", text)]
    return by_word if len(by_word) == 1 else []


def _first_word(group: Group) -> str:
    """`Setup` of `Phase 1: Setup (Shared Infrastructure)`."""
    found = re.search(r": *([A-Z][a-z]{3,})", group.title)
    return found[1] if found and not group.is_story else group.title


def _references(text: str) -> Iterator[Name]:
    text = text[:1000]
    for found in _REFERENCE.finditer(text):
        word = _SAME_WORD.get(found[1].lower(), found[1].lower())
        yield from ((word, number.rstrip(".")) for number in re.findall(r"\d[\d.]*[a-z]?\b", found[2]))
    for word, first, last in re.findall(
        r"(?i)\b([a-z]+?)s? ?(\d{1,3}) ?(?:[-\u2013]|through|to) ?[a-z]{0,2}(\d{1,3})\b", text
    ):
        same = _SAME_WORD.get(word.lower(), word.lower())
        yield from ((same, str(number)) for number in range(int(first), int(last) + 1))


def _all_needs(group: Group) -> set[Group]:
    found: set[Group] = set()
    waiting = list(group.needs)
    while waiting:
        other = waiting.pop()
        if other not in found:
            found.add(other)
            waiting += other.needs
    return found


def _ordered(groups: list[Group], name: str) -> list[Group]:
    """As in the text, as far as their needs allow."""
    try:
        graphlib.TopologicalSorter({group: group.needs for group in groups}).prepare()
    except graphlib.CycleError as error:
        circle: list[Group] = error.args[1]
        titles = " needs ".join(group.title for group in reversed(circle))
        raise unreadable(name, circle[0].node.line, f"the dependencies go round in a circle: {titles}") from error
    ordered: dict[Group, None] = {}
    while len(ordered) < len(groups):
        ready = (group for group in groups if group not in ordered and all(each in ordered for each in group.needs))
        ordered[next(ready)] = None
    return list(ordered)
