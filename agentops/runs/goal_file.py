"""Reads GOALS.md and GOALS.yaml."""

import os
import re
from collections.abc import Callable, Iterator
from typing import Any

import msgspec

from agentops import documents
from agentops.errors import AgentOpsError
from agentops.git import worktrees
from agentops.git.repo import Repo
from agentops.scrub import one_line, scrub

NAMES = ("goals.md", "goals.yaml", "goals.yml")
MAX_GOALS = 500
_MAX_CHARACTERS = 200_000
_ID_CHARACTERS = 100


class Goal(msgspec.Struct, frozen=True):
    id: str
    check: str
    weight: int
    description: str


class GoalFile(msgspec.Struct, frozen=True):
    """`problems` are about entries that could not be read, and so are not among the goals."""

    name: str
    goals: list[Goal]
    problems: list[str]

    def checked(self) -> "GoalFile":
        """A goal that is silently left out would look like one that is met."""
        if self.problems:
            more = f" (and {len(self.problems) - 1} more; see: ao goals lint)" if self.problems[1:] else ""
            raise AgentOpsError(f"{self.name}: {self.problems[0]}{more}")
        return self


def in_work_tree(repo: Repo, file: str | None = None) -> GoalFile:
    repo.require_work_tree()
    name = file or _choose(os.listdir(repo.root), "at the root of the repository")
    return parse(documents.read_text(file or os.path.join(repo.root, name)), name)


def in_commit(repo: Repo, commit: str) -> GoalFile:
    name = _choose(worktrees.names_at_root(repo, commit), "in the last commit")
    try:
        text = (repo.read(f"{commit}:{name}") or b"").decode("utf-8-sig")
    except UnicodeDecodeError as error:
        raise AgentOpsError(f"{name} is not UTF-8 text; save it as UTF-8") from error
    return parse(text, name)


def parse(text: str, name: str) -> GoalFile:
    if len(text) > _MAX_CHARACTERS:
        raise AgentOpsError(f"{name} is over the limit of {_MAX_CHARACTERS:,} characters")
    goals: dict[str, Goal] = {}
    problems: list[str] = []
    entries = _rows(text, problems.append) if name.lower().endswith(".md") else _items(text, name)
    for number, entry in enumerate(entries, 1):
        if number > MAX_GOALS:
            raise AgentOpsError(f"{name} is over the limit of {MAX_GOALS} goals")
        try:
            goal = _goal(entry, number)
        except ValueError as problem:
            problems.append(str(problem))
            continue
        if goals.setdefault(goal.id, goal) is not goal:
            problems.append(f"the id {goal.id} is used twice")
    if not goals and not problems:
        problems.append("it has no goals: they go in a table under `## Gates`, or in YAML in a list under `goals:`")
    return GoalFile(name, list(goals.values()), problems)


def _choose(names: list[str], where: str) -> str:
    found = sorted((NAMES.index(name.lower()), name) for name in names if name.lower() in NAMES)
    if not found:
        raise AgentOpsError(f"there is no GOALS.md or GOALS.yaml {where}; for an example, see: ao goals --help")
    return found[0][1]


def _items(text: str, name: str) -> list[Any]:
    document = documents.load_yaml(text, name)
    items = _lowered(document).get("goals") if isinstance(document, dict) else document
    return items if isinstance(items, list) else []


def _rows(text: str, complain: Callable[[str], None]) -> Iterator[dict[str, str]]:
    """Markdown drops the cells that a row has too many, which here would run half of a command."""
    columns: list[str] = []
    for line in _gate_lines(text):
        cells = [_plain(cell) for cell in re.split(r"(?<!\\)\|", re.sub(r"\A\||(?<!\\)\|\Z", "", line))]
        names = [cell.strip("*_ ").lower() for cell in cells]
        if {"id", "check"} <= set(names):
            columns = names
        elif all(re.fullmatch(r":?-*:?", cell) for cell in cells):
            continue
        elif not line.startswith("|") and (len(cells) < 3 or not columns):
            continue  # Prose that happens to hold a pipe.
        elif not columns:
            complain("the table under Gates needs a header row with ID, Check, Weight and Description")
            return
        elif any(cells[len(columns) :]):
            complain(f"the row of {one_line(cells[0], 40)} has too many cells; write a pipe inside a cell as \\|")
        else:
            yield dict(zip(columns, cells, strict=False))


def _gate_lines(text: str) -> Iterator[str]:
    depth = 0
    for block in documents.blocks(text):
        if block.kind == "heading" and re.match(r"[\W\d_]*gates\b", block.text, re.IGNORECASE):
            depth = depth or block.depth
        elif block.kind == "heading" and "|" not in block.text:
            depth = depth if block.depth > depth else 0
        elif depth and block.kind != "code":
            # A rule right below a table makes a heading of it.
            lines = re.sub(r"(?ms)^\s*<!--.*?-->", "", block.text).split("\n")
            yield from (line.strip() for line in lines if "|" in line)


def _plain(cell: str) -> str:
    cell = cell.strip().replace("\\|", "|")
    quoted = re.fullmatch(r"(`+)(.*?)\1", cell)
    return quoted[2].strip() if quoted else cell


def _goal(entry: Any, number: int) -> Goal:
    fields = _lowered(entry) if isinstance(entry, dict) else {}
    name, check, weight = fields.get("id"), fields.get("check"), fields.get("weight")
    name = str(name).strip() if type(name) in (str, int) else ""
    if not name:
        raise ValueError(f"goal {number} has no id")
    if one_line(scrub(name), _ID_CHARACTERS) != name:
        raise ValueError(f"the id of goal {number} must be one line of at most {_ID_CHARACTERS} plain characters")
    if isinstance(check, bool):
        check = str(check).lower()
    if not isinstance(check, str) or not check.strip():
        raise ValueError(f"goal {name} has no check; give a shell command, in quotes")
    # To the shell it is part of a word, and nobody can see it.
    if "\xa0" in check.strip():
        raise ValueError(f"the check of goal {name} holds a no-break space; type an ordinary one")
    given = str(weight).strip() if type(weight) in (str, int, float) else ""
    if not re.fullmatch(r"0?([1-9]|10)(\.0+)?", given):
        raise ValueError(f"goal {name} needs a whole weight from 1 to 10" + (f", not {given[:20]!r}" if given else ""))
    description = fields.get("description")
    description = "" if description is None or isinstance(description, dict | list) else one_line(str(description))
    return Goal(name, check.strip(), int(float(given)), description)


def _lowered(mapping: dict[Any, Any]) -> dict[str, Any]:
    return {str(key).strip().lower(): value for key, value in mapping.items()}
